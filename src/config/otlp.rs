//! Where and how to push: the section `otlp`, completed from the standard `OTEL_*` variables.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use hyper::Uri;
use hyper::header::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use rustls::{ClientConfig, RootCertStore};
use schemars::JsonSchema;

use super::document::{self, Word};
use super::settings::duration;
use super::tls::FileName;
use super::{Diagnostic, SourceFile, Stamps, Text};

const LONGEST: Duration = Duration::from_secs(24 * 3600);
const SHORTEST: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, JsonSchema)]
pub enum Protocol {
    #[schemars(rename = "grpc")]
    Grpc,
    #[schemars(rename = "http/protobuf")]
    Http,
}

/// What the config files say.
#[derive(Clone, Debug, Default)]
pub struct OtlpSection {
    endpoint: Option<Text>,
    protocol: Option<Text>,
    compression: Option<Text>,
    interval: Option<Duration>,
    timeout: Option<Duration>,
    headers: HeaderMap,
    ca: Option<Text>,
    certificate: Option<Text>,
    key: Option<Text>,
}

#[derive(Clone, Debug)]
pub struct Otlp {
    /// Over HTTP, with the path.
    pub endpoint: Uri,
    pub protocol: Protocol,
    pub is_compressed: bool,
    pub interval: Duration,
    pub timeout: Duration,
    /// The config's, and the environment's.
    pub headers: HeaderMap,
    ca: Option<FileName>,
    identity: Option<[FileName; 2]>,
}

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Self::Grpc => "grpc",
            Self::Http => "http/protobuf",
        }
    }
}

impl OtlpSection {
    /// Takes over what `typed` sets.
    pub(super) fn apply(&mut self, typed: &document::Otlp, file: &Arc<SourceFile>) -> Result<(), Diagnostic> {
        let text =
            |word: &Word| word.as_ref().map(|word| word.text(file)).filter(|text| !text.value.is_empty());
        let tls = typed.tls.clone().unwrap_or_default();
        for (word, setting) in [
            (&typed.endpoint, &mut self.endpoint),
            (&typed.protocol, &mut self.protocol),
            (&typed.compression, &mut self.compression),
            (&tls.ca_file, &mut self.ca),
            (&tls.cert_file, &mut self.certificate),
            (&tls.key_file, &mut self.key),
        ] {
            *setting = text(word).or(setting.take());
        }
        for (word, setting) in [(&typed.interval, &mut self.interval), (&typed.timeout, &mut self.timeout)] {
            if let Some(text) = text(word) {
                *setting = Some(bounded(duration(&text)?, &text)?);
            }
        }
        for (name, value) in typed.headers.iter().flatten() {
            let (name, value) = header(&name.value, &value.value).ok_or_else(|| {
                name.error(file, "this is not a valid header", "write `name: value`, in ASCII on one line")
            })?;
            self.headers.insert(name, value);
        }
        Ok(())
    }
}

impl Otlp {
    /// Nothing if pushing is off. A key of the config outranks its variable.
    pub fn resolve(section: Option<&OtlpSection>) -> Result<Option<Self>, Diagnostic> {
        let is = |name, value| variable(name).is_some_and(|text| text.value.eq_ignore_ascii_case(value));
        let others_only = variable("OTEL_METRICS_EXPORTER").is_some_and(|text| !text.value.contains("otlp"));
        if is("OTEL_SDK_DISABLED", "true") || others_only || section.is_none() && own("ENDPOINT").is_none() {
            return Ok(None);
        }
        let section = section.cloned().unwrap_or_default();
        let endpoint = section.endpoint.clone().or_else(|| own("ENDPOINT"));
        let protocol = match section.protocol.or_else(|| own("PROTOCOL")) {
            Some(text) => text.one_of(&[Protocol::Grpc, Protocol::Http], Protocol::name)?,
            None if endpoint
                .as_ref()
                .is_some_and(|text| text.value.trim_end_matches('/').ends_with(":4317")) =>
            {
                Protocol::Grpc
            }
            None => Protocol::Http,
        };
        let is_whole =
            section.endpoint.is_none() && variable("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT").is_some();
        let compression = section.compression.or_else(|| own("COMPRESSION"));
        let compression = compression.map(|text| text.one_of(&["gzip", "none"], |name| name)).transpose()?;
        if let Some(text) = own("TEMPORALITY_PREFERENCE") {
            text.one_of(&["cumulative"], |name| name)?;
        }
        let mut headers = section.headers;
        headers.extend(own("HEADERS").map(|text| listed_headers(&text)).transpose()?.unwrap_or_default());
        let time = |typed: Option<Duration>, variable: Option<Text>, default| match (typed, variable) {
            (None, Some(text)) => milliseconds(&text),
            (typed, _) => Ok(typed.unwrap_or(Duration::from_secs(default))),
        };
        let timeout = own("TIMEOUT").or_else(|| variable("OTEL_METRIC_EXPORT_TIMEOUT"));
        let is_unlimited = timeout.as_ref().is_some_and(|text| text.value == "0");
        let certificate = section.certificate.or_else(|| own("CLIENT_CERTIFICATE"));
        let identity = match (certificate, section.key.or_else(|| own("CLIENT_KEY"))) {
            (Some(certificate), Some(key)) => Some([certificate, key].map(FileName::new)),
            (Some(lone), None) | (None, Some(lone)) => {
                return Err(lone.error("a client certificate and its key come together", "name both files"));
            }
            (None, None) => None,
        };
        let otlp = Self {
            endpoint: address(endpoint.as_ref(), protocol, is_whole)?,
            protocol,
            is_compressed: compression == Some("gzip"),
            interval: time(section.interval, variable("OTEL_METRIC_EXPORT_INTERVAL"), 30)?,
            timeout: time(section.timeout.or(is_unlimited.then_some(LONGEST)), timeout, 10)?,
            headers,
            ca: section.ca.or_else(|| own("CERTIFICATE")).map(FileName::new),
            identity,
        };
        if !otlp.is_secure() && (otlp.ca.is_some() || otlp.identity.is_some()) {
            let message = format!("certificates are given, but {otlp} has no TLS");
            let mention = endpoint.unwrap_or(Text::unplaced(""));
            return Err(mention.error(message, "begin the endpoint with https://"));
        }
        Ok(Some(otlp))
    }

    /// Reads the certificates.
    pub fn client_config(&self, stamps: &mut Stamps) -> Result<ClientConfig, Diagnostic> {
        let mut roots = RootCertStore::empty();
        if let Some(ca) = &self.ca {
            roots = ca.read(stamps)?.roots()?;
        } else if self.is_secure() {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            if roots.is_empty() {
                let help = "install the package ca-certificates, or set `otlp.tls.ca_file`";
                return Err(Diagnostic::new("this system has no root certificates", help, None));
            }
        }
        let builder = ClientConfig::builder_with_provider(super::tls::provider().into())
            .with_safe_default_protocol_versions()
            .expect("ring has suites for them")
            .with_root_certificates(roots);
        let Some([certificate, key]) = &self.identity else { return Ok(builder.with_no_client_auth()) };
        let (chain, key) = (certificate.read(stamps)?.certificates()?, key.read(stamps)?);
        builder.with_client_auth_cert(chain, key.key()?).map_err(|error| key.refused(&error))
    }

    fn is_secure(&self) -> bool {
        self.endpoint.scheme_str() == Some("https")
    }
}

/// Without the endpoint's query, which may hold a token.
impl fmt::Display for Otlp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let endpoint = self.endpoint.to_string();
        let endpoint = endpoint.split('?').next().unwrap_or_default().trim_end_matches('/');
        write!(f, "{endpoint} ({})", self.protocol.name())
    }
}

/// `OTEL_EXPORTER_OTLP_METRICS_NAME`, or else `OTEL_EXPORTER_OTLP_NAME`.
fn own(name: &str) -> Option<Text> {
    ["METRICS_", ""].iter().find_map(|signal| variable(&format!("OTEL_EXPORTER_OTLP_{signal}{name}")))
}

/// An empty variable counts as unset. Errors show it as a file of one line.
fn variable(name: &str) -> Option<Text> {
    let value = std::env::var(name).ok()?.trim().to_owned();
    let line =
        format!("{name}={}", if name.ends_with("HEADERS") || value.contains('?') { "***" } else { &value });
    let span = name.len() + 1..line.len();
    let file = Arc::new(SourceFile { name: "environment".into(), text: line, builtin: false });
    (!value.is_empty()).then_some(Text { value, origin: Some(super::diagnostic::Origin { file, span }) })
}

/// `is_whole` leaves an HTTP endpoint's path as it is.
fn address(typed: Option<&Text>, protocol: Protocol, is_whole: bool) -> Result<Uri, Diagnostic> {
    let port = if protocol == Protocol::Grpc { 4317 } else { 4318 };
    let text = typed.cloned().unwrap_or_else(|| Text::unplaced(format!("http://localhost:{port}")));
    if text.value.contains('@') {
        let help = "take them out, and send them as the header `authorization`";
        return Err(Diagnostic::new("the OTLP endpoint holds a user name or password", help, None));
    }
    let is_insecure = own("INSECURE").is_some_and(|text| text.value.eq_ignore_ascii_case("true"));
    let mut url = match text.value.contains("://") {
        true => text.value.clone(),
        false => format!("{}://{}", if is_insecure { "http" } else { "https" }, text.value),
    };
    let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    if protocol == Protocol::Http && !is_whole && !base.ends_with("/v1/metrics") {
        url = format!("{}/v1/metrics{query}", base.trim_end_matches('/'));
    }
    let is_sound = |uri: &Uri| {
        let host = uri.host().unwrap_or_default();
        let has_port = uri.authority().is_some_and(|authority| authority.as_str().len() > host.len());
        matches!(uri.scheme_str(), Some("http" | "https"))
            && !host.is_empty()
            && has_port == uri.port().is_some()
    };
    let uri = url.parse().ok().filter(is_sound).ok_or_else(|| {
        text.error("this is not an OTLP endpoint", format!("write http://HOST:{port}, or https:// for TLS"))
    })?;
    if protocol == Protocol::Grpc && uri.path() != "/" {
        return Err(text.error("a gRPC endpoint has no path", "remove it, or use the protocol http/protobuf"));
    }
    Ok(uri)
}

fn header(name: &str, value: &str) -> Option<(HeaderName, HeaderValue)> {
    let mut value = HeaderValue::from_str(value.trim()).ok().filter(|_| value.is_ascii())?;
    value.set_sensitive(true);
    Some((name.trim().parse().ok()?, value))
}

/// The library reads the variable too, but would drop a malformed entry without a word, and takes an empty one as set.
fn listed_headers(text: &Text) -> Result<HeaderMap, Diagnostic> {
    let read = |entry: &str| {
        let (name, value) = entry.split_once('=').filter(|(_, value)| !value.trim().is_empty())?;
        header(name, &percent_decode_str(value).decode_utf8().ok()?)
    };
    let help = "write name=value,name=value in ASCII, with %2C for a comma in a value";
    let entries = (1..).zip(text.value.split(',').filter(|entry| !entry.trim().is_empty()));
    entries
        .map(|(number, entry)| {
            read(entry).ok_or_else(|| text.error(format!("entry {number} is not a valid header"), help))
        })
        .collect()
}

fn milliseconds(text: &Text) -> Result<Duration, Diagnostic> {
    let number =
        text.value.parse().map_err(|_| text.error("this is not a number", "write milliseconds: 30000"))?;
    bounded(Duration::from_millis(number), text)
}

fn bounded(time: Duration, text: &Text) -> Result<Duration, Diagnostic> {
    let is_within = (SHORTEST..=LONGEST).contains(&time);
    is_within
        .then_some(time)
        .ok_or_else(|| text.error("this time is out of range", "choose from 10ms to 24h"))
}
