//! The files that a part's words call by name. Such a file may be the one that is meant, or the one to leave alone.

use super::job::Job;
use super::request::{ALL, THOSE};
use super::split::Work;
use crate::help::questions::Topic;
use crate::tools::files::Halt;
use crate::tools::files::each::plan::stem;

const TERMS: &str = r"Take: [^\n]{1,200}\nLeave: [^\n]{1,200}\nIf: [^\n]{1,100}";
const NOTHING: &str = "none";
const MIN_STEM_BYTES: usize = 3;

fn spaced(text: &str) -> String {
    format!(" {} ", text.to_lowercase().split(|letter: char| !letter.is_alphanumeric()).collect::<Vec<_>>().join(" "))
}

fn name_of(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

fn has(words: &str, name: &str) -> bool {
    name.len() >= MIN_STEM_BYTES && spaced(words).contains(&spaced(name))
}

/// Whether `words` have the name of `path`, with or without its extension.
pub(super) fn is_called(path: &str, words: &str) -> bool {
    has(words, name_of(path)) || has(words, stem(name_of(path)))
}

/// What some words are to be done to, what they say to leave alone, and on what condition.
struct Terms {
    take: String,
    leave: Option<String>,
    condition: Option<String>,
}

impl Job<'_> {
    async fn terms(&self, words: &str) -> Result<Terms, Halt> {
        let reply = Topic::Exception.ask(self.cx, "", words, Some(TERMS)).await?;
        let term = |label| {
            reply.lines().find_map(|line| line.strip_prefix(label)).filter(|it| *it != NOTHING).map(str::to_owned)
        };
        Ok(Terms { take: term("Take: ").unwrap_or_default(), leave: term("Leave: "), condition: term("If: ") })
    }

    /// `named`, the paths that the model has given, held against those of `paths` that the words call.
    pub(super) async fn as_called(&mut self, mut named: Vec<String>, paths: &[String]) -> Result<Vec<String>, Halt> {
        let is_the_goal = |path: &str| self.destination.as_ref().is_some_and(|goal| goal.starts_with(path));
        let mut called: Vec<_> =
            paths.iter().filter(|path| is_called(path, self.words()) && !is_the_goal(path) && *path != THOSE).collect();
        let is_just_those = named.len() == called.len() && called.iter().all(|path| named.contains(path));
        if (self.work == Work::Delete || self.work.picks() && !is_just_those) && !called.is_empty() {
            let Terms { take, leave, condition } = self.terms(self.words()).await?;
            let leave = leave.unwrap_or_default();
            let spared = called.extract_if(.., |path| is_called(path, &leave));
            self.spared = spared.map(|path| path.trim_end_matches('/').to_owned()).collect();
            self.rest = (!self.spared.is_empty()).then(|| format!("Take {}", take.replace(&leave, NOTHING)));
            self.is_conditional = condition.is_some();
        }
        // All of the folder is never taken where the words name a part of it.
        let are_folders = called.iter().all(|path| path.ends_with('/'));
        let is_clear = are_folders
            || called.len() == 1
            || called.iter().all(|path| !path.ends_with('/') && has(self.words(), name_of(path)));
        // Nor is a list of some of a called folder's files, which a model writes from the few names that it is shown.
        let is_a_sample = are_folders && self.is_conditional && named.iter().all(|path| !path.ends_with('/'));
        if (named == [ALL] && self.work != Work::Edit || is_a_sample) && is_clear && !called.is_empty() {
            named = called.into_iter().cloned().collect();
        }
        Ok(named)
    }
}
