//! A system's short name: what sets it apart from its rivals, and nothing that they all share.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::account::Claim;
use super::evidence::Witness;
use super::keys;
use super::name::Word;
use crate::table::Text;

const PARALLELISM: [&str; 4] = ["tp", "pp", "dp", "ep"];

/// What all runs of a system have in common.
pub struct Description {
    /// The model's name, if it has one.
    pub model: Option<String>,
    /// What the model's name has beyond its family's, such as `AWQ`.
    pub precision: String,
    pub traits: BTreeMap<String, Claim>,
    pub words: Vec<Word>,
    /// For a system that nothing else names: its file or folder.
    pub place: String,
}

#[derive(Clone, Default)]
pub struct Name {
    marks: Vec<String>,
    /// Who gave them.
    pub witnesses: BTreeSet<Witness>,
}

impl Name {
    pub fn text(&self) -> String {
        self.marks.join(" ")
    }

    fn add(&mut self, mark: String, witness: Witness) {
        self.marks.push(mark);
        self.witnesses.insert(witness);
    }
}

/// A name for each of one model's systems. No two are equal.
pub fn names(rivals: &[Description]) -> Vec<Name> {
    let mut namer = Namer { rivals, names: vec![Name::default(); rivals.len()] };
    let mut unnamed = Vec::new();
    for (index, system) in rivals.iter().enumerate() {
        match system.traits.get(keys::SYSTEM) {
            Some(claim) => namer.names[index].add(claim.value.clone(), claim.witness),
            None => unnamed.push(index),
        }
    }
    namer.add_well_known(&unnamed);
    namer.for_each_clash(Namer::add_well_known_again);
    namer.for_each_clash(|namer, clash| namer.add_traits(clash, |_, witness| witness == Witness::Tag));
    // The harness writes `backend` by itself, and the user's own words say more.
    let is_users_own = |key: &str, witness| witness == Witness::Metadata && key != "backend";
    namer.for_each_clash(|namer, clash| namer.add_traits(clash, is_users_own));
    let depths: BTreeSet<usize> = rivals.iter().flat_map(|system| &system.words).map(|word| word.depth).collect();
    for depth in depths.into_iter().rev() {
        namer.for_each_clash(|namer, clash| namer.add_words(clash, depth));
    }
    namer.for_each_clash(|namer, clash| namer.add_traits(clash, |_, _| true));
    namer.name_the_unmarked();
    namer.for_each_clash(Namer::number);
    let from_server = |system: &Description| {
        let claims = system.traits.iter().filter(|(_, claim)| claim.witness == Witness::Server);
        claims.map(|(key, claim)| (key.clone(), claim.value.clone())).collect_vec()
    };
    // The user's own words make the better name, but the server's settings may differ too.
    if !rivals.iter().map(from_server).all_equal() {
        for (name, _) in namer.names.iter_mut().zip(rivals).filter(|(_, system)| !from_server(system).is_empty()) {
            name.witnesses.insert(Witness::Server);
        }
    }
    namer.names
}

struct Namer<'a> {
    rivals: &'a [Description],
    names: Vec<Name>,
}

impl Namer<'_> {
    fn for_each_clash(&mut self, mend: impl Fn(&mut Self, &[usize])) {
        let by_name = (0..self.names.len()).into_group_map_by(|&system| self.names[system].text().to_lowercase());
        for clash in by_name.into_values().filter(|systems| systems.len() > 1) {
            mend(self, &clash);
        }
    }

    fn value(&self, system: usize, key: &str) -> Option<&str> {
        self.rivals[system].traits.get(key).map(|claim| claim.value.as_str())
    }

    fn differs(&self, systems: &[usize], key: &str) -> bool {
        !systems.iter().map(|&system| self.value(system, key)).all_equal()
    }

    /// That only some servers give a tag, such as `tp` of 1, is no difference that a reader would look for.
    fn differs_tellingly(&self, systems: &[usize], key: &str) -> bool {
        let claims = systems.iter().filter_map(|&system| self.rivals[system].traits.get(key)).collect_vec();
        let is_only_said =
            claims.iter().all(|claim| claim.witness == Witness::Server && claim.value == claims[0].value);
        !is_only_said && self.differs(systems, key)
    }

    /// Two systems that the user gave one name.
    fn add_well_known_again(&mut self, systems: &[usize]) {
        let named = systems.iter().copied().filter(|&system| self.value(system, keys::SYSTEM).is_some()).collect_vec();
        self.add_well_known(&named);
    }

    fn add_well_known(&mut self, systems: &[usize]) {
        let has_precisions = !systems.iter().map(|&system| self.rivals[system].precision.to_lowercase()).all_equal();
        let differing = keys::WELL_KNOWN.into_iter().filter(|key| self.differs_tellingly(systems, key)).collect_vec();
        let has_parallelism = differing.iter().any(|key| PARALLELISM.contains(key));
        for &system in systems {
            let Description { traits, precision, .. } = &self.rivals[system];
            let name = &mut self.names[system];
            if has_precisions && !precision.is_empty() {
                name.marks.push(precision.clone());
            }
            let claims = differing.iter().filter_map(|&key| Some((key, traits.get(key)?))).collect_vec();
            for (key, claim) in &claims {
                if *key == "quantization"
                    && has_precisions
                    && precision.to_lowercase().contains(&claim.value.to_lowercase())
                {
                    name.witnesses.insert(claim.witness);
                } else if let Some(mark) = mark_of(key, &claim.value, traits, has_parallelism) {
                    name.add(mark, claim.witness);
                }
            }
            // A degree of 1 goes without saying, unless it is all there is to say.
            let mut degrees = claims.iter().filter(|(key, _)| PARALLELISM.contains(key));
            if let Some((key, claim)) = degrees.clone().next()
                && degrees.all(|(_, claim)| claim.value == "1")
                && !traits.contains_key("prefill_workers")
            {
                name.add(format!("{key}1"), claim.witness);
            }
        }
    }

    /// Adds one tag at a time, to the systems that it sets apart from one with the same name so far.
    fn add_traits(&mut self, systems: &[usize], is_wanted: fn(&str, Witness) -> bool) {
        let rivals = self.rivals;
        let said = systems.iter().flat_map(|&system| &rivals[system].traits);
        let wanted = said.filter(|(key, claim)| is_wanted(key, claim.witness));
        let Some(key) = wanted.map(|(key, _)| key).unique().find(|key| self.differs(systems, key)) else { return };
        let value_of = |system: &usize| rivals[*system].traits.get(key).map(|claim| &claim.value);
        for alike in systems.iter().copied().into_group_map_by(value_of).into_values() {
            for &system in &alike {
                if let Some(claim) = rivals[system].traits.get(key) {
                    self.names[system].add(format!("{key}={}", claim.value), claim.witness);
                }
            }
            self.add_traits(&alike, is_wanted);
        }
    }

    fn shared_words(&self, systems: &[usize]) -> Vec<(usize, Text)> {
        let mut shared = self.rivals[systems[0]].words.iter().map(Word::in_its_place).collect_vec();
        for &system in systems {
            shared.retain(|word| self.rivals[system].words.iter().map(Word::in_its_place).contains(word));
        }
        shared
    }

    fn add_words(&mut self, systems: &[usize], depth: usize) {
        let (rivals, shared) = (self.rivals, self.shared_words(systems));
        for &system in systems {
            for word in rivals[system].words.iter().filter(|word| word.depth == depth) {
                let is_said = self.names[system].marks.iter().any(|mark| mark.eq_ignore_ascii_case(&word.lower));
                if !is_said && !shared.contains(&word.in_its_place()) {
                    self.names[system].add(word.written.to_string(), Witness::Path);
                }
            }
        }
    }

    /// A system that differs only by what it lacks, or has no rival.
    fn name_the_unmarked(&mut self) {
        let shared = self.shared_words(&(0..self.rivals.len()).collect_vec());
        for (name, system) in self.names.iter_mut().zip(self.rivals) {
            if !name.marks.is_empty() {
                continue;
            }
            let own = system.words.iter().filter(|word| !shared.contains(&word.in_its_place()));
            for word in own.max_set_by_key(|word| word.depth) {
                name.add(word.written.to_string(), Witness::Path);
            }
            if name.marks.is_empty() {
                name.marks.push(system.model.clone().unwrap_or(system.place.clone()));
            }
        }
    }

    fn number(&mut self, systems: &[usize]) {
        for (number, &system) in (1..).zip(systems) {
            self.names[system].marks.push(format!("({number})"));
        }
    }
}

fn mark_of(key: &str, value: &str, traits: &BTreeMap<String, Claim>, has_parallelism: bool) -> Option<String> {
    match key {
        "tp" | "pp" | "dp" | "ep" if value == "1" => None,
        "tp" | "pp" | "dp" | "ep" => Some(format!("{key}{value}")),
        "prefill_workers" => {
            Some(format!("{value}p{}d", traits.get("decode_workers").map_or("", |claim| &claim.value)))
        }
        "decode_workers" => None,
        "gpu_count" if has_parallelism || traits.contains_key("prefill_workers") => None,
        "gpu_count" => Some(format!("{value}gpu")),
        _ => Some(value.into()),
    }
}
