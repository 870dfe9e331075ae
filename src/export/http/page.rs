//! The live page: its files, and what it needs to know besides a scrape.

use serde_json::{Map, json};

use crate::catalog::Reason;
use crate::plan::Plan;

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// The type and the text of one of its files.
pub fn file(path: &str) -> Option<(&'static str, &'static str)> {
    Some(match path {
        "/" => ("text/html; charset=utf-8", include_str!("page/index.html")),
        "/page.css" => ("text/css; charset=utf-8", include_str!("page/page.css")),
        "/page.js" => (SCRIPT, include_str!("page/page.js")),
        "/scrape.js" => (SCRIPT, include_str!("page/scrape.js")),
        _ => return None,
    })
}

/// It reads no counter.
pub fn describe(plan: &Plan) -> String {
    let metrics = plan.all_metrics().map(|metric| {
        let details = metric.absent.iter().map(|(why, _)| (why.reason.label().to_owned(), (*why.detail).into()));
        json!({
            "name": metric.name, "family": metric.family.to_string(), "type": metric.family.metric_type.name(),
            "unit": metric.family.unit, "help": metric.help, "per": metric.per, "formulas": metric.formulas,
            "details": Map::from_iter(details),
        })
    });
    let reasons = Reason::ALL.iter().map(|reason| (reason.label().to_owned(), reason.meaning().into()));
    json!({"host": crate::export::process::host_name(), "metrics": Vec::from_iter(metrics), "reasons": Map::from_iter(reasons)}).to_string()
}
