//! The HTTP server, on loopback, as a client on a plain socket sees it.

#![cfg(test)]

mod console;
mod edge;
mod faulty_store;
mod issuer;
#[path = "../../../mcp-handler/tests/handler/lab.rs"]
mod lab;
mod limits;
mod oauth;
mod protocol;
mod settings;
mod site;
mod tokens;
