use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A path in the shared material beside the repository. A test that asks is `#[ignore = "reads ../shared"]`.
#[track_caller]
pub fn shared(path: &str) -> PathBuf {
    match repository().join("../shared").join(path).canonicalize() {
        Ok(found) => found,
        Err(error) => panic!("../shared/{path}: {error}"),
    }
}

#[track_caller]
pub fn corpus(path: &str) -> PathBuf {
    shared(&format!("corpus/{path}"))
}

/// A Python with the packages of `tests/python/requirements.txt`. A test that asks is `#[ignore = "needs Python"]`,
/// and its name begins with `python_`, by which `make test` finds it.
#[track_caller]
pub fn python() -> Command {
    Command::new(std::env::var_os("BENCHLAKE_TEST_PYTHON").expect("`make test` sets BENCHLAKE_TEST_PYTHON"))
}

/// Runs some code, and then leaves at once: pyarrow's threads sometimes abort an interpreter that is shutting down.
pub fn python_code(code: &str) -> Command {
    let mut python = python();
    python.args(["-B", "-c", &format!("import os, sys\n{code}\nsys.stdout.flush()\nos._exit(0)")]);
    python
}

#[derive(Debug)]
pub struct Ran {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }
}

/// A project folder that is deleted after the test. Commands run in it, so relative paths start there.
pub struct Project(tempfile::TempDir);

impl Project {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With the repository's seeds and settings, less the sample's title, latency targets and demand.
    pub fn seeded() -> Self {
        let project = Self::new();
        project.copy_in(&repository().join("seeds"), "seeds");
        let settings = fs::read_to_string(repository().join("benchlake.toml")).unwrap();
        let mut settings: toml::Table = settings.parse().unwrap();
        settings.retain(|table, _| !["slo", "plan", "report"].contains(&table));
        project.write("benchlake.toml", settings.to_string());
        project
    }

    /// As `init --sample` leaves it.
    pub fn sample() -> Self {
        let project = Self::new();
        project.ok(["init", "--sample"]);
        project
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.0.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn copy_in(&self, folder: &Path, relative: &str) {
        for (name, content) in files_in(folder) {
            self.write(&format!("{relative}/{name}"), content);
        }
    }

    pub fn command<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_benchlake"));
        command.current_dir(self.0.path()).args(args);
        command
    }

    pub fn benchlake<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Ran {
        Ran::of(&mut self.command(args))
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn ok<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Ran {
        self.benchlake(args).exits(0)
    }

    #[track_caller]
    pub fn sql(&self, query: &str) -> Vec<Value> {
        serde_json::from_str(&self.ok(["sql", query, "--format", "json"]).stdout).unwrap()
    }

    /// A gold table's rows, from `gold.json`.
    #[track_caller]
    pub fn gold(&self, table: &str) -> Vec<Value> {
        let gold: Value = serde_json::from_str(&self.read("gold/gold.json")).unwrap();
        gold["tables"][table]["rows"].as_array().unwrap().clone()
    }
}

/// Every file below a folder, by relative path.
pub fn files_in(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let files =
        walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let name = |path: &Path| path.strip_prefix(folder).unwrap().to_str().unwrap().to_owned();
    files.map(|entry| (name(entry.path()), fs::read(entry.path()).unwrap())).collect()
}
