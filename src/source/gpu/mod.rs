//! GPUs. A helper process for each vendor makes the slow calls, so that no fault of theirs reaches a scrape.

mod amd;
mod board;
mod child;
mod cuda;
mod gpu_metrics;
mod helper;
mod kfd;
mod message;
mod nvidia;
mod presence;
mod tally;
mod watch;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use board::GpuValue;
pub use cuda::write_cuda_attributes;
pub use helper::run_gpu_helper;
use watch::Watch;

use crate::host::{GpuFault, GpuId, GpuProblem, GpuVendor, Gpus, Host, Quantity};

/// The helpers end this long after the last request.
const IDLE: Duration = Duration::from_secs(300);
/// How long a request waits for a poll that was made for it.
const POLL_WAIT: Duration = Duration::from_secs(2);

pub struct GpuSource {
    /// This program, which is also the helper.
    program: PathBuf,
    /// How long [`Self::follow`] waits for the first reports.
    patience: Duration,
    /// Set while GPUs are wanted.
    window: Option<Duration>,
    watches: Vec<Watch>,
    requested_at: Duration,
    is_paused: bool,
}

impl GpuSource {
    pub fn new(program: &Path, patience: Duration) -> Self {
        Self {
            program: program.to_owned(),
            patience,
            window: None,
            watches: Vec::new(),
            requested_at: Duration::ZERO,
            is_paused: false,
        }
    }

    /// Starts or stops watching the vendors that may be here. A value is good for `window`. Returns whether
    /// that may have changed [`Self::describe`].
    pub fn follow(&mut self, host: &Host, window: Duration, is_wanted: bool) -> bool {
        let was_wanted = std::mem::replace(&mut self.window, is_wanted.then_some(window)).is_some();
        if is_wanted == was_wanted {
            self.watches.iter_mut().for_each(|watch| watch.set_window(window));
            return false;
        }
        let vendors = if is_wanted { presence::vendors(&host.root) } else { Vec::new() };
        let watches =
            vendors.into_iter().map(|vendor| Watch::new(&self.program, vendor, host.root.path(), window));
        let mut before = std::mem::replace(&mut self.watches, watches.collect());
        before.iter_mut().for_each(|watch| watch.end(self.patience));
        self.poll(self.patience);
        before.len() != self.watches.len()
    }

    /// Ends the helpers, and with them every handle of a GPU, until the first request after the pause.
    pub fn set_paused(&mut self, is_paused: bool) {
        self.is_paused = is_paused;
        self.watches.iter_mut().filter(|_| is_paused).for_each(Watch::interrupt);
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Whether no helper is left.
    pub fn is_released(&mut self) -> bool {
        self.watches.iter_mut().all(Watch::has_ended)
    }

    /// The GPUs as last reported.
    pub fn describe(&self, host: &Host) -> Gpus {
        let mut gpus = Gpus::default();
        self.watches.iter().for_each(|watch| watch.helper.board().describe(host, &mut gpus));
        gpus
    }

    /// Each GPU or instance with each process that computes on it.
    pub fn processes(&self) -> Vec<(GpuId, u32)> {
        let watches = self.watches.iter().filter(|_| !self.is_paused);
        watches.flat_map(|watch| watch.helper.board().processes(watch.window)).collect()
    }

    /// What the files alone tell, which is nothing of NVIDIA's.
    pub fn describe_offline(host: &Host) -> Gpus {
        let (mut board, mut gpus) = (board::Board::new(GpuVendor::Amd), Gpus::default());
        amd::messages_once(&host.root).into_iter().for_each(|message| board.accept(message));
        board.describe(host, &mut gpus);
        gpus
    }

    /// Notes that values are wanted. It waits only if the helpers had ended for want of requests.
    pub fn request(&mut self, now: Duration) {
        self.requested_at = now;
        if self.watches.iter().any(Watch::is_asleep) {
            self.refresh();
        }
        self.maintain(now);
    }

    /// Waits for values that are newer than this call.
    pub fn refresh(&mut self) {
        self.poll(POLL_WAIT);
    }

    /// Replaces the helpers that need it, or ends them all if nobody asks.
    pub fn maintain(&mut self, now: Duration) {
        let is_idle = now.saturating_sub(self.requested_at) >= IDLE;
        self.watches.iter_mut().for_each(if is_idle { Watch::rest } else { Watch::repair });
    }

    /// Gives `take` the value, unless it is older than the window.
    pub fn with_value<T>(
        &self,
        gpu: GpuId,
        quantity: Quantity,
        take: impl FnOnce(GpuValue) -> T,
    ) -> Result<T, GpuProblem> {
        let watch = self.watches.iter().find(|watch| watch.vendor == gpu.vendor);
        let watch = watch.ok_or_else(|| GpuFault::Lost.because(format!("{gpu} is not watched")))?;
        watch.helper.board().value(gpu, quantity, watch.window).map(take)
    }

    /// Has every GPU polled now, and gives them `patience` to report.
    fn poll(&mut self, patience: Duration) {
        if self.is_paused {
            return;
        }
        let asked = Instant::now();
        self.watches.iter_mut().for_each(Watch::ask);
        self.watches.iter().for_each(|watch| watch.helper.wait_for_reports(asked, asked + patience));
    }
}
