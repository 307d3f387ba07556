//! `grep_files`: finding lines by content, on ripgrep's searcher.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use cap_std::fs::Dir;
use encoding_rs_io::DecodeReaderBytesBuilder;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use mcp_core::rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::Deserialize;

use super::list::one_line;
use super::{Call, reply};
use crate::error::{At, Error, Result, refuse};
use crate::os::{self, Access, Kind};
use crate::sandbox::Intent;
use crate::task::Task;
use crate::text::{Charset, clip};
use crate::walk::{Item, Page, Patterns, Visitor, Walk};

/// A file up to this size is searched in one piece.
const BUFFER_BYTES: usize = 256 << 10;
const MAX_LINE_BYTES: usize = 256 << 20;
const SHOWN_LINE_BYTES: usize = 500;
const MAX_CONTEXT: usize = 100;
const MAX_PATTERN_BYTES: usize = 16 << 10;

#[derive(Deserialize, JsonSchema)]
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
    /// Lines to show around each match
    context: Option<usize>,
    /// Globs to leave out
    exclude_patterns: Option<Vec<String>>,
    /// Also search what .gitignore hides
    include_ignored: Option<bool>,
    /// Where to go on, when a cut reply says so
    after: Option<String>,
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
    pattern_is_ascii: bool,
    walk: &'a Walk<'a>,
    task: &'a Task,
}

impl Visitor for Grep<'_> {
    fn wants(&self, folder: &Path) -> bool {
        self.page.wants(folder)
    }

    fn visit(&self, dir: &Dir, item: &Item, path: &Path) {
        let mut worker =
            self.workers[rayon::current_thread_index().unwrap_or(0)].lock().unwrap_or_else(PoisonError::into_inner);
        if item.kind == Kind::File && (worker.filter.is_empty() || worker.filter.matches(path)) && self.page.wants(path)
        {
            let searched =
                os::open(dir, &item.name, Access::Read).and_then(|file| self.search(&mut worker, file, path));
            if let Err(error) = searched.at(path) {
                self.walk.skip(&error);
            }
        }
    }
}

impl Grep<'_> {
    /// A file whose start is plain ASCII shows its encoding only later.
    fn later_charset(&self, file: &File) -> io::Result<Option<Charset>> {
        let (mut reader, mut chunk) = (Watched(file, self.task), Vec::new());
        while chunk.is_ascii() {
            chunk.clear();
            if (&mut reader).take(BUFFER_BYTES as u64).read_to_end(&mut chunk)? == 0 {
                return Ok(None);
            }
        }
        Ok(Charset::detect(&chunk, chunk.len() < BUFFER_BYTES)
            .filter(|charset| charset.bom == 0 && charset.unit() == 1))
    }

    /// Returns false for a binary file.
    fn search(&self, worker: &mut Worker, mut file: File, path: &Path) -> io::Result<bool> {
        let Worker { matcher, searcher, buffer, .. } = worker;
        let mut filled = 0;
        while filled < buffer.len() {
            match file.read(&mut buffer[filled..])? {
                0 => break,
                count => filled += count,
            }
        }
        let whole = filled < buffer.len();
        let Some(mut charset) = Charset::detect(&buffer[..filled], whole) else { return Ok(false) };
        if !whole && !self.pattern_is_ascii && charset.unit() == 1 && buffer.is_ascii() {
            charset = self.later_charset(&file)?.unwrap_or(charset);
            file.seek(io::SeekFrom::Start(filled as u64))?;
        }
        let (start, sink) = (&buffer[charset.bom..filled], Collector { page: &self.page, path, matcher });
        let rest = || Watched(start.chain(&file), self.task);
        match (whole, charset.encoding == encoding_rs::UTF_8) {
            (true, true) => searcher.search_slice(&*matcher, start, sink),
            (true, false) => searcher.search_slice(&*matcher, charset.decode(start).as_bytes(), sink),
            (false, true) => searcher.search_reader(&*matcher, rest(), sink),
            (false, false) => {
                let decoded = DecodeReaderBytesBuilder::new().encoding(Some(charset.encoding)).build(rest());
                searcher.search_reader(&*matcher, decoded, sink)
            }
        }?;
        Ok(true)
    }
}

/// A reader that stops when the call is cancelled.
struct Watched<'a, R>(R, &'a Task);

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}

struct Collector<'a> {
    page: &'a Page,
    path: &'a Path,
    matcher: &'a RegexMatcher,
}

impl Collector<'_> {
    fn add(&self, line: Option<u64>, bytes: &[u8], separator: char) -> io::Result<bool> {
        let (line, bytes) = (line.unwrap_or(1), bytes.trim_ascii_end());
        // Of a long line, show the part around the match.
        let found = (bytes.len() > SHOWN_LINE_BYTES).then(|| self.matcher.find(bytes).ok().flatten()).flatten();
        let from = found.map_or(0, |found| found.start().saturating_sub(SHOWN_LINE_BYTES / 4));
        let window = &bytes[from..bytes.len().min(from + SHOWN_LINE_BYTES + 4)];
        let text = Charset::detect(window, false).filter(|_| from == 0).unwrap_or(Charset::UTF_8).decode(window);
        let before = if from > 0 { "…" } else { "" };
        let after = if text.len() > SHOWN_LINE_BYTES { "…" } else { "" };
        let (path, text) = (one_line(self.path.as_os_str()), clip(&text, SHOWN_LINE_BYTES));
        Ok(self.page.add(self.path, line, format!("{path}{separator}{line}{separator}{before}{text}{after}")))
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        self.add(found.line_number(), found.bytes(), ':')
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        self.add(context.line_number(), context.bytes(), '-')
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

pub(super) fn run(call: &Call, arguments: Arguments) -> Result<CallToolResult> {
    let (place, pool, matcher) =
        (call.sandbox.resolve(&arguments.path, Intent::Read)?, call.pool()?, matcher(&arguments)?);
    let context = arguments.context.unwrap_or(0);
    if context > MAX_CONTEXT {
        refuse!("context can be at most {MAX_CONTEXT} lines.");
    }
    let mut searcher = SearcherBuilder::new();
    searcher.before_context(context).after_context(context).bom_sniffing(false).heap_limit(Some(MAX_LINE_BYTES));
    searcher.binary_detection(BinaryDetection::convert(0)).line_terminator(grep_matcher::LineTerminator::crlf());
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
    let walk = Walk::new(call.sandbox, call.task, &place.path, &exclude, arguments.include_ignored == Some(true))?;
    let page = Page::new(&place.path, arguments.after.as_deref(), true, call.budget());
    let grep = Grep {
        workers: (0..pool.current_num_threads()).map(worker).collect::<Result<_>>()?,
        page,
        pattern_is_ascii: arguments.pattern.is_ascii(),
        walk: &walk,
        task: call.task,
    };
    if place.existing()?.is_dir() {
        walk.run(pool, place.folder()?, &grep)?;
    } else {
        let mut worker = grep.workers[0].lock().unwrap_or_else(PoisonError::into_inner);
        if !grep.search(&mut worker, place.file(Access::Read)?.0, &place.path).at(&place.path)? {
            return Err(super::read::binary(&place));
        }
    }
    let (text, more) = grep.page.finish();
    reply(text, more.into_iter().chain(walk.notes()))
}
