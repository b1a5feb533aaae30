//! A load-test run as a measurement, from silver's columns.

use super::measurement::{Load, Origin, Reading, Traffic};
use super::subject::Subject;
use crate::formats::Tags;
use crate::formats::loadtest::harnesses::traits_of;
use crate::measure::Metric;
use crate::plan::run::Run;
use crate::project::Analysis;
use crate::silver::identity::evidence::{Evidence, Shape, Witness};
use crate::silver::identity::{Model, Portrait, keys};
use crate::silver::loadtest::labels::own_evidence;
use crate::silver::loadtest::summaries::Summary;
use crate::table::Text;

const BURSTINESS: &str = "burstiness";

/// The outermost folder of a side of files is that side's name, and no part of a system's.
pub fn portrait(run: &Summary, tags: &Tags, is_of_files: bool, settings: &Analysis) -> Portrait {
    let landed = run.telling_path();
    let path = match landed.split_once('/') {
        Some((_, inner)) if is_of_files => inner,
        _ => landed.as_str(),
    };
    let mut metadata = tags.clone();
    metadata.extend(run.engine.iter().map(|engine| ("engine".into(), engine.to_string())));
    metadata.extend(run.gpu_model.iter().map(|gpu| ("gpu_model".into(), gpu.to_string())));
    // A count that follows from the degrees would only set tp2 against pp2.
    let degrees = ["tp", "pp", "dp"].iter().filter_map(|key| tags.get(*key)?.trim().parse::<i64>().ok());
    if let Some(gpus) = run.gpu_count
        && degrees.reduce(i64::saturating_mul) != Some(gpus)
    {
        metadata.insert("gpu_count".into(), gpus.to_string());
    }
    if traits_of(&run.harness).names_system {
        metadata.insert(keys::SYSTEM.into(), run.system.to_string());
    }
    let evidence = Evidence { path: path.into(), metadata, ..own_evidence(run, settings) };
    Portrait::of(&evidence, &settings.systems)
}

pub fn origin(run: &Summary, portrait: &Portrait, is_of_files: bool) -> Origin {
    let mut tags = portrait.traits.clone();
    // A server's own settings are no tags. The system's name has those that set it apart.
    for (key, value) in run.system.split(' ').filter_map(|part| part.split_once('=')) {
        tags.entry(key.into()).or_insert_with(|| value.into());
    }
    Origin {
        system_id: run.system_id.clone(),
        commit: run.commit.clone(),
        model: run.model.as_deref().map(Model::spelt),
        tags,
        words: portrait.words.clone(),
        source_file: run.source_file.clone(),
        is_known_by_path: is_of_files || run.identified_by.contains(Witness::Path.name()),
    }
}

pub fn load(run: &Summary, tags: &Tags, subject: Subject) -> Load {
    let mut name = match subject {
        Subject::Load => None,
        Subject::Rate => Summary { request_rate: None, ramp_strategy: None, is_unbounded: None, ..run.clone() }.load(),
        Subject::Concurrency => Summary { max_concurrency: None, is_unbounded: None, ..run.clone() }.load(),
        _ => run.load(),
    };
    if let (Some(name), Some(burstiness)) = (&mut name, tags.get(BURSTINESS))
        && subject != Subject::Burstiness
    {
        *name = format!("{name}, {BURSTINESS} {burstiness}");
    }
    Load {
        name: name.map(Text::from),
        rate: run.request_rate.unwrap_or(f64::INFINITY),
        concurrency: run.max_concurrency.unwrap_or(i64::MAX),
    }
}

pub fn traffic(run: &Run, tags: &Tags, shape: Shape, subject: Subject) -> Traffic {
    let summary = &run.summary;
    let is_load_compared = matches!(subject, Subject::Load | Subject::Rate | Subject::Concurrency);
    Traffic {
        workload: summary.workload.clone(),
        shape,
        planned_output_tokens: summary.planned_output_tokens,
        is_burst: run.is_all_at_once() && summary.max_concurrency.is_none() && !is_load_compared,
        offline_kind: summary.offline_kind(),
        sent: summary.num_requests,
        seed: tags.get("seed").cloned().or(summary.seed.map(|seed| seed.to_string())).map(Text::from),
        prompt_tokens: summary.prompt_tokens,
        flaw: run.flaw().map(Text::new),
    }
}

pub fn reading(run: &Run, metric: Metric) -> Option<Reading> {
    let summary = &run.summary;
    match metric {
        Metric::FailedShare if run.soundness.has_many_unanswered => {
            Reading::share(summary.failed.unwrap_or(0) + run.soundness.n_unanswered, summary.completed?)
        }
        Metric::FailedShare => Reading::share(summary.failed?, summary.completed?),
        _ => Reading::figure(metric.of_run(run)),
    }
}
