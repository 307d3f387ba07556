//! Who may do what. Whatever a tier does not name is refused.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use mcp_core::{HubTool, ToolGlob};
use serde::Deserialize;

pub const BUILT_IN: &str = "tiers = { admin = { tools = ['*'] }, read-only = { tools = ['*'], read_only = true } }";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub tiers: BTreeMap<String, Tier>,
    #[serde(default)]
    pub models: BTreeMap<String, Upstream>,
    pub oauth: Option<crate::sign_in::SignIn>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upstream {
    pub base_url: String,
    /// The upstream's own name for it.
    pub model: Option<String>,
    pub api_key_env: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tier {
    pub tools: Vec<ToolGlob>,
    deny_tools: Vec<ToolGlob>,
    read_only: bool,
    resources: Option<Vec<ToolGlob>>,
    prompts: Option<Vec<ToolGlob>>,
    pub models: Vec<ToolGlob>,
    pub requests: Option<u32>,
    window_seconds: Option<u32>,
    pub tokens_per_request: Option<u32>,
    pub tokens_per_day: Option<u64>,
}

impl Policy {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let line =
            |error: &toml::de::Error| text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
        let policy: Self =
            toml::from_str(&text).map_err(|error| anyhow!("line {}: {}", line(&error), error.message()))?;
        for (name, upstream) in &policy.models {
            ensure!(
                url::Url::parse(&upstream.base_url).is_ok_and(|url| url.scheme().starts_with("http")),
                "the base_url of the model `{name}` is not an HTTP URL"
            );
        }
        for mapping in policy.oauth.iter().flat_map(|oauth| &oauth.tiers) {
            ensure!(
                policy.tiers.contains_key(&mapping.tier),
                "[oauth] names the tier `{}`, which is not defined",
                mapping.tier
            );
        }
        Ok(policy)
    }
}

impl Tier {
    pub fn allows_tool(&self, tool: &HubTool) -> bool {
        self.tools.iter().any(|pattern| tool.is_granted_by(pattern))
            && !self.deny_tools.iter().any(|pattern| tool.is_banned_by(pattern))
            && (tool.reads_only() || !self.read_only)
    }

    /// A resource can be another way to what a tool reads, so by default only a tier with all of a server's tools has them.
    fn allows_server(&self, listed: Option<&Vec<ToolGlob>>, server: &str) -> bool {
        listed.map_or_else(
            || {
                self.tools.iter().any(|pattern| pattern.covers(server))
                    && self.deny_tools.iter().all(|pattern| !pattern.touches(server))
            },
            |listed| listed.iter().any(|pattern| pattern.is_match(server)),
        )
    }

    pub fn allows_resources(&self, server: &str) -> bool {
        self.allows_server(self.resources.as_ref(), server)
    }

    pub fn allows_prompts(&self, server: &str) -> bool {
        self.allows_server(self.prompts.as_ref(), server)
    }

    pub fn allows_model(&self, name: &str) -> bool {
        self.models.iter().any(|pattern| pattern.is_match(name))
    }

    pub fn window_seconds(&self) -> u32 {
        self.window_seconds.unwrap_or(60).max(1)
    }
}
