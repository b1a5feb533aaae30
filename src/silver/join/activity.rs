//! What a server or a GPU did over time, and whether that is a run's work.

use super::parties::JoinedRun;
use super::proposals::Fit;
use super::windows::Window;

/// Shorter pieces are added to their neighbours, so that memory follows the time recorded and not the lines.
const SHORTEST_PIECE_S: f64 = 2.0;
/// How far a run's recorded start and end may be from those of its requests.
const EDGE_S: f64 = 5.0;
/// A server that produced less than this share of a run's tokens had no part in it.
const IDLE_SHARE: f64 = 0.1;
/// A server's count of a run's tokens is at least this share of the client's.
const LEAST_SHARE: f64 = 0.9;
/// And at most this, since a few warm-up requests may fall in the run's time.
const MOST_SHARE: f64 = 1.15;
/// A recording of a whole test has all of its warm-up.
const MOST_SHARE_OF_A_TEST: f64 = 1.3;
/// How long before and after a run a pause is looked for.
const FLANK_S: f64 = 20.0;

/// An amount that was produced piece by piece. When in a piece is not known.
#[derive(Default)]
pub struct Activity {
    /// In order and apart, each with the total up to its end.
    pieces: Vec<(Window, f64)>,
}

impl Activity {
    /// A piece that begins before the last one ended is cut short.
    pub fn add(&mut self, piece: Window, amount: f64) {
        let total = self.before(self.pieces.len()) + amount;
        match self.pieces.last_mut() {
            Some((last, sum)) if piece.to <= last.to || (last.length() < SHORTEST_PIECE_S && piece.from <= last.to) => {
                (last.to, *sum) = (last.to.max(piece.to), total);
            }
            Some(&mut (last, _)) => self.pieces.push((Window { from: piece.from.max(last.to), ..piece }, total)),
            None => self.pieces.push((piece, total)),
        }
    }

    /// A stretch that counts by its length. One that goes on from the last costs no memory.
    pub fn add_time(&mut self, piece: Window) {
        match self.pieces.last_mut() {
            Some((last, sum)) if piece.from <= last.to => {
                *sum += (piece.to - last.to).max(0.0);
                last.to = last.to.max(piece.to);
            }
            _ => self.add(piece, piece.length()),
        }
    }

    /// From the start of the first piece to the end of the last.
    pub fn extent(&self) -> Option<Window> {
        Some(Window { from: self.pieces.first()?.0.from, to: self.pieces.last()?.0.to })
    }

    fn before(&self, index: usize) -> f64 {
        index.checked_sub(1).map_or(0.0, |last| self.pieces[last].1)
    }

    fn ended_by(&self, at: f64) -> usize {
        self.pieces.partition_point(|(piece, _)| piece.to <= at)
    }

    fn begun_before(&self, at: f64) -> usize {
        self.pieces.partition_point(|(piece, _)| piece.from < at)
    }

    fn at_least(&self, window: Window) -> f64 {
        (self.before(self.ended_by(window.to)) - self.before(self.begun_before(window.from))).max(0.0)
    }

    fn at_most(&self, window: Window) -> f64 {
        (self.before(self.begun_before(window.to)) - self.before(self.ended_by(window.from))).max(0.0)
    }

    /// If each piece was produced evenly.
    pub fn about(&self, window: Window) -> f64 {
        self.until(window.to) - self.until(window.from)
    }

    fn until(&self, at: f64) -> f64 {
        let next = self.ended_by(at);
        match self.pieces.get(next) {
            Some(&(piece, total)) if piece.from < at => {
                self.before(next) + (total - self.before(next)) * (at - piece.from) / piece.length()
            }
            _ => self.before(next),
        }
    }
}

/// The output tokens of a server, with an [`Activity`] for each engine that counts its own.
pub struct Work<'a>(pub &'a [Activity]);

impl Work<'_> {
    fn sum(&self, part: impl Fn(&Activity) -> f64) -> f64 {
        self.0.iter().map(part).sum()
    }

    /// Whether what the server produced in a window is what the run received.
    pub fn fit(&self, run: &JoinedRun, window: Window) -> Fit {
        let at_most = self.sum(|engine| engine.at_most(window.widened(EDGE_S)));
        let Some(tokens) = run.output_tokens else {
            return if at_most > 0.0 { Fit::Open } else { Fit::Contradicted };
        };
        let ceiling = tokens * MOST_SHARE * run.sent_over_completed();
        if at_most < tokens * LEAST_SHARE {
            return if at_most < tokens * IDLE_SHARE { Fit::Contradicted } else { Fit::Short };
        }
        if self.sum(|engine| engine.at_least(window.widened(-EDGE_S / 2.0))) > ceiling {
            return Fit::Shared;
        }
        let about = |window| self.sum(|engine| engine.about(window));
        // Where a few pieces cover the run, any busy server would pass the tests above.
        let is_near = (tokens * LEAST_SHARE..=ceiling).contains(&about(window));
        if !is_near && at_most > tokens * MOST_SHARE_OF_A_TEST {
            return Fit::Open;
        }
        let flanks = [window.from - FLANK_S / 2.0, window.to + FLANK_S / 2.0];
        let is_pause =
            |middle| about(Window::instant(middle).widened(FLANK_S / 2.0)) < tokens / window.length() * FLANK_S / 2.0;
        if flanks.into_iter().all(is_pause) { Fit::Sharp } else { Fit::Confirmed }
    }

    pub fn total(&self) -> f64 {
        self.sum(|engine| engine.before(engine.pieces.len()))
    }
}

impl Fit {
    /// Whether a count over a whole recording is the run's own, with its warm-up. `None` if either is unknown.
    pub fn of_totals(run: &JoinedRun, received: Option<f64>, served: Option<f64>) -> Option<Self> {
        let share = served? / received.filter(|&received| received > 0.0)?;
        // A harness may try one request first, which is much of a small run.
        let one_request = 1.0 / run.completed.unwrap_or(f64::INFINITY);
        Some(match share {
            ..IDLE_SHARE => Self::Contradicted,
            IDLE_SHARE..LEAST_SHARE => Self::Short,
            _ if share > MOST_SHARE_OF_A_TEST * run.sent_over_completed() + one_request => Self::Shared,
            _ => Self::Confirmed,
        })
    }
}
