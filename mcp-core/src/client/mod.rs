//! Connects to many servers at once, and keeps them running.

mod child;
mod connect;
mod error;
mod exchange;
mod framed;
mod handler;
mod hub;
mod link;
mod listening;
mod noise;
mod oauth;
mod redirect;
mod remote;
mod repair;
mod session;
mod skills;
mod subscription;
mod tap;
mod tokens;
mod tool;

pub use self::error::ClientError;
pub use self::handler::Origin;
pub use self::hub::{Hub, HubBuilder, ServerStatus};
pub use self::oauth::Login;
pub use self::subscription::Subscription;
pub use self::tool::HubTool;

/// The largest message read from a server.
const MAX_MESSAGE_BYTES: usize = 128 << 20;
