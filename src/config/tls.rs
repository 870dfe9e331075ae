//! Certificates and keys in PEM, from a file or inline.

use std::path::{Path, PathBuf};

use rustls::RootCertStore;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::{Diagnostic, SourceFile, Stamps, Text};

/// A file that a config names.
#[derive(Clone, Debug)]
pub struct FileName {
    path: PathBuf,
    mention: Text,
}

pub struct Pem {
    /// With its place in the config.
    text: Text,
    name: String,
}

impl FileName {
    /// The path is relative to the file that names it.
    pub fn new(mention: Text) -> Self {
        let owner: Option<&SourceFile> = mention.origin.as_ref().map(|origin| &*origin.file);
        let folder = owner.and_then(|file| Path::new(&file.name).parent()).unwrap_or(Path::new(""));
        Self { path: folder.join(&mention.value), mention }
    }

    pub fn read(&self, stamps: &mut Stamps) -> Result<Pem, Diagnostic> {
        let value = stamps.read(&self.path, &self.mention)?;
        Ok(Pem { text: Text { value, ..self.mention.clone() }, name: self.path.display().to_string() })
    }
}

impl Pem {
    pub fn inline(text: Text) -> Self {
        Self { text, name: "this value".into() }
    }

    pub fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, Diagnostic> {
        let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(self.text.value.as_bytes()).collect();
        found.ok().filter(|found| !found.is_empty()).ok_or_else(|| {
            self.error("holds no certificate", "it takes PEM, from a line -----BEGIN CERTIFICATE----- on")
        })
    }

    pub fn key(&self) -> Result<PrivateKeyDer<'static>, Diagnostic> {
        PrivateKeyDer::from_pem_slice(self.text.value.as_bytes()).map_err(|_| {
            self.error("holds no private key", "it takes PEM without a passphrase: openssl pkey -in KEY")
        })
    }

    pub fn roots(&self) -> Result<RootCertStore, Diagnostic> {
        let mut roots = RootCertStore::empty();
        for certificate in self.certificates()? {
            roots.add(certificate).map_err(|error| {
                self.error(
                    &format!("holds a damaged certificate: {error}"),
                    "export the CA's certificate anew",
                )
            })?;
        }
        Ok(roots)
    }

    /// For this key, which rustls would not take with its certificate.
    pub fn refused(&self, error: &rustls::Error) -> Diagnostic {
        let help = "give the certificate's own key: RSA of 2048 bits or more, ECDSA or Ed25519, with an X.509 v3 certificate";
        self.error(&format!("cannot be used with the certificate: {error}"), help)
    }

    fn error(&self, predicate: &str, help: &str) -> Diagnostic {
        self.text.error(format!("{} {predicate}", self.name), help)
    }
}

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but it builds with only a C compiler and is small"
)]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}
