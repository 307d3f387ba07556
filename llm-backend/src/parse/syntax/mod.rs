//! The ways in which models write a call: one file each.

mod bare;
mod deepseek;
mod gemma;
mod glm;
mod harmony;
mod minicpm;
mod mistral;
mod pythonic;
mod qwen_xml;
mod tagged_json;

use super::cursor::{Cursor, Step};
use super::validate::{RawCall, Tools};

pub(super) trait Syntax: Sync {
    /// The texts that may start a call. Several syntaxes can share one.
    fn openers(&self) -> &'static [&'static str];

    /// Markup that may trail a complete call, and is dropped.
    fn closers(&self) -> &'static [&'static str] {
        &[]
    }

    /// Reads the calls after `opener`. None at all means that only markup was read.
    fn read(&self, opener: &str, cursor: &mut Cursor, tools: &Tools) -> Step<Vec<RawCall>>;
}

pub(super) static ALL: [&dyn Syntax; 10] = [
    &tagged_json::TaggedJson,
    &qwen_xml::QwenXml,
    &glm::Glm,
    &mistral::Mistral,
    &pythonic::Pythonic,
    &deepseek::DeepSeek,
    &harmony::Harmony,
    &gemma::Gemma,
    &minicpm::MiniCpm,
    &bare::Bare,
];

/// Whether an opener is too common to prove a call, which then counts only if no prose follows it.
pub(super) fn is_unmarked(opener: &str) -> bool {
    matches!(opener, "{" | "[")
}

/// Ends of values. One that follows a finished call shows that the call ended too early.
pub(super) const VALUE_ENDS: [&str; 3] = ["</parameter>", "</arg_value>", "</param>"];
