//! Each service against a stand-in, through the crate's public API.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "helpers of tests may panic")]

mod copy;
mod feed;
mod http;
mod schedule;
mod settings;
mod suite;
mod support;
mod taxii;
mod world;
mod vendors;
