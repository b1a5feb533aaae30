//! The command line: one file per command, and the only place that prints.

mod answer;
mod arguments;
mod build;
mod changes;
mod compare;
mod console;
mod explain;
mod filters;
mod forget;
mod global;
mod history;
mod init;
mod land;
mod maintain;
mod outcome;
mod plan;
mod result_formats;
mod run;
mod runs;
mod scrape;
mod scrape_results;
mod sql;
mod status;
mod study;
mod systems;
mod tables;
mod tag;
mod trace;
mod traffic;
mod verify;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::pipeline::{Workspace, free_space};
use crate::project::Project;
use crate::redact::Redactor;
use crate::table::Layer;
use console::Console;
use global::Global;
use outcome::{Outcome, Usage};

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
    /// List the systems that were load-tested, and what told them apart
    #[command(after_help = "Examples:\n  benchlake systems\n  benchlake systems ~/results --format json")]
    Systems(systems::Args),
    /// Run one query over the tables
    #[command(after_help = "\
Examples:
  benchlake sql 'SELECT engine, count(*) AS boots FROM gold_coldstart_events GROUP BY engine'
  benchlake sql --file question.sql --format csv > answer.csv
  benchlake sql --at 3 'SELECT * FROM gold_engine_comparison'
  benchlake sql --engine duckdb 'PIVOT gold_coldstart_events ON engine USING median(delay_ms) GROUP BY model'")]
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
    /// Rank the systems of each model and workload, and say which to deploy; exits 1 if none holds the targets
    #[command(after_help = "\
Examples:
  benchlake plan ~/results
  benchlake plan --slo ttft_ms_p99=1000,tpot_ms_p50=50 --demand 40 --gpu-price 0.40
  benchlake plan --where gpu_model=H100 --format markdown
  benchlake plan --traffic 12/h --idle 5m")]
    Plan(plan::Args),
    /// Say why a run was slow, from its server's log, scrapes and GPU telemetry
    #[command(after_help = "\
Examples:
  benchlake explain c64_rep1.json ~/results
  benchlake explain results/tp2/c64.json --against results/tp2/c8.json
  benchlake explain 3f9a2c --format json")]
    Explain(explain::Args),
    /// Say whether NEW is worse than BASE, like with like; exits 1 on a regression
    #[command(after_help = "\
Examples:
  benchlake compare main.json branch.json
  benchlake compare commit=3f2a1c commit=9b41e0 --threshold 3% --format markdown
  benchlake compare last:10 results/branch
  benchlake compare engine=vllm engine=sglang --metric ttft_ms_p99")]
    Compare(compare::Args),
    /// Say at which commit or date a system got slower or faster, and stayed so
    #[command(after_help = "\
Examples:
  benchlake changes ~/nightly
  benchlake changes --fail-on regressed --format markdown
  benchlake changes --metric ttft_ms_p99 --threshold 10%")]
    Changes(changes::Args),
    /// Follow gold rows to the silver rows, seed rows and lines of landed files behind them
    #[command(after_help = "\
Examples:
  benchlake trace gold_coldstart_summary engine=vllm scope=pooled
  benchlake trace gold_sweep_latency max_concurrency=8 --json --limit 0")]
    Trace(trace::Args),
    /// Poll servers' /metrics or /status during a load test, and land the replies
    #[command(after_help = "\
Examples:
  benchlake scrape http://localhost:8000/metrics --every 5s --for 10m --tag commit=3f2a1c
  benchlake scrape localhost:8000 --results out -- vllm bench serve --model M --save-result --result-dir out")]
    Scrape(scrape::Args),
    /// Change the tags of landed files, by path or from a table of runs
    #[command(after_help = "\
Examples:
  benchlake tag 'results/h100*' gpu_model=H100 tp=2
  benchlake tag results/old --unset commit
  benchlake tag --from runs.csv --match run_id --keys tp,pp")]
    Tag(tag::Args),
    /// Take landed files out of silver and gold; with --purge, out of everything
    #[command(
        after_help = "Examples:\n  benchlake forget 'results/*warmup*' --reason 'cold cache'\n  benchlake forget --undo results/warmup\n  benchlake forget --purge results/worker-3.log"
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

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return refuse_arguments(&error),
    };
    let console = Console::new(&cli.global);
    match execute(&cli, &console).and_then(|outcome| console.finish().map(|()| outcome)) {
        Ok(outcome) => outcome.into(),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            console.error(&format!("{error:#}"));
            if error.is::<crate::land::SecretInManifest>() {
                return Outcome::CheckFailed.into();
            }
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

/// The message quotes the argument, which may be a credential, and a CI log keeps it.
fn refuse_arguments(error: &clap::Error) -> ExitCode {
    let message = error.to_string();
    let redacted = Redactor::default().text(&message);
    if redacted == message {
        error.exit();
    }
    eprint!("{redacted}");
    ExitCode::from(2)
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
    let workspace = Workspace::open(&project, console)?;
    console.redact_with(workspace.redactor.clone());
    if !cli.command.leaves_purges() {
        forget::resume_purge(&workspace, console)?;
    }
    let outcome = match &cli.command {
        Command::Run(args) => run::run(args, &workspace, console),
        Command::Land(args) => land::run(args, &workspace, console),
        Command::Bronze(args) => build::run(Layer::Bronze, args, &workspace, console),
        Command::Silver(args) => build::run(Layer::Silver, args, &workspace, console),
        Command::Gold(args) => build::run(Layer::Gold, args, &workspace, console),
        Command::Verify => verify::run(&workspace, console),
        Command::Sql(args) => sql::run(args, &workspace, console),
        Command::History(args) => history::run(args, &workspace, console),
        Command::Tables(args) => tables::run(args, &workspace, console),
        Command::Init(args) => init::run(args, &project, console),
        Command::Scrape(args) => scrape::run(args, &workspace, console),
        Command::Plan(args) => plan::run(args, &workspace, console),
        Command::Explain(args) => explain::run(args, &workspace, console),
        Command::Compare(args) => compare::run(args, &workspace, console),
        Command::Changes(args) => changes::run(args, &workspace, console),
        Command::Systems(args) => systems::run(args, &workspace, console),
        Command::Trace(args) => trace::run(args, &workspace, console),
        Command::Status => status::run(&workspace, console),
        Command::Tag(args) => tag::run(args, &workspace, console),
        Command::Forget(args) => forget::run(args, &workspace, console),
        Command::Maintain(args) => maintain::run(args, &workspace, console),
        Command::Completions { .. } | Command::Task => Ok(Outcome::Done),
    };
    if outcome.as_ref().is_err_and(is_full_disk) {
        free_space(&workspace).ok();
    }
    outcome
}
