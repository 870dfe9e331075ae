//! Chooses a scrape's format and compression from its request headers (RFC 9110, section 12).

use hyper::HeaderMap;
use hyper::header::{ACCEPT, ACCEPT_ENCODING, HeaderName};

use crate::export::Format;

pub fn format(headers: &HeaderMap) -> Format {
    let open_metrics = weight(headers, ACCEPT, &["application/openmetrics-text"]);
    let classic = weight(headers, ACCEPT, &["text/plain", "text/*", "*/*"]);
    if open_metrics > 0.0 && open_metrics >= classic { Format::OpenMetrics } else { Format::Classic }
}

pub fn accepts_gzip(headers: &HeaderMap) -> bool {
    weight(headers, ACCEPT_ENCODING, &["gzip", "*"]) > 0.0
}

/// The `q` of the first of `names` that the header has. They go from the most specific.
fn weight(headers: &HeaderMap, header: HeaderName, names: &[&str]) -> f32 {
    let of = |name: &&str| {
        let entries = headers
            .get_all(&header)
            .iter()
            .filter_map(|value| value.to_str().ok())
            .flat_map(|value| value.split(','));
        let weights = entries.filter_map(|entry| {
            let mut parts = entry.split(';').map(str::trim);
            parts.next().filter(|first| first.eq_ignore_ascii_case(name))?;
            let q = parts.find_map(|part| part.strip_prefix("q=").or_else(|| part.strip_prefix("Q=")));
            q.map_or(Some(1.0), |q| q.parse().ok())
        });
        weights.reduce(f32::max)
    };
    names.iter().find_map(of).unwrap_or(0.0)
}
