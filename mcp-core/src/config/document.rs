//! A config file's bytes, as a JSON value.

use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use serde_json::Value;

use super::ConfigError;

/// Claude Code keeps its history in the same file, which can reach tens of megabytes.
const MAX_BYTES: u64 = 256 << 20;

/// A settings file's text, in UTF-8 or UTF-16.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(io::Error::other("it is larger than 256 MiB"));
    }
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or(match bytes[..] {
        [0, _, ..] => (UTF_16BE, 0),
        [_, 0, ..] => (UTF_16LE, 0),
        _ => (UTF_8, 0),
    });
    // A guessed legacy encoding could turn a path or key into another without a word.
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]).ok_or_else(|| {
        let (lossy, _) = encoding.decode_without_bom_handling(&bytes[mark..]);
        let line = lossy.split('\u{FFFD}').next().unwrap_or_default().matches('\n').count() + 1;
        io::Error::other(format!("line {line} is not valid {}; save the file as UTF-8", encoding.name()))
    })?;
    Ok(if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") })
}

pub(super) fn read(path: &Path) -> Result<Value, ConfigError> {
    let text = read_text(path).map_err(|cause| ConfigError::Read { path: path.to_owned(), cause })?;
    let syntax = |offset: usize, message: String| {
        let before = &text[..text.floor_char_boundary(offset)];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        ConfigError::Syntax { path: path.to_owned(), line: before.matches('\n').count() + 1, column, message }
    };
    let extension = path.extension().and_then(|extension| extension.to_str()).map(str::to_ascii_lowercase);
    let is_toml = match extension.as_deref() {
        Some("toml") => true,
        Some("json" | "jsonc") => false,
        _ => !text.trim_start().starts_with(['{', '/']),
    };
    if is_toml {
        return toml::from_str(&text)
            .map_err(|error| syntax(error.span().map_or(0, |span| span.start), error.message().to_owned()));
    }
    let options = jsonc_parser::ParseOptions { allow_missing_commas: false, ..Default::default() };
    jsonc_parser::parse_to_serde_value(&text, &options).map_err(|error| {
        let hint = match error.kind() {
            jsonc_parser::errors::ParseErrorKind::String(_) => " (in a Windows path, write each \\ as \\\\)",
            _ => "",
        };
        syntax(error.range().start, format!("{}{hint}", error.kind()))
    })
}
