//! The stdio transport, and the handler's side of the protocol, over a pair of pipes.

#![cfg(test)]

mod batches;
mod client;
mod ending;
mod errors;
#[path = "../../../mcp-handler/tests/handler/fixture.rs"]
mod fixture;
mod protocol;
