//! This server's entry in the text of a config, with all else kept as it is.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde_json::Value;
use toml_edit::{Array, DocumentMut, Item, Table};

pub const NAME: &str = "fs-server";
const TOML_KEY: &str = "mcp_servers";

/// How a client writes its list of servers.
#[derive(Clone, Copy)]
pub enum Format {
    Json { key: &'static str, needs_type: bool },
    Toml,
}

fn json(text: &str) -> Result<(CstRootNode, CstObject), String> {
    let options = ParseOptions { allow_missing_commas: false, ..Default::default() };
    let document = CstRootNode::parse(text, &options).map_err(|error| error.to_string())?;
    let root = document.object_value_or_create().ok_or("the top level is not an object")?;
    Ok((document, root))
}

fn toml(text: &str) -> Result<DocumentMut, String> {
    // The parser's own message quotes the line, which may hold a key.
    text.parse().map_err(|error: toml_edit::TomlError| {
        let line = error.span().map_or(0, |span| text[..text.floor_char_boundary(span.start)].matches('\n').count());
        format!("line {}: {}", line + 1, error.message())
    })
}

/// The TOML writer ends each line with LF.
fn written(document: &DocumentMut, like: &str) -> String {
    let text = document.to_string();
    if like.contains("\r\n") { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text }
}

impl Format {
    /// The entry's arguments, if there is one.
    pub fn arguments(self, text: &str) -> Result<Vec<String>, String> {
        Ok(match self {
            Self::Json { key, .. } => {
                let all = json(text)?.0.to_serde_value().unwrap_or_default();
                all[key][NAME]["args"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter_map(Value::as_str)
                    .map(str::to_owned)
                    .collect()
            }
            Self::Toml => {
                let document = toml(text)?;
                let words = document.get(TOML_KEY).and_then(|servers| servers.get(NAME)?.get("args")?.as_array());
                words.into_iter().flatten().filter_map(|word| word.as_str()).map(str::to_owned).collect()
            }
        })
    }

    pub fn with_entry(self, text: &str, command: &str, arguments: &[String]) -> Result<String, String> {
        let Self::Json { key, needs_type } = self else {
            let mut document = toml(text)?;
            let mut unheaded = Table::new();
            unheaded.set_implicit(true);
            let servers = document.entry(TOML_KEY).or_insert(Item::Table(unheaded));
            let empty = if servers.is_inline_table() {
                toml_edit::value(toml_edit::InlineTable::new())
            } else {
                toml_edit::table()
            };
            let servers = servers.as_table_like_mut().ok_or(format!("`{TOML_KEY}` is not a table"))?;
            let entry =
                servers.entry(NAME).or_insert(empty).as_table_like_mut().ok_or(format!("`{NAME}` is not a table"))?;
            entry.remove("url");
            if entry.get("command").and_then(Item::as_str) != Some(command) {
                entry.insert("command", toml_edit::value(command));
            }
            if self.arguments(text)? != arguments {
                entry.insert("args", toml_edit::value(Array::from_iter(arguments)));
            }
            return Ok(written(&document, text));
        };
        let (document, root) = json(text)?;
        let is_table = |member: &&CstObjectProp| {
            member.name().is_some_and(|name| name.decoded_value().is_ok_and(|name| name == key))
        };
        if root.properties().iter().filter(is_table).count() > 1 {
            return Err(format!("`{key}` occurs twice; merge the two"));
        }
        let servers = root.object_value_or_create(key).ok_or(format!("`{key}` is not an object"))?;
        let entry = servers.object_value_or_create(NAME).ok_or(format!("`{NAME}` is not an object"))?;
        let set = |key: &str, value: CstInputValue, as_json: Value| match entry.get(key) {
            Some(present) if present.value().and_then(|value| value.to_serde_value()) == Some(as_json) => {}
            Some(present) => present.set_value(value),
            None => drop(entry.append(key, value)),
        };
        if let Some(url) = entry.get("url") {
            url.remove();
        }
        if needs_type || entry.get("type").is_some() {
            set("type", "stdio".into(), "stdio".into());
        }
        set("command", command.into(), command.into());
        set("args", arguments.to_vec().into(), arguments.into());
        Ok(document.to_string())
    }

    pub fn without_entry(self, text: &str) -> Result<String, String> {
        let Self::Json { key, .. } = self else {
            let mut document = toml(text)?;
            let removed = document.get_mut(TOML_KEY).and_then(|servers| servers.as_table_like_mut()?.remove(NAME));
            return Ok(removed.map_or_else(|| text.to_owned(), |_| written(&document, text)));
        };
        let (document, root) = json(text)?;
        let Some(entry) = root.object_value(key).and_then(|servers| servers.get(NAME)) else {
            return Ok(text.to_owned());
        };
        entry.remove();
        Ok(document.to_string())
    }
}
