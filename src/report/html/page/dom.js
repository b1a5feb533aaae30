// Building the page. Text only ever becomes text nodes: nothing here parses HTML.

const DATA = JSON.parse(document.getElementById("data").textContent);

/** `el("p.note", {title: "x"}, "text", child)`. Attributes are optional, and empty children are left out. */
function el(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...content.flat(Infinity).filter(Boolean));
  return element;
}

/** Lists of items with equal keys, in order of first appearance. */
function groupsOf(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups.values()];
}

const unique = (items) => [...new Set(items)];
const longestFirst = (lists) => lists.toSorted((a, b) => b.length - a.length);
const anchorOf = (title) => title.toLowerCase().replace(/\W+/g, "-");
const note = (...content) => el("p.note", content);

/** The first few items, and a button that adds more. `render` makes the elements of some of them. */
function unfolding(container, items, atOnce, noun, render) {
  let shown = 0;
  const button = el("button.more", { type: "button", onclick: () => add(4 * atOnce) });
  function add(howMany) {
    container.append(...render(items.slice(shown, (shown += howMany))));
    button.textContent = `Show more (${count(items.length - shown, noun)} left)`;
    button.hidden = shown >= items.length;
  }
  add(atOnce);
  return [container, button];
}

/** What the reader has opened, so that it stays open when a filter changes. */
const opened = new Set();

/** Its content is built when it is first opened. */
function fold(key, summary, build) {
  const details = el("details", el("summary", summary));
  const fill = () => details.children.length === 1 && details.append(el("div.folded", build()));
  details.addEventListener("toggle", () => {
    opened[details.open ? "add" : "delete"](key);
    if (details.open) fill();
  });
  details.open = opened.has(key);
  if (details.open) fill();
  return details;
}
