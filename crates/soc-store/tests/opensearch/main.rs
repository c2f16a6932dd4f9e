//! The store against a real cluster, which `cargo xtask e2e opensearch` starts.

#![cfg(test)]

mod answers;
mod inner;
mod lab;
mod limits;
#[path = "../suite/mod.rs"]
mod suite;
mod times;
