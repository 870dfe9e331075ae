//! Opens the exporter's port and its control socket.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::str::FromStr;

use nix::unistd::Group;
use tokio::net::{TcpListener, UnixListener};

use super::{Error, Flags};
use crate::control::ControlSocket;

/// The addresses to try, in order. There are none for `none`.
#[derive(Clone, Debug)]
pub struct ListenAddress(Vec<SocketAddr>);

impl FromStr for ListenAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("none") {
            return Ok(Self(Vec::new()));
        }
        if let Some(port) = text.strip_prefix(':').and_then(|port| port.parse().ok()) {
            return Ok(Self(vec![
                (Ipv6Addr::UNSPECIFIED, port).into(),
                (Ipv4Addr::UNSPECIFIED, port).into(),
            ]));
        }
        let addresses = text
            .to_socket_addrs()
            .map_err(|error| format!("{error}; write 127.0.0.1:10137, :10137 or none"))?;
        Ok(Self(addresses.collect()))
    }
}

impl ListenAddress {
    pub fn is_none(&self) -> bool {
        self.0.is_empty()
    }

    pub async fn bind(&self) -> Result<Option<TcpListener>, Error> {
        let Some(address) = self.0.last() else { return Ok(None) };
        TcpListener::bind(self.0.as_slice()).await.map(Some).map_err(|error| {
            let advice = match error.kind() {
                ErrorKind::AddrInUse => {
                    "stop the program that has the port, or choose another with --web.listen-address"
                }
                _ => "give --web.listen-address an address of this machine, and a port above 1023",
            };
            Error::Failed(format!("cannot listen on {address}: {error}; {advice}"))
        })
    }
}

/// A group's name or number.
pub fn group_id(text: &str) -> Result<u32, &'static str> {
    let by_name = || Some(Group::from_name(text).ok()??.gid.as_raw());
    text.parse().ok().or_else(by_name).ok_or("there is no such group; `getent group` lists them")
}

/// It is an error only if the socket was asked for: an ordinary user cannot make the default one.
pub fn control_socket(flags: &Flags) -> Result<Option<(ControlSocket, UnixListener)>, Error> {
    let path = flags.control_socket();
    match ControlSocket::bind(&path, flags.control_group) {
        Ok((socket, listener)) => Ok(Some((socket, UnixListener::from_std(listener)?))),
        Err(error) => {
            let message = format!(
                "cannot open the control socket {}: {error}; choose another with --control.socket",
                path.display()
            );
            if flags.control_socket.is_some() || flags.control_group.is_some() {
                return Err(Error::Failed(message));
            }
            tracing::warn!("`pause` cannot reach this exporter: {message}");
            Ok(None)
        }
    }
}
