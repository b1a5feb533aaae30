use std::collections::BTreeSet;
use std::io::{BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::console::Console;
use super::history::Moment;
use super::outcome::{Outcome, Usage};
use super::result_formats::{write_csv, write_json, write_table};
use super::runs::latest_run;
use crate::lake::{RunRecord, Snapshot, refuse_damage};
use crate::pipeline::{History, Workspace, models, registry};
use crate::project::read_text;
use crate::query::duckdb::{DuckDb, Script, Source, View};
use crate::query::{Catalog, Query, Rows};

#[derive(clap::Args)]
pub struct Args {
    /// One SELECT. With `-` or nothing, it is read from standard input
    #[arg(allow_hyphen_values = true)]
    query: Option<String>,
    /// Read the query from a file
    #[arg(short, long, value_name = "PATH", conflicts_with = "query")]
    file: Option<PathBuf>,
    /// What runs the query
    #[arg(long, value_enum, default_value = "builtin")]
    engine: Engine,
    /// [default: table, or json with --json]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Read the tables as a run left them: its number in `history`, or a time
    #[arg(long, value_name = "RUN|TIMESTAMP", value_parser = Moment::parse)]
    at: Option<Moment>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Engine {
    /// Needs nothing installed, and refuses what it cannot answer
    Builtin,
    /// The `duckdb` on the path, with all its SQL. With no query on a terminal, its shell
    Duckdb,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    /// One array of row objects
    Json,
    Parquet,
}

pub fn run(args: &Args, workspace: &Workspace, console: &Console) -> Result<Outcome> {
    let format = args.format.unwrap_or(if console.is_json { Format::Json } else { Format::Table });
    if format == Format::Parquet && std::io::stdout().is_terminal() {
        bail!(Usage("Parquet is binary: add `> result.parquet`".into()));
    }
    match (args.engine, query_text(args)?) {
        (Engine::Builtin, Some(sql)) => run_builtin(&Query::parse(&sql)?, &Tables::open(args, workspace)?, format)?,
        (Engine::Duckdb, Some(sql)) => run_duckdb(&Script::parse(&sql)?, &Tables::open(args, workspace)?, format)?,
        (Engine::Duckdb, None) if args.format.is_none() => {
            Tables::open(args, workspace)?.in_duckdb(None)?.open_shell()?
        }
        (_, None) => bail!(Usage("give a query, such as: benchlake sql 'SELECT * FROM gold_findings'".into())),
    }
    Ok(Outcome::Done)
}

/// `None` if there is none, and standard input is a terminal.
fn query_text(args: &Args) -> Result<Option<String>> {
    if let Some(path) = &args.file
        && path != Path::new("-")
    {
        return read_text(path).map(Some).with_context(|| format!("cannot read {}", path.display()));
    }
    match args.query.as_deref() {
        None if args.file.is_none() && std::io::stdin().is_terminal() => Ok(None),
        None | Some("-") => {
            let input = encoding_rs_io::DecodeReaderBytes::new(std::io::stdin());
            std::io::read_to_string(input).map(Some).context("cannot read the query from standard input")
        }
        // A query may start with a comment, so the parser of arguments lets through what starts with a hyphen.
        Some(option) if option.starts_with('-') && !option.contains(['\n', '\r']) => {
            bail!(Usage(format!("there is no option {option}; see `benchlake sql --help`")))
        }
        Some(path) if path.ends_with(".sql") && !path.contains(char::is_whitespace) => {
            bail!(Usage(format!("{path} is no query: to read one from a file, write --file {path}")))
        }
        Some(query) => Ok(Some(query.to_owned())),
    }
}

fn run_builtin(query: &Query, tables: &Tables, format: Format) -> Result<()> {
    let check = |name: &str| tables.check_readable(name);
    let catalog = Catalog { tables: &tables.snapshot, declared: registry::tables(), check: &check, piece: None };
    let answer = query.answer(&catalog)?;
    if format != Format::Parquet {
        return print(&answer, format);
    }
    let mut out = buffered_stdout();
    answer.write_parquet(&mut out)?;
    Ok(out.flush()?)
}

fn run_duckdb(script: &Script, tables: &Tables, format: Format) -> Result<()> {
    let duckdb = tables.in_duckdb(Some(script))?;
    if !script.ends_in_query() {
        let mode = match format {
            Format::Table => "-box",
            Format::Csv => "-csv",
            Format::Json => "-json",
            Format::Parquet => bail!(Usage("only a query's rows can be written as Parquet".into())),
        };
        return duckdb.execute(script, mode);
    }
    if format != Format::Parquet {
        return print(&duckdb.rows(script)?, format);
    }
    let mut out = buffered_stdout();
    std::io::copy(&mut duckdb.parquet(script)?, &mut out)?;
    Ok(out.flush()?)
}

/// In one of the text formats.
fn print(result: &impl Rows, format: Format) -> Result<()> {
    let is_terminal = std::io::stdout().is_terminal();
    let mut out = buffered_stdout();
    match format {
        Format::Csv => write_csv(result, is_terminal, &mut out)?,
        Format::Json => write_json(result, is_terminal, &mut out)?,
        Format::Table | Format::Parquet => write_table(result, &mut out)?,
    }
    Ok(out.flush()?)
}

fn buffered_stdout() -> impl Write {
    BufWriter::with_capacity(1 << 16, std::io::stdout().lock())
}

/// The tables as one run left them.
struct Tables<'a> {
    workspace: &'a Workspace<'a>,
    record: RunRecord,
    snapshot: Snapshot,
    /// Picked with `--at`, so upkeep may have removed its files.
    is_past: bool,
}

impl<'a> Tables<'a> {
    fn open(args: &Args, workspace: &'a Workspace<'a>) -> Result<Self> {
        let record = match args.at {
            Some(moment) => moment.record(workspace)?,
            None => latest_run(workspace)?,
        };
        let snapshot = Snapshot::of(workspace.lake.tables.clone(), &record);
        Ok(Self { workspace, record, snapshot, is_past: args.at.is_some() })
    }

    fn check_readable(&self, name: &str) -> Result<()> {
        match self.record.tables.get_key_value(name) {
            Some(_) if self.is_past => History::of(self.workspace).check_kept(&self.record, name),
            Some(pinned) => refuse_damage(&*self.workspace.lake.tables, [pinned]),
            None if registry::table(name).is_some() => {
                bail!("run {} had not built {name}: `benchlake run` does", self.record.run)
            }
            None => Ok(()),
        }
    }

    /// For a script, only the tables that it names are opened: others may be damaged, or large and in a bucket.
    fn in_duckdb(&self, script: Option<&Script>) -> Result<DuckDb> {
        let declared = models::all_tables(&self.record.models);
        let names: BTreeSet<&str> =
            declared.iter().map(|table| table.name).chain(self.snapshot.table_names()).collect();
        let mut views = Vec::new();
        for name in names {
            let source = if script.is_some_and(|script| !script.mentions(name)) {
                Source::Unreadable(format!("{name} is opened only for a query that has its name in it"))
            } else {
                self.local_files(name).unwrap_or_else(|error| Source::Unreadable(format!("{error:#}")))
            };
            views.push(View { name, declared: declared.iter().copied().find(|table| table.name == name), source });
        }
        DuckDb::with_views(&views)
    }

    fn local_files(&self, name: &str) -> Result<Source> {
        self.check_readable(name)?;
        let paths = self.snapshot.local_paths(name)?;
        Ok(Source::Files(paths.iter().map(|path| path.to_string_lossy().into_owned()).collect()))
    }
}
