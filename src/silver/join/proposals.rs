//! Which sources could be a run's, by their tags, folders, names and times.

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::clocks::{self, WIDEST_ZONE_GAP_S};
use super::parties::{JoinedRun, Party, Source, folders_above};
use super::windows::{Window, Windows};

/// With more rivals than this no match could be unique, and trying them all would take a quadratic time.
const MOST_RIVALS: usize = 16;

/// What a source's own figures say of a proposal, from the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// It was idle, or not up.
    Contradicted,
    /// It did less than the run took, so it is another server, one of several, or counts tokens otherwise.
    Short,
    /// It did much more, so it is another server or served others too.
    Shared,
    /// It recorded nothing of that time, and can only tell how the server was started.
    Silent,
    /// It was busy, but its figures are too coarse to tell with what.
    Open,
    /// It did what the run took.
    Confirmed,
    /// And it paused before and after.
    Sharp,
}

/// What ties a source to a run apart from time, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    None,
    /// No other source is nearer to the run, and no other run is nearer to the source.
    Neighbour,
    /// And it is the only one there.
    OnlyNeighbour,
    /// Or it is there, and named like the run.
    Namesake,
    /// They have the same `recording` tag.
    Linked,
}

pub struct Proposal<'a> {
    pub run: usize,
    pub source: usize,
    /// The run's time on the source's clock. `None` proposes the whole source.
    pub window: Option<Window>,
    /// For the caller to set.
    pub fit: Fit,
    pub(super) tie: Tie,
    /// How far the source's clock would be ahead, in steps of a zone. `None` if both zones are known.
    pub(super) offset: Option<i32>,
    /// The folder or the recording in which the two met.
    pub(super) scope: &'a str,
}

/// In the order of the runs.
pub fn propose<'a>(
    runs: &'a [JoinedRun],
    sources: &'a [Source],
    is_wanted: fn(&JoinedRun) -> bool,
) -> Vec<Proposal<'a>> {
    if sources.is_empty() {
        return Vec::new();
    }
    let index = Index::of(runs, sources);
    let wanted = runs.iter().enumerate().filter(|(_, run)| is_wanted(run));
    wanted.flat_map(|(number, run)| index.proposals_for(number, &run.party)).collect()
}

/// The sources of one recording, or in and below one folder.
struct Shelf {
    sources: Vec<usize>,
    by_time: Windows,
    by_name: HashMap<String, Vec<usize>>,
}

impl Shelf {
    fn of(members: Vec<usize>, all: &[Source], names: &[Option<String>]) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for (name, source) in members.iter().filter_map(|&source| Some((names[source].clone()?, source))) {
            by_name.entry(name).or_default().push(source);
        }
        let by_time = Windows::of(members.iter().filter_map(|&source| Some((all[source].party.window?, source))));
        Self { sources: members, by_time, by_name }
    }
}

struct Index<'a> {
    sources: &'a [Source],
    names: Vec<Option<String>>,
    /// For each source, the innermost folder that holds both it and a run.
    homes: Vec<&'a str>,
    by_recording: HashMap<&'a str, Shelf>,
    by_folder: HashMap<&'a str, Shelf>,
}

/// One run's look at one shelf.
struct Search<'a, 'b> {
    run: usize,
    party: &'a Party,
    name: Option<&'b String>,
    scope: &'a str,
    shelf: &'b Shelf,
    is_linked: bool,
    is_nearest: bool,
}

impl<'a> Index<'a> {
    fn of(runs: &'a [JoinedRun], sources: &'a [Source]) -> Self {
        let with_runs: HashSet<&str> = runs.iter().flat_map(|run| folders_above(&run.party.path)).collect();
        let home = |source: &'a Source| folders_above(&source.party.path).find(|folder| with_runs.contains(folder));
        let names = sources.iter().map(|source| source.party.test_name()).collect_vec();
        let shelves = |places: Vec<(&'a str, usize)>| {
            let groups = places.into_iter().into_group_map().into_iter();
            groups.map(|(place, members)| (place, Shelf::of(members, sources, &names))).collect()
        };
        let (mut recordings, mut folders) = (Vec::new(), Vec::new());
        for (number, Source { party, .. }) in sources.iter().enumerate() {
            recordings.extend(party.recording.as_deref().map(|recording| (recording, number)));
            let above = folders_above(&party.path).filter(|folder| with_runs.contains(folder));
            folders.extend(above.map(|folder| (folder, number)));
        }
        let homes = sources.iter().map(|source| home(source).unwrap_or_default()).collect();
        Self { sources, homes, by_recording: shelves(recordings), by_folder: shelves(folders), names }
    }

    /// From its recording if that has sources, or else from the nearest folder that has any to offer.
    fn proposals_for(&self, run: usize, party: &'a Party) -> Vec<Proposal<'a>> {
        let name = party.test_name();
        let search =
            |scope, shelf| Search { run, party, name: name.as_ref(), scope, shelf, is_linked: false, is_nearest: true };
        if let Some(recording) = party.recording.as_deref()
            && let Some(shelf) = self.by_recording.get(recording)
        {
            let search = Search { is_linked: true, ..search(recording, shelf) };
            return self.by_time(&search).into_iter().chain(self.as_a_whole(&search)).collect();
        }
        let mut proposals = Vec::new();
        let shelves = folders_above(&party.path).filter_map(|folder| Some((folder, self.by_folder.get(folder)?)));
        for (steps_up, (folder, shelf)) in shelves.enumerate() {
            let search = Search { is_nearest: steps_up == 0, ..search(folder, shelf) };
            if search.is_nearest {
                proposals.extend(self.as_a_whole(&search));
            }
            let timed = self.by_time(&search);
            if !timed.is_empty() {
                proposals.extend(timed);
                break;
            }
        }
        proposals
    }

    fn by_time(&self, search: &Search<'a, '_>) -> Vec<Proposal<'a>> {
        let Some(window) = search.party.window else { return Vec::new() };
        let mut proposals = Vec::new();
        if search.shelf.by_time.meeting(window.widened(WIDEST_ZONE_GAP_S), 1).is_empty() {
            return proposals;
        }
        for (offset, window) in clocks::readings_of(window) {
            let rivals = search.shelf.by_time.meeting(window, MOST_RIVALS + 1);
            if rivals.len() > MOST_RIVALS {
                continue;
            }
            for source in rivals {
                let is_certain = !search.party.is_zone_assumed && !self.sources[source].party.is_zone_assumed;
                if offset == 0 || !is_certain {
                    let offset = if is_certain { None } else { Some(offset) };
                    let proposal = self.proposal(search, source);
                    proposals.extend(proposal.map(|proposal| Proposal { window: Some(window), offset, ..proposal }));
                }
            }
        }
        proposals
    }

    fn as_a_whole(&self, search: &Search<'a, '_>) -> Vec<Proposal<'a>> {
        let namesakes = search.name.and_then(|name| search.shelf.by_name.get(name));
        let rivals = namesakes.unwrap_or(&search.shelf.sources);
        if rivals.len() > MOST_RIVALS {
            return Vec::new();
        }
        let proposals = rivals.iter().filter_map(|&source| self.proposal(search, source));
        proposals.filter(|proposal| proposal.tie > Tie::None).collect()
    }

    fn proposal(&self, search: &Search<'a, '_>, source: usize) -> Option<Proposal<'a>> {
        let is_neighbour = search.is_nearest && !search.scope.is_empty() && self.homes[source] == search.scope;
        let tie = match search.name {
            _ if search.is_linked => Tie::Linked,
            _ if search.party.contradicts(&self.sources[source].party) => return None,
            _ if !is_neighbour => Tie::None,
            Some(name) if self.names[source].as_ref() == Some(name) => Tie::Namesake,
            _ if search.shelf.sources.len() == 1 => Tie::OnlyNeighbour,
            _ => Tie::Neighbour,
        };
        let Search { run, scope, .. } = *search;
        Some(Proposal { run, source, window: None, fit: Fit::Contradicted, tie, offset: None, scope })
    }
}
