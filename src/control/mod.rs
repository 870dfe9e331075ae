//! The control socket, over which profilers ask a running exporter to let go of the counters. A connection
//! carries one request and one reply, each a line of JSON.

mod client;
mod leases;
mod socket;

use std::time::Duration;

pub use client::{ControlError, ask};
pub use leases::serve;
use serde::{Deserialize, Serialize};
pub use socket::ControlSocket;

pub const DEFAULT_SOCKET: &str = "/run/papi-exporter/control.sock";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Cpu,
    Gpu,
}

/// Without `only`, a pause is of both sources.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Request {
    /// A pause for as long as the connection is open.
    Hold {
        only: Option<Source>,
    },
    /// A pause that outlasts the connection. It replaces one of the same name.
    Lease {
        name: String,
        only: Option<Source>,
        time: Duration,
    },
    Resume {
        name: String,
    },
}

/// Whether the request took effect, which a `Resume` of an unknown lease does not; or why it was refused.
type Reply = Result<bool, String>;
