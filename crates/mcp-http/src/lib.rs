//! Serves soc-mcp over Streamable HTTP: stateless, with JSON replies at `/mcp`.
//!
//! A request passes, in this order: the connection limits (`connection`), the Host and Origin
//! checks (`edge`), authentication (`auth`), the rate limit and the body limit (`admission`), and then
//! rmcp (`mcp`, by way of `batch` for several messages), the console (`console`) or another route
//! (`metrics`, `pages`). `routes` ties them together.

mod admission;
mod auth;
mod batch;
mod connection;
mod console;
mod denial;
mod denial_counts;
mod edge;
mod mcp;
mod metrics;
mod pages;
mod plain;
mod routes;
mod server;
mod settings;

pub use auth::NewToken;
pub use console::Console;
pub use metrics::Metrics;
pub use server::Server;
pub use settings::{HttpSettings, OAuthSettings, StartError, TokenSettings};
