use std::io::{BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::console::{aligned, printable};
use super::history::Moment;
use super::{Console, Outcome, Usage};
use crate::lake::{Snapshot, refuse_damage};
use crate::pipeline::{Pipeline, registry};
use crate::project::read_text;
use crate::query::{Answer, Catalog, Cell, Query};
use crate::table::Value;

/// A table's columns are aligned this many rows at a time, so that a large result streams.
const PAGE_ROWS: usize = 1000;

#[derive(clap::Args)]
pub struct Args {
    /// One SELECT, or a .sql file. With `-` or nothing, it is read from standard input
    #[arg(allow_hyphen_values = true)]
    query: Option<String>,
    /// Read the query from a file
    #[arg(short, long, value_name = "PATH", conflicts_with = "query")]
    file: Option<PathBuf>,
    /// [default: table, or json with --json]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Read the tables as a run left them: its number in `history`, or a time
    #[arg(long, value_name = "RUN|TIMESTAMP", value_parser = Moment::parse)]
    at: Option<Moment>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    /// One array of row objects
    Json,
    Parquet,
}

pub fn run(args: &Args, pipeline: &Pipeline, console: &Console) -> Result<Outcome> {
    let format = args.format.unwrap_or(if console.is_json { Format::Json } else { Format::Table });
    let is_terminal = std::io::stdout().is_terminal();
    ensure!(!(format == Format::Parquet && is_terminal), Usage("Parquet is binary: add `> result.parquet`".into()));
    let query = Query::parse(&query_text(args)?)?;

    let record = match args.at {
        Some(moment) => moment.record(pipeline)?,
        None => super::latest_run(pipeline)?,
    };
    let store = &pipeline.lake.tables;
    let check = |name: &str| match record.tables.get_key_value(name) {
        Some(_) if args.at.is_some() => pipeline.check_kept(&record, name),
        Some(pinned) => refuse_damage(&**store, [pinned]),
        None if registry::table(name).is_some() => {
            bail!("run {} had not built {name}: `benchlake run` does", record.run)
        }
        None => Ok(()),
    };
    let tables = Snapshot::of(store.clone(), &record);
    let answer = query.answer(&Catalog { tables: &tables, declared: registry::tables(), check: &check })?;

    let mut out = BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
    match format {
        Format::Table => write_table(&answer, &mut out),
        Format::Csv => write_csv(&answer, is_terminal, &mut out),
        Format::Json => write_json(&answer, is_terminal, &mut out),
        Format::Parquet => answer.write_parquet(&mut out),
    }?;
    out.flush()?;
    Ok(Outcome::Done)
}

fn query_text(args: &Args) -> Result<String> {
    let is_file = |query: &&str| query.ends_with(".sql") && (!query.contains(' ') || Path::new(query).is_file());
    if let Some(path) = args.file.as_deref().or(args.query.as_deref().filter(is_file).map(Path::new))
        && path != Path::new("-")
    {
        return read_text(path).with_context(|| format!("cannot read {}", path.display()));
    }
    match args.query.as_deref() {
        None | Some("-") => {
            let is_forgotten = args.query.is_none() && std::io::stdin().is_terminal();
            ensure!(!is_forgotten, Usage("give a query, such as: benchlake sql 'SELECT * FROM gold_findings'".into()));
            let input = encoding_rs_io::DecodeReaderBytes::new(std::io::stdin());
            std::io::read_to_string(input).context("cannot read the query from standard input")
        }
        // A query may start with a comment, so the parser of arguments lets through what starts with a hyphen.
        Some(option) if option.starts_with('-') && !option.contains(['\n', '\r']) => {
            Err(Usage(format!("there is no option {option}; see `benchlake sql --help`")).into())
        }
        Some(query) => Ok(query.to_owned()),
    }
}

fn write_table(answer: &Answer, out: &mut dyn Write) -> Result<()> {
    let headings = answer.names().into_iter().map(printable).collect_vec();
    let (headings, numeric) = (headings.iter().map(String::as_str).collect_vec(), answer.numeric_columns());
    let mut write_page = |rows: Vec<Vec<String>>| Ok(out.write_all(aligned(&headings, &numeric, rows).as_bytes())?);
    let mut page = Vec::new();
    answer.rows(&mut |row| {
        if page.len() == PAGE_ROWS {
            write_page(std::mem::take(&mut page))?;
        }
        page.push(row.iter().map(Cell::shown).collect());
        Ok(())
    })?;
    write_page(page)
}

fn write_csv(answer: &Answer, is_terminal: bool, out: &mut dyn Write) -> Result<()> {
    let safe = |text: &str| {
        let is_formula = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r'])
            && !text.parse::<f64>().is_ok_and(f64::is_finite);
        let text = if is_formula { format!("'{text}") } else { text.to_owned() };
        if is_terminal { printable(&text) } else { text }
    };
    let field = |cell: &Cell| match cell {
        Cell::One(Value::Text(text)) => safe(text),
        other if is_terminal => printable(&other.to_string()),
        other => other.to_string(),
    };
    // The cause of the csv crate's error is not its source, and a closed pipe has to be told from other errors.
    let cause = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        other => anyhow::anyhow!("cannot write CSV: {other:?}"),
    };
    let mut writer = csv::Writer::from_writer(out);
    // The heading waits for the first row: alone, it would make a query that failed look like an empty result.
    let mut heading = Some(answer.names().into_iter().map(safe));
    answer.rows(&mut |row| {
        heading.take().map(|heading| writer.write_record(heading)).transpose().map_err(cause)?;
        writer.write_record(row.iter().map(field)).map_err(cause)
    })?;
    heading.map(|heading| writer.write_record(heading)).transpose().map_err(cause)?;
    Ok(writer.flush()?)
}

fn write_json(answer: &Answer, is_terminal: bool, out: &mut dyn Write) -> Result<()> {
    let keys = answer.names().into_iter().map(|name| format!("{}:", serde_json::json!(name))).collect_vec();
    let (mut line, mut before) = (Vec::new(), "[\n");
    answer.rows(&mut |row| {
        line.clear();
        for (at, (key, cell)) in keys.iter().zip(row).enumerate() {
            line.push(if at == 0 { b'{' } else { b',' });
            line.extend(key.as_bytes());
            serde_json::to_writer(&mut line, cell)?;
        }
        line.push(b'}');
        if is_terminal {
            // JSON escapes only the lower control characters, and a terminal obeys the upper ones too.
            let escaped = |c: char| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
            line = String::from_utf8_lossy(&line).chars().map(escaped).collect::<String>().into_bytes();
        }
        out.write_all(std::mem::replace(&mut before, ",\n").as_bytes())?;
        Ok(out.write_all(&line)?)
    })?;
    Ok(out.write_all(if before == ",\n" { b"\n]\n" } else { b"[]\n" })?)
}
