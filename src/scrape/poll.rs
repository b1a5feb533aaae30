//! The requests, their timing, and the signals that end them.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use chrono::{SubsecRound, Utc};
use crossbeam_channel::{Receiver, Sender};
use futures::future::select;
use reqwest::{Client, Request};
use tokio::runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{Instant, MissedTickBehavior};

use super::target::Target;
use crate::table::Time;

const REPLIES_QUEUED: usize = 16;
/// What shells report for a command that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

#[derive(Clone, Copy)]
pub struct Schedule {
    pub every: Duration,
    /// `None` polls until interrupted.
    pub length: Option<Duration>,
    /// For a whole request, its body included.
    pub timeout: Duration,
    pub max_mib: u16,
}

pub struct Reply {
    pub received_at: Time,
    pub body: Vec<u8>,
}

/// With the target's index.
type Polled = (usize, Result<Reply>);

/// Targets being polled, each on its own, so that a slow one delays no other.
pub struct Polling {
    replies: Receiver<Polled>,
    runtime: Option<Runtime>,
}

impl Polling {
    /// From now on the first Ctrl-C or SIGTERM ends the polls, and a second the process.
    pub fn start(targets: &[Target], schedule: Schedule) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let entered = runtime.enter();
        let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        let (sender, replies) = crossbeam_channel::bounded(REPLIES_QUEUED);
        let mut polls = Vec::new();
        for (index, target) in targets.iter().enumerate() {
            let request = target.request.try_clone().context("a request without a body can be repeated")?;
            polls.push(tokio::spawn(poll(index, target.client.clone(), request, schedule, sender.clone())));
        }
        tokio::spawn(async move {
            select(Box::pin(interrupt.recv()), Box::pin(terminate.recv())).await;
            polls.iter().for_each(|poll| poll.abort());
            select(Box::pin(interrupt.recv()), Box::pin(terminate.recv())).await;
            std::process::exit(INTERRUPTED);
        });
        drop(entered);
        Ok(Self { replies, runtime: Some(runtime) })
    }

    /// Ends when all the polls have.
    pub fn replies(&self) -> impl Iterator<Item = Polled> {
        self.replies.iter()
    }
}

impl Drop for Polling {
    /// A name lookup that hangs must not hold up the exit.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

async fn poll(index: usize, client: Client, request: Request, schedule: Schedule, replies: Sender<Polled>) {
    let start = Instant::now();
    let mut ticks = tokio::time::interval_at(start, schedule.every);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let mut due = ticks.tick().await;
    while let Some(request) = request.try_clone() {
        let reply = tokio::time::timeout(schedule.timeout, fetch(&client, request, schedule.max_mib)).await;
        let too_slow = || anyhow!("no whole reply within {} (--timeout)", humantime::format_duration(schedule.timeout));
        let is_last =
            schedule.length.is_some_and(|length| (due - start + schedule.every).max(start.elapsed()) > length);
        if replies.send((index, reply.unwrap_or_else(|_| Err(too_slow())))).is_err() || is_last {
            return;
        }
        due = ticks.tick().await;
    }
}

async fn fetch(client: &Client, request: Request, max_mib: u16) -> Result<Reply> {
    let mut response = client.execute(request).await.map_err(reqwest::Error::without_url)?;
    let received_at = Utc::now().trunc_subsecs(6);
    let status = response.status();
    let hint = match status.as_u16() {
        300..=399 => "; a redirect to another server is not followed",
        401 | 403 => "; `benchlake scrape --help` says how to give a token",
        _ => "",
    };
    ensure!(status.is_success(), "the server answered {status}{hint}");
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        let fits = body.len() + chunk.len() <= usize::from(max_mib) << 20;
        ensure!(fits, "the reply is larger than the limit of {max_mib} MiB (--max-mib)");
        body.extend_from_slice(&chunk);
    }
    Ok(Reply { received_at, body })
}
