//! Serve and connect to [MCP](https://modelcontextprotocol.io) servers, with safe defaults.
//!
//! This crate adds to [`rmcp`], which it re-exports, and repeats none of its types.
//!
//! - [`Server`] serves an rmcp handler over stdio, streamable HTTP, legacy HTTP+SSE and WebSocket.
//! - `Config` reads any client's MCP config file, and `Hub` turns it into supervised connections. Both need
//!   the default feature `client`.
//! - `oauth` lets a server take access tokens from an identity provider. It needs the feature `oauth`, which `client` turns on.
//! - [`extension`] has the types with which a server helps a host to run a small model.

mod app;
#[cfg(feature = "client")]
mod client;
#[cfg(feature = "client")]
mod config;
pub mod extension;
mod frame;
mod json_result;
mod server;

pub use app::{App, UnknownApp};
#[cfg(feature = "client")]
pub use client::{ClientError, Hub, HubBuilder, HubTool, Login, Origin, ServerStatus, Subscription};
#[cfg(feature = "client")]
pub use config::{BadGlob, Config, ConfigError, ServerSpec, ToolGlob};
pub use json_result::json_result;
pub use plumbing::program::log_to_stderr;
pub use rmcp;
#[cfg(feature = "oauth")]
pub use server::oauth;
pub use server::{Backlog, HttpServer, Limits, ServeError, Server, Unread};
