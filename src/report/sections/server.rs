//! What servers and gateways say of themselves.

use anyhow::Result;
use itertools::Itertools;

use super::{Section, Shown};
use crate::gold::server::engine::summary::ServerSummary;
use crate::gold::server::gateway::status::{GatewayLane, GatewayTier};
use crate::gold::server::gateway::summary::GatewaySummary;
use crate::step::Inputs;
use crate::table::View;
use crate::text::{count, escape, number, percent};

pub const SECTIONS: &[&Section] = &[&SERVERS, &GATEWAYS];

const SERVERS: Section = Section {
    title: "Server metrics",
    answers: server_answers,
    tables: &[
        Shown {
            title: "Load",
            note: "One scrape covers the time since the server started, and has no clock. Several of one server cover \
                   the time between them, but not that between two tests; `gold_server_intervals` has each step. The \
                   most running, the most waiting and the fullest KV cache are known only from scrapes under load.",
            table: ServerSummary::TABLE,
            columns: &[
                ("server", "Server"),
                ("engine", "Engine"),
                ("model", "Model"),
                ("scrapes", "Scrapes"),
                ("covers", "Covers"),
                ("duration_s", "Length"),
                ("restarts", "Restarts"),
                ("requests_finished", "Requests"),
                ("output_tok_s", "Output"),
                ("running_max", "Most running"),
                ("waiting_max", "Most waiting"),
                ("kv_cache_usage_max", "Fullest KV cache"),
                ("prefix_cache_hit_rate", "Prefix cache hits"),
                ("preemptions", "Preemptions"),
            ],
            only_where: None,
        },
        Shown {
            title: "Latency as the server saw it",
            note: "Means are exact. A percentile is only known to lie in its histogram bucket, so the bucket is shown; \
                   `gold_server_histograms` has the interpolated values. SGLang's TTFT mixes in requests that were not \
                   streamed: compare its streamed mean. Speeds are those of one request.",
            table: ServerSummary::TABLE,
            columns: &[
                ("server", "Server"),
                ("model", "Model"),
                ("ttft_count", "First tokens"),
                ("ttft_mean_s", "Mean TTFT"),
                ("ttft_streaming_mean_s", "Streamed only"),
                ("ttft_p95_low_s", "TTFT p95 above"),
                ("ttft_p95_high_s", "TTFT p95 up to"),
                ("queue_mean_s", "Mean queue"),
                ("e2e_mean_s", "Mean end to end"),
                ("prompt_tok_s", "Prefill"),
                ("decode_tok_s", "Decode"),
            ],
            only_where: None,
        },
    ],
};

const GATEWAYS: Section = Section {
    title: "Gateways",
    answers: gateway_answers,
    tables: &[
        Shown {
            title: "Admission and memory",
            note: "An admitted request may still have failed. Costs are of rented machines only. \
                   `gold_gateway_intervals` has each step between snapshots.",
            table: GatewaySummary::TABLE,
            columns: &[
                ("server", "Gateway"),
                ("snapshots", "Snapshots"),
                ("covers", "Covers"),
                ("duration_s", "Length"),
                ("restarts", "Restarts"),
                ("admitted", "Admitted"),
                ("timed_out", "Timed out"),
                ("waiting_max", "Most waiting"),
                ("queue_ms_max", "Longest wait"),
                ("vram_used_share_max", "Fullest VRAM"),
                ("spend_usd", "Spent"),
                ("spend_rate_usd_hr", "Latest spend rate"),
            ],
            only_where: None,
        },
        Shown {
            title: "Tiers",
            note: "From each gateway's start to its latest snapshot.",
            table: GatewayTier::TABLE,
            columns: &[
                ("server", "Gateway"),
                ("tier", "Tier"),
                ("admitted", "Admitted"),
                ("admitted_share", "Share"),
                ("timed_out", "Timed out"),
                ("queue_ms_max", "Longest wait"),
            ],
            only_where: Some("is_latest"),
        },
        Shown {
            title: "Lanes in use",
            note: "From each gateway's start to its latest snapshot. A machine's cost is booked when it is released.",
            table: GatewayLane::TABLE,
            columns: &[
                ("server", "Gateway"),
                ("lane", "Lane"),
                ("opened", "Connections"),
                ("reused_share", "Reused"),
                ("failures", "Failures"),
                ("ready", "Machines"),
                ("booked_spend_usd", "Booked"),
            ],
            only_where: Some("is_latest_and_used"),
        },
    ],
};

fn counted(how_many: i64, noun: &str) -> String {
    count(how_many.unsigned_abs(), noun)
}

/// "The gateway x", or "The busiest of 3 gateways, x,".
fn subject(noun: &str, how_many: usize, name: &str) -> String {
    match how_many {
        1 => format!("The {noun} {name}"),
        _ => format!("The busiest of {}, {name},", count(how_many as u64, noun)),
    }
}

fn sentence(start: String, details: impl IntoIterator<Item = Option<String>>) -> String {
    let details = details.into_iter().flatten().join(", ");
    if details.is_empty() { format!("{start}.") } else { format!("{start}: {details}.") }
}

fn period(duration_s: Option<f64>, covers: &str) -> String {
    duration_s.map_or(covers.replace("since start", "since it started"), |seconds| format!("in {} s", number(seconds)))
}

fn server_answers(inputs: &Inputs) -> Result<Vec<String>> {
    let servers: Vec<ServerSummary> = inputs.rows()?;
    let busiest =
        servers.iter().filter_map(|row| Some((row.requests_finished?, row))).max_by_key(|(requests, _)| *requests);
    let Some((requests, server)) = busiest else { return Ok(Vec::new()) };
    let model = server.model.as_ref().map(|model| format!(" ({})", escape(model))).unwrap_or_default();
    let subject = subject("scraped server", servers.len(), &format!("{}{model}", escape(&server.server)));
    let streamed = server.ttft_streaming_mean_s.map(|mean| format!("mean TTFT {} s when streaming", number(mean)));
    let details = [
        streamed.or(server.ttft_mean_s.map(|mean| format!("mean TTFT {} s", number(mean)))),
        server.decode_tok_s.map(|speed| format!("{} tokens/s per request", number(speed))),
        server.prefix_cache_hit_rate.map(|rate| format!("{} of prompt tokens cached", percent(rate))),
        server.kv_cache_usage_max.map(|usage| format!("KV cache up to {} full when scraped", percent(usage))),
    ];
    let period = period(server.duration_s, &server.covers);
    Ok(vec![sentence(format!("{subject} finished {} {period}", counted(requests, "request")), details)])
}

fn gateway_answers(inputs: &Inputs) -> Result<Vec<String>> {
    let gateways: Vec<GatewaySummary> = inputs.rows()?;
    let busiest = gateways.iter().filter_map(|row| Some((row.admitted?, row))).max_by_key(|(admitted, _)| *admitted);
    let Some((admitted, gateway)) = busiest else { return Ok(Vec::new()) };
    let subject = subject("gateway", gateways.len(), &escape(&gateway.server));
    let details = [
        gateway.timed_out.map(|requests| format!("{} timed out", number(requests as f64))),
        gateway.queue_ms_max.map(|wait| format!("longest wait on record {} ms", number(wait))),
        gateway.vram_used_share_max.map(|share| format!("GPU memory up to {} full", percent(share))),
    ];
    let period = period(gateway.duration_s, &gateway.covers);
    Ok(vec![sentence(format!("{subject} admitted {} {period}", counted(admitted, "request")), details)])
}
