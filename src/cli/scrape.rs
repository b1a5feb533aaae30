use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::console::Console;
use super::land::parse_tag;
use super::outcome::{Outcome, Usage};
use crate::formats::Tags;
use crate::formats::server::origin::{TARGET_TAG, TIME_TAG};
use crate::pipeline::Workspace;
use crate::progress::Progress;
use crate::scrape::{PollCounts, Schedule, Target, scrape};
use crate::text::count;

const TOKEN_VARIABLE: &str = "BENCHLAKE_SCRAPE_TOKEN";
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A server's /metrics or a gateway's /status. With no path, /metrics
    #[arg(value_name = "URL", required = true)]
    urls: Vec<String>,
    /// The time between polls
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = parse_wait)]
    every: Duration,
    /// How long to poll; 0s polls once [default: until Ctrl-C]
    #[arg(long = "for", value_name = "DURATION", value_parser = humantime::parse_duration)]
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
    let (targets, tags) = args.targets_and_tags(workspace)?;
    let schedule = Schedule { every: args.every, length: args.length, timeout: args.timeout, max_mib: args.max_mib };
    match args.length {
        Some(length) => {
            let polls = length.div_duration_f64(args.every).floor() + 1.0;
            console.start("scrape", (polls * targets.len() as f64) as u64);
        }
        None => console.note(&format!("polling every {} until Ctrl-C", humantime::format_duration(args.every))),
    }
    let all_counts = scrape(&targets, schedule, &tags, workspace, &|message| console.warning(message))?;

    let total = |figure: fn(&PollCounts) -> u64| all_counts.iter().map(figure).sum::<u64>();
    ensure!(total(|counts| counts.replies) > 0, "no poll got a usable reply, so nothing was landed");
    for silent in all_counts.iter().filter(|counts| counts.replies == 0) {
        console.warning(&format!("{}: no poll got a usable reply", silent.target));
    }
    let line = format!(
        "{} landed, {}; {}. `benchlake run` builds the tables",
        count(total(|counts| counts.replies), "scrape"),
        count(total(|counts| counts.failures), "failed poll"),
        count(total(|counts| counts.redactions), "redaction"),
    );
    console.summary("scrape", &line, &all_counts)?;
    Ok(Outcome::Done)
}
