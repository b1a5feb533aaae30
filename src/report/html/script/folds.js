// What the reader has opened stays open after a reload.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

/** An object that lasts as long as the tab, for this report alone. */
function remembered(name) {
  const kept = memory("sessionStorage", `${name} ${location.pathname}`);
  const values = kept.read() ?? {};
  return { values, set: (key, value) => kept.write(Object.assign(values, { [key]: value })) };
}

const folds = remembered("folds");
for (const fold of all("details")) {
  fold.open = folds.values[fold.id] ?? fold.open;
  fold.addEventListener("toggle", () => folds.set(fold.id, fold.open));
}
