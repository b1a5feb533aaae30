//! Builds `silver_run_servers`.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;

use super::reports::{Engines, Report, Stretches};
use super::servers::{self, LoggedServer};
use super::table::RunServer;
use crate::lake::FileId;
use crate::silver::identity::{Portrait, agree};
use crate::silver::join::{self, Activity, Fit, JoinedBy, JoinedRun, Link, Proposal, Window, Work};
use crate::silver::loadtest::labels::claimed_evidence;
use crate::silver::loadtest::summaries::Summary;
use crate::silver::loadtest::unlabelled::{self, RunClaims, UNLABELLED, from_json, to_json};
use crate::silver::logs::boots::table::{BootStretch, LoggedBoot};
use crate::silver::logs::stats::EngineStats;
use crate::silver::logs::uptimes::Uptime;
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, View};

pub const STEP: Step = Step {
    name: "run_servers",
    version: 1,
    reads: &[UNLABELLED, RunClaims::TABLE, Uptime::TABLE, LoggedBoot::TABLE, BootStretch::TABLE, EngineStats::TABLE],
    writes: &[RunServer::TABLE],
    lineage: &[],
    build: Build::Whole(build),
};

/// A server whose log stops after its boot is taken to have been up for this long at most.
const LONGEST_SILENCE_S: f64 = 24.0 * 3600.0;
/// Stamps are cut to whole seconds, and a harness writes its time a little after its last reply.
const SLACK_S: f64 = 15.0;

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    if inputs.count(UNLABELLED) == 0 || inputs.count(Uptime::TABLE) == 0 {
        return Ok(());
    }
    let (reported, servers) = (unlabelled::read(inputs)?, servers::all(inputs)?);
    let runs: Vec<JoinedRun> = reported.iter().map(|(run, claims)| joined_run(run, claims, inputs)).try_collect()?;
    let sources = servers.iter().map(|server| server.source(inputs)).collect_vec();
    let mut proposals = join::propose(&runs, &sources, |run| !run.is_offline);
    fit_all(&mut proposals, &runs, &servers, inputs)?;
    let mut links = join::settle(&proposals, &runs, &sources);
    drop_unproven(&mut links, &reported, &servers, inputs)?;
    for ((run, _), link) in reported.iter().zip(links) {
        if let Some(link) = link {
            output.push(&row(run, link, &servers[link.source]));
        }
    }
    Ok(())
}

fn joined_run(run: &Summary, claims: &RunClaims, inputs: &Inputs) -> Result<JoinedRun> {
    let mut joined = JoinedRun::of(run, inputs);
    joined.party.add_traits(&from_json(&claims.stated)?);
    joined.party.add_traits(&from_json(&claims.server_tags)?);
    Ok(joined)
}

/// The tokens that one start of a server produced.
struct Production<'a> {
    number: usize,
    server: &'a LoggedServer,
    engines: Engines,
    by_engine: Vec<Activity>,
}

impl Production<'_> {
    fn add(&mut self, report: &Report) {
        if report.source_line <= self.server.uptime.last_line
            && let Some(tok_s) = report.decode_tok_s
            && let Some(placed) = self.engines.place(report)
        {
            self.by_engine.resize_with(self.by_engine.len().max(placed.engine + 1), Activity::default);
            self.by_engine[placed.engine].add(placed.covers, tok_s * placed.covers.length());
        }
    }
}

/// Reads only the logs that are proposed, one at a time.
fn fit_all(proposals: &mut [Proposal], runs: &[JoinedRun], servers: &[LoggedServer], inputs: &Inputs) -> Result<()> {
    for proposal in proposals.iter_mut() {
        proposal.fit = fit_of_a_boot(&runs[proposal.run], &servers[proposal.source], proposal.window);
    }
    let mut by_server: HashMap<usize, Vec<_>> = proposals.iter_mut().into_group_map_by(|proposal| proposal.source);
    let by_file = by_server.keys().copied().into_group_map_by(|&number| &servers[number].file);
    let is_proposed = |id: &FileId| by_file.contains_key(id);
    inputs.scan_some_files::<Report>(is_proposed, |file, reports| {
        let numbers = &by_file[&file.id()];
        let mut stretches = Stretches::of(numbers.iter().map(|&number| {
            let (server, uptime) = (&servers[number], &servers[number].uptime);
            let production =
                Production { number, server, engines: Engines::new(uptime.period_s), by_engine: Vec::new() };
            ((uptime.worker_id.clone(), uptime.source_line), production)
        }));
        for report in reports {
            if let Some(production) = stretches.holding(&report) {
                production.add(&report);
            }
        }
        for production in stretches.into_values().filter(|production| !production.by_engine.is_empty()) {
            for proposal in by_server.remove(&production.number).unwrap_or_default() {
                proposal.fit = fit_of_work(&runs[proposal.run], &production, proposal.window);
            }
        }
        Ok(())
    })
}

/// For a server that logged no tokens: whether it can have been up during the run.
fn fit_of_a_boot(run: &JoinedRun, server: &LoggedServer, proposed: Option<Window>) -> Fit {
    let Some((run, mut up)) = proposed.or(run.party.window).zip(server.window) else { return Fit::Silent };
    if proposed.is_none() && !server.has_ended {
        up.to += LONGEST_SILENCE_S;
    }
    if up.widened(SLACK_S).holds(run) { Fit::Silent } else { Fit::Contradicted }
}

fn fit_of_work(run: &JoinedRun, production: &Production, proposed: Option<Window>) -> Fit {
    let work = Work(&production.by_engine);
    if let Some(window) = proposed {
        return work.fit(run, window);
    }
    match Fit::of_totals(run, run.output_tokens, Some(work.total())) {
        Some(fit @ (Fit::Confirmed | Fit::Short | Fit::Contradicted)) => fit,
        // It served more than this run. If both have times, those would have found the run in the log.
        _ if run.party.window.is_some() && production.server.window.is_some() => Fit::Contradicted,
        _ => Fit::Silent,
    }
}

/// A boot that no figure ties to its runs may be the last of several, each of which overwrote the log. So it is used
/// only where their names say that they are one system, and agree with it.
fn drop_unproven(
    links: &mut [Option<Link>],
    runs: &[(Summary, RunClaims)],
    servers: &[LoggedServer],
    inputs: &Inputs,
) -> Result<()> {
    let unproven = links.iter().enumerate().filter_map(|(run, link)| match *link {
        Some(Link { source, window: None, joined_by: JoinedBy::Folder | JoinedBy::Time, .. }) => Some((source, run)),
        _ => None,
    });
    for (source, served) in unproven.into_group_map() {
        let server = &servers[source];
        let mut names = Vec::new();
        for (run, claims) in served.iter().map(|&run| &runs[run]) {
            let portrait = Portrait::of(&claimed_evidence(run, claims, &inputs.settings)?, &inputs.settings.systems);
            names.push((portrait.traits, portrait.words));
        }
        let named = names.into_iter().all_equal_value();
        let agrees =
            |(key, value): (&String, &String)| server.account.tags.get(key).is_none_or(|own| agree(own, value));
        if server.boot_line.is_none() || !named.is_ok_and(|(traits, _)| traits.iter().all(agrees)) {
            served.iter().for_each(|&run| links[run] = None);
        }
    }
    Ok(())
}

fn row(run: &Summary, link: Link, server: &LoggedServer) -> RunServer {
    let [from_utc, to_utc] = link.window.map(Window::times).unwrap_or_default();
    RunServer {
        run_id: run.run_id.clone(),
        joined_by: link.joined_by,
        source_file: server.file.path.clone(),
        source_sha256: server.file.sha256.clone(),
        source_line: server.uptime.source_line,
        last_line: server.uptime.last_line,
        worker_id: server.uptime.worker_id.clone(),
        boot_line: server.boot_line,
        has_reports: link.window.is_some(),
        from_utc,
        to_utc,
        period_s: server.uptime.period_s,
        is_shared: link.is_shared,
        tags: to_json(&server.account.tags),
        settings: to_json(&server.account.settings),
    }
}
