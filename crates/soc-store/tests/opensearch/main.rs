//! The store against a real cluster, which `cargo xtask e2e opensearch` starts.

#![cfg(test)]

mod answers;
mod any_field;
mod attack;
mod inner;
mod lab;
mod limits;
mod many_events;
#[path = "../suite/mod.rs"]
mod suite;
mod times;
