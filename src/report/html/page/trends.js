// Each system over commits or time. Only like is joined with like: one workload at one load.

function trendSection() {
  const sameSystem = (run) => [run.system, run.served_model, run.engine, run.gpu_model, run.gpu_count, run.workload, run.commit == null];
  const loadTrends = longestFirst(groupsOf(kept(RUNS), sameSystem)).map(loadTrend);
  const trends = [...DATA.cold_starts.items.map(coldStartTrend), ...loadTrends].filter(Boolean);
  const lead = "Did it get worse? A wobble may be noise: `benchlake compare` tests a change.";
  return { title: "Trends", lead, charts: trends.length > 0 ? panels(trends, 4, (build) => build()) : [] };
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
      customdata: steps.map((step) => stepTip(system, step)),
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
  const stepOf = ({ commit, at }) => commit ?? Math.floor(Date.parse(at) / 3_600_000);
  return unique(runs.map(stepOf)).length > 1 && (runs[0].commit != null || Math.max(...runs.map(stepOf)) - Math.min(...runs.map(stepOf)) > 1);
}

function loadTrend(all) {
  const metric = metricFor(all);
  const placeable = all.map((run) => ({ ...run, at: run.started_at_utc })).filter((run) => run[metric] != null && (run.commit ?? run.at) != null);
  const loads = groupsOf(placeable, ({ load }) => load).filter(isTrend);
  if (loads.length === 0) return null;
  return () => {
    const { xaxis, isOrdered, xOf } = stepAxis(loads.flat());
    const names = loads.map(([{ load }]) => load ?? "unknown load");
    // The colour stays that of the system, and shapes tell its loads apart.
    const looks = loads.map((_, at) => ({ colour: lookOf(all[0].system_id).colour, shape: SHAPES[at % SHAPES.length] }));
    const traces = loads.flatMap((runs, at) => {
      const placed = runs.map((run) => ({ ...run, x: xOf(run) })).sort((a, b) => (a.x > b.x) - (a.x < b.x));
      const middles = groupsOf(placed.filter((run) => isOrdered && !run.hasFailed), ({ x }) => x).map((repeats) => medianBy(repeats, metric));
      const line = { mode: "lines", x: middles.map(({ x }) => x), y: middles.map((run) => run[metric]), line: { color: looks[at].colour, width: 1.5 } };
      return [line, runMarks(placed, "x", metric, looks[at])];
    });
    const chart = plot(240, traces, { xaxis, ...latencyLayout(loads.flat(), metric) });
    return panel(all[0].system, all[0].workload, chart, legend(names.map((name, at) => ({ name, ...looks[at] }))));
  };
}
