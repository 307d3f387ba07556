//! One source of an answer.

use std::collections::HashMap;

use mcp_core::HubTool;
use mcp_core::rmcp::model::JsonObject;
use plumbing::text::abridged;
use serde::{Deserialize, Serialize};

const MAX_ARGUMENT_BYTES: usize = 300;

/// A file that an answer rests on, and the pages of it or the query over it. It can also be another server's result.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Source {
    /// The file. For a query it may be a folder or a glob.
    pub path: String,
    /// Its pages, sheets or slides, such as `Page 2`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<String>,
    /// The SQL that was run over it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// How many rows that drew on: those that passed its `WHERE`, or else all of its table's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<u64>,
    /// For another server's result, the tool and its arguments. `path` is then the server's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
}

impl Source {
    pub(crate) fn file(path: &str, places: impl IntoIterator<Item = String>) -> Self {
        Self { path: path.to_owned(), places: places.into_iter().collect(), ..Self::default() }
    }

    pub(crate) fn call(tool: &HubTool, arguments: &JsonObject) -> Self {
        let arguments = if arguments.is_empty() {
            String::new()
        } else {
            format!(" {}", serde_json::Value::from(arguments.clone()))
        };
        Self {
            call: Some(format!("{}{}", tool.name, abridged(&arguments, MAX_ARGUMENT_BYTES))),
            ..Self::file(&tool.server, [])
        }
    }

    pub(crate) fn query(path: &str, sql: &str, rows: u64) -> Self {
        Self { query: Some(sql.to_owned()), rows: Some(rows), ..Self::file(path, []) }
    }
}

impl std::fmt::Display for Source {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        const NAMED_PLACES: usize = 4;
        out.write_str(&self.path)?;
        match &self.places[..] {
            [] => {}
            [first, .., last] if self.places.len() > NAMED_PLACES => write!(out, " ({first} to {last})")?,
            places => write!(out, " ({})", places.join(", "))?,
        }
        match (&self.query, self.rows) {
            (Some(sql), Some(rows)) => write!(out, ": {sql} ({rows} row{})", if rows == 1 { "" } else { "s" }),
            _ => self.call.iter().try_for_each(|call| write!(out, ": {call}")),
        }
    }
}

/// One for each file and query, with all of its places.
pub(super) fn merged<'a>(all: impl Iterator<Item = &'a Source>) -> Vec<Source> {
    let (mut merged, mut known) = (Vec::<Source>::new(), HashMap::new());
    for source in all {
        let at = *known.entry((&source.path, &source.query, &source.call)).or_insert(merged.len());
        match merged.get_mut(at) {
            Some(own) => own
                .places
                .extend(source.places.iter().filter(|place| !own.places.contains(place)).cloned().collect::<Vec<_>>()),
            None => merged.push(source.clone()),
        }
    }
    merged
}
