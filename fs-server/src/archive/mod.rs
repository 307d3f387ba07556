//! Reading and writing archives.

mod read;
mod write;

pub(crate) use read::{Archive, Member};
pub(crate) use write::Packer;
