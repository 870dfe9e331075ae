//! What each path answers. No request changes anything.

use bytes::Bytes;
use hyper::header::{ALLOW, CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderValue, VARY};
use hyper::http::request::Parts;
use hyper::{Method, Response, StatusCode};

use super::{negotiate, page};
use crate::export::Exporter;
use crate::scheduler::Scheduler;

/// These need no credentials.
pub fn is_probe(request: &Parts) -> bool {
    matches!(request.uri.path(), "/-/healthy" | "/-/ready")
}

/// The server starts once the counters are open, so to answer is to be ready.
pub fn answer(exporter: &Exporter, request: &Parts) -> Response<Bytes> {
    if !matches!(request.method, Method::GET | Method::HEAD) {
        let mut refusal = plain(StatusCode::METHOD_NOT_ALLOWED, "Only GET and HEAD are allowed.\n");
        refusal.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
        return refusal;
    }
    match request.uri.path() {
        "/metrics" => metrics(exporter, &request.headers),
        "/plan.json" => typed("application/json", page::describe(exporter.scheduler().plan())),
        "/-/healthy" => plain(StatusCode::OK, "Healthy\n"),
        "/-/ready" => plain(StatusCode::OK, "Ready\n"),
        path => match page::file(path) {
            Some((content_type, text)) => typed(content_type, text),
            None => plain(StatusCode::NOT_FOUND, "Not found. The metrics are at /metrics.\n"),
        },
    }
}

pub fn plain(status: StatusCode, text: &'static str) -> Response<Bytes> {
    let mut response = typed("text/plain; charset=utf-8", text);
    *response.status_mut() = status;
    response
}

fn typed(content_type: &'static str, body: impl Into<Bytes>) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

// A reading takes microseconds a group, less than handing it to another thread would.
fn metrics(exporter: &Exporter, request: &HeaderMap) -> Response<Bytes> {
    let format = negotiate::format(request);
    let (observation, is_gzip) = (exporter.observe(Scheduler::snapshot), negotiate::accepts_gzip(request));
    let mut response = typed(format.content_type(), exporter.bodies().make(&observation, format, is_gzip));
    response.headers_mut().insert(VARY, HeaderValue::from_static("Accept, Accept-Encoding"));
    if is_gzip {
        response.headers_mut().insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    }
    response
}
