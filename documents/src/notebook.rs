//! Jupyter notebooks: their cells as text, and edits of that text put back into the JSON.

use std::ops::Range;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{Error, Result};
use crate::{Kind, Text};

/// A picture that is embedded in a cell's source.
const LONG_ADDRESS: &str = r"data:image/[a-z+.-]+;base64,[A-Za-z0-9+/=]{64,}";
const LEFT_OUT: &str = "(picture left out)";

#[derive(Deserialize)]
struct File<'a> {
    #[serde(borrow)]
    cells: Vec<StoredCell<'a>>,
    #[serde(default)]
    metadata: Value,
}

#[derive(Deserialize)]
struct StoredCell<'a> {
    cell_type: String,
    #[serde(borrow)]
    source: &'a RawValue,
    #[serde(default)]
    outputs: Vec<Value>,
}

struct Cell {
    /// Where its source is in the JSON.
    range: Range<usize>,
    /// Without its pictures, which are beside it.
    source: String,
    pictures: Vec<String>,
    /// The language, if it is code.
    language: Option<String>,
    output: String,
}

/// A notebook of format 4.
pub struct Notebook<'a> {
    json: &'a str,
    cells: Vec<Cell>,
}

/// Text is stored as a string, or as a list of lines.
fn joined(value: &Value) -> String {
    value.as_array().into_iter().flatten().chain([value]).filter_map(Value::as_str).collect()
}

fn shown(output: &Value) -> String {
    let data = &output["data"];
    let has_picture = data.as_object().is_some_and(|data| data.keys().any(|kind| kind.starts_with("image/")));
    let text = match output["ename"].as_str() {
        Some(name) => format!("{name}: {}", joined(&output["evalue"])),
        None if has_picture => "[picture]".to_owned(),
        None => [&output["text"], &data["text/markdown"], &data["text/plain"]]
            .map(joined)
            .into_iter()
            .find(|text| !text.is_empty())
            .unwrap_or_default(),
    };
    text.lines().map(|line| format!("> {line}\n")).collect()
}

impl<'a> Notebook<'a> {
    /// Fails with [`Error::NotADocument`], so that a broken notebook can be read and mended as plain text.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        Kind::of(bytes).filter(|kind| *kind == Kind::Notebook).ok_or(Error::NotADocument)?;
        let json = std::str::from_utf8(bytes).map_err(|_| Error::NotADocument)?;
        let file: File = serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(|_| Error::NotADocument)?;
        let names = [&file.metadata["language_info"]["name"], &file.metadata["kernelspec"]["language"]];
        let language = names.iter().find_map(|name| name.as_str()).unwrap_or_default();
        let address = regex::Regex::new(LONG_ADDRESS).map_err(Error::damaged)?;
        let cell = |cell: &StoredCell| {
            let stored = cell.source.get();
            let start = stored.as_ptr().addr() - json.as_ptr().addr();
            let source = joined(&serde_json::from_str(stored).unwrap_or_default());
            let mut pictures = Vec::new();
            let source = address.replace_all(&source, |found: &regex::Captures| {
                pictures.push(found[0].to_owned());
                format!("{LEFT_OUT}#{}#", pictures.len())
            });
            Cell {
                range: start..start + stored.len(),
                source: source.into_owned(),
                pictures,
                language: (cell.cell_type == "code").then(|| language.to_owned()),
                output: cell.outputs.iter().map(shown).collect(),
            }
        };
        Ok(Self { json, cells: file.cells.iter().map(cell).collect() })
    }

    /// The text, and where each cell's source is in it.
    fn layout(&self) -> (Text, Vec<Range<usize>>) {
        let mut text = Text::default();
        let mut sources = Vec::new();
        for (index, cell) in self.cells.iter().enumerate() {
            text.begin(format!("Cell {}", index + 1));
            text.markdown.extend(cell.language.iter().flat_map(|language| ["```", language, "\n"]));
            sources.push(text.markdown.len()..text.markdown.len() + cell.source.len());
            text.markdown.extend([
                cell.source.as_str(),
                if cell.language.is_some() { "\n```\n" } else { "\n" },
                &cell.output,
            ]);
        }
        (text, sources)
    }

    /// The cells, each with its output as a quotation.
    pub fn text(&self) -> Text {
        self.layout().0
    }

    /// The notebook whose [`Self::text`] is `edited`.
    pub fn with_text(&self, edited: &str) -> Result<Vec<u8>> {
        let (Text { markdown, .. }, sources) = self.layout();
        let first = sources.first().ok_or(Error::OutsideSources)?;
        let mut rest = edited.strip_prefix(&markdown[..first.start]).ok_or(Error::OutsideSources)?;
        let mut edited = Vec::new();
        for (index, source) in sources.iter().enumerate() {
            let next = sources.get(index + 1);
            let between = &markdown[source.end..next.map_or(markdown.len(), |next| next.start)];
            let split = match next {
                Some(_) => rest.split_once(between),
                None => rest.strip_suffix(between).map(|source| (source, "")),
            };
            let (source, after) = split.ok_or(Error::OutsideSources)?;
            edited.push(source.to_owned());
            rest = after;
        }
        Ok(self.with_sources(&edited))
    }

    /// Each cell's source, without its pictures.
    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| cell.source.as_str())
    }

    /// The notebook with these [`Self::sources`]. Only those that differ are written again.
    pub fn with_sources(&self, sources: &[String]) -> Vec<u8> {
        let mut json = String::new();
        let mut copied = 0;
        for (cell, source) in self.cells.iter().zip(sources).filter(|(cell, source)| cell.source != **source) {
            json.extend([&self.json[copied..cell.range.start], &self.stored(cell, source)]);
            copied = cell.range.end;
        }
        (json + &self.json[copied..]).into_bytes()
    }

    /// `source` as JSON, laid out as the cell's old one was.
    fn stored(&self, cell: &Cell, source: &str) -> String {
        let mut source = source.to_owned();
        for (index, picture) in cell.pictures.iter().enumerate() {
            source = source.replace(&format!("{LEFT_OUT}#{}#", index + 1), picture);
        }
        let Some(inner) = self.json[cell.range.clone()].strip_prefix('[').and_then(|rest| rest.strip_suffix(']'))
        else {
            return Value::from(source).to_string();
        };
        let before = &inner[..inner.len() - inner.trim_start().len()];
        let after = &inner[inner.trim_end().len()..];
        let lines: Vec<_> = source.split_inclusive('\n').map(|line| format!("{before}{}", Value::from(line))).collect();
        format!("[{}{after}]", lines.join(","))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn stored(sources: &[String]) -> String {
        let cell = |source: &String| {
            let lines: Vec<_> = source.split_inclusive('\n').collect();
            json!({"cell_type": "code", "outputs": [{"text": "out"}], "source": lines})
        };
        format!("{:#}", json!({"cells": sources.iter().map(cell).collect::<Value>(), "nbformat": 4}))
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_edited_text_gives_the_notebook_that_has_it(pairs in prop::collection::vec(["[a\"\\\\é\n`>]{1,12}"; 2], 1..4)) {
            let [old, new] = [0, 1].map(|side| stored(&pairs.iter().map(|pair| pair[side].clone()).collect::<Vec<_>>()));
            let edited = Notebook::parse(new.as_bytes()).unwrap().text().markdown;
            prop_assert_eq!(Notebook::parse(old.as_bytes()).unwrap().with_text(&edited).unwrap(), new.into_bytes());
        }
    }
}
