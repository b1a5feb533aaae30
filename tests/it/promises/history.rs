//! Any series of changes and runs gives what one run on the outcome gives.

use std::collections::{BTreeMap, BTreeSet};

use super::inputs::{built, log, mixed, project_with, pulse, remove, series, sweep};
use super::lake::{assert_same, results};
use crate::support::Project;

/// A project, beside what it should amount to.
struct Story {
    project: Project,
    random: fastrand::Rng,
    /// Each source file's whole text, and how much of it is written so far.
    sources: BTreeMap<String, (String, usize)>,
    landed: BTreeMap<String, String>,
    forgotten: BTreeSet<String>,
    told: Vec<String>,
}

impl Story {
    /// Few enough variants that duplicates and overlaps come up.
    fn text_for(&mut self, path: &str) -> String {
        let variant = self.random.u32(..3);
        match path.rsplit('.').next().unwrap() {
            "log" => log(variant..variant + 3),
            "csv" => pulse(variant * 4..variant * 4 + 8),
            "sweep" => sweep(variant.into(), 12),
            _ => series(&format!("s{variant}"), &[9000 + variant, 300, 15_000]),
        }
    }

    /// A file may stop anywhere in its second half.
    fn write(&mut self, path: &str, text: String, at_least: usize) {
        let length =
            if self.random.bool() { text.len() } else { self.random.usize(at_least.max(text.len() / 2)..=text.len()) };
        self.project.write(path, &text[..length]);
        self.sources.insert(path.into(), (text, length));
    }

    fn run(&mut self) {
        self.project.ok(["run", "in"]);
        let new = self.sources.iter().filter(|(path, _)| !self.forgotten.contains(*path));
        self.landed.extend(new.map(|(path, (text, length))| (path.clone(), text[..*length].to_owned())));
    }

    fn step(&mut self) {
        let source = self.random.choice(self.sources.keys()).unwrap().clone();
        let landed = self.random.choice(self.landed.keys()).unwrap().clone();
        let name = format!("in/{}{}", self.random.lowercase(), self.told.len());
        let action = self
            .random
            .choice(["add", "add", "grow", "grow", "replace", "rename", "forget", "undo", "seed", "maintain"]);
        match action.unwrap() {
            "add" => {
                let path = format!("{name}.{}", self.random.choice(["log", "csv", "sweep", "json"]).unwrap());
                let text = self.text_for(&path);
                self.write(&path, text, 0);
            }
            "grow" => {
                let (text, length) = self.sources[&source].clone();
                self.write(&source, text, length);
            }
            "replace" => {
                let text = self.text_for(&source);
                self.write(&source, text, 0);
            }
            "rename" => {
                let ((text, length), path) =
                    (self.sources.remove(&source).unwrap(), format!("{name}.{}", &source[3..]));
                remove(&self.project, &source);
                self.write(&path, text, length);
            }
            "forget" if self.forgotten.len() + 1 < self.landed.len() => {
                self.project.ok(["forget", &landed]);
                self.forgotten.insert(landed.clone());
            }
            "undo" => self
                .forgotten
                .pop_first()
                .into_iter()
                .for_each(|path| drop(self.project.ok(["forget", "--undo", &path]))),
            "maintain" => drop(self.project.ok(["maintain", "--retain", "0s"])),
            _ => {
                let (price, glob) =
                    (self.random.u8(1..9), self.random.choice(["in", "*.sweep", "*.json", "*.log"]).unwrap());
                let tags = format!("path,key,value\n{glob},price_per_hr_usd,{price}\n{glob},gpu_model,G{price}\n");
                self.project.write("seeds/tags.csv", tags);
            }
        }
        self.told.push(format!("{action:?} {source} {landed} {name}"));
        match self.random.u8(..6) {
            0..3 => self.run(),
            3 => drop(self.project.ok(["silver"])),
            _ => {}
        }
    }
}

fn tell(seed: u64, steps: usize) {
    let mut story = Story {
        project: project_with([("seeds/tags.csv", "path,key,value\n")]),
        random: fastrand::Rng::with_seed(seed),
        sources: BTreeMap::new(),
        landed: BTreeMap::new(),
        forgotten: BTreeSet::new(),
        told: Vec::new(),
    };
    for path in ["in/m.log", "in/m.csv", "in/m.sweep", "in/m.json"] {
        let text = story.text_for(path);
        story.write(path, text, 0);
    }
    story.run();
    (0..steps).for_each(|_| story.step());
    story.run();

    let counting = story.landed.into_iter().filter(|(path, _)| !story.forgotten.contains(path));
    let from_scratch = built(counting.chain([("seeds/tags.csv".into(), story.project.read("seeds/tags.csv"))]));
    assert_same(&results(&story.project), &results(&from_scratch), &format!("seed {seed}: {:#?}", story.told));
    story.project.ok(["verify"]);
}

#[test]
fn any_history_equals_a_build_from_scratch() {
    tell(0, 20);
}

#[test]
#[ignore = "takes minutes"]
fn soak_many_histories() {
    (1..21).for_each(|seed| tell(seed, 20));
}

#[test]
fn a_log_that_ends_mid_line_is_completed_by_the_next_run() {
    let whole = log(0..2);
    let project =
        built(mixed().into_iter().chain([("in/w.log", whole[..whole.rfind("took 50.00").unwrap() + 6].into())]));
    project.write("in/w.log", &whole);
    project.ok(["run", "in"]).says("1 grown");
    let clean = built(mixed().into_iter().chain([("in/w.log", whole)]));
    assert_same(&super::lake::tables(&project), &super::lake::tables(&clean), "after growth");
    assert!(!project.path("data/landing/_replaced").exists());
}
