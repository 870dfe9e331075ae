//! Keeps a source paused for as long as any lease on it lasts.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

use super::{Reply, Request, Source};
use crate::export::Exporter;
use crate::scheduler::Paused;

const MAX_LEASES: usize = 512;
const MAX_REQUEST_BYTES: u64 = 1024;
const REQUEST_TIME: Duration = Duration::from_secs(10);
/// A process that is stuck in a GPU's driver may never end.
const RELEASE_TIME: Duration = Duration::from_secs(30);

struct Leases {
    exporter: Arc<Exporter>,
    /// How many leases there are on the CPUs, and on the GPUs.
    counts: Mutex<[usize; 2]>,
    /// Each with the task that ends it in time.
    named: Mutex<HashMap<String, (Lease, AbortHandle)>>,
}

/// Dropping it ends it.
struct Lease {
    leases: Arc<Leases>,
    only: Option<Source>,
    holder: String,
}

pub async fn serve(listener: UnixListener, exporter: Arc<Exporter>) {
    let leases = Arc::new(Leases { exporter, counts: Mutex::default(), named: Mutex::default() });
    // A few more than can hold a lease, so that the next one hears why not.
    let places = Arc::new(Semaphore::new(MAX_LEASES + 8));
    while let Ok(place) = places.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                let leases = leases.clone();
                tokio::spawn(async move { (leases.converse(stream).await, place) });
            }
            Err(_) => sleep(Duration::from_millis(100)).await,
        }
    }
}

impl Leases {
    async fn converse(self: Arc<Self>, mut stream: UnixStream) -> Option<()> {
        let peer = stream.peer_cred().ok()?;
        let mut line = String::new();
        let mut reader = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES));
        timeout(REQUEST_TIME, reader.read_line(&mut line)).await.ok()?.ok()?;
        let mut held = None;
        let reply: Reply = match serde_json::from_str(&line) {
            Ok(Request::Hold { only }) => {
                let holder = format!("process {} of user {}", peer.pid().unwrap_or(0), peer.uid());
                self.take(only, holder).await.map(|lease| held.insert(lease)).map(|_| true)
            }
            Ok(Request::Lease { name, only, time }) => {
                let holder = format!(
                    "the lease {name} of user {}, for {}",
                    peer.uid(),
                    humantime::format_duration(time)
                );
                self.take(only, holder).await.map(|lease| self.keep(name, lease, time)).map(|()| true)
            }
            Ok(Request::Resume { name }) => Ok(self.end(&name)),
            Err(_) => Err("it does not understand the request; use the same version as the exporter".into()),
        };
        stream.write_all((serde_json::to_string(&reply).ok()? + "\n").as_bytes()).await.ok()?;
        if held.is_some() {
            _ = stream.read(&mut [0]).await;
        }
        Some(())
    }

    /// Returns once the devices are really closed.
    async fn take(self: &Arc<Self>, only: Option<Source>, holder: String) -> Result<Lease, String> {
        if lock(&self.counts).iter().any(|&count| count >= MAX_LEASES) {
            return Err(format!("it has {MAX_LEASES} leases already; end some"));
        }
        self.count(only, 1);
        let what =
            only.map_or("counters and GPUs", |only| if only == Source::Cpu { "counters" } else { "GPUs" });
        tracing::info!("{what} are paused by {holder}");
        let lease = Lease { leases: self.clone(), only, holder };
        let released = async {
            while only != Some(Source::Cpu) && !self.exporter.scheduler().has_released_gpus() {
                sleep(Duration::from_millis(2)).await;
            }
        };
        let stuck =
            "its process that reads the GPUs is stuck in their driver; `--only cpu` frees the counters alone";
        timeout(RELEASE_TIME, released).await.map(|()| lease).map_err(|_| stuck.into())
    }

    fn keep(self: &Arc<Self>, name: String, lease: Lease, time: Duration) {
        let (leases, key) = (self.clone(), name.clone());
        let expiry = tokio::spawn(async move {
            sleep(time).await;
            leases.end(&key)
        });
        if let Some((_, earlier)) = lock(&self.named).insert(name, (lease, expiry.abort_handle())) {
            earlier.abort();
        }
    }

    fn end(&self, name: &str) -> bool {
        lock(&self.named).remove(name).map(|(_, expiry)| expiry.abort()).is_some()
    }

    fn count(&self, only: Option<Source>, change: isize) {
        let mut counts = lock(&self.counts);
        for (source, count) in [Source::Cpu, Source::Gpu].into_iter().zip(&mut *counts) {
            if only.is_none_or(|only| only == source) {
                *count = count.saturating_add_signed(change);
            }
        }
        self.exporter.scheduler().set_paused(Paused { cpu: counts[0] > 0, gpu: counts[1] > 0 });
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.leases.count(self.only, -1);
        tracing::info!("the pause by {} has ended", self.holder);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("a panic ends the process")
}
