//! Tests of soc-formats through its public API.
#![expect(clippy::unwrap_used, clippy::indexing_slicing, clippy::panic, reason = "test helpers")]

mod any_events;
mod archives;
mod audit;
mod bombs;
mod broken;
mod decisions;
mod documents;
mod entities;
mod event_logs;
mod evtx;
mod evtx_writer;
mod feeds;
mod follow;
mod guessing;
mod hostile;
mod incident_mappings;
mod keys;
mod limits;
mod logs;
mod manual;
mod mappings;
mod own_formats;
mod pages;
mod recognition;
mod rows;
mod samples;
mod saved;
mod settings;
mod support;
mod tables;
mod tactics;
mod times;
mod vendors;
mod windows;
mod workbooks;
