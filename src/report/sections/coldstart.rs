//! Cold starts and scoring.

use anyhow::Result;
use itertools::Itertools;

use super::{Told, Topic};
use crate::gold::coldstart::scoring::ScoringCost;
use crate::plan::words::{self, time};
use crate::report::charts::{self, Subject};
use crate::report::newest::leaders_and_newest;
use crate::report::sources::Sources;
use crate::report::subjects::cold_starts::SystemBoots;
use crate::report::tables;
use crate::report::values::chart::Chart;
use crate::report::values::{Answer, Block, Item, Line, Weight, capitalised, slug};
use crate::silver::identity::cold_start::system_of;
use crate::text::{count, number};

pub const COLD_STARTS: Topic = Topic { title: "Cold starts", tell, tables: tables::coldstart::COLD_STARTS };
pub const SCORING: Topic = Topic { title: "Scoring", tell: tell_of_scoring, tables: &[tables::coldstart::SCORING] };

const SETUPS_ANSWERED: usize = 3;
const SYSTEMS_ANSWERED: usize = 5;
const SYSTEMS_DRAWN: usize = 16;

fn tell(sources: &Sources) -> Result<Told> {
    let systems = sources.cold_starts;
    if systems.is_empty() {
        return Ok(Told::default());
    }
    let ranked = systems.iter().filter(|system| system.row.rank.is_some()).collect_vec();
    let setups = ranked.chunk_by(|a, b| a.setup == b.setup);
    let answered = setups.take(SETUPS_ANSWERED).collect_vec();
    let drawn = leaders_and_newest(systems, SYSTEMS_ANSWERED, SYSTEMS_DRAWN, |system| system.latest);
    let mut blocks = vec![
        Block::Charts(charts::of(&Subject::ColdStarts(&drawn, sources.inputs))),
        Block::List(answered.iter().map(|rivals| standings(rivals)).collect()),
    ];
    if drawn.len() < systems.len() {
        let all = count(systems.len() as u64, "system");
        blocks.push(Block::Note(Line::of(format!(
            "Of {all}, the chart shows the first {SYSTEMS_ANSWERED} and the newest."
        ))));
    }
    let telling = answered.iter().enumerate().filter(|(place, rivals)| *place == 0 || rivals.len() > 1);
    Ok(Told {
        answers: telling.map(|(_, rivals)| answer(rivals, sources)).collect(),
        scope: Some(count(systems.iter().map(|system| system.row.n as u64).sum(), "cold start")),
        blocks,
        ..Told::default()
    })
}

/// This and the next two take the systems that ran one model on one GPU, fastest first.
fn standings(rivals: &[&SystemBoots]) -> Item {
    let title = Line::led(format!("Cold start, {}", rivals[0].setup));
    let standing = |line: Line, system: &SystemBoots| {
        let spread = spread(system).map(|spread| format!(" ({spread})")).unwrap_or_default();
        let line = line.text(format!("{} takes a median ", system.name)).strong(median(system));
        line.text(format!(" over {}{spread}", boots(system)))
    };
    if let [only] = rivals {
        return standing(title.text(": "), only).text(".").into();
    }
    let shown = rivals.iter().take(SYSTEMS_ANSWERED).map(|system| standing(Line::default(), system));
    let more =
        (rivals.len() > SYSTEMS_ANSWERED).then(|| Line::of(format!("and {} more", rivals.len() - SYSTEMS_ANSWERED)));
    let caveat = caveat(rivals).map(|caveat| format!(" ({caveat})")).unwrap_or_default();
    Item {
        line: title.text(format!(", fastest first{caveat}:")),
        details: shown.chain(more).collect(),
        to_paste: Vec::new(),
    }
}

fn answer(rivals: &[&SystemBoots], sources: &Sources) -> Answer {
    let first = rivals[0];
    let takes = |system: &&SystemBoots| format!("{} at {}", words::name(&system.name), median(system));
    let others = rivals[1..].iter().take(2).map(takes).collect_vec();
    let sentence = match others.is_empty() {
        true => format!("A request that finds no worker waits a median {} for one.", median(first)),
        false => format!(
            "It starts soonest of {}, ahead of {}.",
            count(rivals.len() as u64, "system"),
            words::listed(&others)
        ),
    };
    let drawn = &rivals[..rivals.len().min(SYSTEMS_ANSWERED)];
    Answer {
        weight: Weight::ColdStart,
        question: if rivals.len() > 1 { "The fastest cold start" } else { "Cold start" },
        subject: first.setup.clone(),
        premise: None,
        name: Some(words::name(&first.name)),
        figure: median(first),
        unit: "median wait".into(),
        interval: Some([boots(first)].into_iter().chain(spread(first)).join(", ")),
        sentence,
        caution: caveat(rivals).map(|caveat| format!("{}.", capitalised(caveat))),
        link: slug(COLD_STARTS.title),
        chart: charts::of(&Subject::ColdStarts(drawn, sources.inputs)).pop().map(Chart::brief),
    }
}

/// Why the order may not be believed.
fn caveat(rivals: &[&SystemBoots]) -> Option<&'static str> {
    let is_clear = |(faster, slower): (&&SystemBoots, &&SystemBoots)| {
        faster.interval_ms().zip(slower.interval_ms()).is_some_and(|((_, high), (low, _))| high < low)
    };
    if rivals.len() > 1 && !system_of!(rivals[0].row).setup.is_known() {
        Some("they may not have run the same thing: seeds or tags can say")
    } else if !rivals.iter().take(SYSTEMS_ANSWERED).tuple_windows().all(is_clear) {
        Some("the boots measured do not settle the whole order")
    } else {
        None
    }
}

fn median(system: &SystemBoots) -> String {
    time(system.median_ms().unwrap_or_default())
}

fn boots(system: &SystemBoots) -> String {
    count(system.row.n as u64, "boot")
}

fn spread(system: &SystemBoots) -> Option<String> {
    if let Some((low, high)) = system.interval_ms() {
        return Some(format!("95% interval {} to {}", time(low), time(high)));
    }
    let (fastest, slowest) = system.row.delay_ms_min.zip(system.row.delay_ms_max).filter(|_| system.row.n > 1)?;
    Some(format!("from {} to {}", time(fastest as f64), time(slowest as f64)))
}

fn tell_of_scoring(sources: &Sources) -> Result<Told> {
    let batches = sources.inputs.rows::<ScoringCost>()?;
    let priced = batches.iter().filter_map(|batch| Some((batch.est_cost_usd_per_1k_usable?, batch))).collect_vec();
    let cheapest = priced.iter().min_by(|a, b| a.0.total_cmp(&b.0));
    Ok(Told::answering(cheapest.map(|(cost, batch)| Answer {
        question: "The cheapest scoring",
        figure: words::dollars(*cost),
        unit: "per 1,000 usable answers".into(),
        sentence: format!(
            "The cheapest of {} with a price cost {} per 1,000 usable answers ({}, batch {}).",
            if priced.len() == 1 { "1 batch".into() } else { format!("{} batches", number(priced.len() as f64)) },
            words::dollars(*cost),
            batch.model.iter().chain(&batch.backend).join(" on "),
            batch.batch_id,
        ),
        link: slug(SCORING.title),
        ..Answer::default()
    })))
}
