//! One helper process, and the board that its messages go to.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process_group};
use rustix::thread::CapabilitySet;

use super::board::Board;
use super::message::Message;
use crate::host::GpuFault;
use crate::source::limit_capabilities;

pub struct Helper {
    process: Option<Child>,
    shared: Arc<(Mutex<Board>, Condvar)>,
    pub started_at: Instant,
}

impl Helper {
    /// One that has no process, and keeps `board` as it is.
    pub fn absent(board: Board) -> Self {
        Self { process: None, shared: Arc::new((board.into(), Condvar::new())), started_at: Instant::now() }
    }

    /// A failure to start shows on the board.
    pub fn start(command: &mut Command, board: Board) -> Self {
        let mut helper = Self::absent(board);
        helper.board().is_silent = false;
        if let Err(error) = helper.spawn(command) {
            let problem =
                GpuFault::Failed.because(format!("cannot start the process that reads GPUs: {error}"));
            let mut board = helper.board();
            board.accept(Message::Count(Err(problem)));
            board.is_silent = true;
        }
        helper
    }

    pub fn board(&self) -> MutexGuard<'_, Board> {
        lock(&self.shared.0)
    }

    /// Has the GPUs polled now.
    pub fn ask(&mut self) {
        if let Some(input) = self.process.as_mut().and_then(|process| process.stdin.as_mut()) {
            // If the helper has ended, its output tells so.
            drop(input.write_all(b"\n"));
        }
    }

    pub fn wait_for_reports(&self, since: Instant, deadline: Instant) {
        let left = deadline.saturating_duration_since(Instant::now());
        drop(self.shared.1.wait_timeout_while(self.board(), left, |board| !board.is_complete_since(since)));
    }

    /// Kills the process, and returns it to be waited for.
    pub fn kill(&mut self) -> Option<Child> {
        let process = self.process.take()?;
        _ = kill_process_group(Pid::from_child(&process), Signal::KILL);
        Some(process)
    }

    fn spawn(&mut self, command: &mut Command) -> io::Result<()> {
        let process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let output = self.process.insert(process).stdout.take().expect("it is piped");
        let shared = self.shared.clone();
        thread::Builder::new().spawn(move || listen(output, &shared.0, &shared.1)).map(drop)
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.kill();
    }
}

fn listen(output: ChildStdout, board: &Mutex<Board>, changed: &Condvar) {
    limit_capabilities(CapabilitySet::empty());
    let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
    // A vendor's library may print lines of its own.
    for message in lines.filter_map(|line| serde_json::from_slice(&line).ok()) {
        lock(board).accept(message);
        changed.notify_all();
    }
    lock(board).is_silent = true;
    changed.notify_all();
}

fn lock(board: &Mutex<Board>) -> MutexGuard<'_, Board> {
    board.lock().unwrap_or_else(PoisonError::into_inner)
}
