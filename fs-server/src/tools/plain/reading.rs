//! `search_text`.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::Origin;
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
    // Each file, and its lines.
    let mut found = Vec::new();
    let mut notes = Vec::new();
    let tops = call.confinement.tops();
    for root in &tops {
        let (page, passed) = grep::literal(call, &root.path, query, call.budget() / tops.len())?;
        let (lines, is_cut) = page.into_results();
        for file in lines.chunk_by(|a, b| a.0 == b.0) {
            let lines: Vec<_> = file.iter().map(|(_, line)| line.as_str()).collect();
            found.push((call.confinement.brief(&file[0].0), lines.join("\n")));
        }
        notes.extend(passed);
        notes.extend(is_cut.then(|| "More lines match. Search for other words to see those.".to_owned()));
    }
    let mut reply = Reply::default().noting(notes);
    if found.is_empty() {
        let passages = crate::context::passages_for(call, query, PASSAGE_BYTES.min(call.budget()))?;
        reply.text =
            if passages.is_empty() { "No file has that." } else { "No line has just that. The nearest are:" }.into();
        found.extend(passages.into_iter().map(|passage| (passage.path, passage.text.trim_end().to_owned())));
    }
    for (path, lines) in found {
        let gap = if reply.text.is_empty() { "" } else { "\n" };
        let start = reply.text.len();
        reply.text.extend([gap, &one_line(&path), "\n", &lines]);
        reply.details.origins.push(Origin { path, place: None, start });
    }
    Ok(reply)
}
