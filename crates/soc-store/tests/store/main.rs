//! Tests of the stores, through their public API.

#![expect(
    clippy::unwrap_used,
    clippy::indexing_slicing,
    clippy::string_slice,
    reason = "helpers of tests may panic"
)]

mod answers;
mod any_field;
mod cluster;
mod cluster_contents;
mod cluster_differences;
mod cluster_entities;
mod cluster_fields;
mod cluster_settings;
mod cluster_size;
mod combined;
mod damage;
mod elastic;
mod following;
mod format;
mod hunt;
mod long_files;
mod many_alerts;
mod mock;
mod recovery;
mod retention;
mod sandbox;
mod sources;
#[path = "../suite/mod.rs"]
mod suite;
