//! The stores behind soc-core's [`Store`](soc_core::port::Store) port.
//!
//! [`EmbeddedStore`] indexes and follows files. [`read_sources`] and [`read_named`] read the same
//! input once, into memory. [`OpenSearchStore`] queries a cluster in place, and [`CombinedStore`]
//! makes several stores one.

mod combined;
mod embedded;
mod fresh;
mod opensearch;
mod source;
mod table;

pub use combined::CombinedStore;
pub use embedded::{EmbeddedStore, IndexError, Progress};
pub use fresh::{read_named, read_sources};
pub use opensearch::{AccessError, ClusterSource, OpenSearchStore};
pub use source::{FileReport, FileSource, PolledService};
pub use table::{FileTable, TableError, read_rows};
