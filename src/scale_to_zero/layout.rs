//! What `benchlake plan --traffic` prints.

use std::time::Duration;

use itertools::Itertools;

use super::estimate::{Estimate, Question};
use super::systems::{Lack, System};
use crate::document::{Document, TableColumn};
use crate::measure::Kind;
use crate::plan::words::{dollars, listed, name, time, tokens, whole_percent};
use crate::stats::relative_gap;
use crate::text::{count, percent};

/// The mean of fewer boots can hang on one slow one.
const FEW_BOOTS: usize = 10;
/// From this share of the time in jobs, taking them as instant matters.
const BUSY: f64 = 0.05;
/// A smaller saving is not worth any wait, and a smaller gap between two systems decides nothing.
const SLIGHT: f64 = 0.05;

pub fn add_to(document: &mut Document, estimates: &[Estimate], left_out: &[(&System, Lack)], question: &Question) {
    document.paragraph(format!("Traffic: {}.", question.traffic.in_words()));
    let by_model = estimates.chunk_by(|a, b| a.model == b.model);
    for rivals in by_model.sorted_by_key(|rivals| std::cmp::Reverse(rivals.len())) {
        model_section(document, rivals, question);
    }
    for (lack, why) in [
        (Lack::Price, "Left out for want of a price, which --gpu-price or the tag price_per_hr_usd gives:"),
        (Lack::FullBoot, "Left out, since no start that was measured had to boot:"),
    ] {
        let systems = left_out.iter().filter(|(_, own)| *own == lack).map(|(system, _)| *system).collect_vec();
        if !systems.is_empty() {
            document.paragraph(why);
            document.list(systems.chunk_by(|a, b| a.model == b.model).map(named_by_model).collect());
        }
    }
    document.paragraph(
        "This assumes one replica, jobs that take no time, and billing from the request that starts a boot until the \
         idle timeout ends. Each boot is drawn from those that were measured, the quick ones included.",
    );
}

fn named_by_model(rivals: &[&System]) -> String {
    let labels = rivals.iter().map(|system| label(&system.name, system.gpu_model.as_deref())).collect_vec();
    format!("{}: {}", rivals[0].model.as_deref().map_or("An unknown model".into(), name), listed(&labels))
}

fn label(system: &str, gpu: Option<&str>) -> String {
    gpu.map_or_else(|| name(system), |gpu| format!("{} on {}", name(system), name(gpu)))
}

fn label_of(estimate: &Estimate) -> String {
    label(&estimate.system, estimate.gpu_model.as_deref())
}

/// As `--idle` takes it.
fn timeout(seconds: f64) -> String {
    humantime::format_duration(Duration::from_secs_f64(seconds)).to_string()
}

fn seconds(seconds: Option<f64>) -> Option<String> {
    seconds.map(|seconds| time(seconds * 1000.0))
}

fn model_section(document: &mut Document, rivals: &[Estimate], question: &Question) {
    let rivals = rivals.iter().sorted_by(|a, b| a.usd_per_day.total_cmp(&b.usd_per_day)).collect_vec();
    let column = |cell: fn(&Estimate) -> Option<String>| rivals.iter().map(move |rival| cell(rival));
    let systems = || TableColumn::names("system", column(|one| Some(label_of(one))));
    document.heading(format!("Scaling {} to zero", rivals[0].model.as_deref().map_or("an unknown model".into(), name)));
    document.paragraph(format!("With an idle timeout of {}:", timeout(question.idle_s)));
    document.table(vec![
        systems(),
        TableColumn::figures("cold starts a day", column(|one| Some(tokens(one.cold_starts_per_day)))),
        TableColumn::figures("requests that wait", column(|one| Some(percent(one.cold_share)))),
        TableColumn::figures("median wait", column(|one| seconds(one.wait_s_p50))),
        TableColumn::figures("p90 wait", column(|one| seconds(one.wait_s_p90))),
        TableColumn::figures("cost a day", column(|one| Some(dollars(one.usd_per_day)))),
    ]);
    document
        .paragraph(format!("With the cheapest timeout at which at most {} wait:", percent(question.max_cold_share)));
    document.table(vec![
        systems(),
        TableColumn::figures("mean start", column(|one| seconds(one.boot_s_mean))),
        TableColumn::figures("idle timeout", column(|one| Some(one.cheapest_idle_s.map_or("never".into(), timeout)))),
        TableColumn::figures("cost a day", column(|one| Some(dollars(one.usd_per_day_within_limit())))),
        TableColumn::figures("always on", column(|one| Some(dollars(one.usd_per_day_always_on)))),
    ]);
    document.list(cautions(&rivals));
    document.conclusion(decision(&rivals, question));
}

fn cautions(rivals: &[&Estimate]) -> Vec<String> {
    let mut cautions = Vec::new();
    for rival in rivals {
        let mut own = Vec::new();
        if rival.n_boots < FEW_BOOTS {
            let slowest = seconds(rival.boot_s_max).filter(|_| rival.n_boots > 1);
            let slowest = slowest.map(|slowest| format!(", the slowest of {slowest}")).unwrap_or_default();
            own.push(format!("only {} measured{slowest}", count(rival.n_boots as u64, "boot")));
        }
        if rival.n_hits > 0 {
            own.push(format!("{} of {} starts needed no boot", rival.n_hits, rival.n_hits + rival.n_boots));
        }
        if rival.n_failed > 0 {
            own.push(format!("{} failed, at a cost that is not counted", count(rival.n_failed, "more start")));
        }
        if rival.kind == Kind::Boot {
            own.push("timed by its logs, without the wait for a machine and an image".into());
        }
        match rival.busy_share {
            Some(1.0..) => own.push("one job at a time would not keep up with this traffic".into()),
            Some(busy @ BUSY..) => {
                own.push(format!("its jobs would fill {} of the time, so it stays up longer", whole_percent(busy)))
            }
            _ => {}
        }
        if !own.is_empty() {
            cautions.push(format!("{}: {}.", label_of(rival), own.join("; ")));
        }
    }
    cautions
}

fn decision(rivals: &[&Estimate], question: &Question) -> String {
    let by_cost = rivals.iter().sorted_by(|a, b| a.usd_per_day_within_limit().total_cmp(&b.usd_per_day_within_limit()));
    let by_cost = by_cost.collect_vec();
    let (best, limit) = (by_cost[0], percent(question.max_cold_share));
    let (cost, always_on) = (best.usd_per_day_within_limit(), dollars(best.usd_per_day_always_on));
    let saving = relative_gap(cost, best.usd_per_day_always_on);
    let mut decision = match best.cheapest_idle_s {
        Some(idle_s) if saving >= SLIGHT => format!(
            "Scale {} to zero after {}: at most {limit} of requests wait, for {} a day against {always_on} always on.",
            label_of(best),
            timeout(idle_s),
            dollars(cost)
        ),
        _ => format!(
            "Keep {} always on, for {always_on} a day: with at most {limit} of requests waiting, scaling to zero saves {}.",
            label_of(best),
            if saving < 0.005 { "nothing".into() } else { format!("only {}", percent(saving)) }
        ),
    };
    if best.cold_share > question.max_cold_share {
        let (idle, cost, waiting) =
            (timeout(question.idle_s), dollars(best.usd_per_day), whole_percent(best.cold_share));
        decision += &format!(" With a timeout of {idle} it costs {cost}, and {waiting} wait.");
    }
    let is_close = |rival: &&&&Estimate| relative_gap(rival.usd_per_day_within_limit(), cost) < SLIGHT;
    let close = by_cost[1..].iter().filter(is_close).map(|rival| label_of(rival)).collect_vec();
    if !close.is_empty() {
        decision += &format!(" The cost is about the same with {}.", listed(&close));
    }
    if best.n_boots < FEW_BOOTS {
        decision += &format!(" This rests on {}: to be sure, measure {FEW_BOOTS}.", count(best.n_boots as u64, "boot"));
    }
    decision
}
