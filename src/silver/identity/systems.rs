//! Says which system and workload each load-test run measured. `docs/systems.md` gives the rules.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;

use itertools::Itertools;
use rayon::prelude::*;

use super::account::{Account, Claim, Conflict};
use super::evidence::{Evidence, Witness};
use super::keys;
use super::leftovers::{self, Worded};
use super::model::Model;
use super::name::Word;
use super::naming::{self, Description};
use super::versions::traits_of_upgrades;
use super::workload::Workloads;
use crate::digest;
use crate::formats::Tags;
use crate::project::SystemRules;
use crate::table::Text;

#[derive(Clone, Default)]
pub struct Identity {
    /// One spelling for all runs of the model.
    pub model: Option<Text>,
    /// Equal for rivals: the model without its precision.
    pub family: Option<Text>,
    pub system: Text,
    pub system_id: Text,
    pub identified_by: Text,
    pub workload: Option<Text>,
    /// From all witnesses. Of those that a name gives, only the ones that all the system's runs have.
    pub tags: Tags,
    pub gpu_count: Option<i64>,
    pub conflicts: Vec<Conflict>,
}

/// What `identified_by` says of a system that nothing sets apart from others of its model.
const BY_MODEL: &str = "model";

impl Identity {
    /// Whether a tag or a name sets its system apart.
    pub fn is_named(&self) -> bool {
        self.identified_by != BY_MODEL || self.gpu_count.is_some()
    }
}

/// One for each run, in their order.
pub fn identify(runs: &[Evidence], rules: &SystemRules) -> Vec<Identity> {
    let mut identities = vec![Identity::default(); runs.len()];
    let families = (0..runs.len()).into_group_map_by(|&run| runs[run].model.as_ref().map(Model::family));
    for members in families.values() {
        let evidence = members.iter().map(|&run| &runs[run]).collect_vec();
        for (&run, identity) in members.iter().zip(Family::of(evidence, rules).identities()) {
            identities[run] = identity;
        }
    }
    add_model_to_shared_names(&mut identities);
    identities
}

/// `tp2` is a good name only while one model has such a system.
fn add_model_to_shared_names(identities: &mut [Identity]) {
    let families_of = identities.iter().map(|run| (run.system.clone(), run.family.clone())).unique().into_group_map();
    for run in identities {
        let is_users_own = run.tags.contains_key(keys::SYSTEM);
        if let (Some(family), 2.., false) = (&run.family, families_of[&run.system].len(), is_users_own) {
            run.system = format!("{family} {}", run.system).into();
        }
    }
}

/// The runs of one model, in all its precisions.
struct Family<'a> {
    runs: Vec<&'a Evidence>,
    accounts: Vec<Account>,
    /// With the words that are left after all were explained that can be.
    worded: Vec<Worded>,
    workloads: Workloads,
}

impl<'a> Family<'a> {
    fn of(runs: Vec<&'a Evidence>, rules: &SystemRules) -> Self {
        let accounts: Vec<_> = runs.par_iter().map(|run| Account::of(run, rules)).collect();
        let workloads = Workloads::of(&accounts.iter().map(|account| &account.shape).collect_vec());
        let of_upgrades = traits_of_upgrades(&accounts);
        let traits = number_traits(&runs, &accounts, &of_upgrades, |_| true);
        let unstated_traits = number_traits(&runs, &accounts, &of_upgrades, |witness| witness != Witness::Tag);
        let mut worded = Vec::new();
        for (index, (run, account)) in runs.iter().zip(&accounts).enumerate() {
            let occasion = keys::OF_THE_REPEAT.iter().chain([&keys::COMMIT]).map(|key| account.tag(key).unwrap_or(""));
            worded.push(Worded {
                traits: traits[index],
                unstated_traits: unstated_traits[index],
                has_stated_traits: account.traits.values().any(|claim| claim.witness == Witness::Tag),
                words: account.words.clone(),
                spells_load: account.spells_load,
                workload: workloads.of_run(index),
                load: run.load.clone(),
                occasion: occasion.into_iter().join("\n").into(),
                requests_per_s: run.requests_per_s,
                latencies: [run.ttft_ms_p50, run.tpot_ms_p50],
            });
        }
        leftovers::explain(&mut worded);
        Self { runs, accounts, worded, workloads }
    }

    fn identities(mut self) -> Vec<Identity> {
        let system_of = self.system_of_each_run();
        let as_named = numbered((0..self.runs.len()).map(|run| (system_of[run], self.own_words(run))));
        self.workloads.adopt(&[&as_named, &system_of]);
        let workloads = self.workloads.names();
        self.note_rival_names_of_one_boot(&system_of);

        let systems = (0..self.runs.len()).into_group_map_by(|&run| system_of[run]);
        let systems = systems.into_values().map(|runs| (self.system_id(&runs), runs)).sorted().collect_vec();
        let spellings = self.spellings();
        let descriptions = systems.iter().map(|(_, runs)| self.describe(runs, &spellings)).collect_vec();
        let names = naming::names(&descriptions);
        let family = spellings.values().map(|model| model.family_name()).min().map(Text::new);

        let mut identities = vec![Identity::default(); self.runs.len()];
        for (((system_id, runs), description), name) in systems.iter().zip(&descriptions).zip(&names) {
            let witnesses = name.witnesses.iter().map(|witness| witness.name()).join(", ");
            for &run in runs {
                let tags = self.tags(run, description);
                identities[run] = Identity {
                    model: description.model.as_ref().map(Text::new),
                    family: family.clone(),
                    system: name.text().into(),
                    system_id: system_id.clone(),
                    identified_by: if witnesses.is_empty() { BY_MODEL.into() } else { witnesses.as_str().into() },
                    workload: workloads[run].clone(),
                    gpu_count: gpu_count(&tags),
                    tags: tags.into_iter().map(|(key, claim)| (key.clone(), claim.value.clone())).collect(),
                    conflicts: self.accounts[run].conflicts.clone(),
                };
            }
        }
        identities
    }

    fn own_words(&self, run: usize) -> Vec<&Text> {
        self.accounts[run].words.iter().map(|word| &word.lower).collect()
    }

    /// Runs are one system if their traits and words are equal, or if one boot served them and no tag says otherwise.
    fn system_of_each_run(&self) -> Vec<usize> {
        let as_named = numbered(self.worded.iter().map(|run| (run.traits, run.words_where(|_| true))));
        let stated = number_traits(&self.runs, &self.accounts, &[], |witness| witness == Witness::Tag);
        let boots = (0..self.runs.len()).filter_map(|run| Some(((self.runs[run].boot.as_ref()?, stated[run]), run)));
        let mut merged = Merged((0..self.runs.len()).collect());
        for served in boots.into_group_map().into_values() {
            served.iter().for_each(|&run| merged.join(as_named[served[0]], as_named[run]));
        }
        as_named.iter().map(|&system| merged.root(system)).collect()
    }

    /// Two names that ran the same load were meant as rivals, so it is news that one boot served both.
    fn note_rival_names_of_one_boot(&mut self, system_of: &[usize]) {
        let point = |run: usize| {
            let Evidence { boot, load, .. } = self.runs[run];
            Some(((boot.as_ref()?, system_of[run], self.workloads.of_run(run), load), run))
        };
        for runs in (0..self.runs.len()).filter_map(point).into_group_map().into_values() {
            let has = |run: &usize, word: &Word| self.worded[*run].words.iter().any(|own| own.lower == word.lower);
            let words = |run: usize| self.worded[run].words.iter();
            let shared = words(runs[0])
                .filter(|word| runs.iter().all(|run| has(run, word)))
                .map(|word| &word.lower)
                .collect_vec();
            let name =
                |run| words(run).filter(|word| !shared.contains(&&word.lower)).map(|word| &word.written).join(" ");
            let first = name(runs[0]);
            for run in runs {
                let own = name(run);
                if !own.contains(&first) && !first.contains(&own) {
                    let kept = Claim { value: first.clone(), witness: Witness::Server };
                    let overruled = Claim { value: own, witness: Witness::Path };
                    self.accounts[run].conflicts.push(Conflict { key: keys::SYSTEM.into(), kept, overruled });
                }
            }
        }
    }

    /// Of what the system's first run says by itself, so that no rival can change it.
    fn system_id(&self, runs: &[usize]) -> Text {
        let order = |&&run: &&usize| {
            let started_at = self.runs[run].started_at;
            (started_at.is_none(), started_at, self.own_words(run), &self.runs[run].path)
        };
        let first = runs.iter().min_by_key(order).copied().unwrap_or_default();
        let traits = values(&self.accounts[first].traits, |_| true);
        digest::short(&(model_key(self.runs[first]), traits, self.own_words(first))).into()
    }

    /// By key. Of two spellings the one with capitals is the publisher's.
    fn spellings(&self) -> BTreeMap<&'a Text, &'a Model> {
        let models = self.runs.iter().filter_map(|run| run.model.as_ref());
        models.sorted_by(|a, b| b.name.cmp(&a.name)).map(|model| (&model.key, model)).collect()
    }

    fn describe(&self, runs: &[usize], spellings: &BTreeMap<&Text, &Model>) -> Description {
        let mut traits = self.accounts[runs[0]].traits.clone();
        let mut words = self.worded[runs[0]].words.clone();
        for &run in &runs[1..] {
            let its = &self.accounts[run].traits;
            traits.retain(|key, claim| its.get(key).is_some_and(|other| other.value == claim.value));
            words.retain(|word| self.worded[run].words.iter().any(|other| other.lower == word.lower));
        }
        let model = model_key(self.runs[runs[0]]).map(|key| spellings[key]);
        let precision = model.and_then(|model| model.name.get(model.family_name().len() + 1..));
        let path = &self.runs[runs[0]].path;
        let is_one_file = runs.iter().all(|&run| self.runs[run].path == *path);
        Description {
            model: model.map(|model| model.name.to_string()),
            precision: precision.unwrap_or_default().into(),
            traits,
            words,
            place: if is_one_file { path } else { path.rsplit_once('/').map_or("", |(folder, _)| folder) }.into(),
        }
    }

    fn tags(&self, run: usize, system: &Description) -> BTreeMap<&String, &Claim> {
        let is_kept =
            |(key, claim): &(&String, &Claim)| claim.witness != Witness::Path || system.traits.contains_key(*key);
        self.accounts[run].tags.iter().filter(is_kept).collect()
    }
}

/// For each system, an earlier one that it is part of, or itself.
struct Merged(Vec<usize>);

impl Merged {
    fn root(&mut self, mut system: usize) -> usize {
        while self.0[system] != system {
            self.0[system] = self.0[self.0[system]];
            system = self.0[system];
        }
        system
    }

    fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b)] = a.min(b);
    }
}

/// As it is stated, or else the product of the degrees of parallelism. A name's `8xH100` may be the whole machine.
fn gpu_count(tags: &BTreeMap<&String, &Claim>) -> Option<i64> {
    let claim = |key: &str| tags.iter().find(|(own, _)| **own == key).map(|(_, claim)| *claim);
    let count = |key: &str| claim(key)?.value.trim().parse::<i64>().ok().filter(|&count| count > 0);
    if claim("gpu_count").is_some_and(|stated| stated.witness != Witness::Path) {
        return count("gpu_count");
    }
    let [tp, pp, dp] = ["tp", "pp", "dp"].map(count);
    // Workers of two kinds may each have a degree of their own, and SGLang's `tp8 dp8` runs on 8 GPUs or on 64.
    let is_sglang = claim("engine").is_some_and(|engine| engine.value.eq_ignore_ascii_case("sglang"));
    let is_ambiguous = claim("prefill_workers").is_some() || (is_sglang && tp > Some(1) && dp > Some(1));
    if is_ambiguous || [tp, pp, dp] == [None; 3] {
        return count("gpu_count");
    }
    [tp, pp, dp].into_iter().flatten().try_fold(1, i64::checked_mul)
}

fn model_key(run: &Evidence) -> Option<&Text> {
    run.model.as_ref().map(|model| &model.key)
}

fn values(traits: &BTreeMap<String, Claim>, is_wanted: impl Fn(Witness) -> bool) -> Vec<(&str, &str)> {
    let wanted = traits.iter().filter(|(_, claim)| is_wanted(claim.witness));
    wanted.map(|(key, claim)| (key.as_str(), claim.value.as_str())).collect()
}

/// For each run a number that is equal for equal models and equal traits from some witnesses, apart from the keys
/// that `left_out` has for it.
fn number_traits(
    runs: &[&Evidence],
    accounts: &[Account],
    left_out: &[BTreeSet<&str>],
    is_wanted: impl Fn(Witness) -> bool,
) -> Vec<usize> {
    numbered((0..runs.len()).map(|run| {
        let mut traits = values(&accounts[run].traits, &is_wanted);
        traits.retain(|(key, _)| left_out.get(run).is_none_or(|keys| !keys.contains(key)));
        (model_key(runs[run]), traits)
    }))
}

fn numbered<K: Eq + Hash>(keys: impl Iterator<Item = K>) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let number = |key| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    };
    keys.map(number).collect()
}
