//! What has been learnt of each server, in a file that the user can read, edit and delete.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;
const MAX_NAME_LETTERS: usize = 40;
const HEADING: &str = "# What agent-host has learnt of one MCP server. You can edit this file, or delete it to start anew.\n\
    # Write what the model should know into `remarks`, which is kept when the rest is renewed.\n";

/// `docs/formats.md` describes this format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ServerNotes {
    pub version: u32,
    pub server: String,
    pub started_on: Vec<String>,
    pub remarks: String,
    /// The digest of the tools that the rest was learnt from.
    pub tools: String,
    /// The tools that say nothing of their effects, and that the model takes to only read.
    pub reading: Vec<String>,
    /// The user's answer to whether the host may look round, once there is one.
    pub may_look: Option<bool>,
    /// What its instructions, resources and prompts say.
    pub about: String,
    #[serde(rename = "look", skip_serializing_if = "Vec::is_empty")]
    pub looks: Vec<Look>,
}

/// A call that has worked, and that shows what is there.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Look {
    pub tool: String,
    /// As JSON, in which `{folder}` stands for the working folder.
    pub arguments: String,
    /// The start of what it gave then. It is empty if that was nothing.
    pub found: String,
    pub inner: Option<Inner>,
}

/// A call that shows one of the things that a [`Look`] lists.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Inner {
    /// What stands before each name in the list. It is empty for a tree, whose leaves are the things.
    pub before: String,
    pub tool: String,
    /// As JSON, in which `{name}` stands for the name.
    pub arguments: String,
    pub found: String,
}

/// The notes on servers. Those of an agent that no [`Host`](crate::Host) has made last as long as it does.
#[derive(Clone, Default)]
pub struct Notes {
    folder: Option<PathBuf>,
    unstored: Arc<Mutex<HashMap<String, ServerNotes>>>,
}

/// One server's notes.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct NoteFile {
    /// The server's name in its config.
    pub server: String,
    /// The file, which is TOML.
    pub path: PathBuf,
}

/// A server that is started on other things has other notes.
fn file_name(server: &str, started_on: &[String]) -> String {
    let name: String = server.chars().filter(char::is_ascii_alphanumeric).take(MAX_NAME_LETTERS).collect();
    let digest = blake3::hash(format!("{server}\n{}", started_on.join("\n")).as_bytes());
    format!("{name}-{}.toml", &digest.to_hex()[..12])
}

fn read(path: &Path) -> Result<ServerNotes> {
    let failed = |reason: String| Error::Settings { path: path.to_owned(), reason };
    if path.metadata().is_ok_and(|meta| meta.len() > MAX_BYTES) {
        return Err(failed(format!("it has over {} MiB", MAX_BYTES >> 20)));
    }
    let text = plumbing::text::read_settings(path).map_err(|error| failed(error.to_string()))?;
    let table: toml::Table =
        text.replace("\r\n", "\n").parse().map_err(|error: toml::de::Error| failed(error.to_string()))?;
    if table.get("version").and_then(toml::Value::as_integer).is_some_and(|version| version > VERSION.into()) {
        return Err(failed("a newer agent-host has written it".to_owned()));
    }
    table.try_into().map_err(|error| failed(error.to_string()))
}

impl Notes {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder: Some(folder), ..Self::default() }
    }

    fn paths(&self) -> Vec<PathBuf> {
        let entries = self.folder.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let mut paths: Vec<_> =
            entries.map(|entry| entry.path()).filter(|path| path.extension() == Some("toml".as_ref())).collect();
        paths.sort();
        paths
    }

    /// The stored ones. A file that cannot be read goes by its own name, so that it can still be dropped.
    pub fn list(&self) -> Vec<NoteFile> {
        let file = |path: PathBuf| {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            let named = name.rsplit_once('-').map_or(&*name, |(server, _)| server).to_owned();
            NoteFile { server: read(&path).map_or(named, |notes| notes.server), path }
        };
        self.paths().into_iter().map(file).collect()
    }

    /// Deletes those of `server`, and with them the leave to look round it. Returns whether there were any.
    pub fn remove(&self, server: &str) -> Result<bool> {
        let files: Vec<_> = self.list().into_iter().filter(|file| file.server == server).collect();
        for NoteFile { path, .. } in &files {
            std::fs::remove_file(path).map_err(|error| Error::Storage(format!("{}: {error}", path.display())))?;
        }
        Ok(!files.is_empty())
    }

    /// They are blank for a new server.
    pub(crate) fn of(&self, server: &str, started_on: &[String]) -> Result<ServerNotes> {
        let name = file_name(server, started_on);
        let found = match self.folder.as_ref().map(|folder| folder.join(&name)).filter(|path| path.exists()) {
            Some(path) => read(&path)?,
            None => self.unstored.lock().get(&name).cloned().unwrap_or_default(),
        };
        Ok(ServerNotes { version: VERSION, server: server.to_owned(), started_on: started_on.to_vec(), ..found })
    }

    /// Which tools only read, if that has been asked of these very tools for another place.
    pub(crate) fn reading_of(&self, tools: &str) -> Option<Vec<String>> {
        self.paths()
            .iter()
            .filter_map(|path| read(path).ok())
            .find(|notes| notes.tools == tools)
            .map(|notes| notes.reading)
    }

    pub(crate) fn keep(&self, notes: &ServerNotes) -> Result<()> {
        let name = file_name(&notes.server, &notes.started_on);
        let Some(folder) = &self.folder else {
            self.unstored.lock().insert(name, notes.clone());
            return Ok(());
        };
        // A temporary file is its owner's alone.
        let write = || -> std::io::Result<()> {
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            write!(file, "{HEADING}{}", toml::to_string(notes).map_err(std::io::Error::other)?)?;
            Ok(file.persist(folder.join(&name)).map(drop)?)
        };
        write().map_err(|error| Error::Storage(format!("{}: {error}", folder.join(&name).display())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST_FORMAT: &str = include_str!("../../tests/fixtures/notes-1.toml");

    fn stored(text: &str) -> (tempfile::TempDir, Result<ServerNotes>) {
        let (folder, place) = (tempfile::tempdir().unwrap(), ["/data/shop.db".to_owned()]);
        std::fs::write(folder.path().join(file_name("sqlite", &place)), text).unwrap();
        let notes = Notes::new(folder.path().to_owned()).of("sqlite", &place);
        (folder, notes)
    }

    #[test]
    fn the_first_format_is_read_whole_and_written_back_the_same() {
        let (folder, notes) = stored(FIRST_FORMAT);
        let store = Notes::new(folder.path().to_owned());
        store.keep(&notes.unwrap()).unwrap();
        assert_eq!(std::fs::read_to_string(&store.list()[0].path).unwrap(), format!("{HEADING}{FIRST_FORMAT}"));
    }

    #[test]
    fn a_file_that_notepad_has_saved_reads_the_same() {
        let saved = format!("\u{feff}{}", FIRST_FORMAT.replace('\n', "\r\n"));
        assert_eq!(stored(&saved).1.unwrap(), stored(FIRST_FORMAT).1.unwrap());
    }

    #[test]
    fn a_newer_format_is_refused() {
        let error = stored("version = 2\nfuture = true").1.unwrap_err();
        assert!(error.to_string().contains("a newer agent-host"), "{error}");
    }
}
