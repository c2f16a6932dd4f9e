//! What soc-mcp does to the machine: audit files, nmap, approvals, verdicts and responders.

pub mod approvals;
pub mod approver;
pub mod audit;
pub mod demo;
mod lock;
mod log;
pub mod nmap;
mod process;
pub mod responder;
mod stored;
pub mod verdicts;
