//! One file a command. Each gives its exit status, or an error for status 2.

pub(crate) mod approvals;
pub(crate) mod audit;
pub(crate) mod call;
pub(crate) mod completions;
pub(crate) mod connect;
pub(crate) mod http;
pub(crate) mod index;
pub(crate) mod manifest;
pub(crate) mod map;
pub(crate) mod stdio;
pub(crate) mod sync;
pub(crate) mod token;
pub(crate) mod verdicts;
