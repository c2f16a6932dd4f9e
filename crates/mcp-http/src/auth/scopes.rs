//! The server's scopes under the provider's names: as tokens hold them, and as clients ask for them.

use serde_json::Value;
use soc_core::port::Scope;

use super::jwt::Claims;
use crate::settings::{OAuthSettings, StartError, ensure};

/// Stands for `read`, `scan` or `respond` in `advertised_scope`.
const PLACEHOLDER: &str = "{scope}";

pub(super) struct ScopeNames {
    claim: Option<String>,
    prefix: String,
    advertised: String,
    /// Whether a client is told to ask for a wider token. It cannot get one where roles decide.
    pub(super) can_step_up: bool,
}

impl ScopeNames {
    pub(super) fn new(settings: &OAuthSettings) -> Result<Self, StartError> {
        // They go into a quoted string in a header.
        let plain =
            |word: &str| word.bytes().all(|at| at.is_ascii_graphic() && !b"\"\\".contains(&at));
        let prefix = settings.scope_prefix.clone();
        ensure(
            plain(&prefix),
            "`scope_prefix` under [http.oauth] must be ASCII with no space, quote or backslash",
        )?;
        if let Some(advertised) = &settings.advertised_scope {
            // guard: advertised_scope_plain
            let quotable = advertised.split(' ').all(plain);
            ensure(
                quotable && !advertised.replace(PLACEHOLDER, "").contains(['{', '}']),
                "`advertised_scope` under [http.oauth] must be ASCII with no quote or backslash, \
                 and no braces but `{scope}`, as in \"api://APP/{scope}\"",
            )?;
        }
        let advertised =
            settings.advertised_scope.clone().unwrap_or_else(|| format!("{prefix}{PLACEHOLDER}"));
        // Without the key, clients go on getting the refusal with status 200.
        let can_step_up = settings.advertised_scope.is_some() && advertised.contains(PLACEHOLDER);
        Ok(Self { claim: settings.scope_claim.clone(), prefix, advertised, can_step_up })
    }

    /// The scopes that a token holds.
    pub(super) fn granted(&self, claims: &Claims) -> Vec<Scope> {
        let claim = match &self.claim {
            Some(path) => claim_at(claims, path),
            None => claims.get("scope").or_else(|| claims.get("scp")),
        };
        let names: Vec<&str> = match claim {
            Some(Value::String(words)) => words.split(' ').collect(),
            Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).collect(),
            _ => Vec::new(),
        };
        let has = |scope: &Scope| {
            names.iter().any(|name| name.strip_prefix(&self.prefix) == Some(scope.as_str()))
        };
        Scope::ALL.iter().copied().filter(has).collect()
    }

    /// What a client asks the provider for, to get these scopes.
    pub(super) fn advertised(&self, wanted: &[Scope]) -> Vec<String> {
        let mut names = Vec::new();
        // Clients ask for all that is named, and an assistant must never be able to approve.
        // guard: approve_not_advertised
        let offered = Scope::ALL.iter().filter(|scope| **scope != Scope::Approve);
        for scope in offered.filter(|scope| **scope != Scope::Metrics) {
            for word in self.advertised.split_whitespace().filter(|_| wanted.contains(scope)) {
                let name = word.replace(PLACEHOLDER, scope.as_str());
                if !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        names
    }
}

/// The claim at a dotted path. A name may hold dots itself, as a URL or a client id does, so the
/// longest name that fits is tried first.
fn claim_at<'a>(claims: &'a Claims, path: &str) -> Option<&'a Value> {
    claims.get(path).or_else(|| {
        path.rmatch_indices('.').find_map(|(dot, _)| {
            claim_at(claims.get(path.get(..dot)?)?.as_object()?, path.get(dot + 1..)?)
        })
    })
}
