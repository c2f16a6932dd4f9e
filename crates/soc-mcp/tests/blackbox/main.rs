//! The built binary, from outside: its commands, and one suite over both transports.

#![cfg(test)]

mod actions;
mod audit;
mod clusters;
mod commands;
mod configuration;
mod connect;
mod demo;
mod event_sources;
mod faults;
mod files;
mod manual;
mod mapping;
mod modules;
mod monitoring;
mod offered;
mod properties;
mod protocol;
mod reference;
mod released;
mod services;
mod serving;
mod snapshots;
mod support;
mod terminal;
mod verdicts;
