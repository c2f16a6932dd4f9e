//! Logins, their cookies, and the secret that ties a form to one.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use http::HeaderMap;
use http::header::{COOKIE, ORIGIN};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

const NAME: &str = "soc_console";
const LIFETIME: Duration = Duration::hours(8);
const MAX_SESSIONS: usize = 256;

struct Session {
    /// The hash of the cookie, so that looking one up reveals nothing of it.
    key: [u8; 32],
    /// Checked again on every request, so that a session ends with its token.
    token: String,
    began: Instant,
}

/// Sessions live in memory, and end with the process.
pub(crate) struct Sessions {
    open: Mutex<Vec<Session>>,
    form_key: Option<String>,
}

impl Sessions {
    pub(crate) fn new() -> Self {
        Self { open: Mutex::default(), form_key: random() }
    }

    /// The `Set-Cookie` value of a new session; `None` if the system has no randomness.
    pub(crate) fn begin(&self, token: &str, request: &HeaderMap) -> Option<String> {
        let id = random()?;
        let mut open = self.open();
        if open.len() >= MAX_SESSIONS {
            open.remove(0);
        }
        open.push(Session { key: hash(&id), token: token.to_owned(), began: Instant::now() });
        Some(set_cookie(&id, LIFETIME, request))
    }

    /// The request's session id, and the token that it was opened with.
    pub(crate) fn find<'h>(&self, request: &'h HeaderMap) -> Option<(&'h str, String)> {
        let open = self.open();
        let token_of = |id| Some((id, open.iter().find(|one| one.key == hash(id))?.token.clone()));
        cookies(request).find_map(token_of)
    }

    /// Ends the request's session, and gives the `Set-Cookie` value that clears it.
    pub(crate) fn end(&self, request: &HeaderMap) -> String {
        // guard: console_logout
        self.open().retain(|one| cookies(request).all(|id| one.key != hash(id)));
        set_cookie("", Duration::ZERO, request)
    }

    /// What the forms of this session id or bearer token must send back.
    pub(crate) fn form_secret(&self, credential: &str) -> Option<String> {
        Some(hex::encode(hash(&format!("{credential}{}", self.form_key.as_ref()?))))
    }

    fn open(&self) -> MutexGuard<'_, Vec<Session>> {
        let mut open = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        open.retain(|one| one.began.elapsed() < LIFETIME);
        open
    }
}

pub(crate) fn same_secret(sent: &str, expected: &str) -> bool {
    sent.as_bytes().ct_eq(expected.as_bytes()).into()
}

fn cookies(request: &HeaderMap) -> impl Iterator<Item = &str> {
    let lines = request.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
    let all = lines.flat_map(Cookie::split_parse).flatten();
    all.filter(|cookie| cookie.name() == NAME).filter_map(|cookie| cookie.value_raw())
}

fn set_cookie(id: &str, lifetime: Duration, request: &HeaderMap) -> String {
    // TLS ends at a gateway, so only the browser's Origin tells whether there is any.
    let over_tls = request.get(ORIGIN).is_some_and(|at| at.as_bytes().starts_with(b"https://"));
    let cookie = Cookie::build((NAME, id)).path("/console").max_age(lifetime);
    cookie.http_only(true).same_site(SameSite::Strict).secure(over_tls).to_string()
}

fn random() -> Option<String> {
    let mut bits = [0; 32];
    getrandom::fill(&mut bits).ok().map(|()| hex::encode(bits))
}

fn hash(text: &str) -> [u8; 32] {
    Sha256::digest(text).into()
}
