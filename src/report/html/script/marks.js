// A mark tells its figures to the pointer or the keyboard. A chart is one stop for Tab, and the arrows move within it.

/** How far from a mark the pointer may be, in pixels. */
const REACH = 18;
const STEPS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };
const tooltip = document.getElementById("tooltip");
let pointed = null;

const marksOf = (plot) => all(".mark", plot).filter((mark) => !mark.closest(".filtered"));
const boxOf = (mark) => mark.lastElementChild.getBoundingClientRect();

/** The bar under the pointer, or else the mark whose middle is nearest. Of equals, the one on top. */
function markAt(plot, { target, clientX, clientY }) {
  if (target.matches(".mark .bar") && !target.closest(".filtered")) return target.parentElement;
  let [nearest, least] = [null, REACH];
  for (const mark of marksOf(plot)) {
    const { x, y, width, height } = boxOf(mark);
    const distance = Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
    if (distance <= least) [nearest, least] = [mark, distance];
  }
  return nearest;
}

function point(mark) {
  pointed?.classList.remove("pointed");
  pointed = mark;
  tooltip.hidden = !mark;
  if (!mark) return;
  mark.classList.add("pointed");
  const line = (textContent) => Object.assign(document.createElement("div"), { textContent });
  tooltip.replaceChildren(...mark.getAttribute("aria-label").split("\n").map(line));
  const [box, { offsetWidth, offsetHeight }] = [boxOf(mark), tooltip];
  const left = Math.max(8, Math.min(box.x + box.width / 2 - offsetWidth / 2, root.clientWidth - offsetWidth - 8));
  const top = box.top > offsetHeight + 20 ? box.top - offsetHeight - 12 : box.bottom + 12;
  tooltip.style.translate = `${Math.round(left)}px ${Math.round(top)}px`;
}

function makeTabStop(plot, stop = marksOf(plot)[0]) {
  all(".mark", plot).forEach((mark) => (mark.tabIndex = mark === stop ? 0 : -1));
}

const plots = all(".plot:has(.mark)");
for (const plot of plots) {
  // A title would give the browser's own tooltip beside ours.
  for (const title of all(".mark > title", plot)) {
    title.parentElement.setAttribute("aria-label", title.textContent);
    if (!title.parentElement.matches("a")) title.parentElement.setAttribute("role", "img");
    title.remove();
  }
  // Chromium would make an SVG element that listens for focus a stop for Tab, so its parent listens.
  const frame = plot.parentElement;
  frame.addEventListener("pointermove", (event) => {
    point(markAt(plot, event));
    frame.style.cursor = pointed?.matches("a") ? "pointer" : "";
  });
  frame.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && point(null));
  frame.addEventListener("focusin", ({ target }) => target.matches(".mark:focus-visible") && point(target));
  frame.addEventListener("focusout", () => point(null));
  frame.addEventListener("click", (event) => {
    const isByKeyboard = event.detail === 0;
    const mark = isByKeyboard ? event.target.closest(".mark") : markAt(plot, event);
    event.preventDefault();
    if (mark?.matches("a")) follow(mark);
    else point(mark);
  });
  frame.addEventListener("keydown", (event) => {
    if (!(event.key in STEPS) || event.altKey || event.metaKey) return;
    const marks = marksOf(plot);
    const next = marks.at((marks.indexOf(event.target) + STEPS[event.key]) % marks.length);
    event.preventDefault();
    makeTabStop(plot, next);
    next?.focus();
  });
}

addEventListener("scroll", () => point(pointed === document.activeElement ? pointed : null), { passive: true });
addEventListener("keydown", ({ key }) => key === "Escape" && point(null));
