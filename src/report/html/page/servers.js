// What servers and gateways said of themselves, from one scrape to the next.

/** By column: its title, its unit, and what to multiply it by. */
const SERVER_FIGURES = {
  output_tok_s: ["Output", "tokens/s", 1],
  ttft_mean_s: ["Mean time to first token", "ms", 1000],
  running: ["Running", "requests", 1],
  admitted_per_s: ["Admitted", "requests/s", 1],
  waiting: ["Waiting", "requests", 1],
  timed_out_share: ["Timed out", "% of requests", 100],
  kv_cache_usage: ["KV cache in use", "%", 100],
  prefix_cache_hit_rate: ["Prefix cache hits", "% of prompt tokens", 100],
};

/** One server at a time, since they were seldom scraped over the same period. */
function seriesCharts(choice, title, all, table) {
  const candidates = kept(all.items);
  if (candidates.length === 0) return [];
  const series = candidates.find(({ name }) => name === choices().get(choice)) ?? candidates[0];
  const figures = Object.keys(SERVER_FIGURES).filter((column) => series.figures[column]?.some(([, , value]) => value != null));
  const thinned = `Of ${count(series.intervals, "interval")}, each stretch is drawn by its lowest and highest value.`;
  return [
    el("div.toolbar", menu(choice, title, candidates.map(({ name }) => [name, name]), series.name)),
    el("div.panels.small", figures.map((column) => seriesPanel(series, column))),
    series.is_thinned && note(thinned),
    cutNote(all, title.toLowerCase(), table),
  ];
}

function seriesPanel(series, column) {
  const [title, unit, factor] = SERVER_FIGURES[column];
  const points = series.figures[column];
  const times = points.map(([, at]) => at);
  const isTimed = !times.includes(null) && unique(times).length > 1;
  const y = points.map(([, , value]) => (value == null ? null : value * factor));
  const color = PALETTE[0];
  const trace = {
    name: column,
    mode: "lines+markers",
    x: points.map(([index, at]) => (isTimed ? onTimeAxis(at) : index + 1)),
    y,
    line: { color, width: 1.5 },
    marker: { color, size: points.length > 40 ? 2 : 6 },
    tips: points.map(([, at, , file, line], index) => ({
      title: series.name,
      facts: { [title]: amount(y[index], unit), Until: utc(at) },
      source: place(series.files[file], line),
    })),
  };
  const xaxis = isTimed ? { ...timeAxis(), nticks: 4 } : axis("Interval, in order: scrapes have no times", { showgrid: false, dtick: Math.ceil(series.intervals / 6) });
  const yaxis = fromZero(unit, factor === 100 && column !== "timed_out_share" ? { range: [-3, 105] } : { rangemode: y.some(Boolean) ? "tozero" : "nonnegative" });
  return panel(title, null, plot(180, [trace], { xaxis, yaxis }));
}
