//! The ways in which models write a call: one file each.

mod bare;
mod deepseek;
mod gemma;
mod glm;
mod harmony;
mod invoke;
mod kimi;
mod minicpm;
mod mistral;
mod pythonic;
mod qwen_xml;
mod reader;
mod tagged_json;
mod tools_tag;

use reader::Syntax;

pub(super) static ALL: [&dyn Syntax; 14] = [
    &tagged_json::TaggedJson,
    &qwen_xml::QwenXml,
    &glm::Glm,
    &mistral::Mistral,
    &pythonic::Pythonic,
    &deepseek::DeepSeek,
    &harmony::Harmony,
    &gemma::Gemma,
    &minicpm::MiniCpm,
    &invoke::MINIMAX,
    &invoke::DSML,
    &kimi::Kimi,
    &tools_tag::ToolsTag,
    &bare::Bare,
];

/// Whether an opener is too common to prove a call, which then counts only if no prose follows it.
pub(super) fn is_unmarked(opener: &str) -> bool {
    matches!(opener, "{" | "[")
}

/// Whether other XML has this tag too, so that it is no broken call when something else follows it.
pub(super) fn is_common_xml(opener: &str) -> bool {
    matches!(opener, "<function name=\"" | tools_tag::OPENER)
}

/// Ends of values. One that follows a finished call shows that the call ended too early.
pub(super) const VALUE_ENDS: [&str; 4] = ["</parameter>", "</｜DSML｜parameter>", "</arg_value>", "</param>"];
