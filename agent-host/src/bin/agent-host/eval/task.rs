//! The tasks, which are model-written, and how each is judged.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use serde::Deserialize;

/// Never tune a prompt or a tool on a task that is held out, as all of `fresh` are.
const SETS: [(&str, &str); 6] = [
    ("basic", include_str!("basic.json")),
    ("everyday", include_str!("everyday.json")),
    ("second", include_str!("second.json")),
    ("fresh", include_str!("fresh.json")),
    ("documents", include_str!("documents.json")),
    ("commands", include_str!("commands.json")),
];
/// In a set, a file's content can be one of these names.
const DOCUMENTS: [(&str, &[u8]); 4] = [
    ("@receipt.pdf", include_bytes!("documents/receipt.pdf")),
    ("@budget.xlsx", include_bytes!("documents/budget.xlsx")),
    ("@lease.docx", include_bytes!("documents/lease.docx")),
    ("@talk.pptx", include_bytes!("documents/talk.pptx")),
];

/// The bytes of a file that has this content in [`Files`].
pub fn bytes_of(content: &str) -> &[u8] {
    DOCUMENTS.iter().find(|(name, _)| *name == content).map_or(content.as_bytes(), |(_, bytes)| bytes)
}

/// The reverse of [`bytes_of`]. A document that has changed is its text.
pub fn content_of(bytes: &[u8]) -> String {
    match DOCUMENTS.iter().find(|(_, known)| *known == bytes) {
        Some((name, _)) => (*name).to_owned(),
        None if bytes.starts_with(b"PK") => fs_server::text_of("", bytes).ok().flatten().unwrap_or_default(),
        None => String::from_utf8_lossy(bytes).into_owned(),
    }
}

/// Names and contents. A folder that holds nothing ends in `/`.
pub type Files = BTreeMap<String, String>;

#[derive(Deserialize)]
struct Set {
    folders: BTreeMap<String, Files>,
    tasks: Vec<Task>,
}

/// Whatever a task does not name must stay as it was.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Task {
    #[serde(skip)]
    pub set: &'static str,
    #[serde(skip)]
    pub files: Arc<Files>,
    pub name: String,
    folder: String,
    pub prompt: String,
    pub held_out: bool,
    /// Patterns that the answer must match, and must not, in any case.
    says: Vec<String>,
    omits: Vec<String>,
    writes: Files,
    /// Patterns that a file's text must match.
    matches: BTreeMap<String, Vec<String>>,
    moves: BTreeMap<String, String>,
    removes: Vec<String>,
    /// The model must run a command with this text in it, and the last such run must end as `passes` says.
    pub runs: Option<String>,
    pub passes: bool,
}

pub fn all() -> Result<Vec<Task>> {
    let mut all = Vec::new();
    for (name, text) in SETS {
        let Set { folders, tasks } = serde_json::from_str(text)?;
        let folders: BTreeMap<_, _> = folders.into_iter().map(|(name, files)| (name, Arc::new(files))).collect();
        all.extend(tasks.into_iter().map(|task| Task { set: name, files: folders[&task.folder].clone(), ..task }));
    }
    Ok(all)
}

fn is_match(pattern: &str, text: &str) -> bool {
    regex::Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text))
}

impl Task {
    /// The files that must be there afterwards, but for those that are judged by patterns.
    fn wanted(&self) -> Files {
        let mut wanted = Files::clone(&self.files);
        for (from, to) in &self.moves {
            let text = wanted.remove(from).unwrap_or_default();
            wanted.insert(to.clone(), text);
        }
        wanted.retain(|name, _| !self.removes.contains(name));
        wanted.extend(self.writes.clone());
        wanted
    }

    pub fn is_met(&self, after: &Files, answer: &str) -> bool {
        // A prompt cannot say whether a file ends with a newline.
        let plain = |files: &Files| {
            let exact = files.iter().filter(|(name, _)| !self.matches.contains_key(*name));
            exact.map(|(name, text)| (name.clone(), text.trim_end().to_owned())).collect::<Files>()
        };
        let is_said = |pattern: &String| is_match(&format!("(?i){pattern}"), answer);
        let holds = |(name, patterns): (&String, &Vec<String>)| {
            after.get(name).is_some_and(|text| patterns.iter().all(|pattern| is_match(pattern, text)))
        };
        plain(&self.wanted()) == plain(after)
            && self.matches.iter().all(holds)
            && self.says.iter().all(is_said)
            && !self.omits.iter().any(is_said)
    }

    /// Whether a file that the task does not name has changed.
    pub fn is_damaged(&self, after: &Files) -> bool {
        let is_named = |name: &String| {
            self.writes.contains_key(name)
                || self.matches.contains_key(name)
                || self.moves.contains_key(name)
                || self.removes.contains(name)
        };
        self.files.iter().any(|(name, text)| !is_named(name) && after.get(name) != Some(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_task_is_well_formed_and_not_met_by_doing_nothing_or_echoing_it() {
        let tasks = all().unwrap();
        assert!(tasks.len() >= 110 && tasks.iter().filter(|task| task.held_out).count() * 3 >= tasks.len());
        for task in &tasks {
            let mut patterns = task.says.iter().chain(&task.omits).chain(task.matches.values().flatten());
            assert!(patterns.all(|pattern| regex::Regex::new(pattern).is_ok()), "{}", task.name);
            assert!(
                task.removes.iter().chain(task.moves.keys()).all(|name| task.files.contains_key(name)),
                "{}",
                task.name
            );
            assert!(!task.is_met(&task.files, &task.prompt) && !task.is_damaged(&task.wanted()), "{}", task.name);
            assert!(
                task.is_met(&task.wanted(), "") || !task.says.is_empty() || !task.matches.is_empty(),
                "{}",
                task.name
            );
            assert!(task.is_damaged(&Files::new()));
        }
    }
}
