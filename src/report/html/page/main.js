// Puts the page together, and again whenever the reader chooses something.

/** The charts of the report's sections, by title. */
const CHARTS = {
  "Cold starts": coldStartCharts,
  "Where a cold start goes": () => phaseCharts("From request to worker", DATA.cold_start_phases, "gold_coldstart_anatomy"),
  "Engine boots": () => phaseCharts("From launch to ready", DATA.engine_phases, "gold_engine_boots"),
  "Load tests": loadCharts,
  "Server metrics": () => seriesCharts("server", "Server", DATA.servers, "gold_server_intervals"),
  Gateways: () => seriesCharts("gateway", "Gateway", DATA.gateways, "gold_gateway_intervals"),
};

const ALL_LABELS = unique([
  ...DATA.sections.flatMap(({ tables }) => tables.flatMap(({ rows }) => rows.flatMap(([labels]) => labels))),
  ...DATA.cold_starts.items.flatMap(({ origins }) => origins.flat()),
  ...[RUNS, DATA.cold_start_phases.items, DATA.engine_phases.items].flat().flatMap(({ labels }) => labels),
]);

const chartedFirst = (a, b) => (b in CHARTS) - (a in CHARTS);

const hasCharts = ({ charts = [] }) => charts.some(Boolean);
const hasContent = (section) => hasCharts(section) || section.tables?.some((frame) => (section.rowsOf ?? allRows)(frame).length > 0);

/** It is about all the data, so a filter hides it. */
function leadingDecision() {
  return wantedLabels().length === 0 && DATA.answers.find(({ section }) => section === "Load tests").sentences[1];
}

function filteredSections() {
  return DATA.sections.toSorted((a, b) => chartedFirst(a.title, b.title)).flatMap(({ title, tables }) => {
    const section = { title, charts: CHARTS[title]?.(), tables, rowsOf: keptRows };
    return title === "Load tests" ? [{ ...section, lead: leadingDecision() }, costSection(), trendSection()] : [section];
  });
}

function sectionElement(section) {
  const { title, lead, charts, tables = [], rowsOf = allRows } = section;
  const heading = [el("h2", title), lead && el("p.lead", inline(lead))];
  return el("section", { id: anchorOf(title) }, heading, charts, tableTabs(title, tables, rowsOf, !hasCharts(section)));
}

function filterNote(hasMatch) {
  const text = hasMatch ? "Only what is known to match the filters is shown." : "Nothing matches these filters.";
  return wantedLabels().length > 0 && el("p.filter-note", { role: "status" }, `${text} Answers, findings, models, corrections and data health cover all the data.`);
}

function render() {
  const [focused, top] = [document.activeElement?.name, scrollY];
  discardPlots();
  const filtered = filteredSections().filter(hasContent);
  const sections = [...filtered, ...[modelsSection(), findingsSection(), correctionsSection(), healthSection()].filter(hasContent)];
  document.querySelector("nav").replaceChildren(...sections.map(({ title }) => jump(title)));
  document.getElementById("filters").replaceChildren(...filterMenus(ALL_LABELS));
  document.querySelector("main").replaceChildren(...[filterNote(filtered.length > 0), ...sections.map(sectionElement)].filter(Boolean));
  document.getElementsByName(focused)[0]?.focus({ preventScroll: true });
  scrollTo({ top, behavior: "instant" });
  document.body.ariaBusy = String(waiting.length > 0);
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  document.getElementById("theme").textContent = isDark ? "Light theme" : "Dark theme";
  render();
}

document.getElementById("subtitle").textContent = `From ${count(DATA.file_count, "file")}. Times are UTC, and – means unknown.`;
document.getElementById("headline").append(...headline());
document.querySelector("footer").append(
  el("p", "Made by benchlake from inputs with the digest ", el("code", DATA.inputs_digest), "."),
  el("p", el("code", "benchlake verify"), " rebuilds this page from them and compares every byte."),
);
document.getElementById("theme").addEventListener("click", () => setTheme(document.documentElement.dataset.theme !== "dark"));
prefersDark.addEventListener("change", () => setTheme(prefersDark.matches));
narrow.addEventListener("change", render);
addEventListener("hashchange", render);
addEventListener("scroll", hideTip, { passive: true });
setTheme(prefersDark.matches);
