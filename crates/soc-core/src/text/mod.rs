//! Text from records: the type that holds it, and the rules by which it is compared and shown.

mod decode;
mod escape;
mod fold;
pub(crate) mod injection;
pub(crate) mod path;
mod refang;
mod untrusted;

pub(crate) use decode::{DECODING_STOPPED, decode};
pub use escape::visible;
pub(crate) use escape::{CUT_END, CUT_START, Layout, decode_escapes, escape, is_hidden, unescape};
pub(crate) use fold::find_folded;
pub use fold::fold;
pub(crate) use injection::reads_like_instructions;
pub use refang::refang;
pub use untrusted::Untrusted;
