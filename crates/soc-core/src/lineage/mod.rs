//! Which process started which, worked out from events under their common names.

mod alert;
mod boots;
mod history;
mod locate;
mod names;
mod process;
mod reader;
mod trace;
mod walk;

pub(crate) use history::Link;
pub(crate) use locate::Located;
pub(crate) use reader::Reader;
pub(crate) use walk::{Break, Relative, Tree};
