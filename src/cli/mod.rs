//! The command line: one file per command, and the only place that prints.

mod build;
mod compare;
mod console;
mod forget;
mod history;
mod init;
mod land;
mod maintain;
mod run;
mod scrape;
mod sql;
mod status;
mod tables;
mod trace;
mod verify;

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};

use crate::lake::{Object, RunRecord};
use crate::pipeline::Pipeline;
use crate::project::Project;
use crate::table::Layer;
use console::Console;

/// Turns LLM-serving benchmarks, boot logs and metrics scrapes into Delta tables and a reproducible report.
#[derive(Parser)]
#[command(
    name = "benchlake",
    version,
    max_term_width = 110,
    after_help = "\
Example:
  benchlake run ~/results

Exit status: 0 done; 1 a check said no; 2 wrong usage; 3 could not finish."
)]
struct Cli {
    #[command(flatten, next_help_heading = "Options of every command")]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Args)]
struct Global {
    /// The project folder. Other paths stay relative to the current folder
    #[arg(short = 'C', value_name = "DIR", default_value = ".", global = true)]
    project: PathBuf,
    /// Where the landing and the tables are: s3://BUCKET/PREFIX, or a folder [default: that of benchlake.toml, or data/]
    #[arg(long, value_name = "URL", value_parser = parse_lake, global = true)]
    lake: Option<String>,
    /// Name every file that is skipped, and every problem
    #[arg(short, long, global = true)]
    verbose: bool,
    /// Print no progress and no summaries; results, warnings and errors remain
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    quiet: bool,
    /// Print the summary as one JSON object
    #[arg(long, global = true)]
    json: bool,
}

fn parse_lake(text: &str) -> Result<String, String> {
    let lake = Object::parse(text).and_then(|_| crate::project::resolve_lake(text, ".".as_ref()));
    lake.map_err(|error| format!("{error:#}"))
}

#[derive(Subcommand)]
enum Command {
    /// Land the sources, then build bronze, silver, gold and the reports
    #[command(after_help = "Example:\n  benchlake run ~/results h100=/mnt/run7 --tag commit=3f2a1c")]
    Run(run::Args),
    /// Copy files into the landing, redacted, and list them in the manifest
    #[command(after_help = "Example:\n  benchlake land ~/results --tag gpu_model=H100 --keep-versions")]
    Land(land::Args),
    /// Parse the landed files into the bronze tables
    #[command(after_help = "Example:\n  benchlake bronze --strict")]
    Bronze(build::Args),
    /// Build the silver tables: typed, deduplicated, with seeds applied
    #[command(after_help = "Example:\n  benchlake silver --strict")]
    Silver(build::Args),
    /// Build the gold tables and write the reports
    #[command(after_help = "Example:\n  benchlake gold")]
    Gold(build::Args),
    /// Check the landing, the tables and the reports against a fresh rebuild; changes nothing
    #[command(after_help = "Example:\n  benchlake verify")]
    Verify,
    /// Run one SELECT over the tables
    #[command(after_help = "\
Examples:
  benchlake sql 'SELECT engine, count(*) AS boots FROM gold_coldstart_events GROUP BY engine'
  benchlake sql --file question.sql --format csv > answer.csv
  benchlake sql --at 3 'SELECT * FROM gold_engine_comparison'")]
    Sql(sql::Args),
    /// List the runs, or show which gold figures one of them moved
    #[command(after_help = "Examples:\n  benchlake history\n  benchlake history 12")]
    History(history::Args),
    /// List the tables, or one table's columns
    #[command(
        after_help = "Examples:\n  benchlake tables\n  benchlake tables gold_sweep_latency\n  benchlake tables --duckdb > lake.sql"
    )]
    Tables(tables::Args),
    /// Start a project folder, with settings and empty seeds to fill in
    #[command(after_help = "Example:\n  benchlake init --sample && benchlake run")]
    Init(init::Args),
    /// Say what is landed, what is stale and what needs attention
    #[command(after_help = "Example:\n  benchlake status --json")]
    Status,
    /// Say whether NEW is worse than BASE, like with like; exits 1 on a regression
    #[command(after_help = "\
Examples:
  benchlake compare main.json branch.json
  benchlake compare commit=3f2a1c commit=9b41e0 --threshold 3% --format markdown
  benchlake compare engine=vllm engine=sglang --metric ttft_ms_p99")]
    Compare(compare::Args),
    /// Follow gold rows to the silver rows, seed rows and lines of landed files behind them
    #[command(after_help = "\
Examples:
  benchlake trace gold_coldstart_summary engine=vllm scope=pooled
  benchlake trace gold_sweep_latency max_concurrency=8 --json --limit 0")]
    Trace(trace::Args),
    /// Poll servers' /metrics or /status during a load test, and land the replies
    #[command(
        after_help = "Example:\n  benchlake scrape http://localhost:8000/metrics --every 5s --for 10m --tag commit=3f2a1c"
    )]
    Scrape(scrape::Args),
    /// Take landed files out of silver and gold; with --purge, out of everything
    #[command(
        after_help = "Examples:\n  benchlake forget results/warmup\n  benchlake forget --undo results/warmup\n  benchlake forget --purge results/worker-3.log"
    )]
    Forget(forget::Args),
    /// Merge small files, checkpoint the logs, and delete old table versions and leftovers
    #[command(after_help = "Examples:\n  benchlake maintain --dry-run\n  benchlake maintain --retain 30d")]
    Maintain(maintain::Args),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  benchlake completions bash > ~/.local/share/bash-completion/completions/benchlake"
    )]
    Completions { shell: clap_complete::Shell },
    /// Do one task of `run --spark`, from standard input
    #[command(hide = true)]
    Task,
}

impl Command {
    /// Any other command first finishes a purge that was cut short. These change nothing, or finish it later.
    fn leaves_purges(&self) -> bool {
        match self {
            Self::Verify | Self::Init(_) => true,
            Self::Run(args) => args.rebuild,
            Self::Maintain(args) => args.dry_run,
            _ => false,
        }
    }
}

/// How a command that ran to its end came out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Done = 0,
    CheckFailed = 1,
    /// Some of the work failed, and the command has said which.
    Unfinished = 3,
}

/// The command was called in a way that cannot work.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let console = Console::new(&cli.global);
    match execute(&cli, &console).and_then(|outcome| console.finish().map(|()| outcome)) {
        Ok(outcome) => ExitCode::from(outcome as u8),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            console.error(&format!("{error:#}"));
            ExitCode::from(if error.is::<Usage>() { 2 } else { 3 })
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.root_cause().downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
}

fn is_full_disk(error: &anyhow::Error) -> bool {
    let mut kinds = error.chain().filter_map(|cause| cause.downcast_ref::<std::io::Error>()).map(std::io::Error::kind);
    kinds.any(|kind| matches!(kind, ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
}

fn execute(cli: &Cli, console: &Console) -> Result<Outcome> {
    if let Command::Completions { shell } = cli.command {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "benchlake", &mut script);
        return console.print(&String::from_utf8(script)?).map(|()| Outcome::Done);
    }
    if let Command::Task = cli.command {
        let result = crate::pipeline::run_sent_task(&std::io::read_to_string(std::io::stdin())?)?;
        return console.print(&result).map(|()| Outcome::Done);
    }
    let mut project = Project::open(&cli.global.project)?;
    project.settings.lake = cli.global.lake.clone().or(project.settings.lake);
    let pipeline = Pipeline::open(&project, console)?;
    console.redact_with(pipeline.redactor.clone());
    if !cli.command.leaves_purges() {
        forget::resume_purge(&pipeline, console)?;
    }
    let outcome = match &cli.command {
        Command::Run(args) => run::run(args, &pipeline, console),
        Command::Land(args) => land::run(args, &pipeline, console),
        Command::Bronze(args) => build::run(Layer::Bronze, args, &pipeline, console),
        Command::Silver(args) => build::run(Layer::Silver, args, &pipeline, console),
        Command::Gold(args) => build::run(Layer::Gold, args, &pipeline, console),
        Command::Verify => verify::run(&pipeline, console),
        Command::Sql(args) => sql::run(args, &pipeline, console),
        Command::History(args) => history::run(args, &pipeline, console),
        Command::Tables(args) => tables::run(args, &pipeline, console),
        Command::Init(args) => init::run(args, &project, console),
        Command::Scrape(args) => scrape::run(args, &pipeline, console),
        Command::Compare(args) => compare::run(args, &pipeline, console),
        Command::Trace(args) => trace::run(args, &pipeline, console),
        Command::Status => status::run(&pipeline, console),
        Command::Forget(args) => forget::run(args, &pipeline, console),
        Command::Maintain(args) => maintain::run(args, &pipeline, console),
        Command::Completions { .. } | Command::Task => Ok(Outcome::Done),
    };
    if outcome.as_ref().is_err_and(is_full_disk) {
        pipeline.free_space().ok();
    }
    outcome
}

/// For the commands that read tables.
fn latest_run(pipeline: &Pipeline) -> Result<RunRecord> {
    let record = pipeline.lake.latest_run()?.context("there are no tables yet: `benchlake run SOURCE` builds them")?;
    if record.lacks_files() {
        pipeline.progress.note("the tables lack landed files that are damaged: `benchlake status` names them");
    }
    Ok(record)
}

/// For the commands whose answer would mislead if the tables were damaged, or older than the landing.
fn current_run(pipeline: &Pipeline, console: &Console) -> Result<RunRecord> {
    let record = latest_run(pipeline)?;
    crate::lake::refuse_damage(&*pipeline.lake.tables, &record.tables)?;
    let manifest = crate::land::Manifest::load(&*pipeline.lake.landing)?;
    if pipeline.plan(&manifest)?.is_stale(Layer::Gold, &record) {
        console.warning("the tables are older than their inputs: `benchlake run` updates them");
    }
    Ok(record)
}

/// The known name that a mistyped one most likely meant.
fn nearest<'a>(known: impl Iterator<Item = &'a str>, name: &str) -> &'a str {
    known.min_by_key(|known| (!known.contains(name), strsim::levenshtein(known, name))).unwrap_or_default()
}
