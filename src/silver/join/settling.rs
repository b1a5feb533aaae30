//! Picks at most one source for each run, out of proposals that have been fitted.

use foldhash::HashSet;
use itertools::Itertools;

use super::clocks::{WIDEST_ZONE_GAP_S, at_agreed_offsets};
use super::parties::{JoinedRun, Source};
use super::proposals::{Fit, Proposal, Tie};
use super::windows::Window;
use crate::table::text_enum;

text_enum! {
    /// From the strongest to the weakest.
    pub enum JoinedBy {
        Link = "link",
        Folder = "folder",
        #[default]
        Time = "time",
    }
}

#[derive(Clone, Copy)]
pub struct Link {
    pub source: usize,
    pub joined_by: JoinedBy,
    /// The run's time on the source's clock, which is [`Window::ALWAYS`] if the whole source is the run's. `None` if
    /// none of its readings are known to be.
    pub window: Option<Window>,
    /// Whether the server did much more than the run asked of it.
    pub is_shared: bool,
}

impl Link {
    fn of(proposal: &Proposal) -> Self {
        let joined_by = match proposal.tie {
            Tie::Linked => JoinedBy::Link,
            Tie::Namesake | Tie::OnlyNeighbour => JoinedBy::Folder,
            Tie::Neighbour if proposal.window.is_none() => JoinedBy::Folder,
            Tie::Neighbour | Tie::None => JoinedBy::Time,
        };
        let window = if proposal.fit == Fit::Silent { None } else { Some(proposal.window.unwrap_or(Window::ALWAYS)) };
        Self { source: proposal.source, joined_by, window, is_shared: proposal.fit == Fit::Shared }
    }
}

/// One for each run. A part of a source that its time picks out comes first, then a whole source, then only its boot.
pub fn settle(proposals: &[Proposal], runs: &[JoinedRun], sources: &[Source]) -> Vec<Option<Link>> {
    let mut links = vec![None; runs.len()];
    let timed = by_time(at_agreed_offsets(proposals, runs, sources), sources);
    let in_use: HashSet<usize> = timed.iter().map(|proposal| proposal.source).collect();
    for proposal in timed {
        links[proposal.run] = Some(Link::of(proposal));
    }
    let whole =
        proposals.iter().filter(|proposal| proposal.window.is_none() && links[proposal.run].is_none()).collect_vec();
    // A run that its time could put in another source is not settled by a total that happens to be equal.
    let in_time = proposals.iter().filter(|proposal| proposal.window.is_some() && proposal.fit >= Fit::Confirmed);
    let in_time = in_time.map(|proposal| (proposal.run, proposal.source)).into_group_map();
    let is_disputed = |proposal: &Proposal| {
        let mut others = in_time.get(&proposal.run).into_iter().flatten();
        sources[proposal.source].party.window.is_some() && others.any(|&source| source != proposal.source)
    };
    let is_free = |proposal: &&Proposal| {
        !in_use.contains(&proposal.source) && !is_disputed(proposal) && could_be_whole(proposal, runs, sources)
    };
    for proposal in as_a_whole(whole.iter().copied().filter(is_free).collect(), sources) {
        links[proposal.run] = Some(Link::of(proposal));
    }
    for of_run in whole.chunk_by(|a, b| a.run == b.run) {
        if let [only] = of_run
            && only.tie >= Tie::OnlyNeighbour
            && only.fit == Fit::Silent
        {
            links[only.run].get_or_insert(Link::of(only));
        }
    }
    links
}

fn by_time<'a, 'b>(mut proposals: Vec<&'b Proposal<'a>>, sources: &[Source]) -> Vec<&'b Proposal<'a>> {
    let confirmed = proposals.iter().filter(|proposal| proposal.fit >= Fit::Confirmed);
    let proven: HashSet<(usize, &str)> = confirmed.map(|proposal| (proposal.source, proposal.scope)).collect();
    proposals.retain(|proposal| match proposal.fit {
        Fit::Contradicted => false,
        Fit::Short | Fit::Shared => proposal.tie == Tie::Linked,
        Fit::Silent => proposal.tie > Tie::None,
        Fit::Open => proposal.tie > Tie::None || proven.contains(&(proposal.source, proposal.scope)),
        Fit::Confirmed | Fit::Sharp => true,
    });
    let chosen = proposals.chunk_by(|a, b| a.run == b.run).filter_map(|of_run| the_best(of_run, sources));
    without_contested(chosen.collect())
}

/// `None` if another server is as good a match.
fn the_best<'a, 'b>(of_run: &[&'b Proposal<'a>], sources: &[Source]) -> Option<&'b Proposal<'a>> {
    let best = of_run.iter().copied().max_set_by_key(|proposal| (proposal.tie, proposal.fit.min(Fit::Confirmed)));
    let is_one_server = best.iter().filter_map(|proposal| sources[proposal.source].address.as_ref()).all_equal();
    best.into_iter().filter(|_| is_one_server).max_by_key(|proposal| sources[proposal.source].n_readings)
}

/// The work that a server did in one stretch of time cannot be all of two runs.
fn without_contested<'a, 'b>(mut chosen: Vec<&'b Proposal<'a>>) -> Vec<&'b Proposal<'a>> {
    let window = |proposal: &Proposal| proposal.window.unwrap_or(Window::ALWAYS);
    chosen.sort_by(|a, b| a.source.cmp(&b.source).then(window(a).from.total_cmp(&window(b).from)));
    let mut beaten = HashSet::default();
    for (a, b) in chosen.iter().filter(|proposal| proposal.fit != Fit::Silent).tuple_windows() {
        let half_of_shorter = window(a).length().min(window(b).length()) / 2.0;
        if a.source == b.source && window(a).shared_with(window(b)) > half_of_shorter {
            beaten.extend([(a, b), (b, a)].iter().filter(|(own, other)| own.tie <= other.tie).map(|(own, _)| own.run));
        }
    }
    chosen.retain(|proposal| !beaten.contains(&proposal.run));
    chosen
}

fn could_be_whole(proposal: &Proposal, runs: &[JoinedRun], sources: &[Source]) -> bool {
    let (run, source) = (&runs[proposal.run].party, &sources[proposal.source].party);
    let doubt_s = if run.is_zone_assumed || source.is_zone_assumed { WIDEST_ZONE_GAP_S } else { 0.0 };
    let are_apart = run.window.zip(source.window).is_some_and(|(run, source)| !run.widened(doubt_s).meets(source));
    match proposal.fit {
        Fit::Contradicted | Fit::Silent => false,
        _ if proposal.tie == Tie::Linked => true,
        Fit::Short | Fit::Shared => false,
        Fit::Open => proposal.tie >= Tie::OnlyNeighbour && !are_apart,
        Fit::Confirmed | Fit::Sharp => !are_apart,
    }
}

/// Those whose run has no better source, and whose source has no other run with as good a claim.
fn as_a_whole<'a, 'b>(proposals: Vec<&'b Proposal<'a>>, sources: &[Source]) -> Vec<&'b Proposal<'a>> {
    let claims = proposals.iter().copied().into_group_map_by(|proposal| proposal.source);
    let strongest = claims.into_values().filter_map(|of_source| {
        let best = of_source.into_iter().max_set_by_key(|proposal| (proposal.tie, proposal.fit));
        best.into_iter().exactly_one().ok().map(|proposal| (proposal.run, proposal.source))
    });
    let strongest: HashSet<(usize, usize)> = strongest.collect();
    let chosen = proposals.chunk_by(|a, b| a.run == b.run).filter_map(|of_run| the_best(of_run, sources));
    chosen.filter(|proposal| strongest.contains(&(proposal.run, proposal.source))).collect()
}
