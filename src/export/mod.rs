//! Snapshots out: as Prometheus text, over HTTP.

mod families;
mod http;
mod negotiate;
mod process;
mod text;

pub use http::Exporter;
pub use process::{Process, ProcessMeter};
pub use text::{Format, render};
