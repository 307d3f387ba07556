//! Asking which kinds of work a request has, and on which files.

use super::examples::reply_to;
use super::{Request, Topic};
use crate::agent::setup::RunContext;
use crate::error::Result;
use crate::turn::Asked;

const MAX_PARTS: usize = 6;
const MAX_PATHS: usize = 6;
const ARROW: &str = " -> ";
const BAR: &str = " | ";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Work {
    Look,
    Calculate,
    Find,
    Summarize,
    Compare,
    Edit,
    Write,
    Convert,
    Fill,
    Move,
    Copy,
    Sort,
    Rename,
    Delete,
    Zip,
    Unzip,
    Chat,
    Other,
}

/// Whether a line has something.
#[derive(Clone, Copy, PartialEq)]
enum Has {
    Never,
    Maybe,
    Always,
}

/// Each kind's word, and whether it names files and a destination.
const KINDS: [(&str, Work, Has, Has); 18] = [
    ("look", Work::Look, Has::Always, Has::Never),
    ("calculate", Work::Calculate, Has::Always, Has::Maybe),
    ("find", Work::Find, Has::Always, Has::Maybe),
    ("summarize", Work::Summarize, Has::Always, Has::Maybe),
    ("compare", Work::Compare, Has::Always, Has::Never),
    ("edit", Work::Edit, Has::Always, Has::Never),
    ("write", Work::Write, Has::Maybe, Has::Always),
    ("convert", Work::Convert, Has::Always, Has::Always),
    ("fill", Work::Fill, Has::Always, Has::Always),
    ("move", Work::Move, Has::Always, Has::Always),
    ("copy", Work::Copy, Has::Always, Has::Always),
    ("sort", Work::Sort, Has::Always, Has::Never),
    ("rename", Work::Rename, Has::Always, Has::Maybe),
    ("delete", Work::Delete, Has::Always, Has::Never),
    ("zip", Work::Zip, Has::Always, Has::Always),
    ("unzip", Work::Unzip, Has::Always, Has::Maybe),
    ("chat", Work::Chat, Has::Never, Has::Never),
    ("other", Work::Other, Has::Never, Has::Never),
];

/// One thing that a request asks for.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Part {
    pub(super) work: Work,
    pub(super) paths: Vec<String>,
    pub(super) destination: Option<String>,
    /// What it is to do, if the request has other parts too.
    pub words: Option<String>,
}

impl Part {
    pub fn changes(&self) -> bool {
        use Work::*;
        self.destination.is_some() || matches!(self.work, Edit | Sort | Rename | Delete | Unzip)
    }

    pub fn asked(&self) -> Option<Asked> {
        (self.work != Work::Other).then(|| if self.changes() { Asked::Change } else { Asked::Reply })
    }

    pub fn is_about_files(&self) -> Option<bool> {
        (!matches!(self.work, Work::Other | Work::Chat)).then_some(true)
    }
}

fn pattern(paths: &[String]) -> String {
    let path = format!("({})", paths.iter().map(|path| regex::escape(path)).collect::<Vec<_>>().join("|"));
    let mut forms = Vec::<((Has, Has), Vec<&str>)>::new();
    for (word, _, paths, destination) in KINDS {
        match forms.iter_mut().find(|(form, _)| *form == (paths, destination)) {
            Some((_, words)) => words.push(word),
            None => forms.push(((paths, destination), vec![word])),
        }
    }
    let piece = |has: Has, pattern: &str| match has {
        Has::Never => String::new(),
        Has::Maybe => format!("({pattern})?"),
        Has::Always => pattern.to_owned(),
    };
    let list = format!(" {path}(, {path}){{0,{}}}", MAX_PATHS - 1);
    let form = |((paths, destination), words): &((Has, Has), Vec<&str>)| {
        format!("({}){}{}", words.join("|"), piece(*paths, &list), piece(*destination, r" -> [^\s|][^\n|]{0,99}"))
    };
    let line = format!("({})", forms.iter().map(form).collect::<Vec<_>>().join("|"));
    let words = r" \| [^\n|]{1,200}";
    format!("{line}({words})?(\n{line}{words}){{0,{}}}", MAX_PARTS - 1)
}

/// `paths` are those that it may name, the longest first.
fn part(line: &str, paths: &[String]) -> Option<Part> {
    let (word, mut rest) = line.split_at(line.find(' ').unwrap_or(line.len()));
    let (_, work, has_paths, has_destination) = KINDS.into_iter().find(|(own, ..)| *own == word)?;
    let mut named = Vec::new();
    while let Some(after) = rest.strip_prefix(if named.is_empty() { " " } else { ", " })
        && let Some(path) = paths.iter().find(|path| after.starts_with(*path))
    {
        named.extend((!named.contains(path)).then(|| path.clone()));
        rest = &after[path.len()..];
    }
    let (rest, words) =
        rest.split_once(BAR).map_or((rest, None), |(rest, words)| (rest, Some(words.trim().to_owned())));
    let destination = rest.strip_prefix(ARROW).map(|path| path.trim().to_owned()).filter(|path| !path.is_empty());
    let fits = |has: Has, is_there: bool| has == Has::Maybe || (has == Has::Always) == is_there;
    let is_whole = fits(has_paths, !named.is_empty()) && fits(has_destination, destination.is_some());
    (is_whole && (destination.is_some() || rest.trim().is_empty())).then_some(Part {
        work,
        paths: named,
        destination,
        words,
    })
}

/// None, unless every line is one.
fn parts(reply: &str, paths: &[String]) -> Vec<Part> {
    let lines = reply.lines().map(str::trim).filter(|line| !line.is_empty());
    let mut parts: Vec<_> = lines.map(|line| part(line, paths)).collect::<Option<_>>().unwrap_or_default();
    parts.dedup();
    if let [only] = &mut parts[..] {
        only.words = None;
    }
    parts.truncate(if parts.len() > MAX_PARTS { 0 } else { MAX_PARTS });
    parts
}

/// The parts of `request`. There are none if the model could not say.
pub(crate) async fn split(cx: &RunContext<'_>, request: &Request<'_>) -> Result<Vec<Part>> {
    if !request.is_short() {
        return Ok(Vec::new());
    }
    cx.reporter.progress("planning");
    let paths = request.paths();
    let mut question = Topic::Plan.request(cx, &request.overview(), request.words);
    question.response_pattern = Some(pattern(&paths));
    if let Some(budget) = std::env::var("PARTS_THINK").ok().and_then(|it| it.parse().ok()) {
        question.thinking = llm_backend::Thinking::Budget(budget);
    }
    Ok(parts(&reply_to(cx, question).await?, &paths))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn paths() -> Vec<String> {
        ["a, b -> c.txt", "in/x.pdf", "a.txt", "in/", "./"].map(str::to_owned).into()
    }

    #[test]
    fn a_name_may_hold_what_parts_a_line() {
        let found = parts("convert a, b -> c.txt, in/ -> all.pdf | join them\ndelete a.txt | drop it", &paths());
        assert_eq!(found[0].paths, ["a, b -> c.txt", "in/"]);
        assert_eq!(found[0].destination.as_deref(), Some("all.pdf"));
        assert_eq!((found[1].work, found[1].words.as_deref()), (Work::Delete, Some("drop it")));
    }

    #[test]
    fn one_line_that_is_no_part_spoils_the_reply() {
        assert_eq!(parts("delete a.txt | one\ndelete in/other.pdf | two", &paths()), []);
        assert_eq!(parts("move a.txt", &paths()), []);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_part_names_only_paths_that_it_was_given(reply in "(move|write|chat| |, | -> | \\| |a.txt|in/|é|\n){0,10}") {
            prop_assert!(parts(&reply, &paths()).iter().flat_map(|part| &part.paths).all(|path| paths().contains(path)));
        }
    }
}
