// The reader's choices, which live in the URL's fragment so that a link shares them.

const FILTERS = { model: "Model", gpu: "GPU", engine: "Engine", harness: "Harness", tag: "Tag" };

const choices = () => new URLSearchParams(location.hash.slice(1));

/** An empty value takes a choice back. */
function choose(changes) {
  const chosen = choices();
  for (const [name, value] of changes) {
    if (value) chosen.set(name, value);
    else chosen.delete(name);
  }
  // An empty fragment would scroll to the top.
  location.hash = chosen.toString() || "all";
}

function wantedLabels() {
  return [...choices()].filter(([name]) => Object.hasOwn(FILTERS, name)).map(([name, value]) => `${name}:${value}`);
}

/** The items that have every label asked for. */
function kept(items, labelsOf = (item) => item.labels) {
  const wanted = wantedLabels();
  return items.filter((item) => wanted.every((label) => labelsOf(item).includes(label)));
}

/** A menu of `[value, text]` for one choice. */
function menu(name, title, options, chosen) {
  const onchange = ({ target }) => choose([[name, target.value]]);
  const select = el("select", { name, onchange }, options.map(([value, text]) => el("option", { value }, text)));
  select.value = chosen;
  return el("label.menu", el("span", title), select);
}

/** A menu for each filter that has something to choose. */
function filterMenus(labels) {
  const menus = Object.entries(FILTERS).map(([name, title]) => {
    const chosen = choices().get(name) ?? "";
    const known = labels.filter((label) => label.startsWith(`${name}:`)).map((label) => label.slice(name.length + 1));
    const options = unique([...known, chosen]).filter(Boolean).sort(compareText).map((value) => [value, value]);
    if (options.length === 0) return null;
    const element = menu(name, title, [["", "All"], ...options], chosen);
    element.classList.toggle("chosen", chosen !== "");
    return element;
  });
  const onclick = () => choose(Object.keys(FILTERS).map((name) => [name, ""]));
  return [...menus, wantedLabels().length > 0 && el("button", { type: "button", onclick }, "Clear")].filter(Boolean);
}
