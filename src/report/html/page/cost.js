// Cost against latency, for the runs that have a price and can be believed.

const competes = (run) => run.on_frontier != null;

function costSection() {
  const lead = "Lower and further left is better. The frontier joins the runs that no other beats on both cost and latency.";
  const groups = RIVALS.filter((runs) => runs.filter(competes).length > 1 && kept(runs).some(competes));
  return { title: "Cost", lead, charts: groups.length > 0 ? [panels(groups, 4, costPanel), runsCutNote()] : [] };
}

function costPanel(rivals) {
  const runs = kept(rivals);
  const [x, y] = ["usd_per_m_output_tokens", "frontier_latency_ms"];
  const drawn = runs.filter(competes);
  // It is that of all runs, so that a filter cannot make a beaten run look best.
  const best = rivals.filter((run) => run.on_frontier).sort((a, b) => a[x] - b[x]);
  const color = themeColour("muted");
  const frontier = {
    name: "frontier",
    mode: "lines+markers",
    x: best.map((run) => run[x]),
    y: best.map((run) => run[y]),
    line: { color, width: 1.5, shape: "hv" },
    marker: { color, symbol: "circle-open", size: 15 },
  };
  const valuesOf = (column) => [...drawn, ...best].map((run) => run[column]);
  const layout = {
    xaxis: axisFor("Cost", "USD per million output tokens", valuesOf(x)),
    yaxis: axisFor(metricName(drawn[0].frontier_metric), "ms", valuesOf(y)),
  };
  const keys = systemLegend(systemsIn(drawn));
  keys.append(...legend([key("ring", best.every((run) => drawn.includes(run)) ? "Frontier" : "Frontier, with the runs filtered out")]).children);
  const leftOut = runs.length - drawn.length;
  return panel(
    modelOf(runs),
    runs[0].workload,
    plot(280, [frontier, ...byColour(drawn).map((alike) => runMarks(alike, x, y))], layout),
    keys,
    leftOut > 0 && note(`Not drawn: ${count(leftOut, "run")} with no price or latency, not sound or too brief.`),
  );
}
