//! What held a run back, what shows it, and what did not.

use itertools::Itertools;

use super::Explained;
use super::parts::{Part, time};
use crate::gold::diagnosis::table::{Bottleneck, RunDiagnosis};
use crate::gold::diagnosis::{FULL_KV_CACHE, MATERIAL_SHARE, SLOWED};
use crate::plan::words::{self, whole_percent};
use crate::stats::{ratio, round};
use crate::text::{count, number};

/// The answer, in a sentence or two.
pub fn headline(explained: &Explained) -> String {
    let row = &explained.diagnosis;
    let of_whole =
        |part: Part| Some(format!("{} of the {} that a request took", part.shown(row)?, time(row.e2e_s_mean?)));
    let (verdict, detail) = match row.bottleneck {
        Bottleneck::Queueing => {
            ("The bottleneck is queueing", wait(row).or(Some("requests waited for their turn".into())))
        }
        Bottleneck::KvCache => ("The bottleneck is the KV cache", Some(cache_shortage(row))),
        Bottleneck::Prefill => {
            ("The bottleneck is prefill", of_whole(Part::Prefill).map(|time| format!("reading the prompt took {time}")))
        }
        Bottleneck::Decode => {
            let writing = of_whole(Part::Decode).map(|time| format!("writing the reply took {time}"));
            (
                "The bottleneck is decode",
                writing.into_iter().chain(slowdown(row)).reduce(|a, b| format!("{a}, and {b}")),
            )
        }
        Bottleneck::Client => {
            ("The bottleneck is outside the server, in the client, a proxy or the network", Some(outside(explained)))
        }
        Bottleneck::None => {
            let pace = slowdown(row).unwrap_or("the server kept up with its load".into());
            ("Nothing held this run back", Some(format!("requests hardly waited, if at all, and {pace}")))
        }
        Bottleneck::Unknown => ("The bottleneck is unknown", Some(why_unknown(explained))),
    };
    detail.map_or(format!("{verdict}."), |detail| format!("{verdict}: {detail}."))
}

fn wait(row: &RunDiagnosis) -> Option<String> {
    let waited = format!("on average a request waited {}", Part::Queueing.shown(row)?);
    Some(match Part::FirstToken.seconds(row) {
        Some(first_token_s) => format!("{waited} of the {} to its first token", time(first_token_s)),
        None => waited,
    })
}

fn cache_shortage(row: &RunDiagnosis) -> String {
    let full = row
        .kv_cache_usage_max
        .filter(|&usage| usage >= FULL_KV_CACHE)
        .map(|usage| format!("it got {} full", whole_percent(usage)));
    let preempted = row
        .preemptions
        .filter(|&times| times > 0)
        .map(|times| format!("running requests were stopped {} to free it", count(times as u64, "time")));
    let waited = wait(row).filter(|_| row.queue_s() > Some(0.0));
    words::listed(&[full, preempted, waited].into_iter().flatten().collect_vec())
}

fn slowdown(row: &RunDiagnosis) -> Option<String> {
    let (slowdown, lightest) = (row.tpot_slowdown?, row.lightest_load.as_deref().unwrap_or("the lightest load"));
    Some(match slowdown {
        SLOWED.. => format!("each token took {} times as long as at {lightest}", round(slowdown, 1)),
        _ => format!("tokens came about as fast as at {lightest}"),
    })
}

fn outside(explained: &Explained) -> String {
    let row = &explained.diagnosis;
    let timed = [
        ("a request", row.e2e_s_mean, row.server_e2e_s_mean),
        ("the first token", row.ttft_s_mean, row.server_ttft_s_mean),
    ];
    let far_apart = timed.into_iter().find_map(|(what, client_s, server_s)| {
        let (client_s, server_s) = client_s.zip(server_s).filter(|(client_s, server_s)| *client_s >= 2.0 * server_s)?;
        Some(format!("{what} took {} for the client, and {} for the server", time(client_s), time(server_s)))
    });
    far_apart.unwrap_or_else(|| {
        let in_flight = explained.run.requests_per_s.zip(row.e2e_s_mean).map_or(0.0, |(rate, e2e_s)| rate * e2e_s);
        let held = row.running_max.unwrap_or(0) + row.waiting_max.unwrap_or(0);
        format!(
            "the client had about {} requests under way, and the server never more than {held}",
            number(in_flight.round())
        )
    })
}

fn why_unknown(explained: &Explained) -> String {
    let row = &explained.diagnosis;
    let reason = if explained.run.is_offline {
        "an offline benchmark has no server, and so no queue to read"
    } else if row.n_readings == 0 && row.queue_s().is_none() {
        "nothing here shows the server's queue during this run"
    } else if row.queue_s().is_some() {
        "the harness gives no time to first token, so prefill and decode cannot be told apart"
    } else {
        let readings = count(row.n_readings as u64, "time");
        return format!(
            "the server's queue was read only {readings} in this run, too seldom to tell waiting from prefill"
        );
    };
    reason.into()
}

/// What the run's own figures suggest, where the server's say too little.
pub fn hint(row: &RunDiagnosis) -> Option<String> {
    const FAR_SLOWER: f64 = 3.0;
    let (ttft, lightest) = (row.ttft_slowdown?, row.lightest_load.as_ref()?);
    let later =
        row.tpot_slowdown.map(|tpot| format!(", and each later token {} times", round(tpot, 1))).unwrap_or_default();
    let meaning = match row.tpot_slowdown.unwrap_or(1.0) {
        tpot if ttft >= FAR_SLOWER * tpot.max(1.0) => {
            " The prompts are alike, so that points to a queue, in the server or before it."
        }
        SLOWED.. => " That points to larger batches, and not to a long queue.",
        _ => "",
    };
    Some(format!("Its first token took {} times as long as at {lightest}{later}.{meaning}", round(ttft, 1)))
}

/// The file and line that show it.
pub fn proof(row: &RunDiagnosis) -> Option<String> {
    let place = format!("{}, line {}", row.evidence_file.as_ref()?, row.evidence_line?);
    let running = row.evidence_running.map(|running| format!("{} running", count(running as u64, "request")));
    let waiting = row
        .evidence_waiting
        .map(|waiting| format!("{} waiting", if waiting == 0 { "none".into() } else { number(waiting as f64) }));
    let mut shown = running.into_iter().chain(waiting).join(" and ");
    if let Some(usage) = row.evidence_kv_cache_usage {
        shown +=
            &format!("{}the KV cache {} full", if shown.is_empty() { "" } else { ", with " }, whole_percent(usage));
    }
    if row.bottleneck == Bottleneck::Unknown && row.evidence_running == Some(0) {
        return None;
    }
    if shown.is_empty() {
        return Some(format!("The server's own count is in {place}."));
    }
    let limit = if is_at_its_limit(row) { row.running_limit } else { None };
    let limit =
        limit.map(|limit| format!(" It was set to run at most {} at once.", number(limit as f64))).unwrap_or_default();
    let which = if row.bottleneck == Bottleneck::KvCache { "fullest" } else { "busiest" };
    Some(format!("The {which} reading has {shown} ({place}).{limit}"))
}

pub fn is_at_its_limit(row: &RunDiagnosis) -> bool {
    row.running_limit.is_some() && row.running_max >= row.running_limit
}

/// Only what a figure excludes. That a gauge was not read excludes nothing.
pub fn ruled_out(row: &RunDiagnosis) -> Vec<String> {
    let causes = [
        (Bottleneck::Queueing, no_queue(row)),
        (Bottleneck::KvCache, room_in_cache(row)),
        (Bottleneck::Prefill, small(row, Part::Prefill).map(|size| format!("Prefill: it took {size}."))),
        (
            Bottleneck::Client,
            small(row, Part::Outside).map(|size| format!("The client and the network: they added {size}.")),
        ),
    ];
    causes.into_iter().filter(|(cause, _)| *cause != row.bottleneck).filter_map(|(_, reason)| reason).collect()
}

fn small(row: &RunDiagnosis, part: Part) -> Option<String> {
    let share = ratio(part.seconds(row)?, row.e2e_s_mean?).filter(|&share| share < MATERIAL_SHARE)?;
    // What is left of an estimate is rougher than the estimate.
    let is_rough = part == Part::Prefill && row.queue_s_estimate > Some(0.0);
    if is_rough { None } else { Some(format!("{}, {} of a request's time", part.shown(row)?, whole_percent(share))) }
}

fn no_queue(row: &RunDiagnosis) -> Option<String> {
    if row.queue_s_estimate.is_some() && row.waiting_max == Some(0) {
        return Some(format!(
            "Queueing: no request was waiting in any of {}.",
            count(row.n_readings as u64, "reading")
        ));
    }
    Some(format!("Queueing: the mean wait was {}.", small(row, Part::Queueing)?))
}

fn room_in_cache(row: &RunDiagnosis) -> Option<String> {
    if row.kv_cache_usage_max >= Some(FULL_KV_CACHE) || row.preemptions > Some(0) {
        return None;
    }
    Some(match (row.kv_cache_usage_max, row.preemptions) {
        (Some(usage), None) => format!("Memory: the KV cache was at most {} full.", whole_percent(usage)),
        (Some(usage), Some(_)) => {
            format!("Memory: the KV cache was at most {} full, and no request was preempted.", whole_percent(usage))
        }
        (None, Some(_)) => "Preemption: there was none. How full the KV cache got was not recorded.".into(),
        (None, None) => return None,
    })
}
