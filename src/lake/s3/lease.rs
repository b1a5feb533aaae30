//! The lake's lock in a bucket: one object that its holder keeps rewriting. Whoever sees it stand still for a whole
//! term takes it. Each side measures time on its own clock, so clocks need not agree.

use std::pin::pin;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::task::Poll;
use std::thread::JoinHandle;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, bail, ensure};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::environment::positive_number;
use super::object::{ETag, Object};
use crate::lake::outage::RequestFailure;
use crate::lake::runtime::block_on;
use crate::lake::store::Access;

const TERM_SECONDS: u64 = 20;
const BEATS_PER_TERM: u32 = 5;
const LONGEST_POLL: Duration = Duration::from_secs(1);

#[derive(Clone, Serialize, Deserialize)]
struct LeaseState {
    /// `None` once it is released.
    holder: Option<String>,
    /// Equal bytes would keep their ETag.
    beat: u64,
    term_seconds: u64,
}

impl LeaseState {
    fn to_bytes(&self) -> Result<Bytes> {
        Ok(serde_json::to_vec(self)?.into())
    }

    fn term(&self) -> Duration {
        Duration::from_secs(self.term_seconds)
    }
}

/// By both clocks: the steady one stops while a laptop sleeps, and the other can be set back.
#[derive(Clone, Copy)]
struct Moment {
    steady: Instant,
    wall: SystemTime,
}

impl Moment {
    fn now() -> Self {
        Self { steady: Instant::now(), wall: SystemTime::now() }
    }

    fn elapsed(self) -> Duration {
        self.steady.elapsed().max(self.wall.elapsed().unwrap_or_default())
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone, Copy, PartialEq)]
enum Intent {
    Renew,
    Release,
}

struct LastWrite {
    state: LeaseState,
    tag: ETag,
}

struct HeldLease {
    object: Object,
    term: Duration,
    /// Locked for the length of a write, so that there is one at a time.
    written: Mutex<LastWrite>,
    /// When the last write that succeeded was sent; `None` once the lease is lost or released.
    confirmed: Mutex<Option<Moment>>,
}

impl HeldLease {
    /// Nobody can take the lease for another half term, which is the time that a request has to arrive.
    fn is_safe(&self) -> bool {
        locked(&self.confirmed).is_some_and(|sent| sent.elapsed() < self.term / 2)
    }

    /// False if someone else has taken it.
    fn write(&self, intent: Intent, patience: Duration) -> Result<bool> {
        let mut last = locked(&self.written);
        if locked(&self.confirmed).is_none() {
            return Ok(false);
        }
        let Ok(sent) = block_on(async { tokio::time::timeout(patience, self.send(&mut last, intent)).await })? else {
            bail!("cannot renew the lease {}: the store does not answer", self.object)
        };
        let sent = sent?;
        *locked(&self.confirmed) = if intent == Intent::Renew { sent } else { None };
        Ok(sent.is_some())
    }

    /// When the write that succeeded was sent, or `None` if the lease has another holder.
    async fn send(&self, last: &mut LastWrite, intent: Intent) -> Result<Option<Moment>> {
        loop {
            last.state.beat += 1;
            let mut next = last.state.clone();
            if intent == Intent::Release {
                next.holder = None;
            }
            let sent = Moment::now();
            if let Some(tag) = self.object.swap(Some(&last.tag), &next.to_bytes()?).await? {
                last.tag = tag;
                return Ok(Some(sent));
            }
            // An earlier beat may have arrived after it was given up.
            match read(&self.object).await? {
                Some(StoredLease { state: Some(found), tag }) if found.holder == last.state.holder => last.tag = tag,
                _ => return Ok(None),
            }
        }
    }
}

struct StoredLease {
    /// `None` if it cannot be understood.
    state: Option<LeaseState>,
    tag: ETag,
}

async fn read(object: &Object) -> Result<Option<StoredLease>> {
    let Some((json, tag)) = object.get().await? else { return Ok(None) };
    Ok(Some(StoredLease { state: serde_json::from_slice(&json).ok(), tag }))
}

/// What every change to the bucket passes. It is open in a process that never took the lease: a cluster's task, which
/// only adds files under new names.
#[derive(Default)]
pub struct Fence(Mutex<Option<Arc<HeldLease>>>);

impl Fence {
    /// Runs requests that may be repeated, and only while the lease is safe. That is checked each time they wake, so
    /// also before each retry, and after the process was suspended.
    pub fn change<T, F: Future<Output = Result<T>>>(&self, requests: impl Fn() -> F) -> Result<T> {
        let Some(held) = locked(&self.0).clone() else { return block_on(requests())? };
        loop {
            let mut running = pin!(requests());
            let while_safe = std::future::poll_fn(|context| {
                if held.is_safe() { running.as_mut().poll(context).map(Some) } else { Poll::Ready(None) }
            });
            if let Some(result) = block_on(while_safe)? {
                return result;
            }
            ensure!(
                held.is_safe() || held.write(Intent::Renew, super::client::PATIENCE)?,
                "this command stalled and lost its lease {} to another, so it has stopped; run it again",
                held.object
            );
        }
    }
}

/// Renewed by a thread of its own, and released when it is dropped.
pub struct Lease {
    held: Arc<HeldLease>,
    heartbeat: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
    /// Its last holder did not release it, and may have requests on their way.
    pub was_abandoned: bool,
}

impl Lease {
    /// Waits for it. A reader goes without where there is no lake yet, where it may not write, and after a dead holder.
    pub fn acquire(object: &Object, access: Access, fence: &Fence, waiting: &dyn Fn()) -> Result<Option<Self>> {
        let term_seconds = positive_number("BENCHLAKE_LEASE_SECONDS", TERM_SECONDS)?;
        let state = LeaseState { holder: Some(uuid::Uuid::new_v4().to_string()), beat: 0, term_seconds };
        let said = Once::new();
        loop {
            let vacancy = wait_for_vacancy(object, state.term(), &|| said.call_once(waiting))?;
            let was_abandoned = matches!(vacancy, Vacancy::Abandoned(_));
            let vacant = match vacancy {
                Vacancy::NeverTaken | Vacancy::Abandoned(_) if access == Access::Read => return Ok(None),
                Vacancy::NeverTaken => None,
                Vacancy::Released(tag) | Vacancy::Abandoned(tag) => Some(tag),
            };
            let sent = Moment::now();
            let tag = match block_on(object.swap(vacant.as_ref(), &state.to_bytes()?))? {
                Ok(Some(tag)) => tag,
                Ok(None) => continue,
                Err(error)
                    if access == Access::Read && matches!(error.downcast_ref(), Some(RequestFailure::Denied)) =>
                {
                    return Ok(None);
                }
                Err(error) => return Err(error),
            };
            let held = Arc::new(HeldLease {
                object: object.clone(),
                term: state.term(),
                written: Mutex::new(LastWrite { state: state.clone(), tag }),
                confirmed: Mutex::new(Some(sent)),
            });
            let lease = Self { heartbeat: Some(start_heartbeat(held.clone())), held, was_abandoned };
            block_on(check_conditional_writes(object, &state))??;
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
        self.held.write(Intent::Release, self.held.term / 2).ok();
    }
}

/// Each with the version to write over.
enum Vacancy {
    NeverTaken,
    Released(ETag),
    /// Its holder fell silent for a whole term.
    Abandoned(ETag),
}

fn wait_for_vacancy(object: &Object, own_term: Duration, waiting: &dyn Fn()) -> Result<Vacancy> {
    let mut watched: Option<ETag> = None;
    let mut unchanged_since = Instant::now();
    let mut pause = Duration::from_millis(50);
    loop {
        let asked = Instant::now();
        let Some(StoredLease { state, tag }) = block_on(read(object))?? else { return Ok(Vacancy::NeverTaken) };
        if state.as_ref().is_some_and(|state| state.holder.is_none()) {
            return Ok(Vacancy::Released(tag));
        }
        waiting();
        if watched.as_ref() != Some(&tag) {
            watched = Some(tag);
            unchanged_since = Instant::now();
        } else if asked - unchanged_since >= state.as_ref().map_or(own_term, LeaseState::term) {
            return Ok(Vacancy::Abandoned(tag));
        }
        std::thread::sleep(pause);
        pause = LONGEST_POLL.min(pause * 2);
    }
}

fn start_heartbeat(held: Arc<HeldLease>) -> (mpsc::Sender<()>, JoinHandle<()>) {
    let (stop, stopped) = mpsc::channel();
    let beat = move || {
        while stopped.recv_timeout(held.term / BEATS_PER_TERM) == Err(RecvTimeoutError::Timeout) {
            // A failure shows at the fence.
            held.write(Intent::Renew, held.term / 4).ok();
        }
    };
    (stop, std::thread::spawn(beat))
}

/// Two writes over the lease that a sound store must refuse.
async fn check_conditional_writes(object: &Object, state: &LeaseState) -> Result<()> {
    let (bytes, wrong_tag) = (state.to_bytes()?, format!("\"{:032}\"", 0));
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
