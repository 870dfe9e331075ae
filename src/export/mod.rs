//! Snapshots out: as Prometheus text over HTTP, and as OTLP.

mod exporter;
mod families;
mod http;
mod otlp;
mod process;
mod text;

pub use exporter::{Exporter, Observation, Pushes, Service};
pub use http::WebServer;
pub use otlp::{Destination, Pusher};
pub use process::{Process, ProcessMeter};
pub use text::{Bodies, Format, render};
