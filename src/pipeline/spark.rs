//! Running tasks on a Spark cluster, through a small PySpark driver that lives as long as the command.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow, ensure};
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::registry;
use super::task::{Done, Task};
use super::workspace::Workspace;
use crate::progress::Silent;
use crate::project::{Project, Settings};

const DRIVER: &str = include_str!("../../python/benchlake/spark_driver.py");
/// Where the executors have benchlake installed. Without it, this binary is shipped to them.
const EXECUTOR_BINARY: &str = "BENCHLAKE_SPARK_BINARY";

/// A task with all that a machine without the project folder needs.
#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    logic: String,
    root: PathBuf,
    settings: Settings,
    task: T,
}

/// Started by the first task, so that a run with nothing new starts no JVM.
pub struct Spark {
    master: String,
    driver: Mutex<Option<Driver>>,
}

struct Driver {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Spark {
    pub fn new(master: &str) -> Self {
        Self { master: master.into(), driver: Mutex::new(None) }
    }

    /// How many tasks the cluster runs at once. Executors come and go, so it is asked each time.
    pub(super) fn slots(&self) -> Result<usize> {
        self.with_driver(|driver| driver.ask(None))
    }

    pub(super) fn run(&self, workspace: &Workspace, tasks: &[Task]) -> Result<Vec<Done>> {
        let logic = logic(workspace);
        let Project { root, settings, .. } = workspace.project;
        let envelope = |task| Envelope { logic: logic.clone(), root: root.clone(), settings: settings.clone(), task };
        let tasks: Vec<String> = tasks.iter().map(|task| serde_json::to_string(&envelope(task))).try_collect()?;
        let results: Vec<String> = self.with_driver(|driver| driver.ask(Some(&tasks)))?;
        Ok(results.iter().map(|result| serde_json::from_str(result)).try_collect()?)
    }

    fn with_driver<T>(&self, ask: impl FnOnce(&mut Driver) -> Result<T>) -> Result<T> {
        let answer = match &mut *self.driver.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(driver) => ask(driver),
            none => Driver::start(&self.master).and_then(|driver| ask(none.insert(driver))),
        };
        answer.with_context(|| format!("Spark at {}", self.master))
    }
}

impl Driver {
    fn start(master: &str) -> Result<Self> {
        let (own_binary, python) = (std::env::current_exe()?, python()?);
        let (binary, delivery) = match std::env::var_os(EXECUTOR_BINARY) {
            Some(path) => (path, "installed"),
            None => (own_binary.into(), "ship"),
        };
        let mut command = Command::new(&python);
        command.args(["-c", DRIVER, master]).arg(binary).arg(delivery).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().with_context(|| format!("cannot start {}", python.display()))?;
        let replies = BufReader::new(process.stdout.take().context("it has no output")?);
        Ok(Self { process, replies })
    }

    /// For the results of some tasks, or with none for the number of slots.
    fn ask<T: DeserializeOwned>(&mut self, tasks: Option<&[String]>) -> Result<T> {
        let requests = self.process.stdin.as_mut().context("its input is closed")?;
        // A driver that has gone says why in its reply.
        writeln!(requests, "{}", serde_json::to_string(&tasks)?).ok();
        let mut line = String::new();
        ensure!(
            self.replies.read_line(&mut line)? > 0,
            "the driver ended; it needs Java and a Python with pyspark, which PYSPARK_PYTHON can name"
        );
        serde_json::from_str::<Result<T, String>>(&line)?.map_err(|cause| anyhow!(cause))
    }
}

impl Drop for Driver {
    /// Waiting closes the driver's input, at which it stops Spark and ends.
    fn drop(&mut self) {
        self.process.wait().ok();
    }
}

/// Spark's own variables, then the Python of the environment that `pip` installed us into, then the path's.
fn python() -> Result<OsString> {
    if let Some(named) = ["PYSPARK_DRIVER_PYTHON", "PYSPARK_PYTHON"].into_iter().find_map(std::env::var_os) {
        return Ok(named);
    }
    let beside_us = std::env::current_exe()?.with_file_name("python3");
    Ok(if beside_us.exists() { beside_us.into() } else { "python3".into() })
}

/// Equal for two binaries that make the same rows of the same files.
fn logic(workspace: &Workspace) -> String {
    let steps = registry::steps().map(registry::logic_fingerprint).collect_vec();
    crate::digest::short(&(env!("CARGO_PKG_VERSION"), crate::bronze::logic_fingerprint("", &workspace.redactor), steps))
}

/// The executor's side: one task in, its result out.
pub fn run_sent_task(envelope: &str) -> Result<String> {
    const OTHER_VERSION: &str = "the executor has another version of benchlake than the driver";
    let sent: Envelope<Task> = serde_json::from_str(envelope).context(OTHER_VERSION)?;
    let project = Project { root: sent.root, settings: sent.settings };
    let workspace = Workspace::open(&project, &Silent)?;
    ensure!(logic(&workspace) == sent.logic, OTHER_VERSION);
    Ok(serde_json::to_string(&sent.task.run(&workspace)?)?)
}
