//! What one run says of its system, with each tag taken from the strongest witness that gives it.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::evidence::{Evidence, Shape, Witness};
use super::keys;
use super::name::{self, Known, Reading, Word};
use crate::formats::Tags;
use crate::formats::kind::without_archive_extension;
use crate::project::SystemRules;
use crate::table::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub value: String,
    pub witness: Witness,
}

/// A weaker witness gives a well-known tag another value.
#[derive(Clone, Debug)]
pub struct Conflict {
    pub key: String,
    pub kept: Claim,
    pub overruled: Claim,
}

pub struct Account {
    pub tags: BTreeMap<String, Claim>,
    /// The tags and server settings that tell systems apart.
    pub traits: BTreeMap<String, Claim>,
    /// What remains of its names.
    pub words: Vec<Word>,
    pub spells_load: bool,
    /// The evidence's, with the lengths and the dataset that tags and names give.
    pub shape: Shape,
    pub conflicts: Vec<Conflict>,
}

impl Account {
    pub fn of(run: &Evidence, rules: &SystemRules) -> Self {
        let mut account = Self {
            tags: BTreeMap::new(),
            traits: BTreeMap::new(),
            words: Vec::new(),
            spells_load: false,
            shape: run.shape.clone(),
            conflicts: Vec::new(),
        };
        account.hear(Witness::Tag, &run.stated);
        account.hear(Witness::Server, &run.server);
        account.hear(Witness::Metadata, &run.metadata);
        let reading = account.read_names(&run.path, run, rules);
        account.hear(Witness::Path, &reading.tags.iter().map(|(key, value)| ((*key).into(), value.clone())).collect());
        account.check_gpus_of_name(&reading);
        account.fill_shape(&reading);
        account.hear_paths_of_twins(run, rules);
        account.spells_load = reading.spells_load;

        let is_named = account.tags.contains_key(keys::SYSTEM);
        if rules.keys.is_none() && !is_named {
            account.words = reading.words;
        }
        // With no model to go by, two such files could be of any two servers.
        if run.is_appended && run.model.is_none() {
            account.words.iter_mut().for_each(|word| word.is_certain |= word.is_of_file);
        }
        account.traits = account.traits_of(run, rules, is_named);
        account
    }

    pub fn tag(&self, key: &str) -> Option<&str> {
        self.tags.get(key).map(|claim| claim.value.as_str())
    }

    fn hear(&mut self, witness: Witness, tags: &Tags) {
        for (key, value) in tags {
            let (key, claim) = (keys::canonical(key, value), Claim { value: value.clone(), witness });
            let Some(kept) = self.tags.get(key) else {
                self.tags.insert(key.into(), claim);
                continue;
            };
            // Correcting a harness's metadata is what tags are for.
            let is_news = witness != Witness::Metadata || kept.witness == Witness::Server;
            if is_news && keys::WELL_KNOWN.contains(&key) && !agree(&kept.value, value) {
                self.conflicts.push(Conflict { key: key.into(), kept: kept.clone(), overruled: claim });
            }
        }
    }

    /// `tp1` is true of a server with two pipeline stages, but says to a reader that it had one GPU.
    fn check_gpus_of_name(&mut self, reading: &Reading) {
        const DEGREES: [&str; 2] = ["tp", "pp"];
        let product = |degrees: Vec<&String>| {
            let degrees = degrees.iter().filter_map(|degree| degree.parse::<u32>().ok());
            degrees.map(u64::from).reduce(|product, degree| product * degree)
        };
        let from_server =
            DEGREES.iter().filter_map(|&key| self.tags.get(key)).filter(|claim| claim.witness == Witness::Server);
        let served = product(from_server.map(|claim| &claim.value).collect());
        let named = product(DEGREES.iter().filter_map(|key| reading.tags.get(key)).collect());
        let is_said = self.conflicts.iter().any(|conflict| DEGREES.contains(&conflict.key.as_str()));
        if let (Some(served), Some(named), false) = (served, named, is_said)
            && served != named
        {
            let kept = Claim { value: served.to_string(), witness: Witness::Server };
            let overruled = Claim { value: named.to_string(), witness: Witness::Path };
            self.conflicts.push(Conflict { key: "gpu_count".into(), kept, overruled });
        }
    }

    /// Only their well-known words count, since the rest names another kind of file. A path that contradicts what is
    /// known, or another twin's path, says nothing.
    fn hear_paths_of_twins(&mut self, run: &Evidence, rules: &SystemRules) {
        let readings = run.twin_paths.iter().map(|path| self.read_names(path, run, rules));
        let fits = |(key, value): (&&str, &String)| self.tag(key).is_none_or(|known| agree(known, value));
        let fitting = readings.filter(|reading| reading.tags.iter().all(fits)).collect_vec();
        let offered = fitting.iter().flat_map(|reading| &reading.tags).into_group_map();
        let undisputed = offered.into_iter().filter(|(_, values)| values.iter().all_equal());
        self.hear(Witness::Path, &undisputed.map(|(key, values)| ((*key).into(), values[0].clone())).collect());
    }

    fn read_names(&self, path: &str, run: &Evidence, rules: &SystemRules) -> Reading {
        let (mut folders, mut names) = (Vec::new(), Vec::new());
        if rules.from_paths {
            folders.extend(without_extensions(path).split('/'));
            names.extend(folders.pop());
            folders = folders.into_iter().map(without_archive_extension).dedup().collect();
        }
        names.extend(keys::OF_A_NAME.iter().filter_map(|key| run.metadata.get(*key)).map(String::as_str));
        let model = run.model.as_ref().map(|model| model.written.to_lowercase()).unwrap_or_default();
        // Only a publisher's name goes with the model's: the folders of a local path may be anything.
        let model = match &run.model {
            Some(its) if model.matches('/').count() > 1 => its.key.as_str(),
            _ => &model,
        };
        let not_of_the_system = self.tags.iter().filter(|(key, _)| ["workload", "dataset"].contains(&key.as_str()));
        let known = Known {
            model,
            rate: run.rate,
            concurrency: run.concurrency,
            requests: run.requests,
            prompt_tokens: run.shape.prompt.stated.or(run.shape.prompt.mean),
            output_tokens: run.shape.output.stated.or(run.shape.output.mean),
            commit: self.tag(keys::COMMIT),
            other_values: not_of_the_system.map(|(_, claim)| claim.value.as_str()).collect(),
        };
        name::read(&folders, &names, &known)
    }

    fn fill_shape(&mut self, reading: &Reading) {
        let tagged = |keys: [&str; 4]| keys.iter().find_map(|key| self.tag(key)?.parse::<f64>().ok());
        let prompt = tagged(keys::OF_THE_PROMPT).or(reading.prompt_tokens);
        let output = tagged(keys::OF_THE_OUTPUT).or(reading.output_tokens);
        let name = self.tag("workload").map(Text::new);
        let shape = &mut self.shape;
        shape.prompt.stated = shape.prompt.stated.or(prompt.filter(|tokens| tokens.is_finite()));
        shape.output.stated = shape.output.stated.or(output.filter(|tokens| tokens.is_finite()));
        shape.dataset = shape.dataset.take().or(reading.dataset.clone());
        shape.name = name;
    }

    fn traits_of(&self, run: &Evidence, rules: &SystemRules, is_named: bool) -> BTreeMap<String, Claim> {
        let setting = |value: &String| Claim { value: value.clone(), witness: Witness::Server };
        let mut traits: BTreeMap<_, _> =
            run.server_settings.iter().map(|(key, value)| (key.clone(), setting(value))).collect();
        traits.extend(self.tags.clone());
        traits.retain(|key, claim| {
            if let Some(listed) = &rules.keys {
                return key == keys::SYSTEM || listed.iter().any(|own| keys::canonical(own, &claim.value) == key);
            }
            match claim.witness {
                Witness::Tag | Witness::Server => keys::is_of_the_system(key),
                Witness::Metadata => keys::is_of_the_system(key) && !keys::OF_A_NAME.contains(&key.as_str()),
                Witness::Path => !is_named,
            }
        });
        traits
    }
}

/// `H100` agrees with `NVIDIA H100 80GB`, but `A10` does not with `A100`.
pub fn agree(a: &str, b: &str) -> bool {
    let has = |long: &str, short: &str| {
        let words = long.split(|character: char| !character.is_alphanumeric()).collect_vec();
        let pairs = words.iter().tuple_windows().map(|(first, second)| format!("{first}{second}"));
        words.iter().map(ToString::to_string).chain(pairs).any(|word| word.eq_ignore_ascii_case(short))
    };
    let same_engine = name::tag_of(&a.to_lowercase().replace(['-', '.'], "")).is_some_and(|(_, value)| value == b);
    a.eq_ignore_ascii_case(b) || has(a, b) || has(b, a) || same_engine
}

fn without_extensions(mut path: &str) -> &str {
    const EXTENSIONS: [&str; 11] = ["json", "jsonl", "ndjson", "csv", "tsv", "yaml", "yml", "txt", "log", "gz", "zst"];
    while let Some((stem, extension)) = path.rsplit_once('.')
        && EXTENSIONS.contains(&extension.to_lowercase().as_str())
    {
        path = stem;
    }
    path
}
