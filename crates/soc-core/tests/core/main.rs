//! soc-core through its public API.

#![cfg(test)]
#![expect(clippy::disallowed_methods, reason = "tests compare raw text")]

mod actions;
mod alert_detail;
mod alias_limits;
mod aliases;
mod any_field;
mod arguments;
mod attack;
mod budget;
mod conditions;
mod counts;
mod coverage;
mod decoded;
mod definitions;
mod entity;
mod entity_kinds;
mod entity_list;
mod events;
mod extraction;
mod false_parents;
mod further_names;
mod hostile;
mod hunt;
mod hunt_limits;
mod incident_search;
mod incidents;
mod injection;
mod intel;
mod lint;
mod lookups;
mod pipeline;
mod polled;
mod process_tree;
mod prompts;
mod properties;
mod purity;
mod questions;
mod record_pages;
mod record_text;
mod related;
mod released_store;
mod scans;
mod search;
mod selection;
mod signal;
mod spans;
mod support;
mod tally;
mod telemetry;
mod timeline;
mod triage;
mod values;
mod with_events;
mod zeros;
