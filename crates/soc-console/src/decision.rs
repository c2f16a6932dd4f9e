//! Approving and denying.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use axum::routing::post;
use http::StatusCode;
use maud::Markup;
use serde::Deserialize;
use soc_core::port::Context;
use soc_core::response::{ActionId, Desk, Objection};
use soc_host::approver;

use crate::app::{App, Routes};
use crate::form::Posted;
use crate::reply::{blocking, page};
use crate::{approvals, layout};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    id: String,
    seal: String,
}

pub(crate) fn routes() -> Routes {
    Routes::new().route("/console/approve", post(approve)).route("/console/deny", post(deny))
}

async fn approve(State(app): State<Arc<App>>, form: Posted<Fields>) -> Response {
    decide(app, form, |desk, id, fields, cx| {
        let ending = desk.approve(id, &fields.seal, cx)?;
        Ok(approvals::ending(id, &ending))
    })
    .await
}

async fn deny(State(app): State<Arc<App>>, form: Posted<Fields>) -> Response {
    decide(app, form, |desk, id, _, cx| Ok(approvals::denial(&desk.deny_any(id, "", cx)?))).await
}

type Decision = fn(&Desk, &ActionId, &Fields, &Context) -> Result<Markup, Objection>;

async fn decide(app: Arc<App>, form: Posted<Fields>, decision: Decision) -> Response {
    let Posted(operator, fields) = form;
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
