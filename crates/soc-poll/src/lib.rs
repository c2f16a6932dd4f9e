//! Polls services into the state folder. From there on a service is a set of files, which
//! `soc-store` reads like any others, so no question ever reaches it.
//!
//! A [`ServiceSource`] is one `[[source]]` with a `service`. Each of these takes the state folder:
//!
//! | To | Call |
//! |---|---|
//! | Serve its records | [`ServiceSource::prepare`], and give a store its [`ServiceSource::files`] |
//! | Poll it now | [`ServiceSource::poll`] |
//! | Poll it on its schedule | [`Poller::start`] |
//! | See how it stands, from any process | [`ServiceSource::status`] |
//! | Comment on one of its records, once | [`ServiceSource::add_comment`] |
//!
//! The *copy* is what is kept of a service. A *stream* is one sort of record in it, such as alerts.
//! A *cursor* is the time up to which a stream has been read. A *full read* goes back as far as the
//! first poll did, and so finds what was deleted without a trace.
//!
//! A service is one file in `services`, which implements the private trait `Service`: it asks
//! through `Http`, and hands what it gets to `Sink`. All else is the engine's job. With the feature
//! `stand-in`, the module `stand_in` has a loopback server to test it against.
//!
//! ```
//! use serde_json::json;
//! use soc_poll::ServiceSource;
//!
//! let keys = json!({"service": "feed", "url": "https://lists.example/ips.txt?key=1234"});
//! let source: ServiceSource = serde_json::from_value(keys)?;
//! let state = tempfile::tempdir()?;
//! assert_eq!(source.name(), "lists.example");
//! assert_eq!(source.status(state.path()).last_success, None);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod comment;
mod copy;
mod failure;
mod http;
mod poll;
mod poller;
mod progress;
mod services;
mod source;
#[cfg(feature = "stand-in")]
pub mod stand_in;
mod status;

pub use comment::Comment;
pub use failure::{Cause, Failure};
pub use poll::Polled;
pub use poller::Poller;
pub use progress::Progress;
pub use source::{Limits, ServiceSource};
pub use status::Status;
