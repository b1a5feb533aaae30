// All that touches Plotly. It reads some HTML in its labels, so legends and tooltips are ours and ticks are escaped.

const plotlyText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const tooltip = document.getElementById("tooltip");
const waiting = [];

/** A trace's `tips` has one for each point: `{title, facts: {name: value}, source}`. */
function showTip(traces, { points: [point], event }) {
  const tip = traces[point.curveNumber].tips?.[point.pointNumber];
  if (!tip) return;
  const facts = Object.entries(tip.facts).filter(([, value]) => value != null && value !== "");
  const list = el("dl", facts.map(([name, value]) => [el("dt", name), el("dd", value)]));
  tooltip.replaceChildren(el("strong", tip.title), list, el("p.source", tip.source));
  tooltip.hidden = false;
  const beside = (at, size, room) => `${Math.max(8, at + size + 22 < room ? at + 14 : at - size - 14)}px`;
  tooltip.style.left = beside(event.clientX, tooltip.offsetWidth, innerWidth);
  tooltip.style.top = beside(event.clientY, tooltip.offsetHeight, innerHeight);
}

function hideTip() {
  tooltip.hidden = true;
}

function axis(title, more = {}) {
  const [gridcolor, font] = [themeColour("grid"), { size: 12 }];
  const lines = { gridcolor, zerolinecolor: themeColour("line") };
  return { title: { text: title, font, standoff: 8 }, ticklabelstandoff: 4, fixedrange: true, ...lines, ...more };
}

const fromZero = (title, more) => axis(title, { rangemode: "tozero", separatethousands: true, exponentformat: "none", ...more });

/** From zero, or logarithmic where that would squash the small values. */
function axisFor(title, unit, values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  if (!(low > 0 && high / low > 15)) return fromZero(`${title} (${unit})`);
  const range = [Math.log10(low / 1.4), Math.log10(high * 1.4)];
  const digits = high / low > 300 ? [1] : [1, 2, 5];
  const tickvals = [];
  for (let power = Math.floor(range[0]); power <= range[1]; power++) tickvals.push(...digits.map((digit) => digit * 10 ** power));
  return axis(`${title} (${unit}, log scale)`, { type: "log", range, tickvals, ticktext: tickvals.map(number) });
}

/** A time axis reads zone-less text as it stands, so UTC stays UTC. */
const onTimeAxis = (time) => time.replace("Z", "");
const timeAxis = () => axis("Time (UTC)", { type: "date", showgrid: false, nticks: 6, tickangle: 0 });

/** An element that is drawn once it is in the page. */
function plot(height, traces, layout) {
  const element = el("div.plot", { style: `height: ${height}px` });
  if (waiting.push({ element, traces, layout: { height, ...layout } }) === 1) setTimeout(drawNext);
  document.body.ariaBusy = "true";
  return element;
}

/** One at a time, so that the page can be read and scrolled meanwhile. */
async function drawNext() {
  const { element, traces, layout } = waiting[0];
  try {
    if (element.isConnected) await draw(element, traces, layout);
  } finally {
    waiting.shift();
    if (waiting.length > 0) setTimeout(drawNext);
    else document.body.ariaBusy = "false";
  }
}

function widthOfYAxis(traces, { shapes = [] }) {
  const highest = Math.max(1000, ...traces.flatMap(({ y }) => y), ...shapes.map(({ y0 }) => y0));
  return 34 + 7 * number(highest * 1.4).length;
}

async function draw(element, traces, layout) {
  const common = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: themeColour("muted") },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    // Plotly draws twice to fit margins itself.
    margin: { l: widthOfYAxis(traces, layout), r: 14, t: 8, b: layout.xaxis.type === "date" ? 58 : 44 },
    showlegend: false,
    hovermode: "closest",
    dragmode: false,
  };
  const quiet = traces.map(({ tips, ...trace }) => ({ hoverinfo: tips ? "none" : "skip", ...trace }));
  await Plotly.newPlot(element, quiet, { ...common, ...layout }, { displayModeBar: false, responsive: true });
  ["plotly_hover", "plotly_click"].forEach((name) => element.on(name, (happening) => showTip(traces, happening)));
  element.on("plotly_unhover", hideTip);
}

function discardPlots() {
  hideTip();
  document.querySelectorAll(".js-plotly-plot").forEach((element) => Plotly.purge(element));
}

/** Entries are `{name, colour, shape}`. */
function legend(entries) {
  const entry = ({ name, colour, shape }) => el("li", el(`i.${shape}`, { style: `color: ${colour}` }), name);
  return el("ul.legend", entries.filter(Boolean).map(entry));
}

/** An entry that explains a mark, whatever its colour. */
const key = (shape, name) => ({ shape, name, colour: "var(--muted)" });

const panel = (title, subtitle, ...content) =>
  el("figure.panel", el("figcaption", el("h3", title), subtitle && el("p", subtitle)), content);

/** Small charts side by side, the first few at once. */
const panels = (items, atOnce, render) => unfolding(el("div.panels"), items, atOnce, "chart", (some) => some.map(render));

/** Crosses and rings are all outline, and the other marks have none. Plotly is quicker with one value than with a list. */
function symbols(names, color) {
  const widthOf = (name) => (name === "x-thin" || name.endsWith("open") ? 2 : 0);
  if (unique(names).length === 1) return { symbol: names[0], line: { color, width: widthOf(names[0]) } };
  return { symbol: names, line: { color, width: names.map(widthOf) } };
}
