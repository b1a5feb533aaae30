//! The lake's lock in a bucket: one object that its holder keeps rewriting. Whoever sees it stand still for a whole
//! term takes it. Each side measures time on its own clock, so clocks need not agree.

use std::pin::pin;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail, ensure};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::client::Denied;
use super::number_from_env;
use super::object::{ETag, Object};
use crate::lake::Access;
use crate::lake::delta::block_on;

const TERM_SECONDS: u64 = 20;
const BEATS_PER_TERM: u32 = 5;
const LONGEST_POLL: Duration = Duration::from_secs(1);

#[derive(Clone, Serialize, Deserialize)]
struct Record {
    /// `None` once it is released.
    holder: Option<String>,
    /// Equal bytes would keep their ETag.
    beat: u64,
    term_seconds: u64,
}

impl Record {
    fn to_bytes(&self) -> Result<Bytes> {
        Ok(serde_json::to_vec(self)?.into())
    }

    fn term(&self) -> Duration {
        Duration::from_secs(self.term_seconds)
    }
}

/// By both clocks: the steady one stops while a laptop sleeps, and the other can be set back.
#[derive(Clone, Copy)]
struct Moment(Instant, SystemTime);

impl Moment {
    fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    fn elapsed(self) -> Duration {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default())
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Held {
    object: Object,
    term: Duration,
    /// Locked for the length of a write, so that there is one at a time.
    written: Mutex<(Record, ETag)>,
    /// When the last write that succeeded was sent; `None` once the lease is lost or released.
    confirmed: Mutex<Option<Moment>>,
}

impl Held {
    /// Nobody can take the lease for another half term, which is the time that a request has to arrive.
    fn is_safe(&self) -> bool {
        locked(&self.confirmed).is_some_and(|sent| sent.elapsed() < self.term / 2)
    }

    /// Renews or releases it. False if someone else has taken it.
    fn write(&self, keep: bool, patience: Duration) -> Result<bool> {
        let (record, tag) = &mut *locked(&self.written);
        if locked(&self.confirmed).is_none() {
            return Ok(false);
        }
        let write = async {
            loop {
                record.beat += 1;
                let next = Record { holder: record.holder.clone().filter(|_| keep), ..*record };
                let sent = Moment::now();
                if let Some(written) = self.object.swap(Some(tag), &next.to_bytes()?).await? {
                    *tag = written;
                    return anyhow::Ok(Some(sent));
                }
                // An earlier beat may have arrived after it was given up.
                match read(&self.object).await? {
                    Some((Some(found), found_tag)) if found.holder == record.holder => *tag = found_tag,
                    _ => return Ok(None),
                }
            }
        };
        let Ok(sent) = block_on(async { tokio::time::timeout(patience, write).await })? else {
            bail!("cannot renew the lease {}: the store does not answer", self.object)
        };
        let sent = sent?;
        *locked(&self.confirmed) = sent.filter(|_| keep);
        Ok(sent.is_some())
    }
}

/// The record is `None` if it cannot be understood.
async fn read(object: &Object) -> Result<Option<(Option<Record>, ETag)>> {
    Ok(object.get().await?.map(|(json, tag)| (serde_json::from_slice(&json).ok(), tag)))
}

/// What every change to the bucket passes. It is open in a process that never took the lease: a cluster's task, which
/// only adds files under new names.
#[derive(Default)]
pub struct Fence(Mutex<Option<Arc<Held>>>);

impl Fence {
    /// Runs requests that may be repeated, and only while the lease is safe. That is checked each time they wake, so
    /// also before each retry, and after the process was suspended.
    pub fn change<T, F: Future<Output = Result<T>>>(&self, requests: impl Fn() -> F) -> Result<T> {
        let Some(held) = locked(&self.0).clone() else { return block_on(requests())? };
        loop {
            let mut running = pin!(requests());
            let while_safe = std::future::poll_fn(|context| match held.is_safe() {
                true => running.as_mut().poll(context).map(Some),
                false => Poll::Ready(None),
            });
            if let Some(result) = block_on(while_safe)? {
                return result;
            }
            ensure!(
                held.is_safe() || held.write(true, super::client::PATIENCE)?,
                "this command stalled and lost its lease {} to another, so it has stopped; run it again",
                held.object
            );
        }
    }
}

/// Renewed by a thread of its own, and released when it is dropped.
pub struct Lease {
    held: Arc<Held>,
    heartbeat: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
    /// Its last holder did not release it, and may have requests on their way.
    pub was_abandoned: bool,
}

impl Lease {
    /// Waits for it. A reader goes without where there is no lake yet, where it may not write, and after a dead holder.
    pub fn acquire(object: &Object, access: Access, fence: &Fence, waiting: &dyn Fn()) -> Result<Option<Self>> {
        let term_seconds = number_from_env("BENCHLAKE_LEASE_SECONDS", TERM_SECONDS)?;
        let record = Record { holder: Some(uuid::Uuid::new_v4().to_string()), beat: 0, term_seconds };
        let waiting = std::cell::LazyCell::new(waiting);
        loop {
            let (vacant, was_abandoned) = wait_for_vacancy(object, record.term(), &|| *waiting)?;
            if access == Access::Read && (vacant.is_none() || was_abandoned) {
                return Ok(None);
            }
            let sent = Moment::now();
            let tag = match block_on(object.swap(vacant.as_ref(), &record.to_bytes()?))? {
                Ok(Some(tag)) => tag,
                Ok(None) => continue,
                Err(error) if access == Access::Read && error.is::<Denied>() => return Ok(None),
                Err(error) => return Err(error),
            };
            let (term, written, confirmed) = (record.term(), Mutex::new((record.clone(), tag)), Mutex::new(Some(sent)));
            let held = Arc::new(Held { object: object.clone(), term, written, confirmed });
            let lease = Self { heartbeat: Some(start_heartbeat(held.clone())), held, was_abandoned };
            block_on(check_conditional_writes(object, &record))??;
            *locked(&fence.0) = Some(lease.held.clone());
            return Ok(Some(lease));
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.heartbeat.take() {
            drop(stop);
            thread.join().ok();
        }
        // If this fails, the lease runs out.
        self.held.write(false, self.held.term / 2).ok();
    }
}

/// The version to write over, and whether its holder fell silent.
fn wait_for_vacancy(object: &Object, own_term: Duration, waiting: &dyn Fn()) -> Result<(Option<ETag>, bool)> {
    let mut watched: Option<(ETag, Instant)> = None;
    let mut pause = Duration::from_millis(50);
    loop {
        let asked = Instant::now();
        let Some((record, tag)) = block_on(read(object))?? else { return Ok((None, false)) };
        if record.as_ref().is_some_and(|record| record.holder.is_none()) {
            return Ok((Some(tag), false));
        }
        waiting();
        match watched.as_ref().filter(|(watched_tag, _)| *watched_tag == tag) {
            Some((_, since)) if asked - *since >= record.as_ref().map_or(own_term, Record::term) => {
                return Ok((Some(tag), true));
            }
            Some(_) => {}
            None => watched = Some((tag, Instant::now())),
        }
        std::thread::sleep(pause);
        pause = LONGEST_POLL.min(pause * 2);
    }
}

fn start_heartbeat(held: Arc<Held>) -> (mpsc::Sender<()>, JoinHandle<()>) {
    let (stop, stopped) = mpsc::channel();
    let beat = move || {
        while stopped.recv_timeout(held.term / BEATS_PER_TERM) == Err(RecvTimeoutError::Timeout) {
            // A failure shows at the fence.
            held.write(true, held.term / 4).ok();
        }
    };
    (stop, std::thread::spawn(beat))
}

/// Two writes over the lease that a sound store must refuse.
async fn check_conditional_writes(object: &Object, record: &Record) -> Result<()> {
    let (bytes, wrong_tag) = (record.to_bytes()?, format!("\"{:032}\"", 0));
    let written = futures::try_join!(object.put_if(None, &bytes), object.put_if(Some(&wrong_tag), &bytes))?;
    let ignored = match written {
        (None, None) => return Ok(()),
        (Some(_), _) => "If-None-Match",
        (None, Some(_)) => "If-Match",
    };
    bail!(
        "the store of {object} ignores conditional writes ({ignored}), so two machines could overwrite each other's \
         commits: benchlake does not keep a lake there"
    )
}
