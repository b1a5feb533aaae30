use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::console::Console;
use super::outcome::Outcome;
use crate::formats::kind;
use crate::lake::{Depth, find_damage};
use crate::land::{Manifest, read_manifest};
use crate::pipeline::{Plan, Workspace, secrets};
use crate::table::{Layer, rfc3339};
use crate::text::count;

pub fn run(workspace: &Workspace, console: &Console) -> Result<Outcome> {
    let manifest = read_manifest(&*workspace.lake.landing)?;
    summarise_landing(&manifest, console)?;

    let plan = Plan::of(workspace, &manifest)?;
    let record = workspace.lake.latest_run()?.unwrap_or_default();
    let damage = find_damage(&*workspace.lake.tables, &record.tables, Depth::Heads)?;
    for layer in Layer::ALL {
        let (state, advice) = if damage.keys().any(|name| Layer::of(name) == layer) {
            ("damaged", ": `benchlake run --rebuild` recovers from the landing")
        } else if !record.layers.contains_key(&layer) {
            ("not built", "")
        } else if plan.is_stale(layer, &record) {
            ("stale", ": its inputs changed, and `benchlake run` updates it")
        } else {
            ("up to date", "")
        };
        console.summary(layer.name(), &format!("{state}{advice}"), &json!({"state": state}))?;
    }
    let problems = record.problems();
    if record.run > 0 {
        let line =
            format!("{}, at {}; {}", record.run, rfc3339(record.finished_at), count(problems.count(), "problem"));
        console.summary(
            "run",
            &line,
            &json!({"run": record.run, "finished_at": record.finished_at, "problems": problems.listed}),
        )?;
    }
    console.warnings(problems.listed.iter().map(ToString::to_string), problems.unlisted);
    if let Some(alarm) = secrets::known_alarm(&manifest, &record) {
        console.warning(&alarm);
    }
    damage.iter().for_each(|(name, cause)| console.error(&format!("{name} is damaged: {cause}")));
    Ok(if damage.is_empty() { Outcome::Done } else { Outcome::Unfinished })
}

fn summarise_landing(manifest: &Manifest, console: &Console) -> Result<()> {
    let bytes = manifest.bytes_landed();
    let sources = manifest.files.iter().map(|entry| entry.source()).unique().collect_vec();
    let (replaced, forgotten) = (manifest.replaced.len(), manifest.forgotten.len());
    let line = match sources.as_slice() {
        [] => "nothing yet: `benchlake run SOURCE` lands a folder".to_owned(),
        _ => format!(
            "{} ({}) from {}; {replaced} replaced, {forgotten} forgotten",
            count(manifest.files.len() as u64, "file"),
            indicatif::DecimalBytes(bytes),
            sources.join(", ")
        ),
    };
    let facts = json!({"files": manifest.files.len(), "bytes": bytes, "sources": sources, "replaced": replaced, "forgotten": forgotten});
    console.summary("landing", &line, &facts)?;
    let skipped = manifest.skipped_by_kind();
    kind::in_total(&skipped).map_or(Ok(()), |line| console.summary("skipped", &line, &skipped))
}
