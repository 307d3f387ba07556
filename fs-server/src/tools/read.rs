//! Reading files.

use std::io::Read;
use std::ops::Range;

use base64::prelude::*;
use mcp_core::rmcp::model::ResourceContents;
use schemars::JsonSchema;
use serde::Deserialize;

use super::lines::{Lines, Source};
use super::media::blob;
use super::paths::{Paths, files_matching};
use crate::call::Call;
use crate::confinement::spelling::uri;
use crate::confinement::{Intent, Place};
use crate::error::{At, Error, Result, refuse};
use crate::reply::Reply;
use crate::text::{Charset, ends_lines_in_cr};
use crate::{Cursor, Origin, content};
use plumbing::text::clip;

const MAX_FILES: usize = 500;
const BETWEEN_FILES: &str = "\n---\n";
const SAMPLE_BYTES: u64 = 64 << 10;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Text {
    path: String,
    /// Only the first N lines
    head: Option<u64>,
    /// Only the last N lines
    tail: Option<u64>,
    /// First line to read, from 1
    start_line: Option<u64>,
    /// Last line to read
    end_line: Option<u64>,
    /// Byte to start at, when a cut reply says so
    offset: Option<u64>,
    /// Only this sheet of a workbook
    sheet: Option<String>,
    /// Such as GBK, if the guess is wrong
    encoding: Option<String>,
    /// Whether the caller may know of no other argument to go on with.
    #[serde(skip)]
    goes_on_by_offset: bool,
}

impl Text {
    /// Models fill unused numbers with 0.
    fn numbers(&self) -> [Option<u64>; 5] {
        [self.head, self.tail, self.start_line, self.end_line, self.offset]
            .map(|count| count.filter(|count| *count > 0))
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Several {
    /// Files or globs
    paths: Paths,
}

pub(super) fn binary(place: &Place) -> Error {
    Error::NotText(format!("{} is a binary file, not text. Use read_media_file to read it.", place.path.display()))
}

pub(super) fn text(call: &Call, arguments: Text) -> Result<Reply> {
    excerpt(call, &call.confinement.resolve(&arguments.path, Intent::Read)?, &arguments, call.budget())
}

pub(super) fn by_offset(call: &Call, arguments: Text) -> Result<Reply> {
    text(call, Text { goes_on_by_offset: true, ..arguments })
}

/// The encoding of a log with holes, as rotation and sparse writes leave them: long runs of NUL amid text.
fn around_holes(sample: &[u8]) -> Option<Charset> {
    let runs: Vec<_> = sample.chunk_by(|a, b| (*a == 0) == (*b == 0)).collect();
    let text: Vec<u8> = runs.iter().filter(|run| run[0] != 0).flat_map(|run| run.iter().copied()).collect();
    Charset::detect(&text, false).filter(|_| runs.iter().all(|run| run[0] != 0 || run.len() >= 256))
}

/// The name and the bytes of each sheet.
fn sheets(text: &documents::Text) -> impl Iterator<Item = (&str, Range<usize>)> {
    text.places().filter_map(|(place, bytes)| Some((place.strip_prefix("Sheet ")?, bytes)))
}

/// Models also name a sheet for files that have none.
fn chosen_sheet(text: &documents::Text, name: Option<&str>) -> Result<Option<Range<usize>>> {
    let Some(name) =
        name.map(|name| name.trim().to_lowercase()).filter(|name| !name.is_empty() && sheets(text).next().is_some())
    else {
        return Ok(None);
    };
    match sheets(text)
        .find(|(own, _)| [*own, own.trim_end_matches(" (hidden)")].iter().any(|own| own.trim().to_lowercase() == name))
    {
        Some((_, bytes)) => Ok(Some(bytes)),
        None => refuse!(
            "There is no such sheet. The sheets are: {}.",
            sheets(text).map(|(name, _)| name).collect::<Vec<_>>().join(", ")
        ),
    }
}

/// The part of the file that was asked for, up to `budget`, and notes, such as how to get the rest.
fn excerpt(call: &Call, place: &Place, wanted: &Text, budget: usize) -> Result<Reply> {
    let reply = wanted_part(call, place, wanted, budget)?;
    if !reply.details.whole_files.is_empty() {
        call.note_read(place);
    }
    Ok(reply)
}

fn wanted_part(call: &Call, place: &Place, wanted: &Text, budget: usize) -> Result<Reply> {
    let [head, tail, first, last, offset] = wanted.numbers();
    if [tail.is_some(), first.is_some(), offset.is_some()].iter().filter(|given| **given).count() > 1
        || (head.is_some() && tail.or(last).is_some())
        || (last.is_some() && tail.or(offset).is_some())
    {
        refuse!("Give only one of: head, tail, startLine with endLine, or offset.");
    } else if last.is_some() && last < first {
        refuse!("endLine is before startLine.");
    }
    let path = &place.path;
    let (file, meta) = call.open(place)?;
    let mut sample = Vec::with_capacity(meta.len().min(SAMPLE_BYTES) as usize + 1);
    (&file).take(SAMPLE_BYTES).read_to_end(&mut sample).at(path)?;
    // An encoding asks for the source of a document that has one. Models also give one for any file.
    let has_source = documents::Kind::of(&sample).is_some_and(|kind| kind.is_text() || kind == documents::Kind::Rtf);
    if !(has_source && wanted.encoding.as_deref().is_some_and(|name| !name.is_empty()))
        && let Some(text) = content::document(call, &file, path, &sample)?
    {
        let sheet = chosen_sheet(&text, wanted.sheet.as_deref())?;
        let bytes = text.markdown[sheet.clone().unwrap_or(0..text.markdown.len())].as_bytes();
        let skipped = sheet.as_ref().map_or(0, |sheet| sheet.start);
        let places =
            text.places().filter_map(|(name, span)| Some((name, span.start.checked_sub(skipped)?..span.end - skipped)));
        let stored = Stored {
            source: Source::Memory(bytes),
            size: bytes.len() as u64,
            sample: bytes,
            charset: Charset::UTF_8,
            places: &places.collect::<Vec<_>>(),
        };
        let empty = bytes.is_empty().then(|| "The document has no text.".to_owned());
        let mut reply = part(call, place, &stored, wanted, budget)?.noting(text.gaps.iter().cloned().chain(empty));
        reply.details.whole_files.retain(|_| sheet.is_none());
        reply.details.has_gaps = !text.gaps.is_empty();
        let is_one_of_several = sheet.is_none() && !wanted.goes_on_by_offset && sheets(&text).count() > 1;
        let advice = (is_one_of_several && reply.details.next.is_some())
            .then(|| "To read another sheet, give its name as sheet.".to_owned());
        return Ok(reply.noting(advice));
    }
    let whole = (sample.len() as u64) < SAMPLE_BYTES;
    let size = if whole { sample.len() as u64 } else { meta.len().max(SAMPLE_BYTES) };
    let charset =
        Charset::of(&sample, whole, wanted.encoding.as_deref())?.or_else(|| tail.and_then(|_| around_holes(&sample)));
    let charset = charset.ok_or_else(|| binary(place))?;
    let stored = Stored { source: Source::File(&file), size, sample: &sample, charset, places: &[] };
    part(call, place, &stored, wanted, budget)
}

/// A text that is not decoded yet.
struct Stored<'a> {
    source: Source<'a>,
    size: u64,
    /// Its start.
    sample: &'a [u8],
    charset: Charset,
    /// The name and the bytes of each page, sheet or slide.
    places: &'a [(&'a str, Range<usize>)],
}

fn part(call: &Call, place: &Place, stored: &Stored, wanted: &Text, budget: usize) -> Result<Reply> {
    let Stored { source, size, sample, charset, places } = *stored;
    let [head, tail, first, last, offset] = wanted.numbers();
    let path = &place.path;
    let whole = size == sample.len() as u64;
    let newline = if ends_lines_in_cr(sample) { '\r' } else { '\n' };
    let lines = Lines { source, path, size, charset, newline: newline as u8, task: call.task };
    let bom = charset.bom as u64;
    let unit = charset.unit() as u64;
    // No encoding takes more than two bytes for one of UTF-8.
    let reach = budget as u64 * 2 + 8;

    let tail_start =
        tail.map(|count| lines.backward(count, (size.saturating_sub(reach) / unit * unit).max(bom))).transpose()?;
    let start = match (tail_start, offset, first) {
        (Some(start), ..) => start.unwrap_or(size.saturating_sub(reach) / unit * unit),
        (_, Some(offset), _) if offset > size => {
            refuse!("offset is past the end: {} has {size} bytes.", path.display())
        }
        (_, Some(offset), _) => (offset / unit * unit).max(bom),
        (.., Some(first)) => match lines.forward(bom, first - 1, size)? {
            (start, _) if start < size || first == 1 => start,
            (_, passed) => refuse!("startLine is past the end: {} has {passed} complete lines.", path.display()),
        },
        _ => bom,
    };
    let count = head.or(last.map(|last| last - first.unwrap_or(1) + 1));
    let limit = size.min(start + reach);
    let end = count.map_or(Ok(limit), |count| lines.forward(start, count, limit).map(|(end, _)| end))?;
    let fetched;
    let bytes = match sample.get(start as usize..end as usize) {
        Some(bytes) => bytes,
        None => {
            fetched = source.read(start, end - start).at(path)?;
            &fetched
        }
    };
    let hole = memchr::memrchr(0, bytes).filter(|_| tail.is_some() && unit == 1).map_or(0, |last| last + 1);
    let lost =
        bytes[..hole].iter().any(|byte| *byte != 0).then(|| "Only what follows the last NUL byte is shown.".to_owned());
    let bytes = &bytes[hole..];
    let start = start + hole as u64;
    if hole > 0 && (bytes.is_empty() || Charset::detect(bytes, true).is_none()) {
        return Err(binary(place));
    }
    // A file whose start is plain ASCII shows its encoding only later.
    let undecided = wanted.encoding.is_none() && !whole && charset == Charset::UTF_8 && sample.is_ascii();
    let aligned = if tail_start == Some(None) { memchr::memchr(b'\n', bytes).unwrap_or(bytes.len().min(3)) } else { 0 };
    let later = undecided.then(|| Charset::detect(&bytes[aligned..], end == size)).flatten();
    let charset = later.filter(|later| later.unit() == 1).unwrap_or(charset);
    let text = charset.decode(bytes);
    let position = |offset| start + charset.byte_offsets(bytes, &text, &[offset])[0] as u64;

    let reply_from = |text: &str, start: usize| {
        let mut reply = Reply::new(text).noting(charset.note());
        let shown = places.iter().filter(|(_, span)| span.start < start + text.len() && span.end > start);
        reply.details.origins.extend(shown.map(|(name, span)| Origin {
            path: call.confinement.brief(path),
            place: Some((*name).to_owned()),
            start: span.start.saturating_sub(start),
        }));
        reply
    };
    let reply = |text: &str| reply_from(text, start as usize);

    if text.len() <= budget {
        let by_lines = count.or(tail).is_some();
        let bare = text.strip_suffix(newline).filter(|_| by_lines).map(|text| text.strip_suffix('\r').unwrap_or(text));
        let mut reply = reply(bare.unwrap_or(&text)).noting(lost);
        reply.details.whole_files.extend((start == bom && end == size).then(|| uri(path)));
        return Ok(reply);
    } else if tail.is_some() {
        let from = text.ceil_char_boundary(text.len() - budget);
        let from = text[from..].trim_end().find('\n').map_or(from, |newline| from + newline + 1);
        let note =
            format!("Cut: this is the file from byte {} of {size}. Use offset to read earlier parts.", position(from));
        return Ok(reply_from(&text[from..], start as usize + from).noting([note]));
    }
    let shown = clip(&text, budget);
    let shown = shown.rfind('\n').filter(|newline| *newline >= budget / 2).map_or(shown, |newline| &shown[..=newline]);
    let next = position(shown.len());
    let resume = match shown.ends_with('\n') && offset.is_none() && !wanted.goes_on_by_offset {
        true => Cursor::StartLine(first.unwrap_or(1) + shown.matches('\n').count() as u64),
        false => Cursor::Offset(next),
    };
    let tool = if wanted.goes_on_by_offset { "read_file" } else { "read_text_file" };
    Ok(reply(shown).cut(&format!("Cut at byte {next} of {size}. For the rest, call {tool} with"), resume))
}

pub(super) fn several(call: &Call, Several { paths: given }: Several) -> Result<Reply> {
    const OVERHEAD: usize = 190;
    let (mut paths, mut notes) = (Vec::new(), Vec::new());
    for typed in given.0 {
        // A glob that matches nothing is answered as a missing file is.
        let glob = call.confinement.resolve(&typed, Intent::Read).ok().filter(crate::walk::is_glob);
        match glob.and_then(|glob| files_matching(call, &glob, &mut notes).ok()) {
            Some(files) => paths.extend(files.iter().map(|path| call.confinement.brief(path))),
            None => paths.push(typed),
        }
    }
    let labels: usize = paths.iter().map(|path| path.len() + OVERHEAD).sum();
    if paths.len() > MAX_FILES || labels > call.budget() {
        refuse!("Too many paths for one reply: {}. Ask for fewer (at most {MAX_FILES}).", paths.len());
    }
    let size = |path: &String| {
        call.confinement.resolve(path, Intent::Read).ok().and_then(|place| place.meta).map_or(0, |meta| meta.len())
    };
    // Small files go first, so that what they leave is shared among the large ones.
    let mut order: Vec<_> = (0..paths.len()).collect();
    order.sort_by_cached_key(|index| size(&paths[*index]));
    let mut room = call.budget() - labels;
    let mut parts = vec![String::new(); paths.len()];
    let mut whole_files = Vec::new();
    for (done, index) in order.into_iter().enumerate() {
        call.task.advance(1)?;
        let path = &paths[index];
        let share = room / (paths.len() - done);
        let read = call
            .confinement
            .resolve(path, Intent::Read)
            .and_then(|place| excerpt(call, &place, &Text::default(), share));
        parts[index] = match read {
            Ok(mut reply) => {
                whole_files.append(&mut reply.details.whole_files);
                format!(
                    "{path}:\n{}\n{}",
                    reply.text,
                    reply.bracketed_notes().map(|note| note + "\n").collect::<String>()
                )
            }
            Err(error) => format!("{path}: Error - {}", clip(&error.to_string(), share + OVERHEAD - 20)),
        };
        room = room.saturating_sub(parts[index].len().saturating_sub(path.len() + OVERHEAD));
    }
    let mut reply = Reply::new(parts.join(BETWEEN_FILES)).noting(notes);
    let mut start = 0;
    for (path, part) in paths.into_iter().zip(&parts) {
        reply.details.origins.push(Origin { path, place: None, start });
        start += part.len() + BETWEEN_FILES.len();
    }
    reply.details.whole_files = whole_files;
    Ok(reply)
}

/// A file as an MCP resource. A folder reads as its listing.
pub(crate) fn resource(call: &Call, uri: &str) -> Result<Vec<ResourceContents>> {
    let place = call.confinement.resolve(uri, Intent::Read)?;
    let read = match place.existing()?.is_dir() {
        true => super::list::names(call, &place, 0),
        false => excerpt(call, &place, &Text::default(), call.budget()),
    };
    match read {
        Ok(reply) => {
            let parts = [reply.text.clone()].into_iter().chain(reply.bracketed_notes());
            Ok(parts.map(|text| ResourceContents::text(text, uri).with_mime_type("text/plain")).collect())
        }
        Err(Error::NotText(_) | Error::Document(_)) => {
            let (bytes, kind) = blob(call, &place)?;
            Ok(vec![ResourceContents::blob(BASE64_STANDARD.encode(bytes), uri).with_mime_type(kind)])
        }
        Err(error) => Err(error),
    }
}
