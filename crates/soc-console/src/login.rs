//! Logging in and out, and who the operator is.

use std::sync::Arc;

use axum::extract::rejection::FormRejection;
use axum::extract::{Form, FromRequestParts, State};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use http::header::{REFERER, REFRESH, SET_COOKIE, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderMap, Method, StatusCode};
use maud::{Markup, html};
use serde::Deserialize;
use serde::de::IgnoredAny;
use soc_core::port::{Caller, Scope};
use soc_core::response::ActionId;
use soc_core::text::Untrusted;

use crate::app::{App, Routes};
use crate::auth::LoginError;
use crate::form::{Posted, unsaved};
use crate::layout::{self, Tone, note};
use crate::link::{self, HOME, encoded, within_console};
use crate::reply::{fault, page};

const PATH: &str = "/console/login";
const CHALLENGE: &str = "Bearer realm=\"soc-mcp\"";

/// Someone who has shown a token with the `approve` scope. A handler that takes one asks anybody
/// else to log in.
pub(crate) struct Operator {
    pub(crate) caller: Caller,
    pub(crate) form_secret: String,
}

impl Operator {
    /// Whoever sent this request, with this form.
    pub(crate) async fn of(app: &App, request: &Parts, form: &[u8]) -> Result<Self, Response> {
        let (caller, credential) =
            identify(app, request).await.map_err(|refusal| turn_away(refusal, request, form))?;
        Ok(Self { caller, form_secret: app.sessions.form_secret(credential).ok_or_else(fault)? })
    }

    pub(crate) fn is(&self, name: &Untrusted) -> bool {
        name.raw() == self.caller.name()
    }

    pub(crate) fn secret_field(&self) -> Markup {
        html! { input type="hidden" name="csrf" value=(self.form_secret); }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    token: String,
    /// The page that the visitor asked for.
    next: String,
}

/// What is worth keeping of a form that came too late.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Lost {
    /// The request that it was about.
    id: String,
    #[serde(alias = "reason")]
    note: String,
}

/// A form that cannot be read has no fields, since axum's own message would quote it.
type Sent = Result<Form<Fields>, FormRejection>;

/// Why a visitor is not let in.
#[derive(Clone, Copy)]
enum Refusal {
    NoToken,
    Token(LoginError),
    NoScope,
}

pub(crate) fn routes() -> Routes {
    Routes::new().route(PATH, get(resume).post(log_in)).route("/console/logout", post(log_out))
}

async fn admit(app: &App, token: &str, request: &Parts) -> Result<Caller, Refusal> {
    let caller = app.auth.log_in(token, request).await.map_err(Refusal::Token)?;
    // guard: console_scope
    if !caller.may(Scope::Approve) {
        app.auth.count_missing_scope(request);
        return Err(Refusal::NoScope);
    }
    Ok(caller)
}

/// The caller, and the session id or bearer token that stands for them.
async fn identify<'r>(app: &App, request: &'r Parts) -> Result<(Caller, &'r str), Refusal> {
    let session = app.sessions.find(&request.headers);
    let bearer = || app.auth.bearer_token(request).map(|token| (token, token.to_owned()));
    let (credential, token) = session.or_else(bearer).ok_or(Refusal::NoToken)?;
    Ok((admit(app, &token, request).await?, credential))
}

impl FromRequestParts<Arc<App>> for Operator {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Response> {
        Self::of(app, request, &[]).await
    }
}

fn turn_away(refusal: Refusal, request: &Parts, form: &[u8]) -> Response {
    let header = |name: &str| request.headers.get(name).and_then(|value| value.to_str().ok());
    if request.method == Method::POST {
        let lost =
            "Your login has ended, so nothing was approved or changed. Log in and try again.";
        let form: Lost = serde_urlencoded::from_bytes(form).unwrap_or_default();
        let next = match ActionId::parse(&form.id) {
            Some(id) => link::request(id.as_str()),
            None => within_console(header(REFERER.as_str()).unwrap_or(HOME)),
        };
        return login_page(
            refusal,
            &next,
            &html! { (note(Tone::Warn, lost)) (unsaved(&form.note)) },
        );
    }
    // A browser keeps a `SameSite=Strict` cookie from a link on another site, such as a chat, and
    // from its redirects. It does send it with a step that one of our own pages takes.
    let next = within_console(&request.uri.to_string());
    let onward = format!("{PATH}?next={}", encoded(&next));
    let link = html! { p.muted { "Logged in already? " a #onward href=(onward) { "Continue" } } };
    match (refusal, header("sec-fetch-site")) {
        (Refusal::NoToken, Some("cross-site")) => {
            let body = html! { h1 { "Opening the console" } (link) };
            let headers =
                [(WWW_AUTHENTICATE, CHALLENGE.into()), (REFRESH, format!("0; url={onward}"))];
            let body = layout::narrow_page(None, "Opening", &body);
            (headers, page(StatusCode::UNAUTHORIZED, body)).into_response()
        }
        // Over plain HTTP, browsers do not say where a request comes from.
        (Refusal::NoToken, None) => login_page(refusal, &next, &link),
        _ => login_page(refusal, &next, &html! {}),
    }
}

/// Sends on a visitor who is logged in.
async fn resume(State(app): State<Arc<App>>, request: Parts, form: Sent) -> Response {
    let next = within_console(&form.map(|form| form.0).unwrap_or_default().next);
    match identify(&app, &request).await {
        Ok(_) => Redirect::to(&next).into_response(),
        Err(refusal) => login_page(refusal, &next, &html! {}),
    }
}

async fn log_in(State(app): State<Arc<App>>, request: Parts, form: Sent) -> Response {
    let fields = form.map(|form| form.0).unwrap_or_default();
    let (token, next) = (fields.token.trim(), within_console(&fields.next));
    if let Err(refusal) = admit(&app, token, &request).await {
        return login_page(refusal, &next, &html! {});
    }
    app.sessions.end(&request.headers);
    app.sessions.begin(token, &request.headers).map_or_else(fault, |cookie| go_to(&next, cookie))
}

async fn log_out(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
    _: Posted<IgnoredAny>,
) -> Response {
    go_to(HOME, app.sessions.end(&headers))
}

fn go_to(path: &str, cookie: String) -> Response {
    ([(SET_COOKIE, cookie)], Redirect::to(path)).into_response()
}

fn login_page(refusal: Refusal, next: &str, remark: &Markup) -> Response {
    let problem = match refusal {
        Refusal::NoToken => None,
        Refusal::Token(LoginError::Expired) => Some("That token has expired. Get a new one."),
        Refusal::Token(LoginError::ProviderUnreachable) => {
            Some("The identity provider cannot be reached. Try again later.")
        }
        Refusal::Token(LoginError::Invalid) => Some("That token is not valid for this server."),
        Refusal::NoScope => Some("That token lacks the approve scope."),
    };
    let body = html! {
        main.narrow #main {
            form.card method="post" action=(PATH) {
                h1 { "Log in" }
                p.muted { "Review what the assistant asks for, and decide on it." }
                (remark)
                @if let Some(problem) = problem { (note(Tone::Bad, problem)) }
                input type="hidden" name="next" value=(next);
                label for="token" { "Token or JWT with the approve scope" }
                input #token name="token" type="password" autocomplete="off" required autofocus;
                button.primary { "Log in" }
                p.muted { "To make one: " code { "soc-mcp token new NAME --scope approve" } }
            }
        }
    };
    let body = layout::frame(None, None, "Log in", &body);
    match refusal {
        Refusal::NoScope => page(StatusCode::FORBIDDEN, body),
        _ => {
            ([(WWW_AUTHENTICATE, CHALLENGE)], page(StatusCode::UNAUTHORIZED, body)).into_response()
        }
    }
}
