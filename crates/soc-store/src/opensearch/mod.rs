//! Alerts and events that stay in an OpenSearch or Elasticsearch cluster.
//!
//! A mapping seldom lets a cluster decide a question just as [`Question::matches`] does. So each
//! question is planned as two queries: what surely matches, and what may. The few documents between
//! the two are fetched and judged here. If they are many, the answer declares a gap.
//!
//! [`Question::matches`]: soc_core::port::Question::matches

mod answers;
mod ask;
mod bounds;
mod catalog;
mod clauses;
mod client;
mod constants;
mod contents;
mod failure;
mod hit;
mod layout;
mod oddity;
mod plan;
mod product;
mod query;
mod regexp;
mod reply;
mod source;
mod store;

pub use source::{AccessError, ClusterSource};
pub use store::OpenSearchStore;
