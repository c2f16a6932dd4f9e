//! Seeded, made-up data for the benchmark. It is a crate of its own so that it alone is optimised.

pub mod events;
pub mod random;
pub mod wazuh;
