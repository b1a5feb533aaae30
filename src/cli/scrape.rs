use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::land::parse_tag;
use super::{Console, Outcome, Usage};
use crate::formats::Tags;
use crate::formats::server::origin::{TARGET_TAG, TIME_TAG};
use crate::pipeline::Pipeline;
use crate::progress::Progress;
use crate::scrape::{Schedule, Tally, Target, scrape};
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
    (Duration::from_millis(1)..=LONGEST_WAIT).contains(&wait).then_some(wait).ok_or("must be from 1ms to 24h".into())
}

impl Args {
    fn token(&self) -> Result<Option<String>, Usage> {
        let value = std::env::var(self.token_env.as_deref().unwrap_or(TOKEN_VARIABLE)).unwrap_or_default();
        match value.trim() {
            // The name is not repeated, in case it was the token itself.
            "" if self.token_env.is_some() => Err(Usage("the variable that --token-env names is not set".into())),
            token => Ok((!token.is_empty()).then(|| token.to_owned())),
        }
    }

    /// With names and tags that are safe to store.
    fn targets_and_tags(&self, pipeline: &Pipeline) -> Result<(Vec<Target>, Tags)> {
        let token = self.token()?;
        let mut targets: Vec<Target> = (self.urls.iter().unique().zip(1..))
            .map(|(url, place)| {
                Target::new(url, token.as_deref()).map_err(|error| Usage(format!("URL {place}: {error}")))
            })
            .try_collect()?;
        let redacted_tag = |(key, value): &(String, String)| {
            let value = targets.iter().fold(value.clone(), |value, target| target.without_secrets(&value).0);
            crate::land::redacted_tag(&pipeline.redactor, key, &value)
        };
        let tags: Tags = self.tags.iter().map(redacted_tag).collect();
        let name = tags.get(TARGET_TAG).filter(|name| !name.is_empty());
        ensure!(
            !tags.contains_key(TIME_TAG),
            Usage(format!("{TIME_TAG} cannot be a tag here: each reply gets its own"))
        );
        ensure!(
            name.is_none() || targets.len() == 1,
            Usage(format!("the tag {TARGET_TAG} names one server: give one URL"))
        );
        for target in &mut targets {
            let from_url = || pipeline.redactor.text(&target.without_secrets(&target.name).0);
            target.name = name.cloned().unwrap_or_else(from_url).into();
        }
        if let Some(name) = targets.iter().map(|target| &target.name).duplicates().next() {
            return Err(
                Usage(format!("two URLs would be recorded as {name}: scrape each with --tag target=NAME")).into()
            );
        }
        Ok((targets, tags))
    }
}

pub fn run(args: &Args, pipeline: &Pipeline, console: &Console) -> Result<Outcome> {
    let (targets, tags) = args.targets_and_tags(pipeline)?;
    let schedule = Schedule { every: args.every, length: args.length, timeout: args.timeout, max_mib: args.max_mib };
    match args.length {
        Some(length) => {
            let polls = length.div_duration_f64(args.every).floor() + 1.0;
            console.start("scrape", (polls * targets.len() as f64) as u64);
        }
        None => console.note(&format!("polling every {} until Ctrl-C", humantime::format_duration(args.every))),
    }
    let tallies = scrape(&targets, schedule, &tags, pipeline, &|message| console.warning(message))?;

    let total = |figure: fn(&Tally) -> u64| tallies.iter().map(figure).sum::<u64>();
    ensure!(total(|tally| tally.replies) > 0, "no poll got a usable reply, so nothing was landed");
    for silent in tallies.iter().filter(|tally| tally.replies == 0) {
        console.warning(&format!("{}: no poll got a usable reply", silent.target));
    }
    let line = format!(
        "{} landed, {}; {}. `benchlake run` builds the tables",
        count(total(|tally| tally.replies), "scrape"),
        count(total(|tally| tally.failures), "failed poll"),
        count(total(|tally| tally.redactions), "redaction"),
    );
    console.summary("scrape", &line, &tallies)?;
    Ok(Outcome::Done)
}
