use anyhow::Result;
use itertools::Itertools;

use crate::findings::{Finding, Findings, Rule, Severity};
use crate::silver::identity::keys;
use crate::silver::loadtest::conflicts::TagConflict;
use crate::step::Inputs;
use crate::table::View;
use crate::text::count;

pub const RULE: Rule = Rule {
    name: "labels_disagree",
    version: 1,
    doc: "A load test whose name contradicts its tags or its server's own account, such as a file called `tp4` that a \
          server with `tp_size` 2 served. The stronger evidence counts.",
    thresholds: &[],
    reads: &[TagConflict::TABLE],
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
    Ok(())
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
            "For {how_many}, {weaker} and {stronger} disagree: {key} is {others} by the first, and counts as {value}."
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
