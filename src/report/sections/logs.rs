//! Boots in engine logs, and the cold starts that they explain.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::{Told, Topic};
use crate::formats::logs::failure::Cause;
use crate::gold::logs::anatomy::Anatomy;
use crate::gold::logs::engine_boots::EngineBoot;
use crate::plan::words;
use crate::report::charts::{self, Subject};
use crate::report::sources::Sources;
use crate::report::subjects::phases;
use crate::report::tables;
use crate::report::values::chart::Chart;
use crate::report::values::{Answer, Block, Line, slug};
use crate::silver::identity::cold_start::system_of;
use crate::silver::logs::boots::table::Outcome;
use crate::stats::{Sample, ratio, round};
use crate::text::{count, number};

pub const ANATOMY: Topic =
    Topic { title: "Where a cold start goes", tell: tell_of_anatomy, tables: tables::logs::ANATOMY };
pub const BOOTS: Topic = Topic { title: "Engine boots", tell: tell_of_boots, tables: tables::logs::BOOTS };

/// How many systems get a sentence of their own.
const SYSTEMS_DESCRIBED: usize = 3;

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

fn tell_of_anatomy(sources: &Sources) -> Result<Told> {
    let mut by_system = BTreeMap::<String, Shares>::new();
    sources.inputs.scan(|start: Anatomy| {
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
        let (system, starts) = (words::name(system), count(shares.whole.count(), "cold start"));
        Some(Line::of(format!("For {system}, summed over {starts}: {}.", shares.describe()?)))
    };
    let charts = charts::of(&Subject::Phases(&phases::of_cold_starts(sources)?));
    Ok(Told { blocks: vec![Block::Charts(charts), Block::list(commonest.filter_map(describe))], ..Told::default() })
}

fn tell_of_boots(sources: &Sources) -> Result<Told> {
    let mut n_by_ending = BTreeMap::<(Outcome, Option<&str>), u64>::new();
    let (mut lengths, mut shares) = (Sample::default(), Shares::default());
    sources.inputs.scan(|boot: EngineBoot| {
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
        return Ok(Told::default());
    }
    let mut endings = n_by_ending.iter().map(|((outcome, failure), &n)| {
        let cause = failure.as_ref().map(|cause| format!(" ({})", cause.replace('_', " ")));
        format!("{} {outcome}{}", number(n as f64), cause.unwrap_or_default())
    });
    let n_boots = n_by_ending.values().sum();
    let mut sentence = format!("The logs show {}: {}.", count(n_boots, "boot"), endings.join(", "));
    if let (Some(shortest), Some(longest)) = (lengths.min(), lengths.max()) {
        let range = [shortest, longest].map(|seconds| words::time(seconds * 1e3)).iter().dedup().join(" to ");
        sentence += &format!(" Launch to ready took {range} ({} timed).", count(lengths.count(), "boot"));
    }
    let phases = phases::of_engine_boots(sources.inputs)?;
    let draw = || charts::of(&Subject::Phases(&phases));
    let mut answer = Answer {
        question: "How the engine boots",
        figure: number(n_boots as f64),
        unit: "logged".into(),
        sentence,
        link: slug(BOOTS.title),
        chart: draw().pop().map(Chart::brief),
        ..Answer::default()
    };
    if let Some(first) = phases.boots.first() {
        answer.subject = format!("{}, {}", words::name(&first.group), words::name(&first.name));
        answer.figure = words::time(first.total_s * 1e3);
        answer.unit = "from launch to ready".into();
        answer.interval = (first.n > 1).then(|| format!("the median of {}", count(first.n as u64, "boot")));
    }
    let mut told = Told::answering(Some(answer));
    if let Some(parts) = shares.describe() {
        let boots = count(shares.whole.count(), "boot");
        told.blocks.push(Block::Paragraph(Line::of(format!("Summed over {boots} with every part logged: {parts}."))));
    }
    told.blocks.push(Block::Charts(draw()));
    Ok(told)
}
