//! Running the `duckdb` program.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail, ensure};
use signal_hook::consts::SIGINT;
use tempfile::TempDir;

use super::result::DuckRows;
use super::script::Script;
use super::views::{View, define_views, literal};

const RESULT: &str = "benchlake_result";

/// One start of DuckDB, in memory, with a folder for its scripts and results.
pub struct DuckDb {
    folder: TempDir,
    /// Settings and views.
    setup: String,
}

impl DuckDb {
    pub fn with_views(views: &[View]) -> Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
        let mut duckdb = Self { folder, setup: String::new() };
        duckdb.setup = format!(
            "SET autoinstall_known_extensions = false;\nSET temp_directory = {};\n{}",
            literal(&duckdb.path("spill")),
            define_views(views)
        );
        Ok(duckdb)
    }

    /// DuckDB's own shell, until the user leaves it. It exits 1 after a mistyped query, which is no failure of ours.
    pub fn open_shell(self) -> Result<()> {
        let setup = self.write("views.sql", &self.setup)?;
        let status = wait_for(Command::new("duckdb").args(["-init", &setup]))?.status;
        ensure!(matches!(status.code(), Some(0 | 1)), "DuckDB did not finish ({status})");
        Ok(())
    }

    /// Each cell comes as JSON, in which DuckDB can write a value of any type without loss.
    pub fn rows(self, script: &Script) -> Result<DuckRows> {
        let (columns, cells) = (self.path("columns.json"), self.path("cells.parquet"));
        self.query(
            script,
            &format!(
                "COPY (FROM (DESCRIBE {RESULT})) TO {} (FORMAT json, ARRAY true);\n\
                 COPY (SELECT to_json(COLUMNS(*))::VARCHAR FROM {RESULT}) TO {} (FORMAT parquet, COMPRESSION zstd);\n",
                literal(&columns),
                literal(&cells)
            ),
        )?;
        DuckRows::new(&fs::read(columns).context("DuckDB left no result")?, File::open(cells)?)
    }

    pub fn parquet(self, script: &Script) -> Result<File> {
        let path = self.path("result.parquet");
        self.query(script, &format!("COPY {RESULT} TO {} (FORMAT parquet, COMPRESSION zstd);\n", literal(&path)))?;
        File::open(path).context("DuckDB left no result")
    }

    /// For a script that ends in no query. DuckDB prints what it has to say, in the given output mode.
    pub fn execute(self, script: &Script, mode: &str) -> Result<()> {
        self.run(&format!("{}{};\n", script.preparation, script.last), mode, Stdio::inherit())
    }

    fn query(&self, script: &Script, export: &str) -> Result<()> {
        let Script { preparation, last, .. } = script;
        self.run(
            &format!("{preparation}CREATE TEMP TABLE {RESULT} AS FROM (\n{last}\n);\n{export}"),
            "-csv",
            Stdio::null(),
        )
    }

    fn run(&self, sql: &str, mode: &str, stdout: Stdio) -> Result<()> {
        let script = self.write("script.sql", &format!("{}{sql}", self.setup))?;
        let mut command = Command::new("duckdb");
        // The user's `.duckdbrc` is left out, so that a query gives everyone the same answer.
        command.args(["-batch", "-bail", mode, "-init", "/dev/null", "-f", &script]);
        // In its agent mode DuckDB writes errors as JSON.
        let ended = wait_for(command.env("DUCKDB_AGENT_MODE", "0").stdout(stdout).stderr(Stdio::piped()))?;
        match String::from_utf8_lossy(&ended.stderr).trim() {
            _ if ended.status.success() => Ok(()),
            "" => bail!("DuckDB did not finish ({})", ended.status),
            cause => bail!("DuckDB: {cause}"),
        }
    }

    fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_string_lossy().into_owned()
    }

    fn write(&self, name: &str, sql: &str) -> Result<String> {
        let path = self.path(name);
        fs::write(&path, sql).with_context(|| format!("cannot write {path}"))?;
        Ok(path)
    }
}

/// While DuckDB runs, Ctrl-C is its own: it may only cancel a query, and goes on reading files that this process holds.
fn wait_for(command: &mut Command) -> Result<Output> {
    let child = match command.spawn() {
        Ok(child) => child,
        Err(error) if error.kind() == ErrorKind::NotFound => bail!(
            "there is no `duckdb` on the path: install it with `pip install duckdb-cli` or `brew install duckdb`, \
             or from https://duckdb.org/install"
        ),
        Err(error) => return Err(error).context("cannot start `duckdb`"),
    };
    let has_ended = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_default(SIGINT, has_ended.clone())?;
    let ended = child.wait_with_output();
    has_ended.store(true, Ordering::SeqCst);
    Ok(ended?)
}
