//! Sends one request to a collector. No text of the collector's is passed on, since it could repeat a header.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fmt, iter};

use bytes::Bytes;
use hyper::{Request, Response};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use opentelemetry_http::hyper::HyperClient;
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{
    Compression, MetricExporter, RetryPolicy, WithExportConfig, WithHttpConfig, WithTonicConfig,
};
use opentelemetry_sdk::error::OTelSdkError;
use opentelemetry_sdk::metrics::data::ResourceMetrics;
use opentelemetry_sdk::metrics::exporter::PushMetricExporter;
use rustls::ClientConfig;
use tonic::metadata::MetadataMap;
use tonic::transport::Endpoint;
use tracing::field::Field;
use tracing::instrument::WithSubscriber;
use tracing::{Dispatch, Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::config::{Diagnostic, Otlp, Protocol, Stamps};

/// A collector, with the certificates for it.
pub struct Destination {
    pub otlp: Otlp,
    tls: ClientConfig,
}

pub struct Transport {
    otlp: Otlp,
    exporter: Result<MetricExporter, String>,
    /// The library tells of rejected points only in its log.
    listener: Dispatch,
    rejected: Arc<AtomicU64>,
    network_error: Arc<std::sync::Mutex<Option<String>>>,
}

impl Destination {
    pub fn new(otlp: Otlp, stamps: &mut Stamps) -> Result<Self, Diagnostic> {
        Ok(Self { tls: otlp.client_config(stamps)?, otlp })
    }
}

impl Transport {
    /// It connects at the first request, and again whenever it has to.
    pub fn new(Destination { otlp, tls }: &Destination) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(otlp.timeout));
        let connector = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();
        let (rejected, network_error) = (Arc::<AtomicU64>::default(), Arc::default());
        // One more try, for a kept connection that the collector has closed.
        let retries = RetryPolicy::recommended().with_max_retries(1);
        let exporter = match otlp.protocol {
            Protocol::Grpc => {
                // The pings find a connection whose other end has vanished.
                let endpoint = Endpoint::from(otlp.endpoint.clone()).connect_timeout(otlp.timeout);
                let endpoint = endpoint.http2_keep_alive_interval(otlp.timeout.max(otlp.interval));
                let mut builder = MetricExporter::builder()
                    .with_tonic()
                    .with_channel(
                        endpoint.connect_with_connector_lazy(connector.enable_http2().wrap_connector(tcp)),
                    )
                    .with_metadata(MetadataMap::from_headers(otlp.headers.clone()))
                    .with_retry_policy(retries);
                if otlp.is_compressed {
                    builder = builder.with_compression(Compression::Gzip);
                }
                builder.with_timeout(otlp.timeout).build()
            }
            Protocol::Http => {
                let client =
                    HyperClient::new(connector.enable_http1().wrap_connector(tcp), otlp.timeout, None);
                // The library decodes these as if they came from the environment.
                let headers = otlp.headers.iter().map(|(name, value)| {
                    (name.to_string(), String::from_utf8_lossy(value.as_bytes()).replace('%', "%25"))
                });
                let mut builder = MetricExporter::builder()
                    .with_http()
                    .with_http_client(Client(client, Arc::clone(&network_error)))
                    .with_protocol(opentelemetry_otlp::Protocol::HttpBinary)
                    .with_endpoint(otlp.endpoint.to_string())
                    .with_headers(headers.collect())
                    .with_retry_policy(retries);
                if otlp.is_compressed {
                    builder = builder.with_compression(Compression::Gzip);
                }
                builder.with_timeout(otlp.timeout).build()
            }
        };
        Self {
            otlp: otlp.clone(),
            exporter: exporter.map_err(|error| error.to_string()),
            listener: Dispatch::new(tracing_subscriber::registry().with(Rejections(rejected.clone()))),
            rejected,
            network_error,
        }
    }

    /// Returns how many points the collector rejected.
    pub async fn send(&self, request: &ResourceMetrics) -> Result<u64, String> {
        let sending = self.exporter.as_ref()?.export(request).with_subscriber(self.listener.clone());
        let outcome = tokio::time::timeout(self.otlp.timeout, sending).await;
        let network_error = self.network_error.lock().ok().and_then(|mut error| error.take());
        match outcome {
            Ok(Ok(())) => Ok(self.rejected.swap(0, Ordering::Relaxed)),
            Ok(Err(OTelSdkError::InternalFailure(why))) => Err(network_error.unwrap_or(why)),
            Ok(Err(error)) => Err(error.to_string()),
            Err(_) => {
                Err(format!("it did not answer within {}", humantime::format_duration(self.otlp.timeout)))
            }
        }
    }
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.otlp.fmt(f)
    }
}

/// Keeps the cause of the last failure to connect, which the library drops.
#[derive(Debug)]
struct Client(HyperClient<HttpsConnector<HttpConnector>>, Arc<std::sync::Mutex<Option<String>>>);

#[async_trait::async_trait]
impl HttpClient for Client {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let outcome = self.0.send_bytes(request).await;
        let causes = |error: &HttpError| {
            let chain = iter::successors(Some(&**error as &dyn std::error::Error), |error| error.source());
            chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
        };
        if let Ok(mut last) = self.1.lock() {
            *last = outcome.as_ref().err().map(causes);
        }
        outcome
    }
}

struct Rejections(Arc<AtomicU64>);

impl<S: Subscriber> Layer<S> for Rejections {
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        *metadata.level() == Level::WARN && metadata.name().ends_with("PartialSuccess")
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            if field.name() == "rejected_data_points" {
                self.0.fetch_add(format!("{value:?}").parse().unwrap_or(0), Ordering::Relaxed);
            }
        });
    }
}
