//! A signed JWT: its parts, its signature and its registered claims.
//!
//! jsonwebtoken has no ES512, and checks claims only together with a signature of its own. So the
//! claims are checked here, in one way for every algorithm.

use aws_lc_rs::signature::{ECDSA_P521_SHA512_FIXED, UnparsedPublicKey};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, get_current_timestamp};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Map, Value};

use crate::denial::Denial;

/// How far the provider's clock may be from ours.
const LEEWAY_SECONDS: f64 = 30.0;

pub(super) type Claims = Map<String, Value>;

/// Keys that a header brings or links to are never read.
#[derive(Deserialize)]
pub(super) struct Header {
    pub(super) alg: String,
    pub(super) kid: Option<String>,
    crit: Option<IgnoredAny>,
}

/// A token of which nothing is proven yet.
pub(super) struct Jwt<'a> {
    pub(super) header: Header,
    /// `None` is ES512.
    algorithm: Option<Algorithm>,
    signed: &'a str,
    payload: &'a str,
    signature: &'a str,
}

impl<'a> Jwt<'a> {
    pub(super) fn parse(token: &'a str) -> Option<Self> {
        let (signed, signature) = token.rsplit_once('.')?;
        let (header, payload) = signed.split_once('.')?;
        let header: Header = decode(header)?;
        // `none` is no algorithm to this parser.
        let algorithm = if header.alg == "ES512" { None } else { Some(header.alg.parse().ok()?) };
        // `crit` names extensions that a reader must know, and none is known here.
        // guard: oauth_critical_header
        header.crit.is_none().then_some(Self { header, algorithm, signed, payload, signature })
    }

    pub(super) fn family(&self) -> AlgorithmFamily {
        self.algorithm.map_or(AlgorithmFamily::Ec, |algorithm| algorithm.family())
    }

    /// The claims, if this key signed them.
    pub(super) fn claims(&self, key: &DecodingKey) -> Option<Claims> {
        let (signed, signature) = (self.signed.as_bytes(), self.signature);
        let verified = match self.algorithm {
            Some(algorithm) => {
                jsonwebtoken::crypto::verify(signature, signed, key, algorithm).ok()?
            }
            None => UnparsedPublicKey::new(&ECDSA_P521_SHA512_FIXED, key.try_get_as_bytes().ok()?)
                .verify(signed, &URL_SAFE_NO_PAD.decode(signature).ok()?)
                .is_ok(),
        };
        // guard: oauth_signature
        verified.then(|| decode(self.payload))?
    }
}

/// Requires that the token is from this issuer, for this audience, and valid now.
pub(super) fn check_claims(claims: &Claims, issuer: &str, audience: &str) -> Result<(), Denial> {
    let require = |holds: bool| if holds { Ok(()) } else { Err(Denial::BadToken) };
    let names = |claim: &str, wanted: &str| match claims.get(claim) {
        Some(Value::Array(all)) => all.iter().any(|one| one == wanted),
        one => one.is_some_and(|one| one == wanted),
    };
    // guard: oauth_issuer
    require(names("iss", issuer))?;
    // guard: oauth_audience
    require(names("aud", audience))?;
    let now = get_current_timestamp() as f64;
    let has_begun = |nbf: &Value| nbf.as_f64().is_some_and(|nbf| nbf <= now + LEEWAY_SECONDS);
    // guard: oauth_not_before
    require(claims.get("nbf").is_none_or(has_begun))?;
    // guard: oauth_required_claims
    let expires = claims.get("exp").and_then(Value::as_f64).ok_or(Denial::BadToken)?;
    // guard: oauth_expiry
    if expires < now - LEEWAY_SECONDS { Err(Denial::ExpiredToken) } else { Ok(()) }
}

fn decode<T: DeserializeOwned>(part: &str) -> Option<T> {
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(part).ok()?).ok()
}
