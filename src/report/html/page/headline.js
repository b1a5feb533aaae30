// The top of the page, and the parts at its end that no filter applies to.

const FINDINGS_AT_TOP = 6;

function goTo(title) {
  document.getElementById(anchorOf(title))?.scrollIntoView();
}

/** A button, since the URL's fragment holds the filters. */
const jump = (title, text = title) => el("button.link", { type: "button", onclick: () => goTo(title) }, text);

function headline() {
  const answered = DATA.answers.filter(({ sentences }) => sentences.length > 0).sort((a, b) => chartedFirst(a.section, b.section));
  const answers = answered.length > 0 ? answered.map(answer) : note("The files that count give no headline figure.");
  return [el("section.answers", el("h2", "Answers"), el("div.card", answers)), el("section.worst", worstFindings())];
}

function answer({ section, sentences }) {
  // The heading beside it says this already.
  const untitled = sentences[0].replace(new RegExp(`^\\*\\*${section}(?::\\*\\*|\\*\\*:) (.)`), (_, initial) => initial.toUpperCase());
  // The first sentence on load tests only introduces the second.
  const rest = [untitled, ...sentences.slice(1)];
  const shown = rest.splice(0, section === "Load tests" ? 2 : 1);
  const more = rest.length > 0 && fold(`answers ${section}`, `${rest.length} more`, () => rest.map(sentence));
  return el("article", el("h3", jump(section)), el("div", shown.map(sentence), more));
}

/** The worst of each rule, so that one rule does not fill the list. */
function worstFindings() {
  const worst = groupsOf(DATA.worst_findings, ({ rule }) => rule).map(([first]) => first);
  const alerts = [
    DATA.has_model_failure && jump("Models and checks", "A model or a check failed"),
    DATA.problem_count > 0 && jump("Data health", "Some input was not used, or only on an assumption"),
    DATA.findings_summary && jump("Findings", `All findings: ${DATA.findings_summary}`),
  ].filter(Boolean);
  const findings = worst.length > 0 ? worst.slice(0, FINDINGS_AT_TOP).map(finding) : note("No rule found anything doubtful.");
  return [el("h2", "Before you trust them"), el("div.card", findings, alerts.map((alert) => el("p.alert", alert)))];
}

function finding({ rule, severity, file, line, message, evidence, suggestion }) {
  const heading = el("span.rule", el(`span.severity.${severity}`, severity), rule.replaceAll("_", " "));
  return fold(`finding ${rule}`, [heading, el("span.message", message)], () => [
    el("p", el("b", "Evidence: "), evidence),
    el("p", el("b", "To do: "), suggestion),
    file && el("p.source", place(file, line)),
  ]);
}

function findingsSection() {
  return { title: "Findings", lead: DATA.findings_summary && `${DATA.findings_summary}.`, tables: [DATA.findings] };
}

function modelsSection() {
  const notes = DATA.model_notes.length > 0 && el("div.card.prose", DATA.model_notes.map(sentence));
  return { title: "Models and checks", charts: [notes], tables: DATA.models };
}

function correctionsSection() {
  const lead = "What the seeds changed, with the raw value and the evidence.";
  return { title: "Corrections", lead, tables: DATA.corrections };
}

function healthSection() {
  const unlisted = DATA.problem_count - DATA.problems.length;
  const problems = [
    el("ul.problems", DATA.problems.map((problem) => el("li", problem))),
    unlisted > 0 && note(`And ${number(unlisted)} more. `, theRest("silver_files WHERE reason IS NOT NULL")),
  ];
  const clean = note(`${DATA.skipped ? "The other files were" : "Every landed file was"} loaded whole, and every seed row that should match does.`);
  const cleanTitle = DATA.skipped ? "What was read" : DATA.excluded_count > 0 ? "Every file was loaded" : "Nothing was left out";
  const line = (tag, [format, ...sizes]) => el("tr", el(tag, inline(format)), sizes.map((size) => el(`${tag}.number`, size)));
  const inputs = el("table.inputs", line("th", ["Format", "Files", "Bytes"]), DATA.datasets.map((dataset) => line("td", dataset)));
  const verdict = DATA.problem_count > 0 ? ["Not used, or used on an assumption", null, problems] : [cleanTitle, null, clean];
  const charts = [panel(...verdict, fold("inputs", "Inputs by format", () => inputs))];
  if (DATA.skipped) charts.unshift(skippedPanel());
  if (DATA.excluded_count > 0) charts.push(excludedPanel());
  return { title: "Data health", charts, tables: [DATA.duplicates] };
}

function skippedPanel() {
  const title = DATA.skipped.possible_results ? "Some results may be missing" : "Skipped";
  return panel(title, null, note(`${DATA.skipped.sentence} `, el("code", "benchlake run -v SOURCE"), " names them."));
}

function excludedPanel() {
  const unlisted = DATA.excluded_count - DATA.excluded.length;
  return panel("Excluded on purpose", null, [
    el("ul.problems", DATA.excluded.map((line) => el("li", line))),
    unlisted > 0 && note(`And ${number(unlisted)} more. `, theRest("silver_files WHERE state = 'forgotten'")),
  ]);
}
