//! What the console needs from the server that mounts it.

use std::pin::Pin;

use http::request::Parts;
use soc_core::port::Caller;

/// The caller whom a token stands for, once it has been checked.
pub type LoginFuture<'a> = Pin<Box<dyn Future<Output = Result<Caller, LoginError>> + Send + 'a>>;

/// Checks tokens, and counts the failures for the audit trail.
pub trait Authenticator: Send + Sync {
    /// The token in the request's `Authorization` header.
    fn bearer_token<'r>(&self, request: &'r Parts) -> Option<&'r str>;

    /// Checks a token that came with this request, or with the login that began its session.
    fn log_in<'a>(&'a self, token: &'a str, request: &'a Parts) -> LoginFuture<'a>;

    /// Counts a login whose token was valid, but lacked the `approve` scope.
    fn count_missing_scope(&self, request: &Parts);
}

/// Why a token stands for nobody.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoginError {
    /// It is not one of this server's.
    Invalid,
    /// It has expired.
    Expired,
    /// The identity provider's keys could not be fetched.
    ProviderUnreachable,
}
