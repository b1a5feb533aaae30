// This runs before the page is drawn, so that a chosen theme does not flash.

/** What the browser keeps under a name. A browser may refuse to keep anything, and the page works all the same. */
function memory(storage, name) {
  const attempt = (action) => {
    try {
      return action(window[storage]);
    } catch {
      return null;
    }
  };
  return {
    read: () => attempt((kept) => JSON.parse(kept.getItem(`benchlake ${name}`))),
    write: (value) => attempt((kept) => kept.setItem(`benchlake ${name}`, JSON.stringify(value))),
  };
}

const root = document.documentElement;
const theme = memory("localStorage", "theme");
root.classList.add("has-script");
root.dataset.theme = theme.read() ?? "";

addEventListener("click", ({ target }) => {
  if (target.id !== "theme") return;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  theme.write(root.dataset.theme);
});
