//! Reading the files of a skill that an MCP server has.

use std::sync::Arc;

use mcp_core::rmcp::model::{Skill as Listed, SkillResources};
use mcp_core::{ClientError, Hub};
use parking_lot::Mutex;
use serde_json::json;

use super::front_matter;
use crate::context::tags::inert;

/// The most that the extension lets a whole skill have.
const MAX_FILE_BYTES: usize = 16 << 20;
const NAMED_FILES: usize = 50;

#[derive(Debug, Clone)]
pub(super) struct Served {
    pub server: String,
    uri: String,
    /// The entry with which its instructions were last read. Its other files must be those of the same entry.
    listed: Arc<Mutex<Listed>>,
}

impl PartialEq for Served {
    fn eq(&self, other: &Self) -> bool {
        (&self.server, &self.uri) == (&other.server, &other.uri)
    }
}

fn text_of(bytes: &[u8]) -> Result<String, String> {
    let text = (bytes.len() <= MAX_FILE_BYTES).then(|| fs_server::plain_text_of(bytes)).flatten();
    Ok(text.ok_or(format!("it is not a text of at most {} MiB", MAX_FILE_BYTES >> 20))?.replace("\r\n", "\n"))
}

impl Served {
    pub fn new(server: &str, listed: Listed) -> Self {
        Self { server: server.to_owned(), uri: listed.uri.clone(), listed: Arc::new(listed.into()) }
    }

    fn folder(&self) -> &str {
        self.uri.trim_end_matches("SKILL.md")
    }

    /// The `SKILL.md`, if it is the one that `listed` describes.
    async fn checked(&self, hub: &Hub, listed: &Listed) -> Result<Result<String, String>, ClientError> {
        let bytes = match hub.read_skill_file(&self.server, listed, &self.uri).await {
            Err(ClientError::SkillFile { reason, .. }) => return Ok(Err(reason)),
            bytes => bytes?,
        };
        let is_as_listed = |text: &String| {
            front_matter::split(text)
                .is_some_and(|(head, _)| front_matter::parse(head) == Ok(json!(listed.frontmatter)))
        };
        Ok(text_of(&bytes).and_then(|text| {
            Some(text)
                .filter(is_as_listed)
                .ok_or_else(|| "its front matter is not the one that its server lists".into())
        }))
    }

    /// What the model is told of where it comes from, and its `SKILL.md`.
    pub async fn instructions(&self, hub: &Hub) -> Result<(String, String), String> {
        let mut listed = self.listed.lock().clone();
        let mut text = self.checked(hub, &listed).await.map_err(|error| error.to_string())?;
        if text.is_err() {
            // It may have changed since it was listed.
            let earlier = std::mem::replace(
                &mut listed,
                hub.skill(&self.server, &self.uri).await.map_err(|error| error.to_string())?,
            );
            if earlier.frontmatter.extra.get("disable-model-invocation")
                != listed.frontmatter.extra.get("disable-model-invocation")
            {
                return Err("who may start it has changed. /reload lists it anew".into());
            }
            text = self.checked(hub, &listed).await.map_err(|error| error.to_string())?;
        }
        let text = text?;
        let mut whence = format!("It comes from the MCP server {}, and not from the user.", inert(&self.server));
        if let SkillResources::Files(files) = &listed.resources
            && files.len() > 1
        {
            let others = files.iter().filter(|file| file.uri != self.uri).take(NAMED_FILES);
            let names: Vec<_> = others.map(|file| inert(file.uri.trim_start_matches(self.folder()))).collect();
            whence += &format!(" Its files are not on this machine. load_skill reads them: {}.", names.join(", "));
        }
        *self.listed.lock() = listed;
        Ok((whence, text))
    }

    pub async fn file(&self, hub: &Hub, name: &str) -> Result<String, String> {
        let listed = self.listed.lock().clone();
        let wanted = format!("{}{}", self.folder(), name.trim_start_matches(self.folder()).trim_start_matches("./"));
        let files = if let SkillResources::Files(files) = &listed.resources { &files[..] } else { &[] };
        let is_wanted = |uri: &&String| percent_encoding::percent_decode_str(uri).decode_utf8_lossy() == wanted;
        let uri = files.iter().map(|file| &file.uri).find(is_wanted).unwrap_or(&wanted);
        match hub.read_skill_file(&self.server, &listed, uri).await {
            Err(ClientError::SkillFile { reason, .. }) => {
                Err(format!("{reason}. If the skill has changed, load it again"))
            }
            bytes => text_of(&bytes.map_err(|error| error.to_string())?),
        }
    }
}
