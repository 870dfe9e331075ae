//! The HTTP server: TLS, who may ask, and how long a client may take.

mod connections;
mod negotiate;
mod page;
mod passwords;
mod routes;

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use connections::{Activity, Connections};
use http_body_util::Full;
use hyper::header::{AUTHORIZATION, CONNECTION, HeaderValue, WWW_AUTHENTICATE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use passwords::Passwords;
use rustls::pki_types::CertificateDer;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::Exporter;
use crate::config::{Diagnostic, WebConfig};
use crate::source::descriptor_limit;

/// Of a request's line and headers.
const MAX_REQUEST_BYTES: usize = 64 << 10;
/// The fewest and the most connections.
const CONNECTIONS: (usize, usize) = (8, 128);
/// Descriptors that neither counters nor connections get.
const OTHER_DESCRIPTORS: usize = 24;
/// How long responses under way may take to finish at exit.
const GRACE: Duration = Duration::from_secs(1);

pub struct WebServer {
    exporter: Arc<Exporter>,
    config: Mutex<Arc<WebConfig>>,
    connections: Connections,
    passwords: Passwords,
}

struct Client {
    address: IpAddr,
    /// Absent without TLS.
    certificates: Option<Vec<CertificateDer<'static>>>,
    activity: Arc<Activity>,
}

impl WebServer {
    pub fn new(exporter: Arc<Exporter>, config: WebConfig) -> Arc<Self> {
        let (connections, passwords) = Default::default();
        Arc::new(Self { exporter, config: Arc::new(config).into(), connections, passwords })
    }

    /// It holds from the next request on, on open connections too. A file that was cut short must not open the door.
    pub fn reconfigure(&self, config: WebConfig) -> Result<(), Diagnostic> {
        let guards = |web: &WebConfig| {
            let needs_certificate = web.tls.as_ref().is_some_and(|tls| !tls.admits(&[]));
            [
                ("TLS", web.tls.is_some()),
                ("client certificates", needs_certificate),
                ("passwords", !web.users.is_empty()),
            ]
        };
        if let Some(((guard, _), _)) =
            guards(&self.config()).into_iter().zip(guards(&config)).find(|(old, new)| old.1 && !new.1)
        {
            return Err(Diagnostic::new(
                format!("it would turn off {guard}"),
                "if that is meant, restart the exporter",
                None,
            ));
        }
        self.passwords.retain(&config.users);
        *self.config.lock().expect("a panic ends the process") = config.into();
        Ok(())
    }

    pub async fn accept(self: Arc<Self>, listener: TcpListener) {
        loop {
            let Ok((stream, peer)) = listener.accept().await else {
                // Descriptors have run out, or the client has gone already.
                tokio::time::sleep(Duration::from_millis(20)).await;
                continue;
            };
            let taken = self.exporter.scheduler().descriptors() + OTHER_DESCRIPTORS;
            let room =
                (descriptor_limit() as usize).saturating_sub(taken).clamp(CONNECTIONS.0, CONNECTIONS.1);
            self.connections.admit(room, peer.ip(), |activity| {
                let client = Client { address: peer.ip(), certificates: None, activity };
                tokio::spawn(self.clone().greet(stream, client)).abort_handle()
            });
            // The connection that made room closes, and this one is read before the next can displace it.
            tokio::task::yield_now().await;
        }
    }

    /// Closes the connections whose time is up. Call it every few seconds.
    pub fn tick(&self) {
        self.connections.close_overdue();
    }

    /// Waits a moment for responses that are being sent.
    pub async fn finish(&self) {
        let deadline = tokio::time::Instant::now() + GRACE;
        while self.connections.is_sending() && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    fn config(&self) -> Arc<WebConfig> {
        self.config.lock().expect("a panic ends the process").clone()
    }

    async fn greet(self: Arc<Self>, stream: TcpStream, mut client: Client) {
        _ = stream.set_nodelay(true);
        let Some(tls) = self.config().tls.as_ref().map(|tls| TlsAcceptor::from(tls.config.clone())) else {
            return self.converse(stream, &client).await;
        };
        // Boxed, or each plain connection would carry the state of TLS.
        Box::pin(async {
            match tls.accept(stream).await {
                Ok(stream) => {
                    client.certificates =
                        Some(stream.get_ref().1.peer_certificates().unwrap_or_default().to_vec());
                    self.converse(stream, &client).await;
                }
                Err(error) => tracing::debug!("no TLS handshake with {}: {error}", client.address),
            }
        })
        .await;
    }

    async fn converse(&self, stream: impl AsyncRead + AsyncWrite + Unpin, client: &Client) {
        let service =
            service_fn(|request| async move { Ok::<_, Infallible>(self.respond(request, client).await) });
        let mut http = http1::Builder::new();
        // A client may close its sending side after the request, as netcat does.
        _ = http
            .max_buf_size(MAX_REQUEST_BYTES)
            .half_close(true)
            .serve_connection(TokioIo::new(stream), service)
            .await;
    }

    async fn respond<B>(&self, request: Request<B>, client: &Client) -> Response<Full<Bytes>> {
        let (config, request) = (self.config(), request.into_parts().0);
        let mut response = if routes::is_probe(&request) {
            client.activity.note_probe();
            routes::answer(&self.exporter, &request)
        } else if !client.is_admitted(&config) {
            let mut refusal = routes::plain(
                StatusCode::FORBIDDEN,
                "This takes TLS with a client certificate that the server accepts.\n",
            );
            refusal.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            refusal
        } else if !self
            .passwords
            .accepts(&config.users, request.headers.get(AUTHORIZATION), client.address)
            .await
        {
            let mut refusal =
                routes::plain(StatusCode::UNAUTHORIZED, "This takes a user name and password.\n");
            refusal
                .headers_mut()
                .insert(WWW_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"papi-exporter\""));
            refusal
        } else {
            client.activity.note_request();
            routes::answer(&self.exporter, &request)
        };
        config
            .headers
            .iter()
            .for_each(|(name, value)| _ = response.headers_mut().insert(name, value.clone()));
        response.map(|body| Full::new(self.connections.track(&client.activity, body)))
    }
}

impl Client {
    /// Asked at each request, so that a changed CA or an expired certificate ends a kept connection's access.
    fn is_admitted(&self, config: &WebConfig) -> bool {
        config
            .tls
            .as_ref()
            .is_none_or(|tls| self.certificates.as_ref().is_some_and(|chain| tls.admits(chain)))
    }
}
