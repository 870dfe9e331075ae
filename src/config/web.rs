//! `--web.config.file`, in the format of Prometheus's exporter-toolkit.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use hyper::header::{HeaderMap, HeaderName};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::document::{Map, Word};
use super::web_tls::{ServerTls, TlsSection};
use super::yaml::{self, Located};
use super::{Diagnostic, SourceFile, Stamps, Text, secrets};

const HEADERS: [&str; 5] = [
    "Content-Security-Policy",
    "Strict-Transport-Security",
    "X-Content-Type-Options",
    "X-Frame-Options",
    "X-XSS-Protection",
];

/// The default is plain HTTP for everyone.
#[derive(Default)]
pub struct WebConfig {
    pub tls: Option<ServerTls>,
    /// For every response.
    pub headers: HeaderMap,
    /// Each user's bcrypt hash.
    pub users: HashMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    tls_server_config: Option<Located<TlsSection>>,
    http_server_config: Option<HttpSection>,
    basic_auth_users: Map<Located<String>>,
    rate_limit: Option<Located<IgnoredAny>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct HttpSection {
    http2: Word,
    headers: Map<Located<String>>,
}

impl WebConfig {
    pub fn load(path: &Path, stamps: &mut Stamps) -> Result<Self, Diagnostic> {
        let text = stamps.read(path, &Text::unplaced(""))?;
        let name = path.display().to_string();
        let file = &Arc::new(SourceFile { name, text: secrets::hide_values(&text), builtin: false });
        let document: Document = yaml::parse(file, &text)?;
        if let Some(limit) = document.rate_limit {
            let help = "remove it; `min_age` in the config bounds what requests can cost";
            return Err(limit.error(file, "`rate_limit` is not implemented", help));
        }
        let http = document.http_server_config.unwrap_or_default();
        if let Some(http2) = http.http2.filter(|flag| !flag.value.eq_ignore_ascii_case("false")) {
            return Err(http2.error(
                file,
                "HTTP/2 is not implemented",
                "remove `http2`; scrapers use HTTP/1.1",
            ));
        }
        let mut web = Self::default();
        for (name, value) in http.headers.iter().flatten() {
            let name: HeaderName =
                name.text(file).one_of(&HEADERS, |name| name)?.parse().expect("these are valid");
            let bad = |_| value.error(file, "this is not a header's value", "write it on one line");
            web.headers.insert(name, value.value.trim().parse().map_err(bad)?);
        }
        for (user, hash) in document.basic_auth_users.iter().flatten() {
            let cost = hash.value.trim().parse::<bcrypt::HashParts>().map(|parts| parts.get_cost());
            if !cost.is_ok_and(|cost| (4..=31).contains(&cost)) {
                let help = "make one with: htpasswd -nBC 10 '' | tr -d ':\\n'";
                return Err(hash.error(file, "this is not a bcrypt hash", help));
            }
            web.users.insert(user.value.clone(), hash.value.trim().to_owned());
        }
        web.tls = document.tls_server_config.map(|tls| ServerTls::read(&tls, file, stamps)).transpose()?;
        Ok(web)
    }
}
