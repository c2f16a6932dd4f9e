//! The HTTP server, on loopback, as a client on a plain socket sees it.

#![cfg(test)]

mod batches;
mod console;
mod console_activity;
mod console_decisions;
mod console_frame;
mod console_queue;
mod console_records;
mod console_sources;
mod console_verdicts;
mod edge;
mod faulty_store;
#[path = "../../../mcp-handler/tests/handler/fixture.rs"]
mod fixture;
mod issuer;
mod limits;
#[path = "../../../mcp-handler/tests/handler/messages.rs"]
mod messages;
mod metrics;
mod oauth;
mod plain;
mod protocol;
mod scopes;
mod server;
mod settings;
mod test_console;
mod tokens;
