//! A request, with what the model is shown beside it.

use std::collections::BTreeMap;

use mcp_core::extension::{Entry as Listed, Source};
use plumbing::text::{abridged, clip};

use super::names::{base_name, can_be_written, spelt};
use crate::Conversation;
use crate::agent::setup::RunContext;
use crate::conversation::entry::Entry;
use crate::help::questions::{background, on_one_line};
use crate::tools::files::each::plan::stem;

/// Stands for the files of the last answer.
pub(super) const THOSE: &str = "those";
pub(super) const ALL: &str = "./";
/// A folder with more files is shown as a count, so that the model names the folder and does not pick among them yet.
const LISTED_FILES: usize = 4;
const EARLIER_REQUESTS: usize = 2;
const EARLIER_BYTES: usize = 300;
const MAX_WORDS_BYTES: usize = 3000;

pub(crate) struct Request<'a> {
    pub words: &'a str,
    pub(super) source: &'a Source,
    /// The requests before it, and the last answer, a line each.
    pub(super) earlier: String,
    pub(super) those: Vec<String>,
    /// The query that the last answer came from.
    pub(super) last_query: Option<String>,
    /// The user's standing instructions, and what memory has.
    pub(super) background: String,
    /// A line that names the skills, if there are any.
    pub(super) skills: String,
}

/// The earlier requests and the last answer, and the files and the query of that.
fn history(conversation: &Conversation) -> (String, Vec<String>, Option<String>) {
    let dropped = conversation.dropped();
    let before = conversation.entries[..conversation.turn_start()]
        .iter()
        .enumerate()
        .filter(|(index, _)| !dropped.contains(index));
    let (mut requests, mut answer, mut those, mut query) = (Vec::new(), "", &[][..], None);
    for (_, entry) in before {
        match entry {
            Entry::User { text, .. } => {
                requests.push(format!("Earlier request: {}\n", on_one_line(&abridged(text, EARLIER_BYTES))));
                (answer, those, query) = ("", &[], None);
            }
            Entry::Assistant { text, .. } => answer = text,
            Entry::Grounds { files, sources } => {
                (those, query) = (files, sources.iter().rev().find_map(|source| source.query.as_ref()));
            }
            _ => {}
        }
    }
    let mut lines = requests[requests.len().saturating_sub(EARLIER_REQUESTS)..].concat();
    lines.extend(
        (!answer.is_empty()).then(|| format!("Last answer: {}\n", on_one_line(&abridged(answer, EARLIER_BYTES)))),
    );
    (lines, those.to_vec(), query.filter(|sql| sql.len() <= EARLIER_BYTES * 2).map(|sql| on_one_line(sql)))
}

impl<'a> Request<'a> {
    pub fn new(cx: &RunContext, conversation: &Conversation, words: &'a str, source: &'a Source) -> Self {
        let (earlier, those, last_query) = history(conversation);
        let names: Vec<_> = cx.setup.project.skills_for_the_model().map(|skill| on_one_line(&skill.name)).collect();
        let skills = if names.is_empty() {
            String::new()
        } else {
            format!("Skills: {}\n", clip(&names.join(", "), EARLIER_BYTES))
        };
        Self { words, source, earlier, those, last_query, background: background(cx, conversation), skills }
    }

    /// Whether it is short enough to be about files, and not itself the text to work on.
    pub(super) fn is_short(&self) -> bool {
        self.words.len() <= MAX_WORDS_BYTES
    }

    /// Whether its words have the last part of `path`.
    pub(super) fn spells(&self, path: &str) -> bool {
        self.words.to_lowercase().contains(&base_name(path).to_lowercase())
    }

    /// The files that match its words.
    pub(super) fn matching(&self) -> impl Iterator<Item = &String> {
        self.source.passages.iter().map(|passage| &passage.path).chain(&self.source.named)
    }

    /// The documents and tables that it spells out, and that are not there.
    pub fn new_files(&self) -> Vec<&'a str> {
        let paths = self.paths(&[]);
        let is_there = |name: &str| paths.iter().any(|path| path.to_lowercase().ends_with(&name.to_lowercase()));
        let mut seen = std::collections::HashSet::new();
        let is_new = |name: &&str| {
            can_be_written(name) && !name.contains('{') && !is_there(name) && seen.insert(name.to_lowercase())
        };
        spelt(self.words).filter(is_new).collect()
    }

    /// Every path that a part can name, the longest first. A folder ends in a slash. `made` are files from earlier parts.
    pub(super) fn paths(&self, made: &[String]) -> Vec<String> {
        let listed = self
            .source
            .entries
            .iter()
            .map(|entry| format!("{}{}", entry.path, if entry.files.is_some() { "/" } else { "" }));
        let mut paths: Vec<_> = listed.chain(self.matching().chain(made).cloned()).collect();
        let folders: Vec<_> =
            paths.iter().flat_map(|path| path.match_indices('/').map(|(at, _)| path[..=at].to_owned())).collect();
        paths.extend(
            folders.into_iter().chain([ALL.to_owned()]).chain((!self.those.is_empty()).then(|| THOSE.to_owned())),
        );
        paths.retain(|path| !path.contains(char::is_control) && path != "/");
        paths.sort_by(|a, b| (b.len(), a).cmp(&(a.len(), b)));
        paths.dedup();
        paths
    }

    fn listed(&self) -> Vec<String> {
        let mut folders = BTreeMap::<_, Vec<&Listed>>::new();
        for entry in &self.source.entries {
            let folder = entry.path.rsplit_once('/').filter(|_| entry.files.is_none()).map_or("", |(folder, _)| folder);
            folders.entry(folder).or_default().push(entry);
        }
        let name = |entry: &&Listed| match entry.files {
            None => entry.path.clone(),
            Some(count) => format!("{}/ ({count} files: {})", entry.path, entry.extensions.join(", ")),
        };
        let of_folder = |(folder, entries): (&str, Vec<&Listed>)| {
            if folder.is_empty() || entries.len() <= LISTED_FILES {
                return entries.iter().map(name).collect();
            }
            let mut extensions: Vec<_> =
                entries.iter().filter_map(|entry| Some(entry.path[folder.len()..].rsplit_once('.')?.1)).collect();
            extensions.sort_unstable();
            extensions.dedup();
            vec![format!("{folder}/ ({} files: {})", entries.len(), extensions.join(", "))]
        };
        let more = (self.source.unlisted > 0).then(|| format!("and {} more", self.source.unlisted));
        folders.into_iter().flat_map(of_folder).chain(more).collect()
    }

    /// The folder's names as the model is shown them.
    pub(super) fn names(&self) -> Vec<String> {
        let mut names = self.listed();
        // Where all of a folder matches, naming a few would have the model take those for all.
        let is_spelt = |path: &&String| self.words.to_lowercase().contains(&stem(base_name(path)).to_lowercase());
        let is_alone = |path: &&String| {
            let folder = path.rsplit_once('/').map(|(folder, _)| folder);
            self.matching().filter(|other| other.rsplit_once('/').map(|(own, _)| own) == folder).count() == 1
        };
        names.extend(
            self.matching()
                .filter(|path| !names.contains(path) && (is_spelt(path) || is_alone(path)))
                .cloned()
                .collect::<Vec<_>>(),
        );
        names
    }
}
