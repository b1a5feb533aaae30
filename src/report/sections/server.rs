//! What servers and gateways say of themselves.

use anyhow::Result;
use itertools::Itertools;

use super::{Told, Topic};
use crate::digest;
use crate::gold::server::engine::summary::ServerSummary;
use crate::gold::server::gateway::summary::GatewaySummary;
use crate::plan::words;
use crate::report::charts::{self, Subject};
use crate::report::sources::Sources;
use crate::report::subjects::servers::{self, Scraped};
use crate::report::tables;
use crate::report::values::{Answer, Block, Fold, Line, slug};
use crate::text::{count, number, percent};

pub const SERVERS: Topic = Topic { title: "Server metrics", tell: tell_of_servers, tables: tables::server::SERVERS };
pub const GATEWAYS: Topic = Topic { title: "Gateways", tell: tell_of_gateways, tables: tables::server::GATEWAYS };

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
    duration_s.map_or(covers.replace("since start", "since it started"), |seconds| {
        format!("in {}", words::time(seconds * 1e3))
    })
}

fn tell_of_servers(sources: &Sources) -> Result<Told> {
    let servers: Vec<ServerSummary> = sources.inputs.rows()?;
    let busiest =
        servers.iter().filter_map(|row| Some((row.requests_finished?, row))).max_by_key(|(requests, _)| *requests);
    let answer = busiest.map(|(requests, server)| {
        let model = server.model.as_ref().map(|model| format!(" ({})", words::name(model))).unwrap_or_default();
        let subject = subject("scraped server", servers.len(), &format!("{}{model}", words::name(&server.server)));
        let ttft = |mean_s: f64| format!("mean TTFT {}", words::time(mean_s * 1e3));
        let details = [
            server.ttft_streaming_mean_s.map(|mean| ttft(mean) + " when streaming").or(server.ttft_mean_s.map(ttft)),
            server.decode_tok_s.map(|speed| format!("{} tokens/s per request", words::tokens(speed))),
            server.prefix_cache_hit_rate.map(|rate| format!("{} of prompt tokens cached", percent(rate))),
            server.kv_cache_usage_max.map(|usage| format!("KV cache up to {} full when scraped", percent(usage))),
        ];
        let period = period(server.duration_s, &server.covers);
        Answer {
            question: "What the server saw",
            figure: number(requests as f64),
            unit: "requests finished".into(),
            sentence: sentence(format!("{subject} finished {} {period}", counted(requests, "request")), details),
            link: slug(SERVERS.title),
            ..Answer::default()
        }
    });
    Ok(told("server", answer, servers::of_servers(sources.inputs)?))
}

fn tell_of_gateways(sources: &Sources) -> Result<Told> {
    let gateways: Vec<GatewaySummary> = sources.inputs.rows()?;
    let busiest = gateways.iter().filter_map(|row| Some((row.admitted?, row))).max_by_key(|(admitted, _)| *admitted);
    let answer = busiest.map(|(admitted, gateway)| {
        let subject = subject("gateway", gateways.len(), &words::name(&gateway.server));
        let details = [
            gateway.timed_out.map(|requests| format!("{} timed out", number(requests as f64))),
            gateway.queue_ms_max.map(|wait| format!("longest wait on record {}", words::time(wait))),
            gateway.vram_used_share_max.map(|share| format!("GPU memory up to {} full", percent(share))),
        ];
        let period = period(gateway.duration_s, &gateway.covers);
        Answer {
            question: "What the gateway saw",
            figure: number(admitted as f64),
            unit: "requests admitted".into(),
            sentence: sentence(format!("{subject} admitted {} {period}", counted(admitted, "request")), details),
            link: slug(GATEWAYS.title),
            ..Answer::default()
        }
    });
    Ok(told("gateway", answer, servers::of_gateways(sources.inputs)?))
}

fn told(noun: &str, answer: Option<Answer>, (drawn, total): (Vec<Scraped>, usize)) -> Told {
    let mut told = Told::answering(answer);
    for (place, scraped) in drawn.iter().enumerate() {
        let view = Fold {
            id: format!("{noun}-{}", digest::short(&(&scraped.name, &scraped.engine))),
            title: scraped.name.clone(),
            gist: format!("{} between scrapes", count(scraped.intervals.len() as u64, "interval")),
            is_open: place == 0,
            blocks: vec![Block::Charts(charts::of(&Subject::Scraped(scraped)))],
        };
        told.blocks.push(Block::OnPage(Box::new(Block::View(view))));
    }
    if drawn.len() < total {
        let cut = format!("Of {}, the longest record and the newest are drawn.", count(total as u64, noun));
        told.blocks.push(Block::OnPage(Box::new(Block::Note(Line::of(cut)))));
    }
    told
}
