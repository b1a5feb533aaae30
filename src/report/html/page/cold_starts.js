// Cold starts as dots, and boots as stacked bars.

reserveLooks([DATA.cold_starts.items.map(({ engine }) => engine)]);

const seconds = (ms) => amount(ms == null ? null : ms / 1000, "s");
const interval = (ms) => ms && `${number(ms[0] / 1000)} to ${seconds(ms[1])}`;

function coldStartCharts() {
  const rows = DATA.cold_starts.items.map(coldStartRow).filter(({ dots }) => dots.length > 0);
  if (rows.length === 0) return [];
  const some = (test) => rows.some(test);
  const keys = legend([
    key("circle", "A boot"),
    some(({ dots }) => dots.some(({ ok }) => !ok)) && key("cross", "Its job then failed: not in the median"),
    key("tick", "Median"),
    key("band", "Its 95% interval, from six boots up"),
  ]);
  const sampled = "Where a system has too many boots to draw, its dots are an even sample with the fastest and the slowest. Medians and intervals are of all boots.";
  return [
    panel(
      "How long a request waits for a worker to boot",
      "Compare systems only within one model and GPU.",
      keys,
      rowChart("cold starts", rows, coldStartDrawing),
      some(({ system }) => system.is_sampled) && note(sampled),
      some(({ isWhole }) => !isWhole) && note("A system of which the filter keeps only some boots is shown without its median."),
      cutNote(DATA.cold_starts, "system", "gold_coldstart_summary"),
    ),
  ];
}

function coldStartRow(system) {
  const isWhole = kept([system]).length > 0;
  const dots = kept(system.dots, ({ origin }) => system.origins[origin]);
  const figure = (isWhole && seconds(system.median_ms)) || "–";
  const boots = system.n > 0 ? count(system.n, "boot") : `${number(system.n_failed)} failed`;
  return { system, dots, isWhole, group: system.setup, name: system.name, figure, detail: isWhole ? boots : "filtered" };
}

function coldStartDrawing(rows) {
  const medians = rows.filter(({ system, isWhole }) => isWhole && system.median_ms != null);
  const bounded = medians.filter(({ system }) => system.interval_ms);
  const ink = themeColour("ink");
  const bands = {
    mode: "lines",
    x: bounded.flatMap(({ system }) => [...system.interval_ms.map((ms) => ms / 1000), null]),
    y: bounded.flatMap(({ y }) => [y, y, null]),
    line: { color: themeColour("band"), width: 18 },
  };
  const ticks = {
    name: "median",
    mode: "markers",
    x: medians.map(({ system }) => system.median_ms / 1000),
    y: medians.map(({ y }) => y),
    marker: { symbol: "line-ns", size: 16, line: { color: ink, width: 2 } },
    tips: medians.map(({ system }) => medianTip(system)),
  };
  const dots = rows.map(dotTrace);
  return { traces: [bands, ...dots, ticks], xaxis: axisFor("Wait for a worker", "s", dots.flatMap(({ x }) => x)) };
}

function medianTip(system) {
  const facts = {
    Median: amount(system.median_ms, "ms"),
    "95% interval": interval(system.interval_ms) ?? "too few boots",
    Boots: number(system.n),
    "Failed besides": system.n_failed > 0 ? number(system.n_failed) : null,
  };
  const [first, ...others] = unique(system.dots.map(({ file }) => file));
  return { title: `${system.name}, ${system.setup}`, facts, source: others.length > 0 ? `${first} and others` : first };
}

function dotTrace({ system, dots, y }) {
  const isCrowded = dots.length > 60;
  const tip = ({ ms, ok, host, file, line }) => ({
    title: system.name,
    facts: { Wait: amount(ms, "ms"), Host: host === "unknown" ? null : host.replaceAll("_", " "), Job: ok ? null : "failed" },
    source: place(file, line),
  });
  const color = lookOf(system.engine).colour;
  return {
    name: "boots",
    mode: "markers",
    x: dots.map(({ ms }) => ms / 1000),
    // Spread out, so that equal waits do not hide each other.
    y: dots.map((_, at) => y + (((at * 0.618 + 0.5) % 1) - 0.5) * (isCrowded ? 20 : 12)),
    marker: { color, size: isCrowded ? 5 : 8, opacity: isCrowded ? 0.5 : 0.85, ...symbols(dots.map(({ ok }) => (ok ? "circle" : "x-thin")), color) },
    tips: dots.map(tip),
  };
}

function phaseCharts(title, bars, table) {
  const rows = kept(bars.items).map((bar) => ({ ...bar, figure: amount(bar.total_s, "s"), detail: count(bar.n, "boot") }));
  if (rows.length === 0) return [];
  const phases = DATA.phases
    .map((name, at) => ({ name, at, colour: PHASE_COLOURS[at], shape: "square" }))
    .filter(({ at }) => rows.some(({ parts_s }) => parts_s[at]));
  const drawing = (placed) => ({ traces: phases.map((phase) => phaseTrace(phase, placed)), xaxis: fromZero("Time (s)"), barmode: "relative" });
  const subtitle = "Of the boots that a log or a timeline explains, each bar is the median one of its kind, so its parts add up.";
  return [panel(title, subtitle, legend(phases), rowChart(title, rows, drawing), cutNote(bars, "bar", table))];
}

function phaseTrace({ name, at, colour }, rows) {
  const tip = (bar) => ({
    title: joined([bar.name, bar.group]),
    facts: { ...Object.fromEntries(DATA.phases.map((phase, at) => [phase, amount(bar.parts_s[at], "s")])), Total: bar.figure },
    source: place(bar.file, bar.line),
  });
  return {
    name,
    type: "bar",
    orientation: "h",
    width: 16,
    x: rows.map(({ parts_s }) => parts_s[at]),
    y: rows.map(({ y }) => y),
    marker: { color: colour, line: { color: themeColour("card"), width: 1 } },
    tips: rows.map(tip),
  };
}
