//! The skills that MCP servers offer. A server's skill goes by that server's name, so it stands in for no other.

use std::time::Duration;

use mcp_core::Hub;
use mcp_core::rmcp::model::Skill as Listed;
use serde_json::json;

use super::served::Served;
use super::skills::{MAX_SKILLS, Origin};
use super::{Project, Skill};
use crate::context::tags::inert;

const LISTING_TIME: Duration = Duration::from_secs(10);

/// What stands before the names of a server's skills.
fn prefix(server: &str) -> String {
    server.replace(|letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter), "-") + ":"
}

impl Skill {
    fn served(server: &str, name: &str, listed: Listed) -> Result<Self, String> {
        let head = json!(listed.frontmatter);
        Self::new(prefix(server) + name, &head, Origin::Server(Served::new(server, listed).into()))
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
