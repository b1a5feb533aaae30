//! Finds each system's partner on the other side. What all systems of a side share, such as `before` or `H100`, is
//! what that side stands for. Partners are equal in the rest. In doubt a system gets no partner.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::measurement::{Measurement, Origin};
use super::pair::{Members, Pair};
use super::sides::{SideName, Sides};
use super::subject::Subject;
use crate::measure::Kind;
use crate::silver::identity;
use crate::text::abridged;

const MODEL: &str = "model";
const GPU_MODEL: &str = "gpu_model";
/// Each tag about the GPUs, with the tags by which a path may say the same.
const OF_THE_GPUS: [(&str, &[&str]); 3] =
    [(GPU_MODEL, &[GPU_MODEL]), ("gpu_memory_gib", &[GPU_MODEL]), ("gpu_count", &["gpu_count", "tp", "pp", "dp"])];
/// A label shows so many characters of a value.
const LONGEST_VALUE: usize = 80;

/// A tag, or with no key a word of a path. In lower case.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Mark {
    key: Option<String>,
    value: String,
}

/// Each with its value as it was written.
type Marks = BTreeMap<Mark, String>;

fn marks_of(origin: &Origin) -> Marks {
    let model = origin.model.iter().map(|model| (Some(MODEL), model.name.as_str()));
    let tags = origin.tags.iter().map(|(key, value)| (Some(key.as_str()), value.as_str()));
    let words = origin.words.iter().map(|word| (None, word.as_str()));
    let mut marks = Marks::new();
    for (key, value) in model.chain(tags).chain(words) {
        marks.insert(Mark { key: key.map(String::from), value: value.to_lowercase() }, abridged(value, LONGEST_VALUE));
    }
    marks
}

/// One system of one side.
struct Entrant<'a> {
    members: Vec<&'a Measurement>,
    /// Those that all its measurements have.
    marks: Marks,
    /// Words that only some have, and so are about something else.
    stray_words: BTreeSet<Mark>,
    note: Option<String>,
}

impl<'a> Entrant<'a> {
    /// Of the system's latest commit, since commits are never pooled.
    fn of(mut members: Vec<&'a Measurement>, side: SideName) -> Self {
        let n_commits = members.iter().map(|member| &member.origin.commit).unique().count();
        let latest = members.iter().max_by_key(|member| member.started_at);
        let latest = latest.and_then(|member| member.origin.commit.clone());
        members.retain(|member| member.origin.commit == latest);
        let mut note = None;
        if n_commits > 1 {
            let (side, latest) = (side.in_capitals(), latest.as_deref().unwrap_or("which has no tag"));
            note = Some(format!("{side} has {n_commits} commits of this system. Only the latest counts: {latest}."));
        }

        let mut marks = marks_of(&members[0].origin);
        let mut stray_words = BTreeSet::new();
        for origin in members.iter().map(|member| &member.origin).dedup() {
            let own = marks_of(origin);
            stray_words.extend(own.keys().chain(marks.keys()).filter(|mark| mark.key.is_none()).cloned());
            marks.retain(|mark, _| own.contains_key(mark));
        }
        stray_words.retain(|word| !marks.contains_key(word));
        Self { members, marks, stray_words, note }
    }

    fn origin(&self) -> &'a Origin {
        &self.members[0].origin
    }

    fn value(&self, key: &str) -> Option<&str> {
        self.marks.iter().find(|(mark, _)| mark.key.as_deref() == Some(key)).map(|(_, written)| written.as_str())
    }

    fn has_all_marks_of(&self, other: &Self) -> bool {
        other.marks.keys().all(|mark| self.marks.contains_key(mark))
    }

    fn has_only_failures(&self) -> bool {
        self.members.iter().all(|member| member.failed_share() == 1.0)
    }
}

fn entrants<'a>(pair: &Pair<'a>, side: SideName) -> Vec<Entrant<'a>> {
    let mut by_system = BTreeMap::<&str, Vec<&Measurement>>::new();
    for &member in pair.members.of(side) {
        by_system.entry(member.origin.system_id.as_str()).or_default().push(member);
    }
    let entrants = by_system.into_values().map(|members| Entrant::of(members, side));
    if pair.kind == Kind::LoadTest {
        return entrants.collect();
    }
    // A start that fails early says less of itself. It counts against the only system that it could be.
    let (failed, mut entrants): (Vec<_>, Vec<_>) = entrants.partition(Entrant::has_only_failures);
    let mut homeless = Vec::new();
    for failed in failed {
        match entrants.iter().positions(|entrant| entrant.has_all_marks_of(&failed)).collect_vec()[..] {
            [home] => entrants[home].members.extend(failed.members),
            _ => homeless.push(failed),
        }
    }
    entrants.extend(homeless);
    entrants
}

/// The marks that some of the systems have, and some do not.
fn telling_marks<'e>(entrants: &'e [Entrant]) -> BTreeSet<&'e Mark> {
    let counts = entrants.iter().flat_map(|entrant| entrant.marks.keys()).sorted().dedup_with_count();
    counts.filter(|(how_many, _)| *how_many < entrants.len()).map(|(_, mark)| mark).collect()
}

struct Matcher<'e, 'a> {
    entrants: &'e Sides<Vec<Entrant<'a>>>,
    telling: Sides<BTreeSet<&'e Mark>>,
    /// For each system, its marks that a partner must have too.
    signatures: Sides<Vec<BTreeSet<&'e Mark>>>,
}

impl<'e, 'a> Matcher<'e, 'a> {
    fn new(entrants: &'e Sides<Vec<Entrant<'a>>>) -> Self {
        let telling = entrants.map(|side| telling_marks(side));
        let used = entrants.map(|side| side.iter().flat_map(|entrant| entrant.marks.keys()).collect::<BTreeSet<_>>());
        // A mark binds if both sides use it, and it tells the systems of one apart. So do all values of its key.
        let mut binding: BTreeSet<&Mark> = used.base.intersection(&used.new).copied().collect();
        binding.retain(|mark| telling.base.contains(mark) || telling.new.contains(mark));
        let keys: BTreeSet<&String> = binding.iter().filter_map(|mark| mark.key.as_ref()).collect();
        let binds = |mark: &&Mark| binding.contains(*mark) || mark.key.as_ref().is_some_and(|key| keys.contains(key));
        let signatures =
            entrants.map(|side| side.iter().map(|entrant| entrant.marks.keys().filter(binds).collect()).collect_vec());
        Self { entrants, telling, signatures }
    }

    /// False if it takes a mark that the other side lacks to tell it from another system of its own side.
    fn is_known_by_signature(&self, side: SideName, at: usize) -> bool {
        let signatures = self.signatures.of(side);
        let own = &signatures[at];
        let mut marks = self.entrants.of(side)[at].marks.keys();
        let has_other_marks = marks.any(|mark| self.telling.of(side).contains(mark) && !own.contains(mark));
        let could_be_another = || signatures.iter().enumerate().any(|(other, its)| other != at && own.is_subset(its));
        !has_other_marks || !could_be_another()
    }

    /// For some places in BASE's list, the partner's in NEW's.
    fn partners(&self, subject: Subject) -> BTreeMap<usize, usize> {
        let Sides { base, new } = self.entrants;
        let new_by_id: BTreeMap<_, _> = (0..new.len()).map(|at| (&new[at].origin().system_id, at)).collect();
        let same_system = |at: usize| Some((at, *new_by_id.get(&base[at].origin().system_id)?));
        let mut partners: BTreeMap<usize, usize> = (0..base.len()).filter_map(same_system).collect();
        let taken: Sides<BTreeSet<usize>> =
            Sides { base: partners.keys().copied().collect(), new: partners.values().copied().collect() };

        let mut by_signature = BTreeMap::<_, Sides<Vec<usize>>>::new();
        for side in SideName::BOTH {
            for (at, signature) in self.signatures.of(side).iter().enumerate() {
                if !taken.of(side).contains(&at) && self.is_known_by_signature(side, at) {
                    by_signature.entry(signature).or_default().of_mut(side).push(at);
                }
            }
        }
        for alike in by_signature.values() {
            if let (&[in_base], &[in_new]) = (&alike.base[..], &alike.new[..])
                && (subject == Subject::System || !changed_gpus_unasked(&base[in_base], &new[in_new]))
            {
                partners.insert(in_base, in_new);
            }
        }
        partners
    }

    /// The model, the GPU, and what else tells it from the other systems of either side.
    fn labels(&self, entrant: &Entrant) -> Vec<String> {
        let mut labels = [MODEL, GPU_MODEL].iter().filter_map(|key| entrant.value(key)).map(String::from).collect_vec();
        for (mark, written) in &entrant.marks {
            if !self.telling.base.contains(mark) && !self.telling.new.contains(mark) {
                continue;
            }
            match mark.key.as_deref() {
                Some(MODEL | GPU_MODEL) => {}
                Some(key) => labels.push(format!("{key}={written}")),
                None => labels.push(written.clone()),
            }
        }
        labels
    }
}

/// A job that ran on another machine must not pass for a change of the code. Where a path names the GPUs, they are
/// what the user set out to compare.
fn changed_gpus_unasked(base: &Entrant, new: &Entrant) -> bool {
    OF_THE_GPUS.iter().any(|(key, in_a_path)| {
        let differs = base.value(key).zip(new.value(key)).is_some_and(|(a, b)| !a.eq_ignore_ascii_case(b));
        let is_named =
            |origin: &Origin| origin.is_known_by_path && identity::path_gives(&origin.source_file, in_a_path);
        differs && !is_named(base.origin()) && !is_named(new.origin())
    })
}

/// Such as "tp is 1 in BASE and 4 in NEW."
fn differences(base: &Entrant, new: &Entrant) -> Vec<String> {
    let mut notes = Vec::new();
    for key in [MODEL].into_iter().chain(identity::keys::WELL_KNOWN) {
        match (base.value(key), new.value(key)) {
            (Some(a), Some(b)) if !a.eq_ignore_ascii_case(b) => {
                notes.push(format!("{key} is {a} in BASE and {b} in NEW."));
                if key == MODEL {
                    notes.push("The quality of the replies was not measured.".into());
                }
            }
            (None, Some(only)) if [MODEL, GPU_MODEL].contains(&key) => {
                notes.push(format!("BASE does not give its {key}, which is taken to be {only}."));
            }
            (Some(only), None) if [MODEL, GPU_MODEL].contains(&key) => {
                notes.push(format!("NEW does not give its {key}, which is taken to be {only}."));
            }
            _ => {}
        }
    }
    notes
}

/// One part for each two partners, and one for each system that has none.
pub fn split<'a>(pair: &Pair<'a>, subject: Subject) -> Vec<Pair<'a>> {
    let mut entrants = Sides { base: entrants(pair, SideName::Base), new: entrants(pair, SideName::New) };
    let stray_words: BTreeSet<Mark> =
        entrants.base.iter().chain(&entrants.new).flat_map(|entrant| entrant.stray_words.clone()).collect();
    for side in SideName::BOTH {
        for entrant in entrants.of_mut(side).iter_mut() {
            entrant.marks.retain(|mark, _| !stray_words.contains(mark));
        }
        entrants.of_mut(side).sort_by(|a, b| a.marks.cmp(&b.marks));
    }
    let matcher = Matcher::new(&entrants);
    let partners = matcher.partners(subject);

    let mut parts = Vec::new();
    for (at, base) in entrants.base.iter().enumerate() {
        let mut members = Members { base: base.members.clone(), new: Vec::new() };
        let mut labels = matcher.labels(base);
        let mut notes = base.note.iter().cloned().collect_vec();
        if let Some(&partner) = partners.get(&at) {
            let new = &entrants.new[partner];
            members.new.clone_from(&new.members);
            let of_new = matcher.labels(new);
            if labels.iter().any(|label| of_new.contains(label)) {
                labels.retain(|label| of_new.contains(label));
            }
            notes.extend(new.note.iter().cloned().chain(differences(base, new)));
        }
        let mut part = pair.part(labels, members);
        part.notes.extend(notes);
        parts.push(part);
    }
    let taken: BTreeSet<usize> = partners.into_values().collect();
    for (at, new) in entrants.new.iter().enumerate() {
        if !taken.contains(&at) {
            parts.push(pair.part(matcher.labels(new), Members { base: Vec::new(), new: new.members.clone() }));
        }
    }
    parts
}
