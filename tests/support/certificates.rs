//! A CA of the test's own, and a client that trusts it.

use std::fs;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    folder: PathBuf,
}

impl Authority {
    /// Writes `NAME.crt` in `folder`.
    pub fn new(folder: &Path, name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        fs::write(folder.join(format!("{name}.crt")), issuer.pem()).unwrap();
        Self { issuer, folder: folder.to_owned() }
    }

    /// Writes `NAME.crt` and `NAME.key`, for 127.0.0.1 and `NAME.test`.
    pub fn issue(&self, name: &str) {
        let (key, names) = (KeyPair::generate().unwrap(), ["127.0.0.1".into(), format!("{name}.test")]);
        let certificate = CertificateParams::new(names).unwrap().signed_by(&key, &self.issuer).unwrap();
        fs::write(self.folder.join(format!("{name}.crt")), certificate.pem()).unwrap();
        fs::write(self.folder.join(format!("{name}.key")), key.serialize_pem()).unwrap();
    }

    /// Connects, with the certificate called `client` if there is one.
    #[expect(deprecated, reason = "ring is the provider that the exporter is built with")]
    pub fn connect(&self, address: &str, client: Option<&str>) -> impl Read + Write + use<> {
        let mut roots = RootCertStore::empty();
        roots.add(self.issuer.der().clone()).unwrap();
        let builder = ClientConfig::builder().with_root_certificates(roots);
        let config = match client.map(|name| self.folder.join(name)) {
            Some(path) => {
                let chain = vec![CertificateDer::from_pem_file(path.with_extension("crt")).unwrap()];
                builder
                    .with_client_auth_cert(
                        chain,
                        PrivateKeyDer::from_pem_file(path.with_extension("key")).unwrap(),
                    )
                    .unwrap()
            }
            None => builder.with_no_client_auth(),
        };
        let connection = ClientConnection::new(config.into(), "127.0.0.1".try_into().unwrap()).unwrap();
        StreamOwned::new(connection, TcpStream::connect(address).unwrap())
    }
}

/// Makes a request such as `GET /` on an open connection, and returns the response's status line and headers.
pub fn head(stream: &mut (impl Read + Write), request: &str, headers: &str) -> io::Result<String> {
    stream.write_all(format!("{request} HTTP/1.1\r\nhost: test\r\n{headers}\r\n").as_bytes())?;
    let mut response = Vec::new();
    while !response.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte)?;
        response.extend(byte);
    }
    let head = String::from_utf8(response).unwrap();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    io::copy(&mut stream.take(length.unwrap_or(0)), &mut io::sink())?;
    Ok(head)
}
