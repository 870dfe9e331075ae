//! What `stat` prints.

use std::io::{self, Write};
use std::time::Duration;

use serde_json::{Map, Value, json};

use crate::catalog::WORKLOAD_PREFIX;
use crate::cli::output;
use crate::cli::survey::Format;
use crate::plan::Metric;
use crate::scheduler::Outcome;

pub struct Report<'a> {
    pub metrics: &'a [Metric],
    pub outcomes: Vec<Outcome>,
    pub elapsed: Duration,
    /// In bytes, of the largest process.
    pub peak_memory: Option<u64>,
    pub is_user_only: bool,
    pub remark: Option<String>,
}

impl Report<'_> {
    pub fn write(&self, out: &mut impl Write, format: Format) -> io::Result<()> {
        let rows = self.metrics.iter().zip(&self.outcomes);
        let rows = rows.map(|(metric, outcome)| {
            (&metric.name[WORKLOAD_PREFIX.len()..], metric.family.unit.as_deref(), outcome)
        });
        let counted =
            rows.clone().filter_map(|(name, unit, outcome)| Some((name, unit, *outcome.as_ref().ok()?)));
        let missing = rows.filter_map(|(name, _, outcome)| Some((name, outcome.as_ref().err()?)));
        let is_narrowed = self.is_user_only && self.outcomes.iter().any(Result::is_ok);
        let narrowed = is_narrowed.then_some(
            "only the user domain was counted, as the kernel's takes CAP_PERFMON; the clocks include both",
        );
        let notes: Vec<_> = narrowed.into_iter().chain(self.remark.as_deref()).collect();
        if format == Format::Json {
            let number = |value: f64| {
                if value as u64 as f64 == value { Value::from(value as u64) } else { value.into() }
            };
            let report = json!({
                "metrics": Map::from_iter(counted.clone().map(|(name, _, (value, _))| (name.into(), number(value)))),
                "coverage": Map::from_iter(counted.map(|(name, _, (_, coverage))| (name.into(), coverage.into()))),
                "not_counted": Map::from_iter(missing.map(|(name, why)| (name.into(), json!({"reason": why.reason.label(), "detail": why.detail})))),
                "elapsed_seconds": self.elapsed.as_secs_f64(), "peak_memory_bytes": self.peak_memory,
                "domain": if self.is_user_only { "user" } else { "all" }, "notes": notes,
            });
            return output::json(out, &report);
        }

        let row = |name: &str, value, unit: &str, coverage| {
            [name.to_owned(), readable(value), unit.to_owned(), coverage]
        };
        let mut rows: Vec<_> = counted
            .map(|(name, unit, (value, coverage))| {
                row(name, value, unit.unwrap_or_default(), format!("{:.0}%", coverage * 100.0))
            })
            .chain([row("elapsed", self.elapsed.as_secs_f64(), "seconds", String::new())])
            .chain(self.peak_memory.map(|bytes| row("peak memory", bytes as f64, "bytes", String::new())))
            .collect();
        let width = rows.iter().map(|row| row[1].len()).max().unwrap_or(0);
        rows.iter_mut().for_each(|row| row[1] = format!("{:>width$}", row[1]));
        writeln!(out)?;
        output::table(out, ["METRIC", &format!("{:>width$}", "VALUE"), "UNIT", "COVERAGE"], rows)?;
        let missing: Vec<_> = missing
            .map(|(name, why)| [name.to_owned(), why.reason.label().to_owned(), why.detail.to_string()])
            .collect();
        if !missing.is_empty() {
            writeln!(out)?;
            output::table(out, ["NOT COUNTED", "REASON", "DETAIL"], missing)?;
        }
        notes.iter().try_for_each(|note| writeln!(out, "note: {note}"))
    }
}

/// `1,234,567` or `0.1234`.
fn readable(value: f64) -> String {
    if value.fract() != 0.0 && value.abs() < 1000.0 {
        return format!("{value:.*}", (3 - value.abs().log10().floor() as i32).clamp(1, 12) as usize);
    }
    let digits = format!("{:.0}", value.abs());
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if value < 0.0 { "-" } else { "" }, groups.join(","))
}
