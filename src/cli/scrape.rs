use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use itertools::Itertools;

use super::console::Console;
use super::land::parse_tag;
use super::outcome::{Outcome, Usage};
use super::scrape_results;
use crate::formats::Tags;
use crate::formats::server::origin::{RECORDING_TAG, TARGET_TAG, TIME_TAG};
use crate::pipeline::Workspace;
use crate::progress::Progress;
use crate::scrape::{Accompanied, Counts, NotStarted, Schedule, Scrape, Target, gpus, unique_name};
use crate::text::count;

const TOKEN_VARIABLE: &str = "BENCHLAKE_SCRAPE_TOKEN";
const EVERY: Duration = Duration::from_secs(5);
/// A load test may last only seconds.
const EVERY_WITH_COMMAND: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A server's /metrics or a gateway's /status. With no path, /metrics
    #[arg(value_name = "URL", required = true)]
    urls: Vec<String>,
    /// The time between polls [default: 5s, or 1s with a COMMAND]
    #[arg(long, value_name = "DURATION", value_parser = parse_wait)]
    every: Option<Duration>,
    /// How long to poll; 0s polls once [default: until Ctrl-C]
    #[arg(long = "for", value_name = "DURATION", value_parser = humantime::parse_duration, conflicts_with = "command")]
    length: Option<Duration>,
    /// What the replies do not say, such as gpu_model or commit. With one URL, target=NAME names the server
    #[arg(long = "tag", value_name = "KEY=VALUE", value_parser = parse_tag)]
    tags: Vec<(String, String)>,
    /// The time allowed for a whole reply
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = parse_wait)]
    timeout: Duration,
    /// The size allowed for a reply
    #[arg(long, value_name = "MIB", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=64))]
    max_mib: u16,
    /// The environment variable with a bearer token, which is sent to every URL [default: BENCHLAKE_SCRAPE_TOKEN, if set]
    #[arg(long, value_name = "NAME")]
    token_env: Option<String>,
    #[command(flatten)]
    results: scrape_results::Args,
    /// Do not ask nvidia-smi, as when localhost is a tunnel to another machine
    #[arg(long, requires = "command")]
    no_gpus: bool,
    /// A load test to run while polling. Its exit status becomes ours
    #[arg(value_name = "COMMAND", last = true)]
    command: Vec<OsString>,
}

fn parse_wait(text: &str) -> Result<Duration, String> {
    let wait = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if !(Duration::from_millis(1)..=LONGEST_WAIT).contains(&wait) {
        return Err("must be from 1ms to 24h".into());
    }
    Ok(wait)
}

impl Args {
    fn token(&self) -> Result<Option<String>, Usage> {
        let value = std::env::var(self.token_env.as_deref().unwrap_or(TOKEN_VARIABLE)).unwrap_or_default();
        match value.trim() {
            // The name is not repeated, in case it was the token itself.
            "" if self.token_env.is_some() => Err(Usage("the variable that --token-env names is not set".into())),
            "" => Ok(None),
            token => Ok(Some(token.to_owned())),
        }
    }

    /// With names and tags that are safe to store.
    fn targets_and_tags(&self, workspace: &Workspace) -> Result<(Vec<Target>, Tags)> {
        let token = self.token()?;
        let mut targets = Vec::new();
        for (place, url) in (1..).zip(self.urls.iter().unique()) {
            let target = Target::new(url, token.as_deref(), &workspace.redactor);
            targets.push(target.map_err(|error| Usage(format!("URL {place}: {error}")))?);
        }
        let mut tags = Tags::new();
        for (key, value) in &self.tags {
            let value = targets.iter().fold(value.clone(), |value, target| target.without_secrets(&value).0);
            let (key, value) = workspace.redactor.pair(key, &value);
            tags.insert(key, value);
        }
        ensure!(
            !tags.contains_key(TIME_TAG),
            Usage(format!("{TIME_TAG} cannot be a tag here: each reply gets its own"))
        );
        if let Some(name) = tags.get(TARGET_TAG)
            && !name.is_empty()
        {
            ensure!(targets.len() == 1, Usage(format!("the tag {TARGET_TAG} names one server: give one URL")));
            targets[0].name = name.into();
        }
        if let Some(name) = targets.iter().map(|target| &target.name).duplicates().next() {
            return Err(
                Usage(format!("two URLs would be recorded as {name}: scrape each with --tag target=NAME")).into()
            );
        }
        Ok((targets, tags))
    }
}

pub fn run(args: &Args, workspace: &Workspace, console: &Console) -> Result<Outcome> {
    let (targets, mut tags) = args.targets_and_tags(workspace)?;
    let has_command = !args.command.is_empty();
    if has_command {
        tags.entry(RECORDING_TAG.into()).or_insert_with(|| unique_name(Utc::now()));
    }
    let every = args.every.unwrap_or(if has_command { EVERY_WITH_COMMAND } else { EVERY });
    let Args { length, timeout, max_mib, .. } = *args;
    let scrape = Scrape {
        targets: &targets,
        gpu_program: if has_command && !args.no_gpus { gpu_program(&targets, console) } else { None },
        schedule: Schedule { first_after: Duration::ZERO, every, length, timeout, max_mib },
        tags: &tags,
        workspace,
        warn: &|message| console.warning(message),
    };
    match args.command.split_first() {
        Some((program, arguments)) => run_around(&scrape, program, arguments, &args.results, console),
        None => run_alone(&scrape, console),
    }
}

/// The GPUs of a machine that only sends the load say nothing of the server.
fn gpu_program(targets: &[Target], console: &Console) -> Option<PathBuf> {
    let program = gpus::program_on_path()?;
    if !targets.iter().any(Target::is_on_this_machine) {
        console.note("no server is on this machine, so its GPUs are not sampled");
        return None;
    }
    Some(program)
}

fn run_alone(scrape: &Scrape, console: &Console) -> Result<Outcome> {
    let Schedule { every, length, .. } = scrape.schedule;
    match length {
        Some(length) => {
            let polls = length.div_duration_f64(every).floor() + 1.0;
            console.start("scrape", (polls * scrape.targets.len() as f64) as u64);
        }
        None => console.note(&format!("polling every {} until Ctrl-C", humantime::format_duration(every))),
    }
    let counts = scrape.alone()?;
    ensure!(
        counts.servers.iter().any(|server| server.replies > 0),
        "no poll got a usable reply, so nothing was landed"
    );
    tell(&counts, console)?;
    Ok(Outcome::Done)
}

/// A command's failure is the outcome, whatever else went wrong.
fn run_around(
    scrape: &Scrape,
    program: &OsString,
    arguments: &[OsString],
    results: &scrape_results::Args,
    console: &Console,
) -> Result<Outcome> {
    let before = results.states()?;
    console.make_way();
    let Accompanied { status, scraped } = scrape.around(program, arguments);
    let Some(status) = status else {
        let not_started: NotStarted = scraped.err().context("internal error: the command has no status")?.downcast()?;
        console.error(&not_started.to_string());
        return Ok(Outcome::CommandFailed(not_started.status()));
    };
    let told = scraped.and_then(|counts| tell(&counts, console)).map(|()| Outcome::Done);
    let landed = results.land(&before, scrape.tags, scrape.workspace, console);
    let mut outcome = if status == 0 { Outcome::Done } else { Outcome::CommandFailed(status) };
    for step in [told, landed] {
        outcome = outcome.max(step.unwrap_or_else(|error| {
            console.error(&format!("{error:#}"));
            Outcome::Unfinished
        }));
    }
    Ok(outcome)
}

fn tell(counts: &Counts, console: &Console) -> Result<()> {
    for silent in counts.servers.iter().filter(|server| server.replies == 0) {
        console.warning(&format!("{}: no poll got a usable reply", silent.target));
    }
    let has_gpus = counts.gpus.replies + counts.gpus.failures > 0;
    let all = counts.servers.iter().chain(has_gpus.then_some(&counts.gpus)).collect_vec();
    let mut landed = count(counts.servers.iter().map(|server| server.replies).sum(), "scrape");
    if has_gpus {
        landed += &format!(" and {}", count(counts.gpus.replies, "GPU reading"));
    }
    let line = format!(
        "{landed} landed, {}; {}. `benchlake run` builds the tables",
        count(all.iter().map(|polls| polls.failures).sum(), "failed poll"),
        count(all.iter().map(|polls| polls.redactions).sum(), "redaction"),
    );
    console.summary("scrape", &line, &all)
}
