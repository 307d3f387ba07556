//! Servers' skills, by the extension `io.modelcontextprotocol/skills`.

use base64::prelude::*;
use rmcp::model::{ClientRequest, GetSkillResult, ResourceContents, Skill, SkillResources};
use serde_json::json;

use super::link::paged;
use super::{ClientError, Hub};

impl Hub {
    /// The skills that a server lists. One that does not declare the extension has none. An entry that breaks the
    /// specification is logged and left out.
    pub async fn skills(&self, server: &str) -> Result<Vec<Skill>, ClientError> {
        let mut skills: Vec<Skill> =
            self.list(server, "skills", |params| ClientRequest::ListSkillsRequest(paged(params))).await?;
        skills
            .retain(|skill| skill.validate().inspect_err(|error| tracing::warn!("server `{server}`: {error}")).is_ok());
        Ok(skills)
    }

    /// The current entry of the skill whose `SKILL.md` is at `uri`, whether or not the server lists it.
    pub async fn skill(&self, server: &str, uri: &str) -> Result<Skill, ClientError> {
        let GetSkillResult { skill, .. } = self.fetch_custom(server, "skills/get", json!({"uri": uri})).await?;
        let link = self.link(server)?;
        skill.validate().map_err(|error| link.unreadable(error))?;
        if skill.uri == uri { Ok(skill) } else { Err(link.unreadable(format!("it gave {} for {uri}", skill.uri))) }
    }

    /// The bytes of one of a skill's files. They must have the size and the digest that `skill` lists, unless it is dynamic.
    pub async fn read_skill_file(&self, server: &str, skill: &Skill, uri: &str) -> Result<Vec<u8>, ClientError> {
        let refused = |reason: String| ClientError::SkillFile { server: server.to_owned(), reason };
        let unlisted = || refused(format!("{uri} is not a file of the skill {}", skill.name()));
        let listed = match &skill.resources {
            SkillResources::Files(files) => Some(files.iter().find(|file| file.uri == uri).ok_or_else(unlisted)?),
            _ => {
                let inside = uri.strip_prefix(skill.uri.trim_end_matches("SKILL.md")).ok_or_else(unlisted)?;
                if inside.split(['/', '\\']).any(|name| name.to_lowercase().replace("%2e", ".") == "..") {
                    return Err(unlisted());
                }
                None
            }
        };
        let bytes = match self.read_resource(server, uri).await?.contents.into_iter().next() {
            Some(ResourceContents::TextResourceContents { text, .. }) => text.into_bytes(),
            Some(ResourceContents::BlobResourceContents { blob, .. }) => {
                BASE64_STANDARD.decode(blob).map_err(|error| refused(format!("{uri}: {error}")))?
            }
            _ => return Err(refused(format!("{uri} has no content"))),
        };
        listed.map_or(Ok(()), |file| file.verify(&bytes)).map_err(|error| refused(error.to_string()))?;
        Ok(bytes)
    }
}
