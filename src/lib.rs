//! Hardware performance counters as Prometheus metrics.
//!
//! Plain data passes from stage to stage, and no stage imports a later one:
//! [`config`] → [`catalog`] → [`plan`] → [`source`] → [`scheduler`] → [`export`] → [`control`].
//! [`formula`] and [`host`] serve them all, and [`cli`] puts them together.

pub mod catalog;
pub mod cli;
pub mod config;
pub mod control;
mod dynamic;
pub mod export;
pub mod formula;
pub mod host;
pub mod plan;
pub mod scheduler;
pub mod source;
