//! The gateway's figures at each snapshot.

use super::paths::FieldPath;
use super::snapshot::{GatewaySnapshot, timed_out_share};
use crate::gold::server::numbers::{share, sum, whole};
use crate::gold::server::pairing::PlacedScrape;
use crate::table::{Text, Time, table};

table! {
    /// One row per gateway snapshot. Counts cover the time since the gateway started, and are null if its build does
    /// not report them.
    pub struct GatewayStatus in "gold_gateway_status", Whole, key(source_file, source_sha256, scrape_index) {
        /// The landed file.
        source_file: Text,
        /// The sha256 of that version of it.
        source_sha256: Text,
        /// The line on which the snapshot starts.
        source_line: i64,
        /// The snapshot's place in its file, from 0.
        scrape_index: i64,
        /// The target, or else the path of the gateway's first snapshot.
        server: Text,
        /// The gateway, as recorded or tagged.
        target: Option<Text>,
        /// When the snapshot was taken.
        scraped_at: Option<Time>,
        /// The GPU.
        gpu_model: Option<Text>,
        /// The embedded LLM.
        model: Option<Text>,
        /// Whether it is loaded.
        llm_ready: Option<bool>,
        /// Whether it asked for the GPU and runs on the CPU.
        gpu_degraded: Option<bool>,
        /// Requests admitted, in all tiers. It says nothing of their success.
        admitted: Option<i64>,
        /// Requests refused after waiting too long.
        timed_out: Option<i64>,
        /// Requests waiting for admission now.
        waiting: Option<i64>,
        /// Requests that hold slots now.
        active: Option<i64>,
        /// The share of the slots that they hold.
        slots_used_share: Option<f64>,
        /// The longest wait of an admitted request.
        queue_ms_max: Option<f64>,
        /// Free memory on the GPU.
        vram_free_gib: Option<f64>,
        /// All its memory.
        vram_total_gib: Option<f64>,
        /// The share in use, by any process.
        vram_used_share: Option<f64>,
        /// Accepted draft tokens over proposed ones.
        speculation_acceptance: Option<f64>,
        /// Accepted draft tokens per round.
        accepted_per_round: Option<f64>,
        /// Sequences per step of the LLM.
        batch_mean: Option<f64>,
        /// How often a running sequence was stopped to free KV cache.
        kv_preemptions: Option<i64>,
        /// Failures towards proxied workers.
        proxy_failures: Option<i64>,
        /// Requests sent to a remote service because the GPU was full.
        overflow_saturated: Option<i64>,
        /// Whether the breaker on the remote service is open now.
        breaker_open: Option<bool>,
        /// How often it opened.
        breaker_opens: Option<i64>,
        /// Failures in a row that it has seen.
        breaker_failure_streak: Option<i64>,
        /// What rented machines cost now. The local GPU and remote services are not priced.
        spend_rate_usd_hr: Option<f64>,
        /// What released machines have cost.
        booked_spend_usd: Option<f64>,
    }
}

table! {
    /// One row per gateway snapshot and tier, highest priority first. Counts cover the time since the gateway started.
    pub struct GatewayTier in "gold_gateway_tiers", Whole, key(source_file, source_sha256, scrape_index, tier) {
        /// The landed file.
        source_file: Text,
        /// The sha256 of that version of it.
        source_sha256: Text,
        /// The line on which the snapshot starts.
        source_line: i64,
        /// The snapshot's place in its file, from 0.
        scrape_index: i64,
        /// As in `gold_gateway_status`.
        server: Text,
        /// When the snapshot was taken.
        scraped_at: Option<Time>,
        /// Whether it is this gateway's latest snapshot.
        is_latest: bool,
        /// The tier.
        tier: Text,
        /// Requests admitted.
        admitted: Option<i64>,
        /// The tier's share of all admitted requests.
        admitted_share: Option<f64>,
        /// Requests refused after waiting too long.
        timed_out: Option<i64>,
        /// Their share of the tier's admitted and refused requests.
        timed_out_share: Option<f64>,
        /// Requests waiting now.
        waiting: Option<i64>,
        /// The longest wait of an admitted request.
        queue_ms_max: Option<f64>,
    }
}

table! {
    /// One row per gateway snapshot and lane that any part of it names. Counts cover the time since the gateway started.
    pub struct GatewayLane in "gold_gateway_lanes", Whole, key(source_file, source_sha256, scrape_index, lane) {
        /// The landed file.
        source_file: Text,
        /// The sha256 of that version of it.
        source_sha256: Text,
        /// The line on which the snapshot starts.
        source_line: i64,
        /// The snapshot's place in its file, from 0.
        scrape_index: i64,
        /// As in `gold_gateway_status`.
        server: Text,
        /// When the snapshot was taken.
        scraped_at: Option<Time>,
        /// The lane.
        lane: Text,
        /// Whether this is the gateway's latest snapshot, and the lane has had a connection, a failure or a machine.
        is_latest_and_used: bool,
        /// Whether a proxy target is configured, healthy or not.
        has_upstream: Option<bool>,
        /// The slots that one request takes.
        permits: Option<i64>,
        /// New connections.
        opened: Option<i64>,
        /// Reuses of a kept-alive connection.
        reused: Option<i64>,
        /// Reuses over both.
        reused_share: Option<f64>,
        /// Proxy failures.
        failures: Option<i64>,
        /// Whether the lane may rent machines.
        rents: Option<bool>,
        /// The kind of machine.
        hardware: Option<Text>,
        /// The price of one, whether or not any is rented.
        price_usd_hr: Option<f64>,
        /// Machines serving now.
        ready: Option<i64>,
        /// What the lane's machines cost now.
        spend_rate_usd_hr: Option<f64>,
        /// What its released machines have cost.
        booked_spend_usd: Option<f64>,
        /// Machines rented.
        scale_ups: Option<i64>,
        /// The last scaling verdict.
        last_reason: Option<Text>,
    }
}

impl GatewayStatus {
    pub(super) fn of(placed: &PlacedScrape, snapshot: &GatewaySnapshot) -> Self {
        let (vram_free_gib, vram_total_gib) = (snapshot.vram(FieldPath::VramFree), snapshot.vram(FieldPath::VramTotal));
        Self {
            source_file: placed.file.path.clone(),
            source_sha256: placed.file.sha256.clone(),
            source_line: placed.scrape.source_line,
            scrape_index: placed.scrape.scrape_index,
            server: placed.server.clone(),
            target: placed.scrape.target.clone(),
            scraped_at: placed.scrape.scraped_at,
            gpu_model: snapshot.text(FieldPath::GpuDevice, None),
            model: snapshot.text(FieldPath::LlmModel, None),
            llm_ready: snapshot.flag(FieldPath::LlmReady),
            gpu_degraded: snapshot.flag(FieldPath::GpuDegraded),
            admitted: snapshot.count(FieldPath::Admitted),
            timed_out: snapshot.count(FieldPath::TimedOut),
            waiting: snapshot.count(FieldPath::Waiting),
            active: snapshot.count(FieldPath::Active),
            slots_used_share: snapshot.ratio(FieldPath::UsedSlots, FieldPath::Slots),
            queue_ms_max: snapshot.highest(FieldPath::LongestWait),
            vram_free_gib,
            vram_total_gib,
            vram_used_share: share(vram_free_gib, vram_total_gib).map(|free| 1.0 - free),
            speculation_acceptance: snapshot.ratio(FieldPath::DraftsAccepted, FieldPath::Drafted),
            accepted_per_round: snapshot.ratio(FieldPath::DraftsAccepted, FieldPath::DraftRounds),
            batch_mean: snapshot.ratio(FieldPath::BatchRows, FieldPath::BatchSteps),
            kv_preemptions: snapshot.count(FieldPath::KvPreemptions),
            proxy_failures: snapshot.count(FieldPath::ProxyFailures),
            overflow_saturated: snapshot.count(FieldPath::OverflowSaturated),
            breaker_open: snapshot.flag(FieldPath::BreakerOpenMs),
            breaker_opens: snapshot.count(FieldPath::BreakerOpens),
            breaker_failure_streak: snapshot.count(FieldPath::BreakerFailureStreak),
            spend_rate_usd_hr: snapshot.rented(FieldPath::SpendRate),
            booked_spend_usd: snapshot.rented(FieldPath::BookedSpend),
        }
    }
}

impl GatewayTier {
    pub(super) fn of(placed: &PlacedScrape, snapshot: &GatewaySnapshot, name: &Text) -> Self {
        let number = |field| snapshot.number_of(field, name);
        let (admitted, timed_out) = (number(FieldPath::Admitted), number(FieldPath::TimedOut));
        Self {
            source_file: placed.file.path.clone(),
            source_sha256: placed.file.sha256.clone(),
            source_line: placed.scrape.source_line,
            scrape_index: placed.scrape.scrape_index,
            server: placed.server.clone(),
            scraped_at: placed.scrape.scraped_at,
            is_latest: placed.is_latest(),
            tier: name.clone(),
            admitted: whole(admitted),
            admitted_share: share(admitted, snapshot.number(FieldPath::Admitted)),
            timed_out: whole(timed_out),
            timed_out_share: timed_out_share(admitted, timed_out),
            waiting: whole(number(FieldPath::Waiting)),
            queue_ms_max: number(FieldPath::LongestWait),
        }
    }
}

impl GatewayLane {
    pub(super) fn of(placed: &PlacedScrape, snapshot: &GatewaySnapshot, name: &Text) -> Self {
        let number = |field| snapshot.number_of(field, name);
        let flag = |field| number(field).map(|value| value != 0.0);
        let (opened, reused) = (number(FieldPath::ProxyOpened), number(FieldPath::ProxyReused));
        let signs_of_use = [FieldPath::ProxyOpened, FieldPath::ProxyFailures, FieldPath::Instances];
        Self {
            source_file: placed.file.path.clone(),
            source_sha256: placed.file.sha256.clone(),
            source_line: placed.scrape.source_line,
            scrape_index: placed.scrape.scrape_index,
            server: placed.server.clone(),
            scraped_at: placed.scrape.scraped_at,
            lane: name.clone(),
            is_latest_and_used: placed.is_latest() && signs_of_use.into_iter().any(|field| flag(field) == Some(true)),
            has_upstream: flag(FieldPath::Upstream),
            permits: whole(number(FieldPath::Permits)),
            opened: whole(opened),
            reused: whole(reused),
            reused_share: share(reused, sum(opened, reused)),
            failures: whole(number(FieldPath::ProxyFailures)),
            rents: flag(FieldPath::RentingEnabled),
            hardware: snapshot.text(FieldPath::Hardware, Some(name)),
            price_usd_hr: number(FieldPath::Price),
            ready: whole(number(FieldPath::ReadyInstances)),
            spend_rate_usd_hr: number(FieldPath::SpendRate),
            booked_spend_usd: number(FieldPath::BookedSpend),
            scale_ups: whole(number(FieldPath::ScaleUps)),
            last_reason: snapshot.text(FieldPath::LastReason, Some(name)),
        }
    }
}
