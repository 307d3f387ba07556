//! What several of this workspace's crates need, and that has nothing to do with MCP or models.
//!
//! This crate is internal to the workspace: its API may change in any release.

pub mod access;
pub mod arguments;
pub mod cors;
pub mod ends;
pub mod family;
pub mod home;
pub mod listen;
pub mod loopback;
pub mod peer;
#[cfg(feature = "picture")]
pub mod picture;
pub mod program;
pub mod scratch;
pub mod text;
pub mod variables;
