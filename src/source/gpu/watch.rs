//! Keeps one vendor's GPUs polled. A new process has new handles, which is how a GPU is found again after a
//! reset. It takes over only if it reads more GPUs, so that one's fault never disturbs the others.

use std::mem;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use super::board::Board;
use super::child::Helper;
use crate::host::GpuVendor;

/// The least and the most time between polls.
const PERIOD: (Duration, Duration) = (Duration::from_millis(110), Duration::from_secs(1));
/// The first and the longest wait before another helper is tried.
const BACKOFF: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));
/// A call that takes this long is given up.
const HUNG: Duration = Duration::from_secs(30);

pub struct Watch {
    pub vendor: GpuVendor,
    pub window: Duration,
    pub helper: Helper,
    /// No helper runs, as nobody has asked or the vendor has turned out to have no GPU.
    is_resting: bool,
    trial: Option<Helper>,
    /// Killed helpers. One that is stuck in the kernel stays here, and none is tried meanwhile.
    ending: Vec<Child>,
    tried_at: Instant,
    backoff: Duration,
    program: PathBuf,
    root: PathBuf,
}

impl Watch {
    pub fn new(program: &Path, vendor: GpuVendor, root: &Path, window: Duration) -> Self {
        Self {
            vendor,
            window,
            helper: Helper::absent(Board::new(vendor)),
            is_resting: true,
            trial: None,
            ending: Vec::new(),
            tried_at: Instant::now(),
            backoff: BACKOFF.0,
            program: program.to_owned(),
            root: root.to_owned(),
        }
    }

    /// Whether a request has to start a helper.
    pub fn is_asleep(&self) -> bool {
        self.is_resting && !self.helper.board().is_void()
    }

    /// Has the GPUs polled now.
    pub fn ask(&mut self) {
        if self.is_asleep() {
            self.is_resting = false;
            self.restart();
        } else {
            self.helper.ask();
        }
    }

    pub fn repair(&mut self) {
        if self.is_resting || self.helper.board().is_void() {
            return self.rest();
        }
        self.reap();
        let (now, started_at) = (Instant::now(), self.helper.started_at);
        let lately = now.checked_sub(HUNG).filter(|&time| time > started_at);
        if let Some(trial) = self.trial.take() {
            return self.judge(trial, lately.unwrap_or(started_at));
        }
        let board = self.helper.board();
        let (has_ended, is_hung) =
            (board.is_silent, lately.is_some_and(|time| !board.is_complete_since(time)));
        let (has_fault, is_complete) =
            (board.has_fault_since(started_at), board.is_complete_since(started_at));
        drop(board);
        if !(has_ended || is_hung || has_fault) {
            self.backoff = if is_complete { BACKOFF.0 } else { self.backoff };
        } else if now - self.tried_at >= self.backoff && (has_ended || self.ending.is_empty()) {
            (self.tried_at, self.backoff) = (now, (self.backoff * 2).min(BACKOFF.1));
            match has_ended {
                true => self.restart(),
                false => self.trial = Some(Helper::start(&mut self.command(), Board::new(self.vendor))),
            }
        }
    }

    pub fn rest(&mut self) {
        self.reap();
        if !mem::replace(&mut self.is_resting, true) {
            self.ending.extend(self.trial.take().and_then(|mut trial| trial.kill()));
            self.helper = Helper::absent(self.retire());
        }
    }

    /// Rests, and leaves out of the totals what the GPUs count meanwhile.
    pub fn interrupt(&mut self) {
        self.rest();
        self.helper.board().interrupt();
    }

    /// Rests, and gives the helpers `patience` to end.
    pub fn end(&mut self, patience: Duration) {
        self.rest();
        let deadline = Instant::now() + patience;
        while !self.has_ended() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    pub fn has_ended(&mut self) -> bool {
        self.reap();
        self.is_resting && self.ending.is_empty()
    }

    /// The next request starts a helper that polls at the new pace.
    pub fn set_window(&mut self, window: Duration) {
        if mem::replace(&mut self.window, window) != window {
            self.rest();
        }
    }

    /// `lately` is the time since which a GPU must have answered the present helper to count as well.
    fn judge(&mut self, mut trial: Helper, lately: Instant) {
        let (before, after) =
            (self.helper.board().well_since(lately), trial.board().well_since(trial.started_at));
        if after.is_superset(&before) && after != before {
            let earlier = self.retire();
            trial.board().succeed(earlier);
            self.helper = trial;
        } else if trial.board().is_complete_since(trial.started_at) || trial.started_at.elapsed() >= HUNG {
            self.ending.extend(trial.kill());
        } else {
            self.trial = Some(trial);
        }
    }

    fn restart(&mut self) {
        self.tried_at = Instant::now();
        self.helper = Helper::start(&mut self.command(), self.retire());
    }

    /// Ends the helper, and takes its board out of its reach.
    fn retire(&mut self) -> Board {
        let board = mem::replace(&mut *self.helper.board(), Board::new(self.vendor));
        self.ending.extend(self.helper.kill());
        board
    }

    fn reap(&mut self) {
        self.ending.retain_mut(|process| matches!(process.try_wait(), Ok(None)));
    }

    fn command(&self) -> Command {
        let period = humantime::format_duration((self.window / 4).clamp(PERIOD.0, PERIOD.1)).to_string();
        let mut command = Command::new(&self.program);
        command.arg0("papi-exporter").args(["gpu-helper", self.vendor.name(), &period]);
        command.args(self.helper.board().knows_cuda().then_some("--without-cuda"));
        command.arg("--path.rootfs").arg(&self.root);
        // So that the process which it starts for libcuda is killed with it.
        command.process_group(0);
        command
    }
}
