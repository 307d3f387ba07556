//! `find_passages`: the parts of some documents that bear on a question.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Halt;
use super::server::Files;
use super::text::{Piece, Text};
use crate::agent::setup::RunContext;
use crate::error::Result;
use crate::tools::output::Output;
use crate::tools::search::scores;

pub(crate) const MAX_FILES: usize = 2000;
pub(crate) const MAX_BYTES: usize = 32 << 20;
/// A vector of more text says little of any one sentence in it.
const PIECE_BYTES: usize = 400;
/// Of more pieces, those are compared by meaning that do best by their words.
const MAX_EMBEDDED: usize = 1500;
const EMBEDDED_AT_ONCE: usize = 64;
/// How little the first places of a ranking count for more than the next, when two rankings are fused.
const DAMPING: f64 = 5.0;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Arguments {
    /// Files, folders or globs
    paths: Vec<String>,
    question: String,
}

/// Each piece's place when they are ordered by `scores`, from 0. One with no score has none.
fn places(scores: &[f64]) -> Vec<Option<usize>> {
    let mut order: Vec<_> = (0..scores.len()).filter(|index| scores[*index] > 0.0).collect();
    order.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
    let mut places = vec![None; scores.len()];
    order.into_iter().enumerate().for_each(|(place, index)| places[index] = Some(place));
    places
}

/// How near each piece is to the question in meaning. All are 0 if there is no embedding model.
async fn by_meaning(cx: &RunContext<'_>, pieces: &[Piece<'_>], by_words: &[f64], question: &str) -> Result<Vec<f64>> {
    let mut nearness = vec![0.0; pieces.len()];
    let Some(embedder) = cx.embedder().await? else { return Ok(nearness) };
    let mut order: Vec<_> = (0..pieces.len()).collect();
    order.sort_by(|a, b| by_words[*b].total_cmp(&by_words[*a]));
    order.truncate(MAX_EMBEDDED);
    for (done, batch) in order.chunks(EMBEDDED_AT_ONCE).enumerate() {
        cx.reporter.progress(format!("searching by meaning, {} of {} passages", done * EMBEDDED_AT_ONCE, order.len()));
        let texts = [question].into_iter().chain(batch.iter().map(|index| pieces[*index].text())).map(str::to_owned);
        let vectors = match cx.reporter.unless_cancelled(embedder.embed(texts.collect())).await? {
            Ok(embeddings) => embeddings.vectors,
            Err(error) => {
                cx.reporter.notice(format!("passages are found by their words alone: {error}"));
                return Ok(vec![0.0; pieces.len()]);
            }
        };
        for (index, vector) in batch.iter().zip(vectors.iter().skip(1)) {
            nearness[*index] = 1.0 + f64::from(vector.iter().zip(&vectors[0]).map(|(a, b)| a * b).sum::<f32>());
        }
    }
    Ok(nearness)
}

/// Every piece of `texts`, the likeliest to answer `question` first. Texts that fit into `room` together stay whole.
pub(crate) async fn ranked<'a>(
    cx: &RunContext<'_>,
    texts: &'a [Text],
    question: &str,
    room: usize,
) -> Result<Vec<Piece<'a>>> {
    if texts.iter().map(|text| text.body.len()).sum::<usize>() <= room {
        return Ok(texts.iter().map(Text::whole).collect());
    }
    let pieces: Vec<_> = texts.iter().flat_map(|text| text.pieces(PIECE_BYTES, true)).collect();
    let by_words = scores(pieces.iter().map(|piece| [piece.text(), &piece.of.path]), question);
    let by_meaning = by_meaning(cx, &pieces, &by_words, question).await?;
    let worth = |place: Option<usize>| place.map_or(0.0, |place| 1.0 / (DAMPING + place as f64));
    let fused =
        places(&by_words).into_iter().zip(places(&by_meaning)).map(|(words, meaning)| worth(words) + worth(meaning));
    let mut ranked: Vec<_> = fused.zip(pieces).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(ranked.into_iter().map(|(_, piece)| piece).collect())
}

/// Takes the first of `ranked` that fit into `room`, and gives them in their files' order, with neighbours joined.
pub(crate) fn take<'a>(ranked: &mut Vec<Piece<'a>>, room: usize) -> Vec<Piece<'a>> {
    let mut used = 0;
    let fits = |piece: &&Piece| {
        used += piece.span.len();
        used <= room
    };
    let count = ranked.iter().take_while(fits).count().max(1).min(ranked.len());
    let mut taken: Vec<_> = ranked.drain(..count).collect();
    taken.sort_by_key(|piece| (std::ptr::from_ref(piece.of), piece.span.start));
    taken.dedup_by(|next, last| {
        let goes_on = std::ptr::eq(next.of, last.of) && next.span.start == last.span.end;
        last.span.end = if goes_on { next.span.end } else { last.span.end };
        goes_on
    });
    taken
}

/// The result that shows `pieces`. `unread` says what could not be searched.
pub(crate) fn output(pieces: &[Piece], unread: Vec<String>) -> Output {
    let mut output = Output::text(pieces.iter().map(Piece::shown).collect::<String>()).paged();
    output.grounds.excerpts = pieces.iter().map(|piece| (piece.source(), piece.text().to_owned())).collect();
    output.noting_unread(unread)
}

pub(super) async fn run(files: Files<'_>, Arguments { paths, question }: Arguments) -> Result<Output, Halt> {
    let (texts, unread) = files.texts(&files.paths(&paths, MAX_FILES).await?, MAX_BYTES).await?;
    let room = files.cx.passage_bytes();
    let mut ranked = ranked(files.cx, &texts, &question, room).await?;
    let mut output = output(&take(&mut ranked, room), unread);
    if !ranked.is_empty() {
        output.text += "\n[These are the likeliest passages, and not all of the text. read_in_pieces reads all of it.]";
    }
    Ok(output)
}
