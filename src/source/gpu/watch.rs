//! Keeps one vendor's helper process running.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::board::Board;
use super::message::Message;
use crate::host::{GpuFault, GpuVendor};

/// The least and the most time between polls.
const PERIOD: (Duration, Duration) = (Duration::from_millis(110), Duration::from_secs(1));
/// The first and the longest wait before a helper with a fault is replaced.
const BACKOFF: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(60));
/// A call that takes this long is given up, with its helper.
const HUNG: Duration = Duration::from_secs(30);

pub struct Watch {
    pub vendor: GpuVendor,
    pub window: Duration,
    command: Command,
    shared: Arc<Shared>,
    helper: Option<Child>,
    /// Killed helpers. One that is stuck in the kernel stays here for as long.
    ending: Vec<Child>,
    /// When the helper was started. Nothing while it rests.
    started_at: Option<Instant>,
    well_at: Instant,
    backoff: Duration,
}

struct Shared {
    board: Mutex<Board>,
    /// The process whose messages count.
    speaker: Mutex<Option<u32>>,
    changed: Condvar,
}

impl Watch {
    pub fn new(program: &Path, vendor: GpuVendor, root: &Path, window: Duration) -> Self {
        let period = humantime::format_duration((window / 4).clamp(PERIOD.0, PERIOD.1)).to_string();
        let mut command = Command::new(program);
        command.arg0("papi-exporter").args(["gpu-helper", vendor.name(), &period, "--path.rootfs"]).arg(root);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let shared =
            Shared { board: Board::new(vendor).into(), speaker: Mutex::default(), changed: Condvar::new() };
        Self {
            vendor,
            window,
            command,
            shared: shared.into(),
            helper: None,
            ending: Vec::new(),
            started_at: None,
            well_at: Instant::now(),
            backoff: BACKOFF.0,
        }
    }

    pub fn board(&self) -> MutexGuard<'_, Board> {
        lock(&self.shared.board)
    }

    pub fn is_resting(&self) -> bool {
        self.started_at.is_none()
    }

    /// Has the GPUs polled now.
    pub fn ask(&mut self) {
        if self.is_resting() {
            self.start();
        } else if let Some(input) = self.helper.as_mut().and_then(|helper| helper.stdin.as_mut()) {
            // If the helper has ended, its output tells so.
            drop(input.write_all(b"\n"));
        }
    }

    pub fn wait_for_reports(&self, since: Instant, deadline: Instant) {
        let left = deadline.saturating_duration_since(Instant::now());
        drop(
            self.shared
                .changed
                .wait_timeout_while(self.board(), left, |board| !board.is_complete_since(since)),
        );
    }

    /// A new process has new handles, which is how a GPU is found again after a reset.
    pub fn repair(&mut self) {
        self.reap();
        let (now, Some(started_at)) = (Instant::now(), self.started_at) else { return };
        let recently = now.checked_sub(HUNG / 2).map_or(started_at, |time| time.max(started_at));
        let board = self.board();
        let (is_well, has_failed) = (board.is_well_since(recently), board.is_silent || board.has_fault());
        drop(board);
        if is_well {
            (self.well_at, self.backoff) = (now, BACKOFF.0);
        } else if (has_failed || now - self.well_at >= HUNG)
            && now - started_at >= self.backoff
            && self.ending.is_empty()
        {
            self.backoff = (self.backoff * 2).min(BACKOFF.1);
            self.rest();
            self.start();
        }
    }

    pub fn rest(&mut self) {
        self.reap();
        self.started_at = None;
        if let Some(mut helper) = self.helper.take() {
            *lock(&self.shared.speaker) = None;
            drop(helper.kill());
            self.ending.push(helper);
        }
    }

    fn reap(&mut self) {
        self.ending.retain_mut(|helper| matches!(helper.try_wait(), Ok(None)));
    }

    fn start(&mut self) {
        self.well_at = Instant::now();
        self.started_at = Some(self.well_at);
        self.board().is_silent = false;
        let started = self.command.spawn().and_then(|helper| {
            let (shared, id) = (self.shared.clone(), helper.id());
            *lock(&shared.speaker) = Some(id);
            let output = self.helper.insert(helper).stdout.take().expect("it is piped");
            thread::Builder::new().spawn(move || shared.listen(id, output))
        });
        if let Err(error) = started {
            let problem =
                GpuFault::Failed.because(format!("cannot start the process that reads GPUs: {error}"));
            let mut board = self.board();
            board.accept(Message::Count(Err(problem)));
            board.is_silent = true;
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.rest();
    }
}

impl Shared {
    fn listen(&self, id: u32, output: ChildStdout) {
        let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
        // A vendor's library may print lines of its own.
        let messages = lines.filter_map(|line| serde_json::from_slice(&line).ok());
        for message in messages.map(Some).chain([None]) {
            let speaker = lock(&self.speaker);
            if *speaker != Some(id) {
                return;
            }
            match message {
                Some(message) => lock(&self.board).accept(message),
                None => lock(&self.board).is_silent = true,
            }
            self.changed.notify_all();
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
