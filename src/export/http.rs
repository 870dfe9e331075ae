//! The HTTP endpoints.

use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::extract::State;
use axum::http::header::{CONTENT_ENCODING, CONTENT_TYPE, VARY};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::{ProcessMeter, negotiate, render};
use crate::scheduler::Scheduler;

pub struct Exporter {
    scheduler: Mutex<Scheduler>,
    process: ProcessMeter,
}

impl Exporter {
    pub fn new(scheduler: Scheduler, process: ProcessMeter) -> Arc<Self> {
        Arc::new(Self { scheduler: Mutex::new(scheduler), process })
    }

    pub fn scheduler(&self) -> MutexGuard<'_, Scheduler> {
        self.scheduler.lock().expect("the scheduler has not panicked")
    }

    /// The routes exist only once the counters are open, so to answer is to be ready.
    pub fn router(self: &Arc<Self>) -> Router {
        Router::new()
            .route("/metrics", get(metrics))
            .route("/", get(Html(include_str!("index.html"))))
            .route("/-/healthy", get("Healthy\n"))
            .route("/-/ready", get("Ready\n"))
            .fallback((StatusCode::NOT_FOUND, "Not found. The metrics are at /metrics.\n"))
            .with_state(self.clone())
    }
}

// A reading takes microseconds a group, less than handing it to another thread would.
async fn metrics(State(exporter): State<Arc<Exporter>>, request: HeaderMap) -> Response {
    let format = negotiate::format(&request);
    let snapshot = exporter.scheduler().snapshot();
    let body = render(snapshot, exporter.process.read(), format);
    let headers = [(CONTENT_TYPE, format.content_type()), (VARY, "Accept, Accept-Encoding")];
    if !negotiate::accepts_gzip(&request) {
        return (headers, body).into_response();
    }
    let mut encoder = GzEncoder::new(Vec::with_capacity(body.len() / 4), Compression::fast());
    let compressed = encoder.write_all(body.as_bytes()).and_then(|()| encoder.finish());
    (headers, [(CONTENT_ENCODING, "gzip")], compressed.expect("writing to memory cannot fail"))
        .into_response()
}
