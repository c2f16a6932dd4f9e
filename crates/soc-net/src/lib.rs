//! What soc-mcp's clients share: whom they trust, where their secrets are, and why a connection
//! failed.

mod fault;
mod secret;

use std::net::{Ipv4Addr, Ipv6Addr};
use std::path::Path;

use ureq::tls::{PemItem, RootCerts};

pub use fault::Fault;
pub use secret::Secret;

/// Whether `host` always means this machine. It is spelt as in a URL, with no port: `localhost`,
/// `127.0.0.1` or `[::1]`. No name is resolved, since someone else may control the answer.
pub fn is_loopback(host: &str) -> bool {
    match host.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')) {
        Some(inner) => inner.parse().is_ok_and(|address: Ipv6Addr| address.is_loopback()),
        None => {
            host.eq_ignore_ascii_case("localhost")
                || host.parse().is_ok_and(|address: Ipv4Addr| address.is_loopback())
        }
    }
}

/// Why a `ca_file` cannot be used. The message is worded to follow the name of the file or setting.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CaFileError {
    /// The file cannot be read.
    #[error("cannot be read: {0}")]
    Unreadable(std::io::Error),
    /// It has no certificate in it.
    #[error("holds no PEM certificate")]
    NoCertificate,
}

/// The certificates in a PEM file, to trust in place of the public roots. Keys in it are ignored.
pub fn read_ca_file(path: &Path) -> Result<RootCerts, CaFileError> {
    let pem = std::fs::read(path).map_err(CaFileError::Unreadable)?;
    let certificates: Vec<_> = ureq::tls::parse_pem(&pem)
        .filter_map(|item| match item {
            Ok(PemItem::Certificate(certificate)) => Some(certificate),
            _ => None,
        })
        .collect();
    if certificates.is_empty() {
        return Err(CaFileError::NoCertificate);
    }
    Ok(RootCerts::new_with_certs(&certificates))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_localhost_and_loopback_addresses_are_loopback() {
        for host in ["localhost", "LocalHost", "127.0.0.1", "127.8.9.10", "[::1]", "[0:0::1]"] {
            assert!(is_loopback(host), "{host}");
        }
        let names = ["", "localhost.example", "a.localhost", "127.0.0.1.example", "localhost:80"];
        let addresses = ["0.0.0.0", "192.0.2.1", "[::]", "::1", "[127.0.0.1]", "[::ffff:7f00:1]"];
        for host in names.into_iter().chain(addresses) {
            assert!(!is_loopback(host), "{host}");
        }
    }

    #[test]
    fn a_missing_file_and_one_without_a_certificate_are_refused() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
        let read = |name| read_ca_file(&folder.join(name));
        assert!(matches!(read("missing.pem"), Err(CaFileError::Unreadable(_))));
        assert!(matches!(read("Cargo.toml"), Err(CaFileError::NoCertificate)));
    }
}
