//! Runs a user's command as if it ran alone: with its streams, its signals and its exit status.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, Signal, kill, signal};
use nix::sys::signalfd::{SfdFlags, SignalFd, siginfo};
use nix::unistd::Pid;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::Error;

const PASSED_ON: [Signal; 8] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU];

/// How a command ended, and what it and the children that it waited for have used.
pub struct Ending {
    /// As a shell would give it.
    pub status: u8,
    pub cpu_time: Duration,
    /// In bytes, of the largest process.
    pub peak_memory: u64,
}

/// What this process was started with, and the command gets too.
pub struct Runner {
    descriptor_limit: Rlimit,
}

impl Runner {
    /// Make it before any counter is opened.
    pub fn new() -> Self {
        Self { descriptor_limit: getrlimit(Resource::Nofile) }
    }

    /// `meanwhile` is called once signals are held for this thread,
    /// so threads that it starts get none.
    pub fn run(&self, words: &[OsString], meanwhile: impl FnOnce()) -> Result<Ending, Error> {
        let (before, signals) = hold_signals()?;
        let (mut command, limit) = (Command::new(&words[0]), self.descriptor_limit);
        crate::catalog::undo_libpfm_for(&mut command);
        let restore = move || {
            before.thread_set_mask()?;
            Ok(setrlimit(Resource::Nofile, limit)?)
        };
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        match unsafe { command.args(&words[1..]).pre_exec(restore) }.spawn() {
            Ok(child) => {
                meanwhile();
                Ok(wait(&child, &signals)?)
            }
            Err(error) => {
                _ = writeln!(io::stderr(), "error: cannot run {}: {error}", words[0].display());
                Err(Error::Status(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
            }
        }
    }
}

/// Returns the mask as it was, and where the signals now arrive.
fn hold_signals() -> io::Result<(SigSet, SignalFd)> {
    // SAFETY: it installs no handler. If SIGCHLD came ignored, the kernel would neither send it nor keep the status.
    unsafe { signal(SIGCHLD, SigHandler::SigDfl) }?;
    let held: SigSet = PASSED_ON.into_iter().chain([SIGCHLD]).collect();
    Ok((held.thread_swap_mask(SigmaskHow::SIG_BLOCK)?, SignalFd::with_flags(&held, SfdFlags::SFD_CLOEXEC)?))
}

fn try_wait(child: &Child) -> io::Result<Option<Ending>> {
    // SAFETY: `rusage` is all integers, for which zeros are valid.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed::<libc::rusage>() });
    // SAFETY: both pointers are to live values of the right types.
    if Errno::result(unsafe {
        libc::wait4(child.id() as i32, &raw mut status, libc::WNOHANG, &raw mut usage)
    })? == 0
    {
        return Ok(None);
    }
    let (status, time) = (ExitStatus::from_raw(status), |time: libc::timeval| {
        Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000)
    });
    Ok(Some(Ending {
        status: status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8,
        cpu_time: time(usage.ru_utime) + time(usage.ru_stime),
        peak_memory: usage.ru_maxrss as u64 * 1024,
    }))
}

fn wait(child: &Child, signals: &SignalFd) -> io::Result<Ending> {
    loop {
        if let Some(ending) = try_wait(child)? {
            return Ok(ending);
        }
        // The terminal's keys reach the command by themselves, but a hangup goes to the session's leader alone.
        // A signal from a process has a code of 0 or less.
        let is_for_command = |sent: &siginfo| sent.ssi_code <= 0 || sent.ssi_signo == SIGHUP as u32;
        if let Some(sent) = signals.read_signal()?.filter(is_for_command) {
            _ = kill(Pid::from_raw(child.id() as i32), Signal::try_from(sent.ssi_signo as i32)?);
        }
    }
}
