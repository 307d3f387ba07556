//! `search_text`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::call::Call;
use crate::confinement::spelling::one_line;
use crate::error::{Result, refuse};
use crate::reply::Reply;
use crate::tools::grep;

const PASSAGE_BYTES: usize = 900;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    query: String,
}

/// A small model often sends a whole question. If no line has that, the reply has the passages with most of its words.
pub(super) fn search_text(call: &Call, Search { query }: Search) -> Result<Reply> {
    let query = query.trim();
    if query.is_empty() || query.contains('\n') {
        refuse!("query must be one line with the words to find.");
    }
    let mut rows = Vec::new();
    let mut notes = Vec::new();
    let tops = call.confinement.tops();
    for root in &tops {
        let (page, passed) = grep::literal(call, &root.path, query, call.budget() / tops.len())?;
        let (lines, is_cut) = page.into_results();
        for file in lines.chunk_by(|a, b| a.0 == b.0) {
            rows.push(one_line(call.confinement.brief(&file[0].0)));
            rows.extend(file.iter().map(|(_, line)| line.clone()));
        }
        notes.extend(passed);
        notes.extend(is_cut.then(|| "More lines match. Search for other words to see those.".to_owned()));
    }
    if rows.is_empty() {
        let passages = crate::context::passages_for(call, query, PASSAGE_BYTES.min(call.budget()))?;
        rows.push(
            if passages.is_empty() { "No file has that." } else { "No line has just that. The nearest are:" }.into(),
        );
        rows.extend(passages.iter().map(|passage| format!("{}\n{}", one_line(&passage.path), passage.text.trim_end())));
    }
    Ok(Reply::new(rows.join("\n")).noting(notes))
}
