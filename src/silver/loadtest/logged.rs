//! Adds what the log of its server says to the evidence of each run.

use anyhow::Result;
use itertools::Itertools;

use super::unlabelled::from_json;
use crate::project::SystemRules;
use crate::silver::identity::evidence::Evidence;
use crate::silver::identity::{self, Identity, keys};
use crate::silver::served::RunServer;

/// `servers` has one for each run. A run whose log is missing would look like another system than its fellows, so it
/// borrows the account that their logs agree on.
pub fn hear_logs(evidence: &mut [Evidence], servers: &[Option<RunServer>], rules: &SystemRules) -> Result<()> {
    let booted = servers.iter().map(|server| server.as_ref().filter(|server| server.boot_line.is_some())).collect_vec();
    if booted.iter().all(Option::is_none) {
        return Ok(());
    }
    let mut accounts = booted.clone();
    if booted.iter().any(Option::is_none) {
        lend(&mut accounts, evidence, &identity::identify(evidence, rules));
    }
    for ((run, account), booted) in evidence.iter_mut().zip(accounts).zip(booted) {
        // What the server told the harness is the fuller account.
        if let (Some(account), true) = (account, run.server.is_empty()) {
            (run.server, run.server_settings) = (from_json(&account.tags)?, from_json(&account.settings)?);
        }
        run.boot = run.boot.take().or(booted.map(|server| format!("{}:{}", server.source_file, server.source_line)));
    }
    Ok(())
}

/// Among the runs of one commit that are one system by their names and tags. Where those say nothing, a run before or
/// after all that were logged may be of another server.
fn lend(accounts: &mut [Option<&RunServer>], evidence: &[Evidence], as_named: &[Identity]) {
    let fellows =
        (0..evidence.len()).into_group_map_by(|&run| (&as_named[run].system_id, as_named[run].tags.get(keys::COMMIT)));
    for runs in fellows.into_values() {
        let logged = runs.iter().filter_map(|&run| Some((accounts[run]?, evidence[run].started_at))).collect_vec();
        let Some(&(account, _)) = logged.first() else { continue };
        if !logged.iter().map(|(server, _)| (&server.tags, &server.settings)).all_equal() {
            continue;
        }
        let span = logged.iter().filter_map(|(_, start)| *start).minmax().into_option();
        for run in runs {
            let is_outside =
                span.zip(evidence[run].started_at).is_some_and(|((first, last), own)| own < first || own > last);
            if as_named[run].is_named() || !is_outside {
                accounts[run].get_or_insert(account);
            }
        }
    }
}
