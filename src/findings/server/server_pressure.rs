//! Signs that a server was short of something while it was measured.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::findings::{Finding, Findings, Rule, Severity, Threshold};
use crate::gold::server::gateway::GatewayStatus;
use crate::gold::server::metrics::ServerMetrics;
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
struct Place<'a> {
    server: &'a Text,
    file: &'a Text,
    line: i64,
}

#[derive(Default)]
struct Seen {
    readings: u64,
    under_pressure: u64,
    /// The first of the highest, with its file and line.
    worst: Option<(f64, Text, i64)>,
}

struct Watch<'a, 'b> {
    findings: &'a mut Findings<'b>,
    seen: BTreeMap<(Text, Sign), Seen>,
}

impl Watch<'_, '_> {
    fn read(&mut self, place: &Place, sign: Sign, value: Option<f64>) {
        let Some(value) = value else { return };
        let seen = self.seen.entry((place.server.clone(), sign)).or_default();
        seen.readings += 1;
        if value > 0.0 && sign.threshold().is_none_or(|threshold| value >= self.findings.threshold(threshold)) {
            seen.under_pressure += 1;
            if seen.worst.as_ref().is_none_or(|(worst, ..)| value > *worst) {
                seen.worst = Some((value, place.file.clone(), place.line));
            }
        }
    }

    /// `reading` names what was read, such as "scrape".
    fn report(&mut self, who: &str, reading: &str) {
        let seen = std::mem::take(&mut self.seen);
        for ((server, sign), Seen { readings, under_pressure, worst }) in &seen {
            let was_open = || seen.get(&(server.clone(), Sign::OpenBreaker)).is_some_and(|open| open.worst.is_some());
            let Some((worst, file, line)) = worst.clone().filter(|_| *sign != Sign::PastBreaker || !was_open()) else {
                continue;
            };
            self.findings.add(Finding {
                severity: if *sign == Sign::PastBreaker { Severity::Info } else { Severity::Warning },
                source_file: Some(file),
                source_line: Some(line),
                message: format!("{who} {server} {}.", sign.describe(worst)),
                evidence: format!("Seen in {} of {}.", number(*under_pressure as f64), count(*readings, reading)),
                suggestion: sign.suggestion().into(),
            });
        }
    }
}

view! {
    struct Scraped of ServerMetrics {
        source_file: Text,
        source_line: i64,
        server: Text,
        model: Option<Text>,
        preemptions: Option<i64>,
        set_aside: Option<i64>,
        kv_cache_usage_max: Option<f64>,
    }
}

view! { struct Logged of EngineStats { source_line: i64, preemptions: Option<i64>, kv_cache_usage: Option<f64> } }

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let mut watch = Watch { findings, seen: BTreeMap::new() };
    let amount = |count: Option<i64>| count.map(|count| count as f64);

    inputs.scan(|row: Scraped| {
        let server = row.model.map_or(row.server.clone(), |model| format!("{} ({model})", row.server).into());
        let place = Place { server: &server, file: &row.source_file, line: row.source_line };
        watch.read(&place, Sign::Preemptions, amount(row.preemptions));
        watch.read(&place, Sign::RecentPreemptions, amount(row.set_aside));
        watch.read(&place, Sign::FullKvCache, row.kv_cache_usage_max);
    })?;
    watch.report("The server", "scrape");

    inputs.scan(|row: GatewayStatus| {
        let place = Place { server: &row.server, file: &row.source_file, line: row.source_line };
        watch.read(&place, Sign::Preemptions, amount(row.kv_preemptions));
        watch.read(&place, Sign::Timeouts, amount(row.timed_out));
        watch.read(&place, Sign::OpenBreaker, row.breaker_open.map(f64::from));
        watch.read(&place, Sign::PastBreaker, amount(row.breaker_opens));
        watch.read(&place, Sign::DegradedGpu, row.gpu_degraded.map(f64::from));
    })?;
    watch.report("The gateway", "snapshot");

    inputs.scan_files(|file, rows: &mut dyn Iterator<Item = Logged>| {
        // Short, since it is a key on every row; the finding names the file.
        let server = Text::new_static("in this log");
        for row in rows {
            let place = Place { server: &server, file: &file.path, line: row.source_line };
            watch.read(&place, Sign::RecentPreemptions, amount(row.preemptions));
            watch.read(&place, Sign::FullKvCache, row.kv_cache_usage);
        }
        watch.report("The engine", "throughput line");
        Ok(())
    })
}
