//! One replica: off until a request comes, then booting, then up until it has been idle for the timeout.

use fastrand::Rng;

use super::SECONDS_A_DAY;
use super::arrivals::Arrivals;
use super::traffic::Traffic;
use super::waits::Waits;

/// So that a boot always moves the clock.
const SHORTEST_BOOT_S: f64 = 0.001;
/// Traffic is played until this many boots were drawn, which gives a figure to about half a percent.
pub const FULL_EFFORT: usize = 40_000;
/// Where the replica seldom stops, the play ends after this many steps for each boot that was wanted.
const STEPS_A_BOOT: usize = 10;

pub struct Outcome {
    pub cold_starts_per_day: f64,
    /// Of the requests: those that find the replica off or booting.
    pub cold_share: f64,
    /// Of the time: booting, serving and idling.
    pub billed_share: f64,
    pub waits: Waits,
}

/// `boots_s` are equally likely, and at least one.
pub fn outcome(traffic: &Traffic, boots_s: &[f64], idle_s: f64, effort: usize) -> Outcome {
    match traffic {
        Traffic::Steady { per_s } => by_theory(*per_s, boots_s, idle_s),
        Traffic::Hourly(hourly) => by_playing(hourly, boots_s, idle_s, effort),
        Traffic::Recorded(recorded) => by_playing(recorded, boots_s, idle_s, effort),
    }
}

/// A cycle is the wait for a request, a boot, and the time until a gap outlasts the timeout. With Poisson arrivals at
/// the rate `λ` and a timeout `T` it lasts `boot + exp(λT) / λ` on average, of which `1 / λ` is not billed.
fn by_theory(per_s: f64, boots_s: &[f64], idle_s: f64) -> Outcome {
    let mean_boot_s = boots_s.iter().sum::<f64>() / boots_s.len() as f64;
    let requests_a_cycle = per_s * mean_boot_s + (per_s * idle_s).exp();
    let mut waits = Waits::default();
    for &boot_s in boots_s {
        waits.add(1.0, boot_s, boot_s);
        waits.add(per_s * boot_s, 0.0, boot_s);
    }
    Outcome {
        cold_starts_per_day: per_s * SECONDS_A_DAY / requests_a_cycle,
        cold_share: (1.0 + per_s * mean_boot_s) / requests_a_cycle,
        billed_share: 1.0 - 1.0 / requests_a_cycle,
        waits,
    }
}

fn by_playing(arrivals: &dyn Arrivals, boots_s: &[f64], idle_s: f64, effort: usize) -> Outcome {
    let mut replica = Replica { arrivals, boots_s, idle_s, rng: Rng::with_seed(0), up: None };
    // The first period begins cold, which the others need not.
    replica.play_period(&mut Tally::default());
    let (mut tally, mut periods) = (Tally::default(), 0.0);
    while tally.boots < effort && tally.steps < effort * STEPS_A_BOOT {
        replica.play_period(&mut tally);
        periods += 1.0;
    }
    let seconds = periods * arrivals.period_s();
    Outcome {
        cold_starts_per_day: tally.boots as f64 / seconds * SECONDS_A_DAY,
        cold_share: (tally.waits.requests() / (periods * arrivals.requests())).min(1.0),
        billed_share: tally.billed_s / seconds,
        waits: tally.waits,
    }
}

#[derive(Default)]
struct Tally {
    steps: usize,
    boots: usize,
    billed_s: f64,
    waits: Waits,
}

#[derive(Clone, Copy)]
struct Up {
    /// The requests up to this time are accounted for.
    known_until: f64,
    /// It stops then, unless another comes.
    stops_at: f64,
}

struct Replica<'a> {
    arrivals: &'a dyn Arrivals,
    boots_s: &'a [f64],
    idle_s: f64,
    rng: Rng,
    up: Option<Up>,
}

impl Replica<'_> {
    fn play_period(&mut self, tally: &mut Tally) {
        let end = self.arrivals.period_s();
        let mut now = 0.0;
        while now < end {
            tally.steps += 1;
            now = match self.up {
                None => self.wake(now, end, tally),
                Some(up) => {
                    let until = up.stops_at.min(end);
                    tally.billed_s += until - now;
                    if up.stops_at < end {
                        let last = self.arrivals.last_within(up.known_until, up.stops_at, &mut self.rng);
                        self.up = last.map(|last| Up { known_until: up.stops_at, stops_at: last + self.idle_s });
                    }
                    until
                }
            };
        }
        self.up = self.up.map(|up| Up { known_until: up.known_until - end, stops_at: up.stops_at - end });
    }

    /// Boots at the next request, if one comes before `end`, and gives its time.
    fn wake(&mut self, now: f64, end: f64, tally: &mut Tally) -> f64 {
        let request = self.arrivals.first_after(now, &mut self.rng);
        if request < end {
            let boot_s = self.boots_s[self.rng.usize(..self.boots_s.len())].max(SHORTEST_BOOT_S);
            let ready = request + boot_s;
            let followers = self.arrivals.during_boot(request, ready);
            tally.boots += 1;
            tally.waits.add(1.0, boot_s, boot_s);
            tally.waits.add(followers.how_many, ready - followers.last, ready - followers.first);
            self.up = Some(Up { known_until: ready, stops_at: ready + self.idle_s });
        }
        request
    }
}
