//! The identity provider's public keys: fetched, cached, and kept up with its rotation.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey};
use serde_json::Value;
use ureq::tls::TlsConfig;

use super::jwt::Jwt;
use crate::denial::Denial;
use crate::settings::{OAuthSettings, StartError, ensure};

/// Tokens with unknown key ids cause at most one fetch in this time.
const SHORTEST_PAUSE: Duration = Duration::from_secs(10);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_BYTES: u64 = 1 << 20;
/// While the provider is down, its keys are trusted for so many refresh periods.
const PERIODS_OF_GRACE: u32 = 12;

pub(crate) struct Jwks {
    url: String,
    agent: ureq::Agent,
    period: Duration,
    cache: Mutex<Option<(Instant, Vec<Key>)>>,
    /// When the last fetch began. It is held during a fetch, so that others wait for its result.
    last_fetch: Arc<tokio::sync::Mutex<Option<Instant>>>,
}

struct Key {
    id: Option<String>,
    only_for: Option<Value>,
    key: Arc<DecodingKey>,
}

impl Jwks {
    pub(super) fn new(settings: &OAuthSettings) -> Result<Self, StartError> {
        ensure(
            settings.refresh_seconds > 0,
            "`refresh_seconds` under [http.oauth] must be at least 1",
        )?;
        let mut config = ureq::Agent::config_builder()
            .timeout_global(Some(FETCH_TIMEOUT))
            .max_redirects(0)
            .max_idle_connections(0);
        if settings.jwks_url.to_ascii_lowercase().starts_with("http:") {
            // Plain HTTP is allowed because it stays on this machine.
            config = config.proxy(None);
        }
        if let Some(path) = &settings.ca_file {
            let roots = soc_net::read_ca_file(path).map_err(|error| {
                StartError(format!("`ca_file` under [http.oauth] ({}) {error}", path.display()))
            })?;
            config = config.tls_config(TlsConfig::builder().root_certs(roots).build());
        }
        Ok(Self {
            url: settings.jwks_url.clone(),
            agent: config.build().into(),
            period: Duration::from_secs(settings.refresh_seconds.into()),
            cache: Mutex::default(),
            last_fetch: Arc::default(),
        })
    }

    /// The keys that fit a token's header. A known key never waits for the network.
    pub(super) async fn find(
        self: &Arc<Self>,
        token: &Jwt<'_>,
    ) -> Result<Vec<Arc<DecodingKey>>, Denial> {
        if let Ok(key) = self.cached(token) {
            return Ok(key);
        }
        self.refresh().await;
        self.cached(token)
    }

    /// Fetches now and then for ever, so that a key which the provider withdraws stops working.
    pub(crate) async fn refresh_forever(self: Arc<Self>) {
        loop {
            self.refresh().await;
            tokio::time::sleep(self.period).await;
        }
    }

    fn cached(&self, token: &Jwt<'_>) -> Result<Vec<Arc<DecodingKey>>, Denial> {
        let cache = self.cache();
        // guard: jwks_grace
        let fresh = cache.as_ref().filter(|(at, _)| at.elapsed() < self.period * PERIODS_OF_GRACE);
        let (_, keys) = fresh.ok_or(Denial::KeysUnavailable)?;
        let fits = |key: &&Key| {
            (token.header.kid.is_none() || key.id == token.header.kid)
                && key.key.family() == token.family()
                // guard: oauth_key_algorithm
                && key.only_for.as_ref().is_none_or(|only| *only == token.header.alg)
        };
        let fitting: Vec<_> = keys.iter().filter(fits).map(|key| key.key.clone()).collect();
        if fitting.is_empty() { Err(Denial::BadToken) } else { Ok(fitting) }
    }

    async fn refresh(self: &Arc<Self>) {
        let pause = SHORTEST_PAUSE.min(self.period);
        let mut last_fetch = self.last_fetch.clone().lock_owned().await;
        // guard: jwks_fetch_pause
        if last_fetch.is_some_and(|at| at.elapsed() < pause) {
            return;
        }
        *last_fetch = Some(Instant::now());
        let this = self.clone();
        let (done, finished) = tokio::sync::oneshot::channel::<()>();
        // Not on the runtime's pool, which would hold up shutdown for a provider that hangs.
        let fetching = std::thread::Builder::new().name("jwks".into()).spawn(move || {
            match this.fetch() {
                Ok(keys) => *this.cache() = Some((Instant::now(), keys)),
                Err(why) => soc_log::event("jwks_unavailable", [("message", why.into())]),
            }
            drop((last_fetch, done));
        });
        if fetching.is_ok() {
            drop(finished.await);
        }
    }

    fn fetch(&self) -> Result<Vec<Key>, String> {
        let failed = |error: ureq::Error| format!("`jwks_url` could not be fetched: {error}");
        let mut response = self.agent.get(&self.url).call().map_err(failed)?;
        let body = response.body_mut().with_config().limit(MAX_DOCUMENT_BYTES).read_to_vec();
        let document: Value = serde_json::from_slice(&body.map_err(failed)?).unwrap_or_default();
        let keys = document.get("keys").and_then(Value::as_array);
        let keys = keys.ok_or("`jwks_url` holds no key set; give the provider's `jwks_uri`")?;
        Ok(keys.iter().filter_map(signing_key).collect())
    }

    fn cache(&self) -> MutexGuard<'_, Option<(Instant, Vec<Key>)>> {
        self.cache.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A set may hold keys of other kinds and for other uses; they do not spoil the rest.
fn signing_key(entry: &Value) -> Option<Key> {
    let jwk: Jwk = serde_json::from_value(entry.clone()).ok()?;
    let key = DecodingKey::from_jwk(&jwk).ok()?;
    let signs = matches!(jwk.common.public_key_use, None | Some(PublicKeyUse::Signature));
    // A shared secret in a public document would let anyone sign.
    // guard: oauth_public_keys_only
    let usable = signs && key.family() != AlgorithmFamily::Hmac;
    usable.then(|| Key {
        id: jwk.common.key_id,
        // As it is written, since `Jwk` does not know ES512.
        only_for: entry.get("alg").filter(|alg| !alg.is_null()).cloned(),
        key: key.into(),
    })
}
