use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use crate::findings::{Finding, Findings, Rule, Severity};
use crate::formats::Tags;
use crate::formats::loadtest::run::file_name;
use crate::silver::identity::{Conflict, conflicts_of_name, keys};
use crate::silver::loadtest::conflicts::TagConflict;
use crate::silver::logs::boots::table::LoggedBoot;
use crate::silver::served::account_of;
use crate::step::Inputs;
use crate::table::{Text, View};
use crate::text::count;

pub const RULE: Rule = Rule {
    name: "labels_disagree",
    version: 2,
    doc: "A load test whose name contradicts its tags or its server's own account, such as a file called `tp4` that a \
          server with `tp_size` 2 served, or a log whose name contradicts the boot in it. The stronger \
          evidence counts.",
    thresholds: &[],
    reads: &[TagConflict::TABLE, LoggedBoot::TABLE],
    check,
};

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let conflicts = inputs.rows::<TagConflict>()?;
    let alike = conflicts.iter().into_group_map_by(|conflict| {
        (&conflict.system_id, &conflict.key, &conflict.value, &conflict.said_by, &conflict.overruled_said_by)
    });
    for runs in alike.values() {
        findings.add(finding(runs));
    }
    // A name cannot be true of each of a log's boots, so it is enough that it is of one.
    let mut disputed_by_log = BTreeMap::<Text, Option<Finding>>::new();
    inputs.try_scan(|boot: LoggedBoot| {
        if let Some(None) = disputed_by_log.get(&boot.source_file) {
            return Ok(());
        }
        let tags = account_of(&boot)?.tags;
        let conflicts = conflicts_of_name(file_name(&boot.source_file), tags.clone(), &inputs.settings.systems);
        let first = disputed_by_log.remove(&boot.source_file).flatten();
        let finding = conflicts.first().map(|conflict| first.unwrap_or_else(|| of_a_log(&boot, conflict, &tags)));
        disputed_by_log.insert(boot.source_file, finding);
        Ok(())
    })?;
    disputed_by_log.into_values().flatten().for_each(|finding| findings.add(finding));
    Ok(())
}

fn of_a_log(boot: &LoggedBoot, Conflict { key, kept, overruled }: &Conflict, tags: &Tags) -> Finding {
    let degrees = tags.iter().filter(|(key, _)| ["tp", "pp", "dp"].contains(&key.as_str())).rev();
    let logged = degrees.map(|(key, degree)| format!("{key}={degree}")).join(" ");
    let disagreement = match (key.as_str(), kept.value.parse(), overruled.value.parse()) {
        ("gpu_count", Ok(served), Ok(named)) => {
            format!(
                "the name suggests {}, and the server ran on {} with {logged}",
                count(named, "GPU"),
                count(served, "GPU")
            )
        }
        _ => format!("{key} is {} by the name, and counts as {}", overruled.value, kept.value),
    };
    Finding {
        severity: Severity::Warning,
        source_file: Some(boot.source_file.clone()),
        source_line: Some(boot.source_line),
        message: format!("The name of this log and the server in it disagree: {disagreement}."),
        evidence: format!("The boot on line {} of the log", boot.source_line),
        suggestion: "Rename the log, and check that the server was started as you meant.".into(),
    }
}

fn finding(runs: &[&TagConflict]) -> Finding {
    let TagConflict { key, value, said_by, overruled_said_by, source_file, source_line, .. } = runs[0];
    let others = runs.iter().map(|run| &run.overruled_value).unique().sorted().join(" or ");
    let how_many = count(runs.len() as u64, "run");
    let message = if key == keys::SYSTEM {
        format!(
            "The names and the server disagree: one start of a server served both {value} and {others}, so they count as one system."
        )
    } else {
        let (weaker, stronger) = (witness(overruled_said_by), witness(said_by));
        format!(
            "For {how_many}, {weaker} and {stronger} disagree: {key} is {others} by {weaker}, and counts as {value}."
        )
    };
    let suggestion = if said_by == "server" {
        "Check that the server was restarted with the settings that the names claim. If the names are right, `benchlake tag` says so."
    } else {
        "If the value that counts is wrong, correct it with `benchlake tag`."
    };
    Finding {
        severity: Severity::Warning,
        source_file: Some(source_file.clone()),
        source_line: *source_line,
        message,
        evidence: format!("{how_many}, listed in silver_tag_conflicts"),
        suggestion: suggestion.into(),
    }
}

fn witness(name: &str) -> &'static str {
    match name {
        "tag" => "your tags",
        "server" => "the server",
        "metadata" => "the harness's metadata",
        _ => "the names",
    }
}
