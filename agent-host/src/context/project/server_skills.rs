//! The skills that MCP servers offer. A server's skill goes by that server's name, so it stands in for no other.

use std::sync::Arc;
use std::time::Duration;

use mcp_core::rmcp::model::{Skill as Listed, SkillResources};
use mcp_core::{ClientError, Hub};
use parking_lot::Mutex;
use serde_json::json;

use super::skills::{MAX_SKILLS, Origin};
use super::{Project, Skill, front_matter};
use crate::context::tags::inert;

const LISTING_TIME: Duration = Duration::from_secs(10);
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

/// What stands before the names of a server's skills.
fn prefix(server: &str) -> String {
    server.replace(|letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter), "-") + ":"
}

fn text_of(bytes: &[u8]) -> Result<String, String> {
    let text = (bytes.len() <= MAX_FILE_BYTES).then(|| fs_server::plain_text_of(bytes)).flatten();
    Ok(text.ok_or(format!("it is not a text of at most {} MiB", MAX_FILE_BYTES >> 20))?.replace("\r\n", "\n"))
}

impl Served {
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

impl Skill {
    fn served(server: &str, name: &str, listed: Listed) -> Result<Self, String> {
        let head = json!(listed.frontmatter);
        let served = Served { server: server.to_owned(), uri: listed.uri.clone(), listed: Arc::new(listed.into()) };
        Self::new(prefix(server) + name, &head, Origin::Server(served.into()))
    }
}

impl Project {
    /// Adds the skills that the servers of `hub` list. Their text is fetched only when one is used.
    pub async fn add_skills_of(&mut self, hub: &Hub) {
        let offering = hub
            .status()
            .into_iter()
            .filter(|server| server.info.as_ref().is_some_and(|info| info.capabilities.supports_skills()));
        self.skill_servers = offering.map(|server| server.name).collect();
        let lists = self.skill_servers.iter().map(|server| tokio::time::timeout(LISTING_TIME, hub.skills(server)));
        for (server, list) in self.skill_servers.iter().zip(futures::future::join_all(lists).await) {
            let list = list
                .map_err(|_| format!("it took over {LISTING_TIME:?}"))
                .and_then(|list| list.map_err(|error| error.to_string()));
            let failed = |why: &String| self.warnings.push(format!("the skills of `{server}` were not listed: {why}"));
            let mut list = list.inspect_err(failed).unwrap_or_default();
            if list.len() > MAX_SKILLS {
                self.warnings.push(format!("only the first {MAX_SKILLS} skills of `{server}` are used"));
                list.truncate(MAX_SKILLS);
            }
            for listed in &list {
                // Two of one name are told apart by their paths.
                let is_shared = list.iter().filter(|other| other.name() == listed.name()).count() > 1;
                let path = listed.uri.trim_end_matches("/SKILL.md").split_once("://").map_or("", |(_, path)| path);
                let name =
                    if is_shared { path.split('/').map(prefix).collect::<String>() } else { listed.name().to_owned() };
                match Skill::served(server, name.trim_end_matches(':'), listed.clone()) {
                    Ok(skill) if self.skills.iter().all(|other| other.name != skill.name) => self.skills.push(skill),
                    _ => {
                        self.warnings.push(format!("the skill {} of `{server}` has another's name", inert(&listed.uri)))
                    }
                }
            }
        }
        self.list_skills();
    }

    /// A skill that need not be listed, by the URI of its `SKILL.md`. Where several servers have skills, that follows `SERVER:`.
    pub(crate) async fn skill_at(&self, hub: &Hub, name: &str) -> Option<Result<Skill, String>> {
        let named = self.skill_servers.iter().find_map(|server| Some((server, name.strip_prefix(&prefix(server))?)));
        let only = self.skill_servers.first().filter(|_| self.skill_servers.len() == 1).map(|server| (server, name));
        let (server, uri) =
            named.filter(|(_, uri)| uri.contains("://")).or(only).filter(|(_, uri)| uri.ends_with("/SKILL.md"))?;
        let listed = hub.skill(server, uri).await.map_err(|error| error.to_string());
        Some(listed.and_then(|listed| Skill::served(server, uri, listed)))
    }
}
