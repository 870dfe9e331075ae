//! The section `tls_server_config` of the web config, and which clients it admits.

use std::net::IpAddr;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use rustls::{ServerConfig, version};
use serde::Deserialize;

use super::document::{Word, Words};
use super::tls::{self, FileName, Pem};
use super::yaml::Located;
use super::{Diagnostic, SourceFile, Stamps, Text, advise};

const VERSIONS: [&str; 2] = ["TLS12", "TLS13"];
const CLIENT_AUTH: [&str; 3] = ["NoClientCert", "VerifyClientCertIfGiven", "RequireAndVerifyClientCert"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TlsSection {
    cert: Word,
    cert_file: Word,
    key: Word,
    key_file: Word,
    client_ca: Word,
    client_ca_file: Word,
    client_auth_type: Word,
    client_allowed_sans: Words,
    min_version: Word,
    max_version: Word,
    cipher_suites: Words,
    prefer_server_cipher_suites: Option<bool>,
    curve_preferences: Words,
}

pub struct ServerTls {
    /// Its handshake asks for a client certificate and does without, since probes have none.
    pub config: Arc<ServerConfig>,
    verifier: Option<Arc<dyn ClientCertVerifier>>,
    requires_certificate: bool,
    allowed_names: Vec<String>,
}

impl ServerTls {
    pub(super) fn read(
        section: &Located<TlsSection>,
        file: &Arc<SourceFile>,
        stamps: &mut Stamps,
    ) -> Result<Self, Diagnostic> {
        let typed = &section.value;
        let text =
            |word: &Word| word.as_ref().map(|word| word.text(file)).filter(|text| !text.value.is_empty());
        let texts = |words: &Words| words.as_ref().map(|words| words.texts(file)).unwrap_or_default();
        let mut pem = |inline: &Word, path: &Word| match (text(inline), text(path)) {
            (Some(_), Some(path)) => Err(path.error("this is given both inline and as a file", "remove one")),
            (None, Some(path)) => FileName::new(path).read(stamps).map(Some),
            (inline, None) => Ok(inline.map(Pem::inline)),
        };
        let (Some(certificate), Some(key)) =
            (pem(&typed.cert, &typed.cert_file)?, pem(&typed.key, &typed.key_file)?)
        else {
            return Err(section.error(
                file,
                "TLS needs a certificate and its key",
                "add `cert_file` and `key_file`",
            ));
        };
        let provider = Arc::new(provider(&texts(&typed.cipher_suites), &texts(&typed.curve_preferences))?);
        let policy =
            text(&typed.client_auth_type).map(|text| text.one_of(&CLIENT_AUTH, |name| name)).transpose()?;
        let policy = policy.filter(|&policy| policy != CLIENT_AUTH[0]);
        let allowed_names = texts(&typed.client_allowed_sans);
        let verifier = match (pem(&typed.client_ca, &typed.client_ca_file)?, policy) {
            (Some(ca), Some(_)) => {
                let builder =
                    WebPkiClientVerifier::builder_with_provider(ca.roots()?.into(), provider.clone());
                Some(
                    builder
                        .allow_unauthenticated()
                        .build()
                        .expect("there are roots, and no revocation lists"),
                )
            }
            (None, None) if allowed_names.is_empty() => None,
            _ => {
                let help = "set both `client_ca_file` and `client_auth_type: RequireAndVerifyClientCert`";
                return Err(section.error(file, "the settings for client certificates are incomplete", help));
            }
        };
        if let Some(address) =
            allowed_names.iter().find(|name| name.value.contains('@') && !name.value.contains(':'))
        {
            return Err(address
                .error("e-mail addresses are not implemented", "use a DNS name, a URI or an IP address"));
        }

        let version = |word: &Word| text(word).map(|text| text.one_of(&VERSIONS, |name| name)).transpose();
        let range = version(&typed.min_version)?.unwrap_or(VERSIONS[0])
            ..=version(&typed.max_version)?.unwrap_or(VERSIONS[1]);
        let versions =
            VERSIONS.iter().zip([&version::TLS12, &version::TLS13]).filter(|(name, _)| range.contains(*name));
        let versions: Vec<_> = versions.map(|(_, version)| version).collect();
        let builder = ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&versions)
            .map_err(|_| section.error(file, "no TLS version is left", "lower `min_version`"))?;
        let mut config = builder
            .with_client_cert_verifier(verifier.clone().unwrap_or_else(WebPkiClientVerifier::no_client_auth))
            .with_single_cert(certificate.certificates()?, key.key()?)
            .map_err(|error| key.refused(&error))?;
        config.ignore_client_order = typed.prefer_server_cipher_suites.unwrap_or(true);
        Ok(Self {
            config: config.into(),
            verifier,
            requires_certificate: policy == Some(CLIENT_AUTH[2]),
            allowed_names: allowed_names.into_iter().map(|name| name.value).collect(),
        })
    }

    /// Whether a client that has proved to own `chain`, which may be empty, gets more than probes do.
    pub fn admits(&self, chain: &[CertificateDer]) -> bool {
        let (Some(verifier), [own, issuers @ ..]) = (&self.verifier, chain) else {
            return !self.requires_certificate;
        };
        let is_named = |certificate: webpki::EndEntityCert| {
            self.allowed_names.iter().any(|allowed| match allowed.parse::<IpAddr>() {
                Ok(address) => certificate.verify_is_valid_for_subject_name(&address.into()).is_ok(),
                Err(_) => certificate
                    .valid_dns_names()
                    .chain(certificate.valid_uri_names())
                    .any(|name| name == allowed),
            })
        };
        verifier.verify_client_cert(own, issuers, UnixTime::now()).is_ok()
            && (self.allowed_names.is_empty() || own.try_into().is_ok_and(is_named))
    }
}

/// As in Go, the suites of TLS 1.3 are always on.
fn provider(suites: &[Text], curves: &[Text]) -> Result<CryptoProvider, Diagnostic> {
    let mut provider = tls::provider();
    if !suites.is_empty() {
        let chosen = choose(suites, &provider.cipher_suites, |suite| {
            format!("{:?}", suite.suite()).replace("TLS13_", "TLS_")
        })?;
        provider.cipher_suites.retain(|suite| suite.tls13().is_some() && !chosen.contains(suite));
        provider.cipher_suites.extend(chosen);
    }
    if !curves.is_empty() {
        let name = |group: &&dyn rustls::crypto::SupportedKxGroup| {
            format!("{:?}", group.name()).replace("secp", "CurveP").replace("r1", "")
        };
        provider.kx_groups = choose(curves, &provider.kx_groups, name)?;
    }
    Ok(provider)
}

fn choose<T: Copy>(typed: &[Text], known: &[T], name: impl Fn(&T) -> String) -> Result<Vec<T>, Diagnostic> {
    let names: Vec<_> = known.iter().map(name).collect();
    let find = |text: &Text| {
        let position = names.iter().position(|name| name.eq_ignore_ascii_case(&text.value));
        let unknown = || text.error(format!("`{}` is not implemented", text.value), advise("", &names));
        position.map(|index| known[index]).ok_or_else(unknown)
    };
    typed.iter().map(find).collect()
}
