// The place and the filters live in the URL's fragment, as in #cold-starts&gpu=A40, so a link shares them.

const menus = all("#filters select");
const links = all('a[href^="#"]');
const clearButton = document.getElementById("clear");

const fragment = () => new URLSearchParams(location.hash.slice(1));
const placeId = () => [...fragment()].find(([, value]) => value === "")?.[0];
const place = () => document.getElementById(placeId());

function urlOf(id) {
  const chosen = new URLSearchParams(menus.filter(({ value }) => value).map(({ name, value }) => [name, value]));
  return `#${[id, chosen.toString()].filter(Boolean).join("&")}`;
}

function readFilters() {
  for (const menu of menus) {
    const value = fragment().get(menu.name) ?? "";
    if (![...menu.options].some((option) => option.value === value)) menu.add(new Option(value, value));
    menu.value = value;
    if (value) menu.parentElement.hidden = false;
  }
  filter();
}

/** Marks what lacks a chosen label. A set, such as a chart or a section, goes with the last of its members. */
function filter() {
  const wanted = menus.filter(({ value }) => value).map((menu) => menu.selectedOptions[0].dataset.id);
  for (const member of all("main [data-is]")) {
    const labels = member.dataset.is.split(" ");
    member.classList.toggle("filtered", !wanted.every((id) => labels.includes(id)));
  }
  const isEmptied = (set) => Boolean(set.querySelector(".filtered[data-is]")) && !set.querySelector("[data-is]:not(.filtered)");
  all("main .set").forEach((set) => (set.hidden = isEmptied(set)));
  all("nav a").forEach((link) => (link.hidden = document.getElementById(link.hash.slice(1)).hidden));
  document.getElementById("nothing").hidden = !isEmptied(document.querySelector("main"));
  clearButton.hidden = wanted.length === 0;
  menus.forEach((menu) => (menu.title = menu.value));
  plots.forEach((plot) => makeTabStop(plot));
}

function choose() {
  history.replaceState(history.state, "", urlOf(placeId()));
  filter();
}

function clearFilters() {
  menus.forEach((menu) => (menu.value = ""));
  choose();
}

function showPanel() {
  all("dialog[open]").forEach((panel) => panel !== place() && panel.close());
  if (place()?.matches("dialog:not([open])")) place().showModal();
}

/** Shows the place, and takes the focus there so that Tab goes on from it. */
function arrive() {
  const target = place();
  showPanel();
  if (!target || target.matches("dialog")) return;
  if (target.closest("[hidden]")) clearFilters();
  if (target.matches("details")) target.open = true;
  const focused = target.querySelector(":scope > summary") ?? Object.assign(target, { tabIndex: -1 });
  target.scrollIntoView();
  focused.focus({ preventScroll: true });
}

function follow(link) {
  point(null);
  history.replaceState({ leftBy: links.indexOf(link) }, "");
  history.pushState({ wasFollowed: true }, "", urlOf(link.getAttribute("href").slice(1)));
  arrive();
}

addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (event.target.matches("dialog, .close")) event.target.closest("dialog").close();
  else if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  else follow(link);
  event.preventDefault();
});

for (const panel of all("dialog")) {
  panel.addEventListener("close", () => {
    if (place() !== panel) return;
    if (history.state?.wasFollowed) history.back();
    else history.replaceState(null, "", urlOf());
  });
}

addEventListener("popstate", ({ state }) => {
  readFilters();
  if (state?.leftBy === undefined) return arrive();
  showPanel();
  links[state.leftBy]?.focus({ preventScroll: true });
});

menus.forEach((menu) => menu.addEventListener("change", choose));
clearButton.addEventListener("click", () => {
  clearFilters();
  menus.find((menu) => !menu.parentElement.hidden)?.focus();
});

readFilters();
// After a reload the browser returns to where the reader was, which may be far from the place.
if (performance.getEntriesByType("navigation")[0]?.type === "navigate") arrive();
else showPanel();
