// Colours that colour-blind readers can tell apart, after Okabe and Ito.

const PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8b929c"];
const PHASE_COLOURS = [4, 1, 0, 2, 3, 5, 6].map((at) => PALETTE[at]);
/** For when the colours come round again. */
const SHAPES = ["circle", "square", "diamond", "triangle-up", "triangle-down"];

const places = new Map();

/**
 * Gives each name a look that it keeps in every chart, whatever the filters. `charts` lists the names in each chart,
 * and a name takes the first look that nothing beside it has.
 */
function reserveLooks(charts) {
  const companies = charts.map((names) => new Set(names));
  for (const name of unique(charts.flat())) {
    const neighbours = companies.filter((names) => names.has(name)).flatMap((names) => [...names]);
    const taken = new Set(neighbours.map((neighbour) => places.get(neighbour)));
    let free = 0;
    while (taken.has(free)) free += 1;
    places.set(name, free);
  }
}

function lookOf(name) {
  const at = places.get(name);
  return { colour: PALETTE[at % PALETTE.length], shape: SHAPES[Math.floor(at / PALETTE.length) % SHAPES.length] };
}

const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
