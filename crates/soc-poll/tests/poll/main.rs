//! Each service against a stand-in, through the crate's public API.

#![expect(clippy::unwrap_used, reason = "helpers of tests may panic")]

mod feed;
mod support;
