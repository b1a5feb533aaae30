//! The user's command, which runs as it would without us: in our process group, and with our three streams.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;

/// Shells report a command that a signal ended as this plus the signal's number.
const SIGNALLED: i32 = 128;

/// It names no part of the command, which may hold a credential.
#[derive(Debug, thiserror::Error)]
#[error("the command after `--` cannot be started: {0}")]
pub struct NotStarted(io::Error);

impl NotStarted {
    /// As shells give it.
    pub fn status(&self) -> u8 {
        if self.0.kind() == ErrorKind::NotFound { 127 } else { 126 }
    }
}

pub struct RunningCommand {
    child: Child,
    signals: Signals,
    witness: Option<Witness>,
}

impl RunningCommand {
    pub fn start(program: &OsString, arguments: &[OsString]) -> anyhow::Result<Self> {
        let signals = Signals::new([SIGCHLD, SIGINT, SIGTERM])?;
        let witness = Witness::start();
        let child = Command::new(program).args(arguments).spawn().map_err(NotStarted)?;
        // Only now, so that the command goes on ignoring what `nohup` told us to ignore.
        for signal in [SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2] {
            signals.add_signal(signal)?;
        }
        Ok(Self { child, signals, witness })
    }

    /// Passes on the signals that reached only us, and returns the exit status as a shell would.
    pub fn wait(mut self) -> io::Result<u8> {
        let mut was_signalled = false;
        let status = loop {
            if let Some(status) = self.child.try_wait()? {
                break status;
            }
            let received = Vec::from_iter(self.signals.wait().filter(|&signal| signal != SIGCHLD));
            if !received.is_empty() {
                was_signalled = true;
                self.pass_on(&received);
            }
        };
        std::thread::spawn(move || exit_on_second_signal(self.signals, was_signalled));
        Ok(shell_status(status))
    }

    fn pass_on(&mut self, received: &[i32]) {
        let sent_to_group = std::mem::replace(&mut self.witness, Witness::start()).and_then(Witness::fatal_signal);
        let ours_alone = received.iter().filter(|&&signal| Some(signal) != sent_to_group);
        for signal in ours_alone.filter_map(|&signal| Signal::from_named_raw(signal)) {
            // It may have ended just now, but its id stays its own until we have waited for it.
            kill_process(Pid::from_child(&self.child), signal).ok();
        }
    }
}

/// The first may be the one that ended the command, and must not keep its scrapes from being landed.
fn exit_on_second_signal(mut signals: Signals, was_signalled: bool) {
    let mut stops = signals.forever().filter(|signal| [SIGINT, SIGTERM, SIGQUIT].contains(signal));
    if let Some(signal) = stops.nth(usize::from(!was_signalled)) {
        std::process::exit(SIGNALLED + signal);
    }
}

fn shell_status(status: ExitStatus) -> u8 {
    status.code().unwrap_or_else(|| SIGNALLED + status.signal().unwrap_or_default()) as u8
}

/// An idle process in our group. Ctrl-C and `kill -- -GROUP` reach the command without our help, and many harnesses
/// give up their results on a second signal. A signal does not say whether it went to the group; this one's fate does.
struct Witness(Child);

impl Witness {
    fn start() -> Option<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "ulimit -c 0; exec cat"]).env_clear();
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok().map(Self)
    }

    /// Waiting closes its input, which ends it if no signal has.
    fn fatal_signal(mut self) -> Option<i32> {
        self.0.wait().ok()?.signal()
    }
}
