//! gpt-oss: a message whose header names a recipient is a call. Other headers are only markup.

use super::Syntax;
use crate::parse::cursor::{Cursor, Step, Stop};
use crate::parse::literal::Dialect;
use crate::parse::validate::{RawCall, Tools};

pub(super) struct Harmony;

impl Syntax for Harmony {
    fn openers(&self) -> &'static [&'static str] {
        &["<|channel|>", "to=functions."]
    }

    fn closers(&self) -> &'static [&'static str] {
        &["<|call|>"]
    }

    fn read(&self, opener: &str, cursor: &mut Cursor, _: &Tools) -> Step<Vec<RawCall>> {
        let mut recipient = None;
        if opener != "<|channel|>" {
            recipient = Some(cursor.name()?);
            cursor.space()?;
            if cursor.peek()?.is_some_and(|next| next != '<') {
                return Err(Stop::NotACall);
            }
        }
        while !cursor.token("<|message|>")? {
            if cursor.eat("to=")? {
                recipient = Some(cursor.name()?);
            } else if !cursor.eat("<|channel|>")? && !cursor.eat("<|constrain|>")? && cursor.name()?.is_empty() {
                return Err(if recipient.is_some() { cursor.broken("`<|message|>`") } else { Stop::NotACall });
            }
        }
        recipient.map(|name| Ok(RawCall::new(name, Dialect::default().object(cursor)?))).into_iter().collect()
    }
}
