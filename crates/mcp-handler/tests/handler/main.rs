//! The handler's calls, limits and log. Its side of the protocol is tested through mcp-stdio.

#![cfg(test)]

mod calls;
mod fixture;
mod limits;
mod log;
