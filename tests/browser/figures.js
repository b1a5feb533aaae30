// What the page says. browser.rs makes the projects, and says what is in them.

const assert = require("node:assert/strict");
const { chart, downloadCsv, gold, mark, middleOf, openFolds, run, tooltipOver } = require("./support.js");

const view = (page, title) => page.locator(".view").filter({ has: page.locator("summary", { hasText: title }) });

run({
  async summary(page) {
    assert.equal(await page.title(), "Sable & friends");
    const answers = page.locator(".answer");
    const questions = ["What to deploy", "What got worse", "The fastest cold start", "What to distrust"];
    assert.deepEqual(await answers.locator("h2").allTextContents(), questions);
    const [cost, step, wait] = await answers.locator(".number").allTextContents();
    assert.deepEqual([cost, wait], ["$0.750", "11.0 s"]);
    assert.match(step, /^\+[56]\.\d%$/);
    assert.deepEqual(await answers.locator(".winner").allTextContents(), ["tp2", "At c19", "x"]);
    assert.equal(await answers.locator("figure").count(), 4);
    assert.doesNotMatch(await page.textContent("header"), /_ms|_p99|requests_per/);
    for (const figure of await answers.locator(".number").all()) assert.ok((await figure.boundingBox()).y < 850);
  },

  async trend(page) {
    const charts = page.locator("#trends");
    assert.deepEqual(await charts.locator("figcaption").allTextContents(), ["Median TPOT", "Median TTFT", "Output throughput", "p99 TTFT"]);
    const tpot = chart(charts, "Median TPOT");
    assert.match(await tpot.locator("text.named").textContent(), /^\+[56]\.\d% at c19$/);
    const [before, after] = [await middleOf(mark(tpot, "c18,", "rate 8")), await mark(tpot, "c19,", "rate 8").boundingBox()];
    assert.ok(before[1] - after.y > 20, "the step is plain to see");
    assert.equal(await chart(charts, "p99 TTFT").locator(".rule").count(), 0);
    await openFolds(page);
    assert.equal(await chart(view(page, "small").first(), "against throughput").locator(".legend li").count(), 1);
  },

  async cost(page) {
    const cost = chart(view(page, "Sable-7B"), "Cost against latency");
    const look = (...texts) => mark(cost, ...texts).locator("use").getAttribute("class");
    assert.deepEqual([await look("tp2", "rate 40", "$0.375"), await look("tp2", "rate 20"), await look("tp2", "rate 10")], ["misses", "best", "counts"]);
    assert.match(await cost.locator("text.named").textContent(), /^target 250 ms$/);
    const latency = chart(view(page, "Sable-7B"), "against throughput");
    assert.equal(await mark(latency, "tp2", "rate 40").locator("use").getAttribute("class"), "misses");
    assert.deepEqual(await view(page, "Sable-7B").locator(".charts > .legend li").allTextContents(), ["a system's best load", "misses a target"]);
    assert.deepEqual(await latency.locator(".legend li").allTextContents(), ["tp2 (2 × H100, vllm)", "tp1 (1 × H100, vllm)"]);
  },

  async shortRuns(page) {
    const short = view(page, "Wren-1B");
    assert.match(await short.locator("summary").innerText(), /too short to judge/);
    await short.locator("summary").click();
    assert.match(await short.locator(".conclusion").innerText(), /^Too short to judge\. Provisionally/);
  },

  async tooltips(page) {
    const starts = page.locator("#cold-starts");
    assert.deepEqual(await tooltipOver(mark(starts, "The median", "11.0 s")), ["The median of 4 boots", "11.0 s"]);
    assert.match((await tooltipOver(mark(starts, "A boot", "11.0 s"))).join(), /^A boot, warm,11\.0 s,x-warm\/boots\.json/);
    const marks = await chart(view(page, "Sable-7B"), "Cost against latency").locator(".mark").all();
    assert.equal(marks.length, 7);
    for (const one of marks) assert.deepEqual(await tooltipOver(one), (await one.getAttribute("aria-label")).split("\n"));
  },

  async pooledBoots(page) {
    const finding = page.locator(".finding", { hasText: "when pooled" });
    assert.match(await finding.innerText(), /x-fresh\/boots\.json, x-warm\/boots\.json, y-fresh\/boots\.json and y-warm\/boots\.json/);
    await finding.getByRole("link", { name: "gold_coldstart_summary" }).click();
    const row = page.locator("details[open] [data-table=gold_coldstart_summary] tr", { hasText: "fresh" }).first();
    assert.match(await row.innerText(), /90\.0 s/);
    assert.ok((await row.boundingBox()).y < 900);
  },

  async diagnosis(page) {
    await page.mouse.click(...(await middleOf(mark(page.locator("#load-tests"), "rate 2").first())));
    const panel = page.locator("dialog[open]");
    assert.match(await panel.innerText(), /The bottleneck is the KV cache/);
    assert.deepEqual(await panel.locator("figcaption").allTextContents(), ["Queue", "KV cache", "Power"]);
    assert.deepEqual(await chart(panel, "Queue").locator(".legend li").allTextContents(), ["running", "waiting"]);
    // The log has a line every 10 s of the run's 100.
    const points = (await chart(panel, "KV cache").locator("path.trace").getAttribute("d")).split(" ").length / 2;
    assert.ok(points >= 9 && points <= 11, `${points}`);
    await page.reload();
    await page.waitForSelector("dialog[open]");
    await page.keyboard.press("Escape");
    await page.waitForFunction(() => !location.hash.includes("load-") && !document.querySelector("dialog[open]"));
  },

  async usersText(page) {
    const hostile = process.argv[4];
    await openFolds(page);
    for (const place of ["h1", ".answer .subject", ".answer .plot", ".view summary", ".view .legend", "#load-tests tbody", "dialog h2", "select[name=tag]"]) {
      assert.ok((await page.locator(place).allTextContents()).join().includes(hostile.slice(0, 26)), place);
    }
    assert.ok((await tooltipOver(page.locator("#load-tests .mark").first()))[0].includes(hostile));
    assert.equal(await page.locator("img").count(), 0);
    const csv = await downloadCsv(page.locator("#gold_sweep_latency-every-run"));
    assert.ok(csv.includes(`"'=1+1",`) && !csv.includes('"='), csv);
  },

  /** Of the Runpod corpus. The published medians are 17,156, 37,891 and 210,437 ms. */
  async medians(page) {
    const starts = page.locator("#cold-starts figure");
    assert.deepEqual((await starts.locator("text.figure").allTextContents()).slice(0, 3), ["17.2 s", "37.9 s", "3.5 min"]);
    const ranked = gold("gold_coldstart_summary").filter(({ rank }) => rank !== null);
    assert.equal(await mark(starts, "The median").count(), ranked.length);
    const phases = page.locator("#where-a-cold-start-goes figure");
    assert.match(await phases.locator("g[data-is]", { hasText: "36.5 s" }).textContent(), /\d+ of its 11 boots/);
    for (const figure of [starts, phases]) assert.match(await figure.locator(".note").textContent(), /lower of the middle two/);
  },
});
