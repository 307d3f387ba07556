//! Connects to many servers at once, and keeps them running.

mod child;
mod connect;
mod error;
mod framed;
mod hub;
mod link;
mod listening;
mod noise;
mod oauth;
mod remote;
mod repair;
mod session;
mod tap;
mod tokens;

pub use self::error::ClientError;
pub use self::hub::{Hub, HubBuilder, HubTool, ServerStatus};
pub use self::oauth::Login;

/// The largest message read from a server.
const MAX_MESSAGE_BYTES: usize = 128 << 20;
