//! Tool schemas, as both a server and a model back end need them.
//!
//! This crate is internal to the workspace: its API may change in any release.

mod check;
mod offered;
mod portable;
mod shape;

pub use check::{ArgumentError, Checker, fault};
pub use offered::offered;
pub use portable::portable;
pub use shape::Accepted;

/// A JSON object.
pub type Object = serde_json::Map<String, serde_json::Value>;
