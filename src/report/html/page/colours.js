// Colours that colour-blind readers can tell apart, after Okabe and Ito.

const PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8b929c"];
const PHASE_COLOURS = [4, 1, 0, 2, 3, 5, 6].map((at) => PALETTE[at]);
/** For when the colours come round again. */
const SHAPES = ["circle", "square", "diamond", "triangle-up", "triangle-down"];

const places = new Map();

/**
 * Gives each name a look that it keeps in every chart. It is given the names that share a chart before any filter
 * applies, and each new one takes the first look that none of the others has.
 */
function reserveLooks(names) {
  const taken = new Set(names.map((name) => places.get(name)));
  let free = 0;
  for (const name of unique(names).filter((name) => !places.has(name))) {
    while (taken.has(free)) free += 1;
    places.set(name, free++);
  }
}

/** The look of one of `names`, which reserveLooks has seen. */
function lookOf(name) {
  const at = places.get(name);
  return { colour: PALETTE[at % PALETTE.length], shape: SHAPES[Math.floor(at / PALETTE.length) % SHAPES.length] };
}

const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
