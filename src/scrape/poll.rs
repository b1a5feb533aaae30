//! The requests, and their timing.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use chrono::{SubsecRound, Utc};
use crossbeam_channel::{Receiver, Sender};
use reqwest::{Client, Request};
use tokio::runtime::Runtime;
use tokio::task::AbortHandle;
use tokio::time::{Instant, MissedTickBehavior};

use super::gpus;
use super::target::Target;
use crate::table::Time;

const REPLIES_QUEUED: usize = 16;

#[derive(Clone, Copy)]
pub struct Schedule {
    pub first_after: Duration,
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

#[derive(Clone, Copy)]
pub enum Subject {
    /// The target with this index.
    Server(usize),
    Gpus,
}

type Polled = (Subject, Result<Reply>);

/// Subjects being polled, each on its own, so that a slow one delays no other.
pub struct Polling {
    replies: Receiver<Polled>,
    stopper: Stopper,
    runtime: Option<Runtime>,
}

#[derive(Clone)]
pub struct Stopper(Vec<AbortHandle>);

impl Stopper {
    pub fn stop(&self) {
        self.0.iter().for_each(AbortHandle::abort);
    }
}

impl Polling {
    pub fn start(targets: &[Target], gpu_program: Option<PathBuf>, schedule: Schedule) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (sender, replies) = crossbeam_channel::bounded(REPLIES_QUEUED);
        let mut polls = Vec::new();
        for (index, target) in targets.iter().enumerate() {
            let (client, request) = (target.client.clone(), target.request.try_clone());
            let ask = move || fetch_in_time(client.clone(), request.as_ref().and_then(Request::try_clone), schedule);
            polls.push(runtime.spawn(poll(Subject::Server(index), ask, schedule, sender.clone())).abort_handle());
        }
        if let Some(program) = gpu_program {
            let ask = move || query_gpus(program.clone(), schedule.timeout);
            polls.push(runtime.spawn(poll(Subject::Gpus, ask, schedule, sender)).abort_handle());
        }
        Ok(Self { replies, stopper: Stopper(polls), runtime: Some(runtime) })
    }

    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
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

async fn poll<F>(subject: Subject, ask: impl Fn() -> F, schedule: Schedule, replies: Sender<Polled>)
where
    F: Future<Output = Result<Reply>>,
{
    let start = Instant::now() + schedule.first_after;
    let mut ticks = tokio::time::interval_at(start, schedule.every);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    loop {
        let due = ticks.tick().await;
        let reply = ask().await;
        let is_last =
            schedule.length.is_some_and(|length| (due - start + schedule.every).max(start.elapsed()) > length);
        if replies.send((subject, reply)).is_err() || is_last {
            return;
        }
    }
}

async fn query_gpus(program: PathBuf, timeout: Duration) -> Result<Reply> {
    let body = tokio::task::spawn_blocking(move || gpus::query(&program, timeout)).await??;
    Ok(Reply { received_at: Utc::now().trunc_subsecs(6), body })
}

async fn fetch_in_time(client: Client, request: Option<Request>, schedule: Schedule) -> Result<Reply> {
    let request = request.context("a request without a body can be repeated")?;
    let reply = tokio::time::timeout(schedule.timeout, fetch(&client, request, schedule.max_mib)).await;
    reply.map_err(|_| anyhow!("no whole reply within {} (--timeout)", humantime::format_duration(schedule.timeout)))?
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
