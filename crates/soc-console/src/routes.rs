//! Who gets which page, and which forms are taken.

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::FormRejection;
use axum::extract::{Form, FromRequestParts, Request, State};
use axum::middleware::{Next, from_fn};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use http::header::{
    CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, SET_COOKIE, WWW_AUTHENTICATE,
    X_FRAME_OPTIONS,
};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use maud::Markup;
use mcp_handler::Handler;
use serde::Deserialize;
use soc_core::port::{Caller, Context, Scope};
use soc_core::response::{ActionId, Desk, Objection};
use soc_host::approver;
use tokio::task::spawn_blocking;

use crate::auth::{Authenticator, LoginError};
use crate::layout::{self, Operator};
use crate::session::{Sessions, same_secret};
use crate::{Console, approvals, overview};

const HOME: &str = "/console";
const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; \
                      base-uri 'none'; frame-ancestors 'none'";

pub(crate) struct App {
    pub(crate) console: Console,
    pub(crate) handler: Handler,
    auth: Arc<dyn Authenticator>,
    sessions: Sessions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    token: String,
    csrf: String,
    id: String,
    seal: String,
}

/// A form that cannot be read has no fields, since axum's own message would quote it.
type Posted = Result<Form<Fields>, FormRejection>;

pub(crate) fn router(console: Console, handler: Handler, auth: Arc<dyn Authenticator>) -> Router {
    let asset =
        |kind: &'static str, text: &'static str| get(async move || ([(CONTENT_TYPE, kind)], text));
    Router::new()
        .route(HOME, get(home))
        .route("/console/", get(async || Redirect::to(HOME)))
        .route("/console/style.css", asset("text/css; charset=utf-8", include_str!("style.css")))
        .route("/console/icon.svg", asset("image/svg+xml", include_str!("icon.svg")))
        .route("/console/login", post(log_in))
        .route("/console/logout", post(log_out))
        .route("/console/approve", post(approve))
        .route("/console/deny", post(deny))
        .route_layer(from_fn(protect))
        .with_state(Arc::new(App { console, handler, auth, sessions: Sessions::new() }))
}

/// Keeps other sites from posting to the console, and its pages from loading or running anything.
async fn protect(request: Request, next: Next) -> Response {
    let fetch_site = request.headers().get("sec-fetch-site");
    // guard: console_fetch_site
    let is_foreign = fetch_site.is_some_and(|from| from != "same-origin");
    let mut response = if is_foreign && request.method() == Method::POST {
        forged()
    } else {
        next.run(request).await
    };
    let headers = response.headers_mut();
    // guard: console_csp
    headers.insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    headers.insert(X_FRAME_OPTIONS, HeaderValue::from_static("DENY"));
    // With `no-referrer`, browsers would post these forms from the origin `null`.
    headers.insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    response
}

impl App {
    async fn admit(&self, token: &str, request: &Parts) -> Result<Caller, Response> {
        let caller = self.auth.log_in(token, request).await.map_err(|error| match error {
            LoginError::Expired => login_page(Some("That token has expired. Get a new one.")),
            LoginError::ProviderUnreachable => {
                login_page(Some("The identity provider cannot be reached. Try again later."))
            }
            LoginError::Invalid => login_page(Some("That token is not valid for this server.")),
        })?;
        // guard: console_scope
        if !caller.may(Scope::Approve) {
            self.auth.count_missing_scope(request);
            let why = "That token lacks the approve scope.";
            return Err(page(StatusCode::FORBIDDEN, layout::login(Some(why))));
        }
        Ok(caller)
    }
}

impl FromRequestParts<Arc<App>> for Operator {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, app: &Arc<App>) -> Result<Self, Response> {
        let session = app.sessions.find(&request.headers);
        let bearer = || app.auth.bearer_token(request).map(|token| (token, token.to_owned()));
        let (credential, token) = session.or_else(bearer).ok_or_else(|| login_page(None))?;
        let caller = app.admit(&token, request).await?;
        Ok(Self { caller, form_secret: app.sessions.form_secret(credential).ok_or_else(fault)? })
    }
}

/// The form's fields, if it came from a page that this operator was served.
fn checked_form(form: Posted, operator: &Operator) -> Option<Fields> {
    // guard: console_csrf
    form.ok().map(|form| form.0).filter(|form| same_secret(&form.csrf, &operator.form_secret))
}

async fn home(State(app): State<Arc<App>>, operator: Operator) -> Response {
    overview::page(app, operator).await.map_or_else(|_| fault(), |body| page(StatusCode::OK, body))
}

async fn log_in(State(app): State<Arc<App>>, request: Parts, form: Posted) -> Response {
    let fields = form.map(|form| form.0).unwrap_or_default();
    let token = fields.token.trim();
    if let Err(refusal) = app.admit(token, &request).await {
        return refusal;
    }
    app.sessions.end(&request.headers);
    app.sessions.begin(token, &request.headers).map_or_else(fault, go_home)
}

async fn log_out(
    State(app): State<Arc<App>>,
    operator: Operator,
    headers: HeaderMap,
    form: Posted,
) -> Response {
    checked_form(form, &operator).map_or_else(forged, |_| go_home(app.sessions.end(&headers)))
}

async fn approve(State(app): State<Arc<App>>, operator: Operator, form: Posted) -> Response {
    decide(app, operator, form, |desk, id, fields, cx| {
        let ending = desk.approve(id, &fields.seal, cx)?;
        Ok(approvals::ending(id, &ending))
    })
    .await
}

async fn deny(State(app): State<Arc<App>>, operator: Operator, form: Posted) -> Response {
    decide(app, operator, form, |desk, id, _, cx| Ok(approvals::denial(&desk.deny_any(id, cx)?)))
        .await
}

type Decision = fn(&Desk, &ActionId, &Fields, &Context) -> Result<Markup, Objection>;

/// A decision runs to its end even if the browser goes away.
async fn decide(app: Arc<App>, operator: Operator, form: Posted, decision: Decision) -> Response {
    let Some(fields) = checked_form(form, &operator) else { return forged() };
    blocking(move || {
        let cx = approver::context(&operator.caller);
        let decided = match (&app.console.desk, ActionId::parse(&fields.id)) {
            (Some(desk), Some(id)) => decision(desk, &id, &fields, &cx),
            _ => Err(Objection::NoSuchRequest),
        };
        let (status, body) = match decided {
            Ok(body) => (StatusCode::OK, body),
            Err(objection) => (status_of(objection), approvals::objection(objection)),
        };
        page(status, layout::narrow_page(Some(&operator), "Decision", &body))
    })
    .await
}

fn status_of(objection: Objection) -> StatusCode {
    match objection {
        Objection::NoSuchRequest => StatusCode::NOT_FOUND,
        Objection::NotPending(_) | Objection::Altered | Objection::Busy => StatusCode::CONFLICT,
        Objection::Unchecked | Objection::AuditFailed | Objection::LedgerFailed => {
            StatusCode::SERVICE_UNAVAILABLE
        }
        _ => StatusCode::FORBIDDEN,
    }
}

async fn blocking(work: impl FnOnce() -> Response + Send + 'static) -> Response {
    spawn_blocking(work).await.unwrap_or_else(|_| fault())
}

fn page(status: StatusCode, markup: Markup) -> Response {
    (status, Html(markup.into_string())).into_response()
}

fn go_home(cookie: String) -> Response {
    ([(SET_COOKIE, cookie)], Redirect::to(HOME)).into_response()
}

fn login_page(problem: Option<&str>) -> Response {
    let challenge = [(WWW_AUTHENTICATE, "Bearer realm=\"soc-mcp\"")];
    (challenge, page(StatusCode::UNAUTHORIZED, layout::login(problem))).into_response()
}

fn forged() -> Response {
    let why = "The form did not come from this session's console, so nothing was done.";
    page(StatusCode::FORBIDDEN, layout::message("Not accepted", why))
}

fn fault() -> Response {
    let why = "The server failed on this page. The console shows where each request stands.";
    page(StatusCode::INTERNAL_SERVER_ERROR, layout::message("Something failed", why))
}
