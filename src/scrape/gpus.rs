//! Samples of this machine's GPUs, from `nvidia-smi`.

use std::fmt::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::table::{Time, rfc3339};

pub const PROGRAM: &str = "nvidia-smi";
const QUERY: &str = "--query-gpu=timestamp,index,uuid,name,utilization.gpu,memory.used,memory.total,power.draw";
const CHECK_EVERY: Duration = Duration::from_millis(5);

pub fn program_on_path() -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(PROGRAM)).find(|path| path.is_file())
}

/// Its CSV: a header, and a row for each GPU.
pub fn query(program: &Path, timeout: Duration) -> Result<Vec<u8>> {
    let mut command = Command::new(program);
    command.args([QUERY, "--format=csv"]).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // In a group of its own, Ctrl-C does not reach it.
    let mut child = command.process_group(0).spawn()?;
    let start = Instant::now();
    while child.try_wait()?.is_none() {
        if start.elapsed() > timeout {
            // With a driver that hangs, so would waiting for it.
            child.kill()?;
            bail!("no answer within {} (--timeout)", humantime::format_duration(timeout));
        }
        std::thread::sleep(CHECK_EVERY);
    }
    let output = child.wait_with_output()?;
    let said = String::from_utf8_lossy(if output.stdout.is_empty() { &output.stderr } else { &output.stdout });
    ensure!(output.status.success(), "{}: {}", output.status, said.trim().lines().next().unwrap_or_default());
    Ok(output.stdout)
}

/// With this time in each row. Its own is local, and names no zone.
pub fn stamped(csv: &str, time: Time) -> Result<String> {
    let mut lines = csv.lines().filter(|line| !line.trim().is_empty());
    let header = lines.next().filter(|header| header.starts_with("timestamp")).context("its answer has no header")?;
    let mut rows = String::new();
    for line in lines {
        // It also prints sentences about a GPU that it cannot reach.
        if let Some((_, figures)) = line.split_once(',')
            && line.starts_with(|first: char| first.is_ascii_digit())
        {
            writeln!(rows, "{},{figures}", rfc3339(time))?;
        }
    }
    ensure!(!rows.is_empty(), "it lists no GPU");
    Ok(format!("{header}\n{rows}"))
}
