//! The stdio transport, and the handler's side of the protocol, over a pair of pipes.

#![cfg(test)]

mod batches;
mod client;
mod direct;
mod ending;
mod errors;
#[path = "../../../mcp-handler/tests/handler/fixture.rs"]
mod fixture;
#[path = "../../../mcp-handler/tests/handler/messages.rs"]
mod messages;
mod protocol;
