//! Pushes snapshots to an OpenTelemetry collector, on a thread of its own so that no collector can delay a scrape.

mod names;
mod resource;
mod streams;
mod transport;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use opentelemetry_sdk::Resource;
use streams::Streams;
use tokio::sync::watch;
use tokio::time::{MissedTickBehavior, interval, timeout};
pub use transport::Destination;
use transport::Transport;

use super::process::unix_time;
use super::{Exporter, Observation};
use crate::scheduler::Scheduler;

/// The longest that a destination gets for the last values, at a reload or at exit.
const FAREWELL: Duration = Duration::from_secs(3);

pub struct Pusher(watch::Sender<Order>);

#[derive(Clone)]
struct Order {
    /// The last values for the destination so far.
    last: Option<Observation>,
    /// Absent to end.
    next: Option<Arc<Destination>>,
}

struct Worker {
    exporter: Arc<Exporter>,
    resource: Resource,
    streams: Streams,
    is_failing: bool,
}

impl Pusher {
    /// `is_first` tells that the exporter has only just started, so that sums can begin as a scrape's do.
    pub fn start(exporter: Arc<Exporter>, destination: Destination, is_first: bool) -> io::Result<Self> {
        let (orders, inbox) = watch::channel(Order { last: None, next: Some(destination.into()) });
        let runtime =
            tokio::runtime::Builder::new_current_thread().max_blocking_threads(1).enable_all().build()?;
        let resource = resource::describe(exporter.scheduler().host());
        exporter.service().pushes.get_or_insert_default();
        let baseline = (!is_first).then(|| exporter.observe(Scheduler::fresh_snapshot));
        std::thread::Builder::new().name("papi-otlp".into()).spawn(move || {
            let streams = Streams::new(&resource, baseline.as_ref());
            drop(baseline);
            runtime.block_on(Worker { exporter, resource, streams, is_failing: false }.run(inbox));
            runtime.shutdown_background();
        })?;
        Ok(Self(orders))
    }

    /// After a reload. `last` was taken just before it.
    pub fn redirect(&self, last: Observation, next: Destination) {
        self.0.send_replace(Order { last: Some(last), next: Some(next.into()) });
    }

    /// Pushes `last` and ends. It does so even if the result, which waits for that, is dropped.
    pub fn finish(self, last: Observation) -> impl Future<Output = ()> {
        self.0.send_replace(Order { last: Some(last), next: None });
        async move { _ = timeout(FAREWELL + Duration::from_millis(500), self.0.closed()).await }
    }
}

impl Worker {
    async fn run(mut self, mut inbox: watch::Receiver<Order>) {
        let mut next = inbox.borrow_and_update().next.clone();
        while let Some(destination) = next {
            let transport = Transport::new(&destination);
            tokio::select! {
                biased;
                changed = inbox.changed() => if changed.is_err() { return },
                () = self.push_regularly(&transport, destination.otlp.interval) => {}
            }
            let order = inbox.borrow_and_update().clone();
            next = order.next;
            let is_moving = next.as_ref().is_some_and(|next| next.otlp.endpoint != destination.otlp.endpoint);
            // Made before the old collector gets its time, so that nothing falls between the two.
            let fresh = is_moving.then(|| Streams::new(&self.resource, order.last.as_ref()));
            if let Some(last) = order.last.filter(|_| is_moving || next.is_none()) {
                self.push(&transport, last, true).await;
            }
            if let Some((fresh, next)) = fresh.zip(next.as_ref()) {
                (self.streams, self.is_failing) = (fresh, false);
                tracing::info!("pushing to {} from now on", next.otlp);
            }
        }
    }

    async fn push_regularly(&mut self, transport: &Transport, period: Duration) {
        // Prometheus takes one sample a millisecond, and a push may have just been cut short.
        tokio::time::sleep(Duration::from_millis(1)).await;
        let mut ticks = interval(period);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            ticks.tick().await;
            self.push(transport, self.exporter.observe(Scheduler::snapshot), false).await;
        }
    }

    /// Nothing is kept for a later try: the next push has the same sums, and newer.
    async fn push(&mut self, transport: &Transport, observation: Observation, is_last: bool) {
        if self.streams.is_past(&observation.snapshot) {
            return;
        }
        let (requests, points) = self.streams.collect(&observation, is_last);
        let patience = if is_last { FAREWELL } else { Duration::MAX };
        let send_all = async {
            // Points that the collector rejects in one request are no reason to withhold the others.
            let mut rejected = 0;
            for request in requests {
                rejected += transport.send(&request).await?;
            }
            if rejected == 0 {
                Ok(())
            } else {
                Err(format!("it rejected {rejected} of {points} points; see its log"))
            }
        };
        let outcome =
            timeout(patience, send_all).await.unwrap_or_else(|_| Err("it did not answer in time".into()));

        let was_failing = std::mem::replace(&mut self.is_failing, outcome.is_err());
        match &outcome {
            Err(why) if !was_failing => {
                tracing::warn!("cannot push to {transport}, and will keep trying: {why}")
            }
            Ok(()) if was_failing => tracing::info!("pushing to {transport} works again"),
            _ => {}
        }
        if let Some(pushes) = &mut self.exporter.service().pushes {
            pushes.tried += 1;
            match outcome {
                Ok(()) => (pushes.points, pushes.succeeded_at) = (pushes.points + points, Some(unix_time())),
                Err(_) => pushes.failed += 1,
            }
        }
    }
}
