//! Page sizes, and cursors that are bound to their question.

use std::fmt::Debug;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use super::{Checked, string};
use crate::guard::{Guard, Refusal, require};
use crate::record::{Key, Time};

/// How many rows to return.
#[derive(Clone, Copy)]
pub(crate) struct Limit(u8);

impl Limit {
    pub(crate) const DESCRIPTION: &str = "Default 10, at most 50.";
    const DEFAULT: u8 = 10;
    const MAX: u8 = 50;

    pub(crate) fn rows(limit: Option<Self>) -> usize {
        limit.map_or(Self::DEFAULT, |limit| limit.0).into()
    }
}

impl Checked for Limit {
    fn schema() -> Value {
        json!({"type": "integer", "minimum": 1})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        let digits = value.as_str().filter(|text| text.bytes().all(|byte| byte.is_ascii_digit()));
        let number = value.as_f64().or_else(|| digits?.parse().ok()).unwrap_or(0.0);
        require(number >= 1.0 && number.fract() == 0.0, Guard::LimitRange)?;
        Ok(Self(number.min(Self::MAX.into()) as u8))
    }
}

/// A `next_cursor`, decoded. Its seal is no secret: it catches a cursor that is used with another
/// question, and a forged one can reach nothing that paging would not.
pub(crate) struct Cursor {
    seal: u64,
    now: Time,
    position: String,
}

impl Cursor {
    pub(crate) const DESCRIPTION: &str = "From next_cursor.";
    const MAX_LENGTH: usize = 4096;

    /// The time that ages count from: that of the first page.
    pub(crate) fn frozen(cursor: Option<&Self>, now: Time) -> Time {
        cursor.map_or(now, |cursor| cursor.now)
    }

    fn decode(text: &str) -> Option<Self> {
        let bytes = URL_SAFE_NO_PAD.decode(text).ok().filter(|_| text.len() <= Self::MAX_LENGTH)?;
        let (seal, rest) = bytes.split_first_chunk()?;
        let (now, position) = rest.split_first_chunk()?;
        Some(Self {
            seal: u64::from_be_bytes(*seal),
            now: Time::from_micros(i64::from_be_bytes(*now))?,
            position: str::from_utf8(position).ok()?.to_owned(),
        })
    }
}

impl Checked for Cursor {
    fn schema() -> Value {
        json!({"type": "string"})
    }

    fn check(value: &Value) -> Result<Self, Refusal> {
        Ok(Self::decode(string(value)?).ok_or(Guard::CursorBinding)?)
    }
}

/// Where one page of an answer starts, and how to say where the next one does.
pub(crate) struct Pager {
    question: String,
    now: Time,
    position: Option<String>,
}

impl Pager {
    /// `question` is the tool's name and all else that decides which rows there are.
    pub(crate) fn open(
        question: impl Debug,
        cursor: Option<Cursor>,
        now: Option<Time>,
    ) -> Result<Self, Refusal> {
        let now = now.unwrap_or(Time::clamped(0));
        let mut pager = Self { question: format!("{question:?}"), now, position: None };
        if let Some(cursor) = cursor {
            let sealed = cursor.now == now && cursor.seal == pager.seal(&cursor.position);
            require(sealed, Guard::CursorBinding).map_err(|refusal| refusal.at("cursor"))?;
            pager.position = Some(cursor.position);
        }
        Ok(pager)
    }

    /// The store's own position, after the first page.
    pub(crate) fn position(&self) -> Option<&str> {
        self.position.as_deref()
    }

    /// The position as numbers: zeros on the first page.
    pub(crate) fn offsets<const N: usize>(&self) -> Result<[usize; N], Refusal> {
        let Some(position) = &self.position else { return Ok([0; N]) };
        let numbers = position.split(',').map(|one| one.parse::<u32>().map(|one| one as usize));
        let offsets =
            numbers.collect::<Result<Vec<_>, _>>().ok().and_then(|all| all.try_into().ok());
        offsets.ok_or_else(|| Refusal::from(Guard::CursorBinding).at("cursor"))
    }

    pub(crate) fn cursor_at(&self, position: &str) -> String {
        let (seal, now) = (self.seal(position).to_be_bytes(), self.now.as_micros().to_be_bytes());
        URL_SAFE_NO_PAD.encode([&seal, &now, position.as_bytes()].concat())
    }

    pub(crate) fn cursor_at_offsets(&self, offsets: &[usize]) -> String {
        self.cursor_at(&offsets.iter().map(usize::to_string).collect::<Vec<_>>().join(","))
    }

    /// The cursor of the rows from `next` on, if there are any.
    pub(crate) fn cursor_if_more(&self, next: usize, total: u64) -> Option<String> {
        ((next as u64) < total).then(|| self.cursor_at_offsets(&[next]))
    }

    fn seal(&self, position: &str) -> u64 {
        Key::of([
            self.question.as_bytes(),
            &self.now.as_micros().to_be_bytes(),
            position.as_bytes(),
        ])
        .0
    }
}
