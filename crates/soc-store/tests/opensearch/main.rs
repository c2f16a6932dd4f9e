//! The store against a real cluster, which `cargo xtask e2e opensearch` starts.

#![cfg(test)]

mod answers;
mod any_field;
mod attack;
mod clauses;
mod differences;
mod elastic;
mod entities;
mod inner;
mod lab;
mod limits;
mod many_events;
mod many_steps;
mod sets;
#[path = "../suite/mod.rs"]
mod suite;
mod times;
mod wazuh_layout;
