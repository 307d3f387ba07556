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
mod reader;
mod tagged_json;

use reader::Syntax;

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
