//! An identity provider on loopback: it signs tokens and publishes its keys.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header, encode, get_current_timestamp};
use serde_json::{Value, json};

pub(crate) const ISSUER: &str = "https://id.example";
pub(crate) const AUDIENCE: &str = "https://soc.example.com/mcp";

pub(crate) fn fixture_path(path: &str) -> String {
    format!("{}/../../fixtures/{path}", env!("CARGO_MANIFEST_DIR"))
}

#[derive(Clone)]
pub(crate) struct Key {
    pub(crate) id: String,
    pub(crate) algorithm: Algorithm,
    pub(crate) private: EncodingKey,
}

impl Key {
    /// `rsa-first`, `rsa-second` or `p256`.
    pub(crate) fn load(id: &str) -> Self {
        let der = std::fs::read(fixture_path(&format!("http/{id}.der"))).unwrap();
        let (algorithm, private) = match id {
            "p256" => (Algorithm::ES256, EncodingKey::from_ec_der(&der)),
            _ => (Algorithm::RS256, EncodingKey::from_rsa_der(&der)),
        };
        Self { id: id.to_owned(), algorithm, private }
    }

    /// The same key, for tokens that do not name it.
    pub(crate) fn unnamed(self) -> Self {
        Self { id: String::new(), ..self }
    }

    pub(crate) fn public(&self) -> Value {
        let mut jwk = json!(Jwk::from_encoding_key(&self.private, self.algorithm).unwrap());
        jwk["kid"] = json!(self.id);
        jwk
    }

    /// A good token, but for `changes`. A null there leaves the claim out.
    pub(crate) fn sign(&self, changes: Value) -> String {
        let exp = get_current_timestamp() + 3_600;
        let mut claims = json!({"iss": ISSUER, "aud": AUDIENCE, "sub": "ann", "exp": exp, "scope": "openid read"});
        let members = claims.as_object_mut().unwrap();
        members.extend(changes.as_object().unwrap().clone());
        members.retain(|_, value| !value.is_null());
        let mut header = Header::new(self.algorithm);
        header.kid = Some(self.id.clone()).filter(|id| !id.is_empty());
        encode(&header, &claims, &self.private).unwrap()
    }
}

#[derive(Default)]
struct Published {
    keys: Mutex<Option<Vec<Value>>>,
    fetches: AtomicUsize,
}

pub(crate) struct Issuer {
    url: String,
    published: Arc<Published>,
}

impl Issuer {
    /// With `None` for its keys, it answers 500.
    pub(crate) fn start(keys: Option<Vec<Value>>) -> Self {
        Self::listen(keys, None)
    }

    /// Under the certificate that `check/ca.pem` signed.
    pub(crate) fn start_with_tls(keys: Vec<Value>) -> Self {
        let read = |name| std::fs::read(fixture_path(name)).unwrap();
        let chain = vec![read("check/loopback.cert.der").into()];
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let tls = rustls::ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(chain, read("check/loopback.key.der").try_into().unwrap());
        Self::listen(Some(keys), Some(Arc::new(tls.unwrap())))
    }

    fn listen(keys: Option<Vec<Value>>, tls: Option<Arc<rustls::ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}/keys", listener.local_addr().unwrap());
        let published = Arc::new(Published { keys: Mutex::new(keys), ..Published::default() });
        let served = published.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                match tls.clone().map(|tls| rustls::ServerConnection::new(tls).unwrap()) {
                    Some(tls) => served.answer(rustls::StreamOwned::new(tls, socket)),
                    None => served.answer(socket),
                }
            }
        });
        Self { url, published }
    }

    pub(crate) fn publish(&self, keys: Option<Vec<Value>>) {
        *self.published.keys.lock().unwrap() = keys;
    }

    pub(crate) fn fetches(&self) -> usize {
        self.published.fetches.load(SeqCst)
    }

    /// `[http.oauth]` for this provider, with `more` lines.
    pub(crate) fn section(&self, more: &str) -> String {
        let named =
            format!("issuer = {ISSUER:?}\naudience = {AUDIENCE:?}\njwks_url = {:?}", self.url);
        format!("[http.oauth]\n{named}\n{more}")
    }
}

impl Published {
    fn answer(&self, mut stream: impl Read + Write) {
        if !BufReader::new(&mut stream).lines().map_while(Result::ok).any(|line| line.is_empty()) {
            return;
        }
        let keys = self.keys.lock().unwrap().clone();
        self.fetches.fetch_add(1, SeqCst);
        let (status, body) =
            (if keys.is_some() { 200 } else { 500 }, json!({"keys": keys}).to_string());
        let reply = format!("HTTP/1.1 {status} -\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        drop(stream.write_all(reply.as_bytes()).and_then(|()| stream.flush()));
    }
}
