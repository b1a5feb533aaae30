// Each system over commits or time. Only like is joined with like: one workload at one load.

const SITTING_MS = 3_600_000;
const CHANGE = new Intl.NumberFormat("en-US", { style: "percent", signDisplay: "exceptZero" });

function trendSection() {
  const sameSystem = (run) => [run.system_id, run.workload, run.commit == null];
  const loadTrends = longestFirst(groupsOf(kept(RUNS), sameSystem)).map(loadTrend);
  const trends = [...DATA.cold_starts.items.map(coldStartTrend), ...loadTrends].filter(Boolean);
  const lead = "Did it get worse? A wobble may be noise: `benchlake compare` tests a change.";
  return { title: "Trends", lead, charts: trends.length > 0 ? [panels(trends, 2, (build) => build()), runsCutNote()] : [] };
}

/** Places steps, `{commit, at}`, by commit in order of first use, or else by time. */
function stepAxis(steps) {
  if (steps[0].commit == null) return { xaxis: timeAxis(), isOrdered: true, xOf: ({ at }) => onTimeAxis(at) };
  const isOrdered = steps.every(({ at }) => at != null);
  const order = isOrdered ? (a, b) => Date.parse(a.at) - Date.parse(b.at) : (a, b) => compareText(a.commit, b.commit);
  const commits = unique(steps.toSorted(order).map(({ commit }) => commit));
  const tickvals = commits.map((_, at) => at).filter((at) => at % Math.ceil(commits.length / 8) === 0);
  const ticktext = tickvals.map((at) => plotlyText(commits[at].length > 14 ? `${commits[at].slice(0, 12)}…` : commits[at]));
  const title = isOrdered ? "Commit, in the order tested" : "Commit, by name: some runs have no time";
  const xaxis = axis(title, { tickvals, ticktext, range: [-0.4, commits.length - 0.6], showgrid: false, zeroline: false });
  return { xaxis, isOrdered, xOf: ({ commit }) => commits.indexOf(commit) };
}

/** A function that builds the chart, if there is a trend. */
function coldStartTrend(system) {
  const all = kept(system.trend.items).map((step) => ({ ...step, at: step.first_at }));
  const steps = [all.filter(({ commit }) => commit != null), all.filter(({ commit }) => commit == null)].find(({ length }) => length > 1);
  // Medians of a boot or two on each of two days show nothing.
  if (!steps || (steps[0].commit == null && steps.length < 3)) return null;
  return () => {
    const { xaxis, isOrdered, xOf } = stepAxis(steps);
    const color = lookOf(system.engine).colour;
    const reach = (end) => steps.map(({ interval_ms, median_ms }) => interval_ms && Math.abs(interval_ms[end] - median_ms) / 1000);
    const trace = {
      name: "median",
      mode: isOrdered ? "lines+markers" : "markers",
      x: steps.map(xOf),
      y: steps.map(({ median_ms }) => median_ms / 1000),
      error_y: { array: reach(1), arrayminus: reach(0), color, thickness: 1, width: steps.length > 30 ? 0 : 3 },
      line: { color, width: 1.5 },
      marker: { color, size: steps.length > 30 ? 4 : 8 },
      tips: steps.map((step) => stepTip(system, step)),
    };
    const { items, total } = system.trend;
    return panel(
      `Cold start of ${system.name}`,
      system.setup,
      plot(240, [trace], { xaxis, yaxis: fromZero("Median wait (s)") }),
      note(`One median a ${steps[0].commit == null ? "day" : "commit"}, with its 95% interval from six boots up.`, items.length < total && ` The latest ${number(items.length)} of ${number(total)}.`),
    );
  };
}

function stepTip(system, { commit, at, n, median_ms, interval_ms, file }) {
  const facts = { Commit: commit, From: utc(at), Median: amount(median_ms, "ms"), "95% interval": interval(interval_ms), Boots: number(n) };
  return { title: system.name, facts, source: `First boot in ${file}` };
}

/** Repeats within one sitting are no trend. */
function isTrend(runs) {
  if (runs[0].commit != null) return unique(runs.map(({ commit }) => commit)).length > 1;
  const times = runs.map(({ at }) => Date.parse(at));
  return Math.max(...times) - Math.min(...times) > SITTING_MS;
}

function loadTrend(all) {
  const metric = metricFor(all);
  const placeable = all.map((run) => ({ ...run, at: run.started_at_utc })).filter((run) => run[metric] != null && (run.commit ?? run.at) != null);
  const loads = groupsOf(placeable, ({ load }) => load).filter(isTrend);
  if (loads.length === 0) return null;
  return () => {
    const steps = stepAxis(loads.flat());
    // The colour stays that of the system, and shapes tell its loads apart.
    const { colour } = lookOf(all[0].system_id);
    const lines = loads.map((runs, at) => loadLine(runs, metric, steps, { colour, shape: SHAPES[at % SHAPES.length] }));
    const chart = plot(240, lines.flatMap(({ traces }) => traces), { xaxis: steps.xaxis, ...latencyLayout(loads.flat(), metric) });
    const hasChanges = lines.some(({ change }) => change);
    return panel(all[0].system, all[0].workload, chart, legend(lines), hasChanges && note("In brackets: the change over each line's last step."));
  };
}

/** One load's traces and its entry in the legend. */
function loadLine(runs, metric, { isOrdered, xOf }, look) {
  const placed = runs.map((run) => ({ ...run, x: xOf(run) })).sort((a, b) => (a.x > b.x) - (a.x < b.x));
  const middles = groupsOf(placed.filter((run) => isOrdered && run.is_sound), ({ x }) => x).map((repeats) => medianBy(repeats, metric));
  const y = middles.map((run) => run[metric]);
  const line = { mode: "lines", x: middles.map(({ x }) => x), y, line: { color: look.colour, width: 1.5 } };
  // If the latest run failed, an earlier improvement would read as today's.
  const change = y.at(-2) > 0 && middles.at(-1).x === placed.at(-1).x && `(${CHANGE.format(y.at(-1) / y.at(-2) - 1)})`;
  return { traces: [line, runMarks(placed, "x", metric, () => look)], change, name: joined([runs[0].load ?? "unknown load", change], " "), ...look };
}
