//! A config file's bytes, as a JSON value.

use std::path::Path;

use serde_json::Value;

use super::ConfigError;
use plumbing::text::read_settings;

pub(super) fn read(path: &Path) -> Result<Value, ConfigError> {
    let text = read_settings(path).map_err(|cause| ConfigError::Read { path: path.to_owned(), cause })?;
    let syntax = |offset: usize, message: String| {
        let before = &text[..text.floor_char_boundary(offset)];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        ConfigError::Syntax { path: path.to_owned(), line: before.matches('\n').count() + 1, column, message }
    };
    let extension = path.extension().and_then(|extension| extension.to_str()).map(str::to_ascii_lowercase);
    if matches!(extension.as_deref(), Some("yaml" | "yml")) {
        let options = serde_saphyr::options! { strict_booleans: true, leading_zero_numbers_as_strings: true };
        return serde_saphyr::from_str_with_options(&text, options).map_err(|error| {
            // The parser's own words may quote a value, which may be a secret.
            let (line, column) =
                error.location().map_or((1, 1), |place| (place.line() as usize, place.column() as usize));
            ConfigError::Syntax { path: path.to_owned(), line, column, message: "this is not valid YAML".into() }
        });
    }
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
