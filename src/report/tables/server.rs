//! The tables of servers and gateways.

use super::Shown;
use crate::gold::server::engine::summary::ServerSummary;
use crate::gold::server::gateway::status::{GatewayLane, GatewayTier};
use crate::gold::server::gateway::summary::GatewaySummary;
use crate::table::View;

pub const SERVERS: &[Shown] = &[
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
];

pub const GATEWAYS: &[Shown] = &[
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
];
