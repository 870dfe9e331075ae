//! Runs a user's command as if it ran alone: with its streams, its signals and its exit status.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};

use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, Signal, kill, signal};
use nix::sys::signalfd::{SfdFlags, SignalFd, siginfo};
use nix::unistd::Pid;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

const PASSED_ON: [Signal; 6] =
    [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM, Signal::SIGUSR1, Signal::SIGUSR2];

/// What this process was started with, and the command gets too.
pub struct Runner {
    descriptor_limit: Rlimit,
}

impl Runner {
    /// Make it before any counter is opened.
    pub fn new() -> Self {
        Self { descriptor_limit: getrlimit(Resource::Nofile) }
    }

    /// Returns the status that a shell would give. `meanwhile` is called once signals are held for this thread,
    /// so threads that it starts get none.
    pub fn run(&self, words: &[OsString], meanwhile: impl FnOnce()) -> io::Result<u8> {
        // SAFETY: it installs no handler. If SIGCHLD came ignored, the kernel would neither send it nor keep the status.
        unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
        let held: SigSet = PASSED_ON.into_iter().chain([Signal::SIGCHLD]).collect();
        let before = held.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        let signals = SignalFd::with_flags(&held, SfdFlags::SFD_CLOEXEC)?;
        let (mut command, limit) = (Command::new(&words[0]), self.descriptor_limit);
        let restore = move || {
            before.thread_set_mask()?;
            Ok(setrlimit(Resource::Nofile, limit)?)
        };
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        match unsafe { command.args(&words[1..]).pre_exec(restore) }.spawn() {
            Ok(child) => {
                meanwhile();
                wait(child, &signals)
            }
            Err(error) => {
                _ = writeln!(io::stderr(), "error: cannot run {}: {error}", words[0].display());
                Ok(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
            }
        }
    }
}

fn wait(mut child: Child, signals: &SignalFd) -> io::Result<u8> {
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8);
        }
        // The terminal's keys reach the command by themselves, but a hangup goes to the session's leader alone.
        // A signal from a process has a code of 0 or less.
        let is_for_command = |sent: &siginfo| sent.ssi_code <= 0 || sent.ssi_signo == Signal::SIGHUP as u32;
        if let Some(sent) = signals.read_signal()?.filter(is_for_command) {
            _ = kill(Pid::from_raw(child.id() as i32), Signal::try_from(sent.ssi_signo as i32)?);
        }
    }
}
