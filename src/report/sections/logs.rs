//! Boots in engine logs, and the cold starts that they explain.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::{Section, Shown};
use crate::formats::logs::failure::Cause;
use crate::gold::logs::anatomy::Anatomy;
use crate::gold::logs::boot_summary::BootSummary;
use crate::gold::logs::engine_boots::EngineBoot;
use crate::silver::identity::cold_start::system_of;
use crate::silver::logs::boots::table::Outcome;
use crate::stats::{Sample, ratio, round};
use crate::step::Inputs;
use crate::table::View;
use crate::text::{count, escape, number};

pub const SECTIONS: &[&Section] = &[&ANATOMY, &BOOTS];

/// How many systems get a sentence of their own.
const SYSTEMS_DESCRIBED: usize = 3;

const ANATOMY: Section = Section {
    title: "Where a cold start goes",
    answers: anatomy_answers,
    tables: &[Shown {
        title: "Cold starts with a timeline or a log",
        note: "The parts do not overlap, and add up to the total. Before launch is finding a GPU and pulling the image. \
               Engine boot is loading and warm-up together, where the source does not split them.",
        table: Anatomy::TABLE,
        columns: &[
            ("engine", "Engine"),
            ("gpu_model", "GPU"),
            ("weights_mode", "Weights"),
            ("explained_by", "From"),
            ("joined_by", "Log matched by"),
            ("total_s", "Total"),
            ("before_launch_s", "Before launch"),
            ("startup_s", "Start-up"),
            ("model_load_s", "Model loading"),
            ("warmup_s", "Warm-up"),
            ("engine_boot_s", "Engine boot"),
            ("handover_s", "Handover"),
            ("unexplained_s", "Unexplained"),
        ],
        only_where: None,
    }],
};

const BOOTS: Section = Section {
    title: "Engine boots",
    answers: boot_answers,
    tables: &[
        Shown {
            title: "Boots by system",
            note: "Medians over the boots that got ready, each column on its own. Warm-up holds compiling and graph \
                   capture; the rest is mostly imports and starting processes.",
            table: BootSummary::TABLE,
            columns: &[
                ("engine", "Engine"),
                ("engine_version", "Version"),
                ("model", "Model"),
                ("gpu_model", "GPU"),
                ("gpu_memory_gib", "GPU memory"),
                ("tensor_parallel_size", "TP"),
                ("compile_cache_hit", "Compile cache hit"),
                ("n_ready", "Ready"),
                ("n_failed", "Failed"),
                ("n_incomplete", "Incomplete"),
                ("launch_to_ready_s_p50", "Launch to ready"),
                ("model_load_s_p50", "Model loading"),
                ("warmup_s_p50", "Warm-up"),
                ("other_s_p50", "Rest"),
            ],
            only_where: None,
        },
        Shown {
            title: "Each boot",
            note: "Each length is taken on one clock. A Runpod wrapper's starts before Python's imports, and the \
                   others after them.",
            table: EngineBoot::TABLE,
            columns: &[
                ("source_file", "Log"),
                ("source_line", "Line"),
                ("outcome", "Outcome"),
                ("launch_to_ready_s", "Launch to ready"),
                ("timed_by", "Clock"),
                ("weights_download_s", "Download"),
                ("weights_load_s", "Weights"),
                ("compile_s", "Compile"),
                ("graph_capture_s", "Graphs"),
                ("kv_cache_tokens", "KV cache"),
            ],
            only_where: None,
        },
        Shown {
            title: "Failed boots",
            note: "The line is that of the first specific error.",
            table: EngineBoot::TABLE,
            columns: &[("source_file", "Log"), ("failure_line", "Line"), ("model", "Model"), ("failure", "Cause")],
            only_where: Some("failure"),
        },
    ],
};

/// How the time of many boots divides.
#[derive(Default)]
struct Shares {
    whole: Sample,
    parts: BTreeMap<&'static str, Sample>,
}

impl Shares {
    fn add(&mut self, whole: Option<f64>, parts: &[(&'static str, Option<f64>)]) {
        self.whole.add(whole);
        for &(name, seconds) in parts {
            self.parts.entry(name).or_default().add(seconds);
        }
    }

    /// "60% warm-up, 40% loading the model": largest first, without parts that round to nothing.
    fn describe(&self) -> Option<String> {
        let whole = self.whole.sum()?;
        let percents = self.parts.iter().filter_map(|(name, part)| Some((ratio(100.0 * part.sum()?, whole)?, name)));
        let largest_first = percents.filter(|(percent, _)| *percent >= 0.5).sorted_by(|a, b| b.0.total_cmp(&a.0));
        Some(largest_first.map(|(percent, name)| format!("{}% {name}", round(percent, 0))).join(", "))
    }
}

fn anatomy_answers(inputs: &Inputs) -> Result<Vec<String>> {
    let mut by_system = BTreeMap::<String, Shares>::new();
    inputs.scan(|start: Anatomy| {
        let parts = [
            ("before launch", start.before_launch_s),
            ("start-up", start.startup_s),
            ("loading the model", start.model_load_s),
            ("warm-up", start.warmup_s),
            ("engine boot", start.engine_boot_s),
            ("handover", start.handover_s),
            ("unexplained", Some(start.unexplained_s)),
        ];
        by_system.entry(system_of!(start).name()).or_default().add(Some(start.total_s), &parts);
    })?;
    let commonest = by_system.iter().sorted_by_key(|(_, shares)| Reverse(shares.whole.count())).take(SYSTEMS_DESCRIBED);
    let describe = |(system, shares): (&String, &Shares)| {
        let (system, starts) = (escape(system), count(shares.whole.count(), "cold start"));
        Some(format!("Where the wait goes for {system}, summed over {starts}: {}.", shares.describe()?))
    };
    Ok(commonest.filter_map(describe).collect())
}

fn boot_answers(inputs: &Inputs) -> Result<Vec<String>> {
    let mut n_by_ending = BTreeMap::<(Outcome, Option<&str>), u64>::new();
    let (mut lengths, mut shares) = (Sample::default(), Shares::default());
    inputs.scan(|boot: EngineBoot| {
        *n_by_ending.entry((boot.outcome, boot.failure.map(Cause::name))).or_default() += 1;
        lengths.add(boot.launch_to_ready_s);
        if boot.other_s.is_some() {
            let parts = [
                ("loading the model", boot.model_load_s),
                ("warm-up (compiling, profiling, graph capture)", boot.warmup_s),
                ("imports and other start-up", boot.other_s),
            ];
            shares.add(boot.launch_to_ready_s, &parts);
        }
    })?;
    if n_by_ending.is_empty() {
        return Ok(Vec::new());
    }
    let mut endings = n_by_ending.iter().map(|((outcome, failure), &n)| {
        let cause = failure.as_ref().map(|cause| format!(" ({})", escape(&cause.replace('_', " "))));
        format!("{} {outcome}{}", number(n as f64), cause.unwrap_or_default())
    });
    let mut answer = format!("The logs show {}: {}.", count(n_by_ending.values().sum(), "boot"), endings.join(", "));
    if let (Some(shortest), Some(longest)) = (lengths.min(), lengths.max()) {
        let range = [shortest, longest].map(number).iter().dedup().join(" to ");
        answer += &format!(" Launch to ready took {range} s ({} timed).", count(lengths.count(), "boot"));
    }
    let division = shares.describe().map(|parts| {
        format!(
            "Where boot time goes, summed over {} with every part logged: {parts}.",
            count(shares.whole.count(), "boot")
        )
    });
    Ok([answer].into_iter().chain(division).collect())
}
