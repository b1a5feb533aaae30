//! Signs that a server was short of something while it was measured.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::findings::{Finding, Findings, Rule, Severity, Threshold};
use crate::gold::server::engine::metrics::ServerMetrics;
use crate::gold::server::gateway::status::GatewayStatus;
use crate::silver::logs::stats::EngineStats;
use crate::step::Inputs;
use crate::table::{Text, View, view};
use crate::text::{count, number};

pub const RULE: Rule = Rule {
    name: "server_pressure",
    version: 1,
    doc: "A scrape, a gateway snapshot or an engine log shows preemptions, a full KV cache, requests that timed out, an \
          open breaker or a model that fell back to the CPU. Latency measured then is that of an overloaded or broken \
          server. Each server or log gets one finding per sign, at its worst reading. A breaker that has closed again \
          is only `info`.",
    thresholds: &[&KV_CACHE_USAGE, &PREEMPTIONS, &TIMED_OUT],
    reads: &[ServerMetrics::TABLE, GatewayStatus::TABLE, EngineStats::TABLE],
    check,
};

const KV_CACHE_USAGE: Threshold =
    Threshold { name: "kv_cache_usage", default: 0.95, doc: "From this share in use, a KV cache counts as full." };
const PREEMPTIONS: Threshold =
    Threshold { name: "preemptions", default: 1.0, doc: "The fewest preemptions in one reading that are reported." };
const TIMED_OUT: Threshold =
    Threshold { name: "timed_out", default: 1.0, doc: "The fewest timed-out requests that are reported." };

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    Preemptions,
    /// A log gives those since its last line, and a gauge those of the moment.
    RecentPreemptions,
    FullKvCache,
    Timeouts,
    OpenBreaker,
    PastBreaker,
    DegradedGpu,
}

impl Sign {
    fn threshold(self) -> Option<&'static Threshold> {
        match self {
            Self::Preemptions | Self::RecentPreemptions => Some(&PREEMPTIONS),
            Self::FullKvCache => Some(&KV_CACHE_USAGE),
            Self::Timeouts => Some(&TIMED_OUT),
            Self::OpenBreaker | Self::PastBreaker | Self::DegradedGpu => None,
        }
    }

    /// What the server did, given its worst reading.
    fn describe(self, worst: f64) -> String {
        let many = |noun| count(worst as u64, noun);
        match self {
            Self::Preemptions => format!("had {} since it started", many("preemption")),
            Self::RecentPreemptions => format!("had {} in one reading", many("preempted request")),
            Self::FullKvCache => format!("had its KV cache {}% full", number(worst * 100.0)),
            Self::Timeouts => {
                format!("had {} since it started: requests refused for waiting too long", many("timeout"))
            }
            Self::OpenBreaker => "had the breaker on its remote overflow open".into(),
            Self::PastBreaker => {
                format!("had {} of the breaker on its remote overflow, which has closed again", many("trip"))
            }
            Self::DegradedGpu => "ran degraded: its LLM asked for the GPU and was on the CPU".into(),
        }
    }

    fn suggestion(self) -> &'static str {
        match self {
            Self::Preemptions | Self::RecentPreemptions | Self::FullKvCache => {
                "Unless overload was the aim, give the KV cache more memory, or lower the concurrency or context length."
            }
            Self::Timeouts => "Count them as failures: latency leaves them out. gold_gateway_tiers has them by tier.",
            Self::OpenBreaker | Self::PastBreaker => "Check the remote service: while it fails, all load stays local.",
            Self::DegradedGpu => "Free the GPU's memory, reload the model and measure again.",
        }
    }
}

/// Where a reading is from.
struct ReadingPlace<'a> {
    server: &'a Text,
    file: &'a Text,
    line: i64,
}

/// The first of the highest readings.
struct WorstReading {
    value: f64,
    file: Text,
    line: i64,
}

#[derive(Default)]
struct SignHistory {
    readings: u64,
    under_pressure: u64,
    worst: Option<WorstReading>,
}

struct PressureWatch<'a, 'b> {
    findings: &'a mut Findings<'b>,
    /// By server and sign.
    histories: BTreeMap<(Text, Sign), SignHistory>,
}

impl PressureWatch<'_, '_> {
    fn read(&mut self, place: &ReadingPlace, sign: Sign, value: Option<f64>) {
        let Some(value) = value else { return };
        let history = self.histories.entry((place.server.clone(), sign)).or_default();
        history.readings += 1;
        let is_below_threshold = sign.threshold().is_some_and(|threshold| value < self.findings.threshold(threshold));
        if value <= 0.0 || is_below_threshold {
            return;
        }
        history.under_pressure += 1;
        if history.worst.as_ref().is_none_or(|worst| value > worst.value) {
            history.worst = Some(WorstReading { value, file: place.file.clone(), line: place.line });
        }
    }

    /// `reading` names what was read, such as "scrape".
    fn report(&mut self, who: &str, reading: &str) {
        let histories = std::mem::take(&mut self.histories);
        for ((server, sign), history) in &histories {
            let Some(worst) = &history.worst else { continue };
            let open_breaker = histories.get(&(server.clone(), Sign::OpenBreaker));
            if *sign == Sign::PastBreaker && open_breaker.is_some_and(|open| open.worst.is_some()) {
                continue;
            }
            let (under_pressure, readings) = (number(history.under_pressure as f64), count(history.readings, reading));
            self.findings.add(Finding {
                severity: if *sign == Sign::PastBreaker { Severity::Info } else { Severity::Warning },
                source_file: Some(worst.file.clone()),
                source_line: Some(worst.line),
                message: format!("{who} {server} {}.", sign.describe(worst.value)),
                evidence: format!("Seen in {under_pressure} of {readings}."),
                suggestion: sign.suggestion().into(),
            });
        }
    }
}

view! {
    struct ScrapedPressure of ServerMetrics {
        source_file: Text,
        source_line: i64,
        server: Text,
        model: Option<Text>,
        preemptions: Option<i64>,
        set_aside: Option<i64>,
        kv_cache_usage_max: Option<f64>,
    }
}

view! { struct LoggedPressure of EngineStats { source_line: i64, preemptions: Option<i64>, kv_cache_usage: Option<f64> } }

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let mut watch = PressureWatch { findings, histories: BTreeMap::new() };
    let amount = |count: Option<i64>| count.map(|count| count as f64);

    inputs.scan(|row: ScrapedPressure| {
        let server = match row.model {
            Some(model) => format!("{} ({model})", row.server).into(),
            None => row.server,
        };
        let place = ReadingPlace { server: &server, file: &row.source_file, line: row.source_line };
        watch.read(&place, Sign::Preemptions, amount(row.preemptions));
        watch.read(&place, Sign::RecentPreemptions, amount(row.set_aside));
        watch.read(&place, Sign::FullKvCache, row.kv_cache_usage_max);
    })?;
    watch.report("The server", "scrape");

    inputs.scan(|row: GatewayStatus| {
        let place = ReadingPlace { server: &row.server, file: &row.source_file, line: row.source_line };
        watch.read(&place, Sign::Preemptions, amount(row.kv_preemptions));
        watch.read(&place, Sign::Timeouts, amount(row.timed_out));
        watch.read(&place, Sign::OpenBreaker, row.breaker_open.map(f64::from));
        watch.read(&place, Sign::PastBreaker, amount(row.breaker_opens));
        watch.read(&place, Sign::DegradedGpu, row.gpu_degraded.map(f64::from));
    })?;
    watch.report("The gateway", "snapshot");

    inputs.scan_files(|file, rows: &mut dyn Iterator<Item = LoggedPressure>| {
        // Short, since it is a key on every row; the finding names the file.
        let server = Text::new_static("in this log");
        for row in rows {
            let place = ReadingPlace { server: &server, file: &file.path, line: row.source_line };
            watch.read(&place, Sign::RecentPreemptions, amount(row.preemptions));
            watch.read(&place, Sign::FullKvCache, row.kv_cache_usage);
        }
        watch.report("The engine", "throughput line");
        Ok(())
    })
}
