//! Turns the bytes of SOC exports, logs and feeds into soc-core records.
//!
//! [`read`] recognises a file by its content and streams its records in bounded memory. [`resume`]
//! goes on from a [`Checkpoint`] after a log has grown.
//!
//! A *container* (JSON, CSV, CEF and so on) splits a file into *entries*. Each entry is flattened
//! to a *document* of named values, from which a format's *mapping* builds the record.
//!
//! ```
//! use std::io::Cursor;
//! use std::ops::ControlFlow;
//! use soc_formats::{Event, ReadOptions};
//!
//! let log = r#"{"id": "A-1", "timestamp": "2025-03-01T10:00:00Z", "title": "Port scan"}"#;
//! let mut records = Vec::new();
//! let report = soc_formats::read(Cursor::new(log), &ReadOptions::default(), |event| {
//!     if let Event::Record { record, .. } = event {
//!         records.push(record);
//!     }
//!     ControlFlow::Continue(())
//! })?;
//! assert_eq!((report.format().as_deref(), records.len()), (Some("native"), 1));
//! # Ok::<(), std::io::Error>(())
//! ```

mod alert_mapping;
mod archive;
mod checkpoint;
mod container;
mod document;
mod encoding;
mod formats;
mod input;
mod kind;
mod mapping;
mod options;
mod polarity;
mod prescan;
mod read;
mod reader;
mod reference;
mod repeat;
mod report;
mod storage;
mod suggest;
mod table;
mod time;

pub use alert_mapping::AlertMapping;
pub use checkpoint::Checkpoint;
pub use formats::check_format;
pub use mapping::{
    Composition, Condition, EntityPath, Field, FieldPath, Form, Part, Reading, Rule, Test,
};
pub use options::{InvalidSettings, ReadOptions, ReadSettings};
pub use read::{Resumed, read, resume};
pub use reference::{formats_digest, mappings_as_markdown};
pub use repeat::{is_versioned, make_event_repeat, make_repeat};
pub use report::{Event, MAX_PROBLEMS, Report};
pub use suggest::{Suggestion, suggest};
pub use table::{Row, Table, read_table};
