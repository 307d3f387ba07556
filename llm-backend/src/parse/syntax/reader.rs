//! What each syntax provides.

use crate::parse::cursor::{Cursor, Step};
use crate::parse::validate::{RawCall, Tools};

pub trait Syntax: Sync {
    /// The texts that may start a call. Several syntaxes can share one.
    fn openers(&self) -> &'static [&'static str];

    /// Markup that may trail a complete call, and is dropped.
    fn closers(&self) -> &'static [&'static str] {
        &[]
    }

    /// Reads the calls after `opener`. None at all means that only markup was read.
    fn read(&self, opener: &str, cursor: &mut Cursor, tools: &Tools) -> Step<Vec<RawCall>>;
}
