//! The log, on standard error, in the formats that Prometheus's own programs offer.

use std::fmt;
use std::io;
use std::time::SystemTime;

use clap::{Args, ValueEnum};
use tracing::field::Field;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;

#[derive(Args)]
#[group(skip)]
pub struct Flags {
    /// The least severity that is logged
    #[arg(
        long = "log.level",
        value_name = "LEVEL",
        default_value = "info",
        global = true,
        ignore_case = true
    )]
    level: Level,
    /// How log lines are written
    #[arg(
        long = "log.format",
        value_name = "FORMAT",
        default_value = "logfmt",
        global = true,
        ignore_case = true
    )]
    log_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Logfmt,
    Json,
}

pub fn start(flags: &Flags) {
    let level = match flags.level {
        Level::Debug => LevelFilter::DEBUG,
        Level::Info => LevelFilter::INFO,
        Level::Warn => LevelFilter::WARN,
        Level::Error => LevelFilter::ERROR,
    };
    // The libraries' own lines could hold a request's headers.
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .log_internal_errors(false)
        .event_format(flags.log_format);
    tracing_subscriber::registry().with(own).with(lines).init();
}

impl<S, N> FormatEvent<S, N> for Format
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        _: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut message = String::new();
        event.record(&mut |_: &Field, value: &dyn fmt::Debug| message = format!("{value:?}"));
        // Quoted, so that a user's text cannot begin a line of its own.
        let message = serde_json::Value::String(message);
        let (time, level) = (humantime::format_rfc3339_millis(SystemTime::now()), event.metadata().level());
        match self {
            Self::Logfmt => writeln!(writer, "time={time} level={level} msg={message}"),
            Self::Json => writeln!(writer, r#"{{"time":"{time}","level":"{level}","msg":{message}}}"#),
        }
    }
}
