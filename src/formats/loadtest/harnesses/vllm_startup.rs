//! `vllm bench startup`.

use anyhow::{Context, Result};

use crate::formats::json::has_any_key;
use crate::formats::loadtest::harness::{
    Content, Harness, HarnessFile, Mapping, ObjectKind, Objects, ReportedStartup, Traits,
};
use crate::formats::loadtest::lookup::Json;

pub const HARNESS: Harness = Harness {
    name: "vllm_startup",
    files: &[HarnessFile::new("vllm_startup", 1, Content::Results, |head| has_any_key(head, MARKS))],
    objects: Some(Objects::Flat { identify, request_lists: &[] }),
    mapping: Mapping::Startups(startups),
    traits: Traits::NONE,
};

const MARKS: &[&str] = &["cold_startup_times", "warm_startup_times"];

fn identify(object: Json) -> Result<Option<ObjectKind>> {
    Ok(if MARKS.iter().any(|key| object.has(key)) { Some(ObjectKind::Result) } else { None })
}

fn startups(result: Json) -> Vec<ReportedStartup> {
    let mut startups = Vec::new();
    for phase in ["cold", "warm"] {
        let list = format!("{phase}_startup_times");
        for (iteration, startup) in (0..).zip(result.at(&list).items()) {
            let part = |name: &str| result.at(&format!("{phase}_{name}_times.{iteration}")).number();
            let no_number = || format!("item {iteration} of `{list}` is {}, not a number of seconds", startup.0);
            startups.push(ReportedStartup {
                engine: "vllm",
                phase,
                iteration,
                startup_s: startup.number().with_context(no_number),
                compilation_s: part("compilation"),
                encoder_compilation_s: part("encoder_compilation"),
            });
        }
    }
    startups
}
