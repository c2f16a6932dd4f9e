//! Guarded SOC tools for AI assistants.
//!
//! This crate holds soc-mcp's records, guards and tools, and the one pipeline that every call goes
//! through. It has no transport, async runtime, file, socket, process or clock of its own: give it
//! your records, or your own [`Store`](port::Store), and you get the same guards as the server.
//!
//! ```
//! use serde_json::json;
//! use soc_core::port::{Caller, Context};
//! use soc_core::record::{Alert, Severity};
//! use soc_core::{Reply, Service};
//!
//! let mut alert = Alert::new("A-1");
//! alert.title = Some("Encoded PowerShell".into());
//! alert.severity = Severity::High;
//! let service = Service::builder().records([alert]).build()?;
//!
//! let cx = Context::new(Caller::local("me"), "call-1", std::time::SystemTime::now().into());
//! let outcome = service.call("search_alerts", &json!({"query": "powershell"}), &cx);
//!
//! let Reply::Answer(answer) = outcome.reply() else { panic!("refused") };
//! assert_eq!(answer.value()["alerts"][0]["id"], "A-1");
//! # Ok::<(), soc_core::SetupError>(())
//! ```

#![allow(clippy::disallowed_methods, reason = "raw text is denied again where answers are made")]

mod age;
mod answer;
mod argument;
mod guard;
mod indicator;
mod join;
mod lineage;
pub mod lookup;
mod memory;
mod pattern;
pub mod port;
mod prompts;
pub mod record;
pub mod response;
pub mod scan;
mod service;
pub mod text;
mod timeline;
mod tool;
mod tools;
pub mod verdict;
mod view;

pub use age::parse_age;
pub use guard::{Code, Guard, Refusal};
pub use memory::MemoryStore;
pub use prompts::PromptDefinition;
pub use service::{
    Answer, Dashboard, FoundRecord, Outcome, Reply, Service, ServiceBuilder, SetupError,
};
pub use tool::ToolDefinition;
