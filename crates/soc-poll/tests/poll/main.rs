//! Each service against a stand-in, through the crate's public API.

#![cfg(test)]

mod copy;
mod feed;
mod http;
mod schedule;
mod settings;
mod suite;
mod support;
mod taxii;
mod vendors;
mod world;
