//! The calls that match a filter as a file, oldest first. It is sent while it is read.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use futures_util::stream::try_unfold;
use http::StatusCode;
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use tokio::task::spawn_blocking;

use super::query::{Asked, Query};
use super::record::Record;
use super::{UNREADABLE, refusal};
use crate::app::App;
use crate::login::Operator;

const COLUMNS: [&str; 18] = [
    "seq",
    "ts",
    "event",
    "call_id",
    "principal",
    "tool",
    "target",
    "arguments",
    "result_ids",
    "authorized",
    "result_code",
    "action_id",
    "approver",
    "command",
    "exit_code",
    "duration_ms",
    "detail",
    "hash",
];

#[derive(Clone, Copy)]
enum Format {
    JsonLines,
    Csv,
}

pub(super) async fn json_lines(app: State<Arc<App>>, operator: Operator, asked: Asked) -> Response {
    export(&app, &operator, asked, Format::JsonLines).await
}

pub(super) async fn csv(app: State<Arc<App>>, operator: Operator, asked: Asked) -> Response {
    export(&app, &operator, asked, Format::Csv).await
}

async fn export(app: &Arc<App>, operator: &Operator, asked: Asked, format: Format) -> Response {
    let filter = match Query::of(asked).and_then(|query| query.filter()) {
        Ok(filter) => filter,
        Err(why) => return refusal(operator, StatusCode::BAD_REQUEST, why),
    };
    let view = app.read(operator, |console, _| console.trail.index.view(Duration::MAX).ok());
    let Some(view) = view.await else {
        return refusal(operator, StatusCode::SERVICE_UNAVAILABLE, UNREADABLE);
    };
    let (kind, name, head) = match format {
        Format::JsonLines => ("application/jsonl", "activity.jsonl", String::new()),
        // Without a byte order mark, Excel does not take the file for UTF-8.
        Format::Csv => {
            ("text/csv; charset=utf-8", "activity.csv", format!("\u{feff}{}\n", COLUMNS.join(",")))
        }
    };
    let chunks = view.into_lines(filter);
    let chunks = chunks.map(move |lines| format.write(&lines.map_err(io::Error::other)?));
    // An error breaks the connection off, so that a part of the file cannot pass for the whole.
    let chunks = try_unfold([Ok(head.into_bytes())].into_iter().chain(chunks), |mut rest| async {
        spawn_blocking(move || io::Result::Ok(rest.next().transpose()?.map(|chunk| (chunk, rest))))
            .await?
    });
    let attachment = format!("attachment; filename=\"{name}\"");
    ([(CONTENT_TYPE, kind.into()), (CONTENT_DISPOSITION, attachment)], Body::from_stream(chunks))
        .into_response()
}

impl Format {
    fn write(self, lines: &[Vec<u8>]) -> io::Result<Vec<u8>> {
        match self {
            Self::JsonLines => Ok([lines.join(&b'\n'), vec![b'\n']].concat()),
            Self::Csv => {
                let mut file = csv::Writer::from_writer(Vec::new());
                for record in lines.iter().map(|line| Record::of(line)) {
                    file.write_record(
                        COLUMNS.map(|name| cell(&record.text(name).unwrap_or_default())),
                    )?;
                }
                file.into_inner().map_err(csv::IntoInnerError::into_error)
            }
        }
    }
}

/// Puts `'` before whatever a spreadsheet would run as a formula. Many split lines at `;` or a tab,
/// whatever the quotes say, so a cell may begin there too.
fn cell(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for part in text.split_inclusive([';', '\t', '\n']) {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        // guard: console_csv_formula
        if start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) {
            safe.push('\'');
        }
        safe.push_str(part);
    }
    safe
}
