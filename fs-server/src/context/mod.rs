//! What the folders have for one request, from one walk: their names, and the passages that match best.

mod listing;
mod passage;
mod rivals;
mod scan;
mod terms;

use std::cmp::Reverse;
use std::path::Path;

use scan::{Scan, Seen};
use terms::Term;
use terms::{base_name, file_names};

use crate::call::Call;
use crate::confinement::Intent;
use crate::confinement::spelling::{is_unspaced, shown, uri};
use crate::error::{Result, refuse};
use crate::secrets::is_secret_name;
use mcp_core::extension::{Context, ContextRequest, Passage, Reveals, Source};
use terms::weigh;

const MAX_PASSAGES: usize = 4;
const MAX_NAMED: usize = 6;
const MAX_NEAREST: usize = 3;
/// A word in a file's path counts for this many in its text.
const PATH_WEIGHT: f64 = 1.5;
/// A passage is shown if it scores this share of the best one.
const RELEVANT: f64 = 0.45;
/// Less room than this is not worth a passage's heading.
const MIN_PASSAGE_BYTES: usize = 100;
/// The file that matches best goes whole if it takes at most this many times the room.
const SMALL_FILE_SHARES: usize = 2;
const MAX_REQUEST_BYTES: usize = 100_000;

/// Whether `path` is the file that a request calls `name`. Both are in lower case.
fn is_called(path: &str, name: &str) -> bool {
    let name = name.trim_start_matches("./");
    let base = base_name(path);
    path.strip_suffix(name).is_some_and(|above| above.is_empty() || above.ends_with('/'))
        // Chinese may run straight into a name.
        || name.strip_suffix(base).is_some_and(|before| before.ends_with(is_unspaced))
}

/// Rare terms weigh more, and one that is all over the folder weighs nothing.
fn weights(files: &[&Seen], terms: &[Term]) -> Vec<f64> {
    let weight = |bit: usize| {
        let count = files.iter().filter(|file| (file.in_text | file.in_path) >> bit & 1 == 1).count();
        if count > (files.len() / 5).max(8) {
            0.0
        } else {
            terms[bit].weight * (1.0 + files.len().min(100) as f64 / count.max(1) as f64).ln()
        }
    };
    (0..terms.len()).map(weight).collect()
}

/// Names go only with a tool that lists them, and text only with one that reads it too.
pub(crate) fn answer(
    call: &Call,
    request: &ContextRequest,
    reveals: impl Fn(&str) -> Option<Reveals>,
) -> Result<Context> {
    if request.query.len().max(request.name_bytes).max(request.passage_bytes) > MAX_REQUEST_BYTES {
        refuse!("The query and each budget can have at most {MAX_REQUEST_BYTES} bytes.");
    }
    let revealing = |wanted: Reveals| request.tools.iter().find(|name| reveals(name) == Some(wanted));
    let Some(lister) = revealing(Reveals::Names) else { return Ok(Context::default()) };
    let mut source = match &request.missing {
        Some(path) => like(call, &call.confinement.resolve(path, Intent::ReadEntry)?.path)?,
        None => {
            let passage_bytes = revealing(Reveals::Text).map_or(0, |_| request.passage_bytes);
            source(call, &request.query, request.name_bytes, passage_bytes)?
        }
    };
    source.tool.clone_from(lister);
    Ok(Context::from_iter([source]))
}

/// The text that matches `query` best, in about this many bytes.
pub(crate) fn passages_for(call: &Call, query: &str, bytes: usize) -> Result<Vec<Passage>> {
    Ok(source(call, query, 0, bytes)?.passages)
}

fn source(call: &Call, query: &str, name_bytes: usize, passage_bytes: usize) -> Result<Source> {
    let terms = terms::of(query);
    let (mut entries, is_partial) = Scan::new(call, &terms, passage_bytes > 0).run()?;
    // Each folder is then followed by its contents.
    let key = |byte: u8| if byte == b'/' { 0 } else { byte };
    entries.sort_unstable_by(|a, b| a.path.bytes().map(key).cmp(b.path.bytes().map(key)));
    let (listed, unlisted) = listing::fit(&entries, name_bytes);
    let files: Vec<_> = entries.iter().filter(|entry| !entry.is_folder).collect();
    let weights = weights(&files, &terms);

    let mut named = Vec::new();
    let mut absent = Vec::new();
    for name in file_names(query).take(MAX_NAMED) {
        let lower = name.to_lowercase();
        let count = named.len();
        named.extend(
            files.iter().copied().filter(|file| is_called(&file.path.to_lowercase(), &lower)).take(MAX_NEAREST),
        );
        // A name with a space in it is seen only in part, and an ignored file not at all.
        let is_part = || files.iter().any(|file| file.path.to_lowercase().ends_with(&lower));
        let is_free = call.confinement.resolve(name, Intent::Read).is_ok_and(|place| place.meta.is_none());
        if named.len() == count && is_free && !is_partial && !name.contains(is_unspaced) && !is_part() {
            absent.push(name.to_owned());
        }
    }

    let score = |file: &Seen| weigh(file.in_text, &weights) + PATH_WEIGHT * weigh(file.in_path, &weights);
    let mut ranked: Vec<_> = files.iter().map(|file| (score(file), *file)).filter(|(score, _)| *score > 0.0).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.size.cmp(&b.1.size)));
    let best = ranked.iter().find(|(_, file)| file.is_text).or(ranked.first()).map_or(0.0, |(score, _)| *score);
    // Beside a file that the request names, another must match about as well.
    let least = best * if named.is_empty() { RELEVANT } else { 0.9 };
    let mut chosen = named.clone();
    for (_, file) in ranked.iter().take_while(|(score, _)| *score >= least) {
        if chosen.len() < MAX_PASSAGES + MAX_NAMED && chosen.iter().all(|other| other.path != file.path) {
            chosen.push(file);
        }
    }
    let passages = passages(call, &chosen, &terms, &weights, passage_bytes);
    let is_shown = |path: &String| {
        listed.iter().any(|entry| entry.path == *path) || passages.iter().any(|passage| passage.path == *path)
    };
    let secrets = files.iter().filter(|file| file.is_secret && passage_bytes > 0);
    let mut source = Source::default();
    source.folders = call.confinement.roots.iter().map(|root| shown(&root.path)).collect();
    source.named = chosen.iter().map(|file| file.path.clone()).filter(|path| !is_shown(path)).take(MAX_NAMED).collect();
    source.withheld = secrets.map(|file| file.path.clone()).take(MAX_NEAREST).collect();
    let unreadable = chosen.iter().filter(|file| file.has_gaps && passage_bytes > 0);
    source.unreadable = unreadable.map(|file| file.path.clone()).take(MAX_NAMED).collect();
    source.rivals = rivals::among(&files, &named, &weights);
    source.entries = listed;
    source.unlisted = unlisted;
    // Beside a file that is there, a name that is not may well be that of its copy, or its new one.
    source.absent = if named.is_empty() { absent } else { Vec::new() };
    source.passages = passages;
    source.is_partial = is_partial;
    Ok(source)
}

/// The words of a file's name have found the file. If it has others of the request, those say which part to show.
fn within(file: &Seen, weights: &[f64]) -> Vec<f64> {
    let has_others = weigh(file.in_text & !file.in_path, weights) > 0.0;
    let is_spent = |bit: usize| has_others && file.in_path >> bit & 1 == 1;
    weights.iter().enumerate().map(|(bit, weight)| if is_spent(bit) { weight / 10.0 } else { *weight }).collect()
}

fn passages(call: &Call, files: &[&Seen], terms: &[Term], weights: &[f64], mut room: usize) -> Vec<Passage> {
    let files: Vec<_> = files.iter().filter(|file| file.is_text).take(MAX_PASSAGES).collect();
    let mut passages = Vec::new();
    for (index, file) in files.iter().enumerate() {
        let place = call.confinement.resolve(&file.path, Intent::Read).ok();
        let place = place.filter(|place| room >= MIN_PASSAGE_BYTES && !is_secret_name(&place.path));
        let Some(place) = place else { continue };
        let Ok(Some((text, is_all))) = crate::content::start(call, &place, scan::MAX_FILE_BYTES) else { continue };
        // Each leaves some room for those after it.
        let share = if index + 1 == files.len() { room } else { room * 3 / 5 };
        let is_small = text.len() <= if passages.is_empty() { room * SMALL_FILE_SHARES } else { share };
        let mut passage = Passage::new(&file.path, "");
        passage.uri = uri(&place.path);
        passage.is_whole = is_all && is_small;
        if passage.is_whole {
            passage.text.clone_from(&text);
        } else {
            let weights = &within(file, weights);
            let rows = passage::rows(&file.path, &text, terms, weights).filter(|rows| rows.len() <= share);
            passage.text = rows.unwrap_or_else(|| passage::excerpt(&text, terms, weights, share.min(room * 3 / 5)));
            passage.part = passage::part(&file.path, &passage.text, &text, is_all);
        }
        if let Ok(Some(document)) = crate::content::document_at(call, &place) {
            passage.places = passage::places(&passage.text, &document);
        }
        room = room.saturating_sub(passage.text.len() + file.path.len());
        passages.push(passage);
    }
    passages
}

/// For a path that is missing: the entries with its name, and the others that are most like it.
fn like(call: &Call, missing: &Path) -> Result<Source> {
    const ALIKE: f64 = 0.6;
    let (mut entries, _) = Scan::new(call, &[], false).run()?;
    entries.sort_unstable_by(|a, b| (a.path.len(), &a.path).cmp(&(b.path.len(), &b.path)));
    let wanted = missing.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let stem = |name: &str| name.trim_start_matches('.').split('.').next().unwrap_or_default().to_owned();
    let wanted_stem = stem(&wanted);
    let mut same = Vec::new();
    let mut alike = Vec::new();
    for Seen { path, .. } in entries {
        let name = base_name(&path).to_lowercase();
        let own_stem = stem(&name);
        let holds = wanted_stem.len() > 3
            && own_stem.len() > 3
            && (own_stem.contains(&wanted_stem) || wanted_stem.contains(&own_stem));
        let likeness =
            strsim::normalized_damerau_levenshtein(&own_stem, &wanted_stem).max(if holds { ALIKE } else { 0.0 });
        if name == wanted {
            same.push(path);
        } else if likeness >= ALIKE {
            alike.push((Reverse((likeness * 100.0) as u32), path));
        }
    }
    same.truncate(MAX_NAMED);
    alike.sort_by_key(|(likeness, _)| *likeness);
    let mut source = Source::default();
    source.same_name = same;
    source.similar = alike.into_iter().take(MAX_NEAREST).map(|(_, path)| path).collect();
    Ok(source)
}
