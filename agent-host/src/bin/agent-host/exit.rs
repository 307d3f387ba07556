//! Exit codes.

/// The model answered, and a part of the request was not done.
pub const NOT_DONE: u8 = 3;
pub const INTERRUPTED: u8 = 130;

/// A mistake in how the command was called, which exits with 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

pub fn code(error: &anyhow::Error) -> u8 {
    if error.is::<Usage>() || matches!(error.downcast_ref(), Some(agent_host::Error::Usage(_))) { 2 } else { 1 }
}
