// Latency against throughput: a chart for each model and workload, since others do not compare.

const LATENCIES = { ttft: "TTFT", tpot: "TPOT", itl: "ITL", e2e: "End to end" };
const THROUGHPUTS = { requests_per_s: ["Achieved throughput", "requests/s"], output_tok_s: ["Output throughput", "tokens/s"] };
const { targets: TARGETS } = DATA.load;

const RUNS = recordsOf(DATA.load.runs).map((run, at) => ({
  ...run,
  ...Object.fromEntries(TARGETS.map(({ name, values }) => [name, values[at]])),
  name: joined([run.system, run.commit], " at "),
}));

/** Those with a target come first. */
const METRICS = unique([
  ...TARGETS.map(({ name }) => name),
  ...["ttft", "e2e", "tpot", "itl"].flatMap((latency) => [`${latency}_ms_p99`, `${latency}_ms_p50`]),
]);

const rivalsIn = (runs) => longestFirst(groupsOf(runs, ({ rivals_id }) => rivals_id));
const systemsIn = (runs) => groupsOf(runs, ({ system_id }) => system_id);
/** Plotly takes its time over each trace, so systems of one colour share theirs. */
const byColour = (runs) => groupsOf(runs, ({ system_id }) => lookOf(system_id).colour);
const modelOf = ([run]) => run.model_family ?? "Unknown model";

const RIVALS = rivalsIn(RUNS);
reserveLooks(RIVALS.map((runs) => runs.map(({ system_id }) => system_id)));

const runsCutNote = () => cutNote({ items: RUNS, total: DATA.load.runs.total }, "run", "gold_sweep_latency");

function metricName(metric) {
  const [latency, , statistic] = metric.split("_");
  return `${LATENCIES[latency]} ${statistic}`;
}

const chosenMetric = () => METRICS.find((metric) => metric === choices().get("latency")) ?? METRICS[0];
const chosenThroughput = () => Object.keys(THROUGHPUTS).find((name) => name === choices().get("throughput")) ?? "requests_per_s";

/** The chosen one, unless none of these runs has it. */
const metricFor = (runs) => [chosenMetric(), ...METRICS].find((metric) => runs.some((run) => run[metric] != null));

function loadCharts() {
  const groups = rivalsIn(kept(RUNS)).filter(metricFor);
  if (groups.length === 0) return [];
  const measured = METRICS.filter((metric) => metric === chosenMetric() || RUNS.some((run) => run[metric] != null));
  const menus = [
    menu("latency", "Latency", measured.map((metric) => [metric, metricName(metric)]), chosenMetric()),
    menu("throughput", "Against", Object.entries(THROUGHPUTS).map(([name, [, unit]]) => [name, unit]), chosenThroughput()),
  ];
  const keys = legend([key("cross", "Not sound, such as with many failures"), key("ring", "A short burst"), TARGETS.length > 0 && key("dashes", "Target")]);
  // A chart of one run says little, so those wait behind the button.
  const atOnce = Math.min(4, groups.filter(({ length }) => length > 1).length || 2);
  return [el("div.toolbar", menus, keys), panels(groups, atOnce, loadPanel), runsCutNote()];
}

function loadPanel(runs) {
  const [metric, throughput] = [metricFor(runs), chosenThroughput()];
  const drawn = runs.filter((run) => run[metric] != null && run[throughput] != null);
  const systems = systemsIn(drawn);
  const traces = byColour(drawn).flatMap((runs) => [curves(runs, throughput, metric), runMarks(runs, throughput, metric)]);
  const [title, unit] = THROUGHPUTS[throughput];
  const layout = { xaxis: axisFor(title, unit, drawn.map((run) => run[throughput])), ...latencyLayout(drawn, metric) };
  const chart = drawn.length > 0 && plot(280, traces, layout);
  const undrawn = undrawnNote(runs.filter((run) => !drawn.includes(run)));
  const substitute = metric !== chosenMetric() && note(`These runs have no ${metricName(chosenMetric())}, so this is ${metricName(metric)}.`);
  return panel(modelOf(runs), runs[0].workload, chart, systemLegend(systems), undrawn, substitute);
}

function systemLegend(systems) {
  const names = systems.map(([run]) => run.name);
  const hardware = (run) => joined([run.engine, joined([run.gpu_count, run.gpu_model], " × ")]) || run.source_file;
  const isShared = (name) => names.indexOf(name) !== names.lastIndexOf(name);
  const nameOf = (run) => (isShared(run.name) ? `${run.name} (${hardware(run)})` : run.name);
  return legend(systems.map(([run]) => ({ name: nameOf(run), ...lookOf(run.system_id) })));
}

/** The y axis, which always has room for the target. */
function latencyLayout(runs, metric) {
  const limits = TARGETS.filter(({ name }) => name === metric).map(({ limit }) => limit);
  const values = [...runs.map((run) => run[metric]), ...limits];
  const yaxis = axisFor(metricName(metric), "ms", values);
  yaxis.range ??= [0, Math.max(...values) * 1.12];
  const line = { color: themeColour("muted"), width: 1.5, dash: "dash" };
  const label = (limit) => ({ text: `Target ${number(limit)} ms`, textposition: "start", yanchor: "bottom" });
  return { yaxis, shapes: limits.map((y) => ({ type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line, label: label(y) })) };
}

const isOnCurve = (run) => run.is_sound && !run.is_short_burst;

/** Lines through each system's sound runs in order of load. A sweep of rates and one of concurrency are two lines. */
function curves(runs, x, y) {
  const sweepOf = (run) => [run.system_id, run.request_rate == null && run.max_concurrency != null ? "closed" : run.max_concurrency];
  const stepsOf = (sweep) => groupsOf(sweep, ({ load }) => load).map((repeats) => medianBy(repeats, y));
  const steps = groupsOf(runs.filter(isOnCurve), sweepOf).flatMap((sweep) => [...stepsOf(sweep), null]);
  const valuesOf = (column) => steps.map((run) => run && run[column]);
  return { mode: "lines", x: valuesOf(x), y: valuesOf(y), line: { color: lookOf(runs[0].system_id).colour, width: 1.5 } };
}

const medianBy = (runs, column) => runs.toSorted((a, b) => a[column] - b[column])[Math.floor((runs.length - 1) / 2)];

/** Runs of one colour. */
function runMarks(runs, x, y, lookOfRun = (run) => lookOf(run.system_id)) {
  const { colour } = lookOfRun(runs[0]);
  const symbol = runs.map((run) => (!run.is_sound ? "x-thin" : lookOfRun(run).shape + (run.is_short_burst ? "-open" : "")));
  return {
    name: "runs",
    mode: "markers",
    x: runs.map((run) => run[x]),
    y: runs.map((run) => run[y]),
    marker: { color: colour, size: 8, opacity: 1, ...symbols(symbol, colour) },
    tips: runs.map((run) => runTip(run, y === "frontier_latency_ms" ? run.frontier_metric : y, run[y])),
  };
}

function runTip(run, metric, latency) {
  const facts = {
    Load: run.load,
    [metricName(metric)]: amount(latency, "ms"),
    Achieved: amount(run.requests_per_s, "requests/s"),
    Output: amount(run.output_tok_s, "tokens/s"),
    Cost: amount(run.usd_per_m_output_tokens, "USD per million output tokens"),
    Requests: joined([amount(run.completed, "completed"), amount(run.failed, "failed")]),
    Started: utc(run.started_at_utc),
    Note: run.note,
  };
  return { title: run.name, facts, source: run.source_file };
}

function undrawnNote(runs) {
  const failed = runs.filter(({ completed }) => completed === 0).length;
  const reasons = [failed > 0 && `${count(failed, "run")} in which every request failed`, runs.length > failed && `${count(runs.length - failed, "run")} without these figures`];
  return runs.length > 0 && note(`Not drawn: ${joined(reasons, " and ")}.`);
}
