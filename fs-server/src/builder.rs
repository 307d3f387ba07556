//! A server's settings.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use crate::confinement::{Confinement, Root};
use crate::error::{Result, refuse};
use crate::settings::Settings;
use crate::tools::media::MEDIA_BYTES_PER_REPLY_BYTE;
use crate::tools::{ToolSet, Tools};
use crate::{FsServer, Journal};

const REPLY_BYTES: std::ops::RangeInclusive<usize> = 1000..=1_000_000_000;

/// Sets up an [`FsServer`].
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Builder {
    folders: Vec<(PathBuf, bool)>,
    deny: Vec<String>,
    read_only: bool,
    trust_roots: bool,
    allow_git_hooks: bool,
    tools: ToolSet,
    journal: Option<Journal>,
    reply_bytes: Option<usize>,
    media_bytes: Option<u64>,
}

impl FsServer {
    /// Starts from the default settings, with no folder.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

impl Builder {
    /// Allows a folder. Relative paths in calls start at the first one.
    pub fn folder(mut self, path: impl Into<PathBuf>) -> Self {
        self.folders.push((path.into(), true));
        self
    }

    /// Allows a folder for reading only, even inside a writable one.
    pub fn read_only_folder(mut self, path: impl Into<PathBuf>) -> Self {
        self.folders.push((path.into(), false));
        self
    }

    /// Hides what matches `glob` from every tool. A relative glob matches at any depth, in any case.
    pub fn deny(mut self, glob: impl Into<String>) -> Self {
        self.deny.push(glob.into());
        self
    }

    /// Leaves out every tool that writes.
    pub fn read_only(self, read_only: bool) -> Self {
        Self { read_only, ..self }
    }

    /// Sets which tools are listed: the standard ones by default.
    pub fn tools(self, tools: ToolSet) -> Self {
        Self { tools, ..self }
    }

    /// Adds the client's roots to the folders. Without this they count only when there is no folder.
    pub fn trust_roots(self, trust_roots: bool) -> Self {
        Self { trust_roots, ..self }
    }

    /// Lets tools write git's hooks and settings, which git later runs with all of the user's rights.
    pub fn allow_git_hooks(self, allow_git_hooks: bool) -> Self {
        Self { allow_git_hooks, ..self }
    }

    /// Records changes here instead of in [`Journal::for_user`].
    pub fn journal(self, journal: Journal) -> Self {
        Self { journal: Some(journal), ..self }
    }

    /// Sets the most text in one reply: 100,000 bytes by default.
    pub fn reply_bytes(self, bytes: usize) -> Self {
        Self { reply_bytes: Some(bytes), ..self }
    }

    /// Sets the largest media file in a reply: seven times the text by default, which desktop clients can just take.
    pub fn media_bytes(self, bytes: u64) -> Self {
        Self { media_bytes: Some(bytes), ..self }
    }

    /// Checks the settings, and repairs any change in these folders that a kill interrupted.
    pub fn build(self) -> Result<FsServer> {
        let Self { folders, deny, read_only, trust_roots, allow_git_hooks, tools, journal, reply_bytes, media_bytes } =
            self;
        let reply_bytes = reply_bytes.unwrap_or(100_000);
        if !REPLY_BYTES.contains(&reply_bytes) {
            refuse!("The reply size must be between 1 KB and 1 GB.");
        }
        let mut roots = Vec::new();
        let mut failure = None;
        let mut missing_base = None;
        for (path, writable) in &folders {
            match Root::new(path, *writable && !read_only) {
                Ok(root) => roots.push(root),
                // One unplugged drive must not take the other folders with it.
                Err(error) if folders.len() > 1 && *writable && !path.exists() => {
                    tracing::warn!("not serving {error}");
                    if roots.is_empty() && failure.is_none() {
                        missing_base = std::path::absolute(plumbing::home::expand(path)).ok();
                    }
                    failure = Some(error);
                }
                Err(error) => return Err(error),
            }
        }
        if let Some(error) = failure.filter(|_| roots.is_empty()) {
            return Err(error);
        }
        let journal = journal.map_or_else(Journal::for_user, Ok)?;
        let mut confinement = Confinement::new(roots, &deny, &journal.folder)?;
        confinement.missing_base = missing_base;
        confinement.allows_git_hooks = allow_git_hooks;
        let confinement = Arc::new(confinement);
        let uses_client_roots = trust_roots || folders.is_empty();
        let settings = Settings {
            confinement,
            deny,
            read_only,
            uses_client_roots,
            journal,
            author: Default::default(),
            reply_bytes,
            media_bytes: media_bytes.unwrap_or(reply_bytes as u64 * MEDIA_BYTES_PER_REPLY_BYTE),
            documents: documents::Reader::for_user(),
            tools: Tools::new(read_only),
            listed: tools,
            tables: Default::default(),
            buffers: Default::default(),
            pool: OnceLock::new(),
        };
        settings.repair(&settings.confinement);
        Ok(FsServer::new(Arc::new(settings)))
    }
}
