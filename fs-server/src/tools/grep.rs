//! `grep_files`: finding lines by content, on ripgrep's searcher.

use parking_lot::Mutex;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use cap_std::fs::Dir;
use encoding_rs_io::DecodeReaderBytesBuilder;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::call::Call;
use crate::confinement::spelling::one_line;
use crate::confinement::{Intent, Place};
use crate::content;
use crate::error::{At, Error, Result, refuse};
use crate::os::{self, Access, Kind};
use crate::reply::Reply;
use crate::secrets::{is_private_key, is_secret_name};
use crate::task::Task;
use crate::text::{Charset, ends_lines_in_cr};
use crate::walk::{Item, Page, Passed, Patterns, Visitor, Walk};
use plumbing::text::clip;

/// A file up to this size is searched in one piece.
const BUFFER_BYTES: usize = 256 << 10;
const MAX_LINE_BYTES: usize = 256 << 20;
const SHOWN_LINE_BYTES: usize = 500;
const MAX_CONTEXT: usize = 100;
const MAX_PATTERN_BYTES: usize = 16 << 10;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Arguments {
    /// Directory or file to search
    path: String,
    /// A regular expression
    pattern: String,
    /// Treat pattern as plain text
    literal: Option<bool>,
    ignore_case: Option<bool>,
    /// Only files like this, such as *.py
    glob: Option<String>,
    output: Option<Output>,
    /// Lines to show around each match
    context: Option<usize>,
    /// Globs to leave out
    exclude_patterns: Option<Vec<String>>,
    /// Also search what .gitignore hides
    include_ignored: Option<bool>,
    /// Where to go on, when a cut reply says so
    after: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Output {
    #[default]
    Lines,
    Files,
    Count,
}

/// What each thread keeps between files.
struct Worker {
    matcher: RegexMatcher,
    searcher: Searcher,
    filter: Patterns,
    buffer: Vec<u8>,
}

struct Grep<'a> {
    workers: Vec<Mutex<Worker>>,
    page: Page,
    output: Output,
    /// The matching lines and the files with any, for the count.
    totals: Mutex<(u64, u64)>,
    guessed: Mutex<Option<String>>,
    pattern_is_ascii: bool,
    walk: &'a Walk<'a>,
    call: &'a Call<'a>,
}

impl Visitor for Grep<'_> {
    fn wants(&self, path: &Path) -> bool {
        self.output == Output::Count || self.page.wants(path)
    }

    fn visit(&self, dir: &Dir, item: &Item, path: &Path) {
        let mut worker = self.workers[rayon::current_thread_index().unwrap_or(0)].lock();
        if !self.wants(path) {
            return;
        } else if item.kind == Kind::Link {
            return self.walk.pass(Passed::Link, path);
        } else if item.kind != Kind::File || !(worker.filter.is_empty() || worker.filter.matches(path)) {
            return;
        } else if is_secret_name(path) {
            return self.walk.pass(Passed::Secret, path);
        } else if crate::cloud::is_placeholder(dir, &item.name) {
            return self.walk.pass(Passed::Cloud, path);
        }
        let file = os::open(dir, &item.name, Access::Read).at(path);
        match file.and_then(|file| self.search(&mut worker, file, path, is_private_key)) {
            Ok(None) => {}
            Ok(Some(why)) => self.walk.pass(why, path),
            Err(error) => self.walk.skip(&error),
        }
    }
}

impl Grep<'_> {
    /// A file whose start is plain ASCII shows its encoding only later.
    fn later_charset(&self, file: &File) -> io::Result<Option<Charset>> {
        let mut reader = Watched(file, self.call.task);
        let mut chunk = Vec::new();
        while chunk.is_ascii() {
            chunk.clear();
            if (&mut reader).take(BUFFER_BYTES as u64).read_to_end(&mut chunk)? == 0 {
                return Ok(None);
            }
        }
        Ok(Charset::detect(&chunk, chunk.len() < BUFFER_BYTES)
            .filter(|charset| charset.bom == 0 && charset.unit() == 1))
    }

    /// Returns why the file was not searched, if it was not. `is_secret` is given its start.
    fn search(
        &self,
        worker: &mut Worker,
        mut file: File,
        path: &Path,
        is_secret: fn(&[u8]) -> bool,
    ) -> Result<Option<Passed>> {
        let filled = fill(&mut file, &mut worker.buffer[..documents::SAMPLE_BYTES]).at(path)?;
        let start = &worker.buffer[..filled];
        if is_secret(start) {
            return Ok(Some(Passed::Secret));
        }
        let may_have_moved = documents::Kind::of(start).is_some();
        let Some(text) = content::document(self.call, &file, path, start)? else {
            if may_have_moved {
                file.seek(io::SeekFrom::Start(filled as u64)).at(path)?;
            }
            return self.search_plain(worker, file, path, filled).at(path);
        };
        let Worker { matcher, searcher, .. } = worker;
        let mut sink =
            Collector { page: &self.page, path, matcher, output: self.output, matches: 0, document: Some(&text) };
        searcher.search_slice(&*matcher, text.markdown.as_bytes(), &mut sink).at(path)?;
        self.count(path, sink.matches);
        if !text.gaps.is_empty() {
            self.walk.pass(Passed::Gaps, path);
        }
        Ok(None)
    }

    /// The worker's buffer has the file's first `filled` bytes.
    fn search_plain(
        &self,
        worker: &mut Worker,
        mut file: File,
        path: &Path,
        mut filled: usize,
    ) -> io::Result<Option<Passed>> {
        let Worker { matcher, searcher, buffer, .. } = worker;
        if filled == documents::SAMPLE_BYTES {
            filled += fill(&mut file, &mut buffer[filled..])?;
        }
        let whole = filled < buffer.len();
        let sample = &buffer[..filled];
        let Some(mut charset) = Charset::detect(sample, whole).or_else(|| with_nuls(sample)) else {
            return Ok(Some(Passed::Binary));
        };
        if !whole && !self.pattern_is_ascii && charset.unit() == 1 && buffer.is_ascii() {
            charset = self.later_charset(&file)?.unwrap_or(charset);
            file.seek(io::SeekFrom::Start(filled as u64))?;
        }
        let start = &sample[charset.bom..];
        let mut sink = Collector { page: &self.page, path, matcher, output: self.output, matches: 0, document: None };
        let rest = Watched(start.chain(&file), self.call.task);
        let decoded = |rest| DecodeReaderBytesBuilder::new().encoding(Some(charset.encoding)).build(rest);
        match (whole, charset.encoding == encoding_rs::UTF_8) {
            _ if ends_lines_in_cr(start) => searcher.search_reader(&*matcher, Returns(decoded(rest)), &mut sink),
            (true, true) => searcher.search_slice(&*matcher, start, &mut sink),
            (true, false) => searcher.search_slice(&*matcher, charset.decode(start).as_bytes(), &mut sink),
            (false, true) => searcher.search_reader(&*matcher, rest, &mut sink),
            (false, false) => searcher.search_reader(&*matcher, decoded(rest), &mut sink),
        }?;
        // A wrong guess can hide a match as well as garble one.
        if charset.is_guess && (sink.matches > 0 || !self.pattern_is_ascii) {
            let note = || {
                format!(
                    "Encodings were guessed, such as {} for {}.",
                    charset.encoding.name(),
                    clip(&one_line(path), 200)
                )
            };
            self.guessed.lock().get_or_insert_with(note);
        }
        self.count(path, sink.matches);
        Ok(None)
    }

    fn count(&self, path: &Path, matches: u64) {
        match (self.output, matches) {
            (Output::Lines, _) | (_, 0) => {}
            (Output::Files, _) => drop(self.page.add(path, 0, one_line(path))),
            (Output::Count, count) => {
                self.page.add(path, 0, format!("{}: {count}", one_line(path)));
                let (lines, files) = &mut *self.totals.lock();
                *lines += count;
                *files += 1;
            }
        }
    }
}

/// Reads until the buffer is full or the file ends.
fn fill(file: &mut File, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match file.read(&mut buffer[filled..])? {
            0 => break,
            count => filled += count,
        }
    }
    Ok(filled)
}

/// A reader that stops when the call is cancelled.
struct Watched<'a, R>(R, &'a Task);

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}

/// Gives a file whose lines end in a lone CR the endings that the searcher knows.
struct Returns<R>(R);

impl<R: Read> Read for Returns<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        buffer[..count].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        Ok(count)
    }
}

/// Source code with a stray NUL is still text, and so is a log in which a crash left a run of them.
fn with_nuls(sample: &[u8]) -> Option<Charset> {
    // Most binary files give themselves away at once.
    let start = &sample[..sample.len().min(256)];
    if std::str::from_utf8(start).is_err_and(|error| error.error_len().is_some()) {
        return None;
    }
    let runs = sample.chunk_by(|a, b| (*a == 0) == (*b == 0)).filter(|run| run[0] == 0).count();
    let text: Vec<_> = sample.iter().copied().filter(|byte| *byte != 0).collect();
    Charset::detect(&text, false).filter(|charset| runs * 50 <= text.len() && *charset == Charset::UTF_8)
}

struct Collector<'a> {
    page: &'a Page,
    path: &'a Path,
    matcher: &'a RegexMatcher,
    output: Output,
    matches: u64,
    document: Option<&'a documents::Text>,
}

impl Collector<'_> {
    fn add(&self, line: Option<u64>, offset: u64, bytes: &[u8], separator: char) -> io::Result<bool> {
        let place = self.document.and_then(|text| text.place_at(offset as usize));
        let place = place.map_or(String::new(), |place| format!("[{place}] "));
        let line = line.unwrap_or(1);
        let bytes = bytes.trim_ascii_end();
        // Of a long line, show the part around the match.
        let found = (bytes.len() > SHOWN_LINE_BYTES).then(|| self.matcher.find(bytes).ok().flatten()).flatten();
        let from = found.map_or(0, |found| found.start().saturating_sub(SHOWN_LINE_BYTES / 4));
        let window = &bytes[from..bytes.len().min(from + SHOWN_LINE_BYTES + 4)];
        let text = Charset::detect(window, false).filter(|_| from == 0).unwrap_or(Charset::UTF_8).decode(window);
        let before = if from > 0 { "…" } else { "" };
        let after = if text.len() > SHOWN_LINE_BYTES { "…" } else { "" };
        let text = clip(&text, SHOWN_LINE_BYTES).replace('\0', "␀");
        Ok(self.page.add(self.path, line, format!("{line}{separator}{place}{before}{text}{after}")))
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        self.matches += 1;
        match self.output {
            Output::Lines => self.add(found.line_number(), found.absolute_byte_offset(), found.bytes(), ':'),
            output => Ok(output == Output::Count),
        }
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        self.add(context.line_number(), context.absolute_byte_offset(), context.bytes(), '-')
    }
}

fn matcher(arguments: &Arguments) -> Result<RegexMatcher> {
    if arguments.pattern.is_empty() || arguments.pattern.len() > MAX_PATTERN_BYTES {
        refuse!("pattern must be the text to look for, of 1 to {MAX_PATTERN_BYTES} bytes.");
    }
    let mut builder = RegexMatcherBuilder::new();
    builder.fixed_strings(arguments.literal == Some(true)).case_insensitive(arguments.ignore_case == Some(true));
    // With CRLF as a terminator, `$` matches in files from Windows too.
    builder.multi_line(true).crlf(true).size_limit(16 << 20).dfa_size_limit(8 << 20);
    builder.build(&arguments.pattern).map_err(|error| {
        let error = error.to_string();
        Error::Refused(format!(
            "Invalid pattern: {}\nA pattern matches within one line. For plain text, set literal to true.",
            clip(&error, 1000)
        ))
    })
}

pub(super) fn run(call: &Call, arguments: Arguments) -> Result<Reply> {
    let place = call.confinement.resolve(&arguments.path, Intent::Read)?;
    let Found { page, notes, totals: (lines, files) } = find(call, &place, arguments, call.budget(), Walk::notes)?;
    let mut reply = page.finish(notes);
    reply.details.origins.iter_mut().for_each(|origin| origin.path = call.confinement.brief(origin.path.as_ref()));
    if files > 0 {
        reply.text += &format!("\nTotal: {lines} lines in {files} files");
    }
    Ok(reply)
}

/// The lines in `folder` that have `text` in any case, and notes on what was left out.
pub(super) fn literal(call: &Call, folder: &Path, text: &str, budget: usize) -> Result<(Page, Vec<String>)> {
    let arguments =
        Arguments { pattern: text.to_owned(), literal: Some(true), ignore_case: Some(true), ..Arguments::default() };
    let found = find(call, &call.confinement.follow(folder, Intent::Read)?, arguments, budget, Walk::plain_notes)?;
    Ok((found.page, found.notes))
}

struct Found {
    page: Page,
    notes: Vec<String>,
    /// The matching lines and the files with any, if they were counted.
    totals: (u64, u64),
}

fn find<'a>(
    call: &'a Call,
    place: &'a Place,
    arguments: Arguments,
    budget: usize,
    notes: fn(&Walk<'a>) -> Vec<String>,
) -> Result<Found> {
    let pool = call.pool()?;
    let matcher = matcher(&arguments)?;
    let output = arguments.output.unwrap_or_default();
    let context = arguments.context.filter(|_| output == Output::Lines).unwrap_or(0);
    if context > MAX_CONTEXT {
        refuse!("context can be at most {MAX_CONTEXT} lines.");
    }
    let mut searcher = SearcherBuilder::new();
    searcher.before_context(context).after_context(context).bom_sniffing(false).heap_limit(Some(MAX_LINE_BYTES));
    searcher.line_terminator(grep_matcher::LineTerminator::crlf());
    let (glob, unwanted) = Patterns::split(arguments.glob.as_deref().unwrap_or_default());
    let worker = |_| {
        let filter = Patterns::globs(&glob, &place.path)?;
        Ok(Mutex::new(Worker {
            matcher: matcher.clone(),
            searcher: searcher.build(),
            filter,
            buffer: vec![0; BUFFER_BYTES],
        }))
    };
    let exclude = [arguments.exclude_patterns.unwrap_or_default(), unwanted].concat();
    let walk = Walk::new(call.confinement, call.task, &place.path, &exclude, arguments.include_ignored == Some(true))?;
    let page = if output == Output::Lines { Page::of_lines } else { Page::of_paths };
    let grep = Grep {
        workers: (0..pool.current_num_threads()).map(worker).collect::<Result<_>>()?,
        page: page(&place.path, arguments.after.as_deref(), budget),
        output,
        totals: Mutex::default(),
        guessed: Mutex::default(),
        pattern_is_ascii: arguments.pattern.is_ascii(),
        walk: &walk,
        call,
    };
    if place.existing()?.is_dir() {
        walk.run(pool, place.folder()?, &grep)?;
    } else {
        let mut worker = grep.workers[0].lock();
        let file = place.file(Access::Read)?.0;
        if grep.search(&mut worker, file, &place.path, |_| false)?.is_some() {
            return Err(super::read::binary(place));
        }
    }
    let notes = grep.guessed.into_inner().into_iter().chain(notes(&walk)).collect();
    Ok(Found { page: grep.page, notes, totals: grep.totals.into_inner() })
}
