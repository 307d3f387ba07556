//! Who may do what. Whatever a tier does not name is refused.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, ensure};
use globset::{Glob, GlobMatcher};
use mcp_core::HubTool;
use serde::Deserialize;

pub const BUILT_IN: &str = "tiers = { admin = { tools = ['*'] }, read-only = { tools = ['*'], read_only = true } }";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub tiers: BTreeMap<String, Tier>,
    #[serde(default)]
    pub models: BTreeMap<String, Upstream>,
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
    pub tools: Vec<Pattern>,
    deny_tools: Vec<Pattern>,
    read_only: bool,
    resources: Option<Vec<Pattern>>,
    prompts: Option<Vec<Pattern>>,
    pub models: Vec<Pattern>,
    pub requests: Option<u32>,
    window_seconds: Option<u32>,
    pub tokens_per_request: Option<u32>,
    pub tokens_per_day: Option<u64>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(GlobMatcher);

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self(Glob::new(&text)?.compile_matcher()))
    }
}

impl Pattern {
    pub fn text(&self) -> &str {
        self.0.glob().glob()
    }

    /// It matches the server's and the tool's own names, never the name under which a tool happens to be listed.
    fn covers(&self, tool: &HubTool) -> bool {
        match self.text().contains("__") {
            true => self.0.is_match(format!("{}__{}", tool.server, tool.tool.name)),
            false => self.0.is_match(&*tool.tool.name),
        }
    }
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
        Ok(policy)
    }
}

impl Tier {
    pub fn allows_tool(&self, tool: &HubTool) -> bool {
        let reads =
            tool.trusted && tool.tool.annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(true));
        self.tools.iter().any(|pattern| pattern.covers(tool))
            && !self.deny_tools.iter().any(|pattern| pattern.covers(tool))
            && (reads || !self.read_only)
    }

    /// A resource can be another way to what a tool reads, so by default only a tier with all of a server's tools has them.
    fn allows_server(&self, listed: Option<&Vec<Pattern>>, server: &str) -> bool {
        let whole = |pattern: &Pattern| pattern.text() == "*" || pattern.text().strip_suffix("__*") == Some(server);
        listed.map_or_else(
            || self.deny_tools.is_empty() && self.tools.iter().any(whole),
            |listed| listed.iter().any(|pattern| pattern.0.is_match(server)),
        )
    }

    pub fn allows_resources(&self, server: &str) -> bool {
        self.allows_server(self.resources.as_ref(), server)
    }

    pub fn allows_prompts(&self, server: &str) -> bool {
        self.allows_server(self.prompts.as_ref(), server)
    }

    pub fn allows_model(&self, name: &str) -> bool {
        self.models.iter().any(|pattern| pattern.0.is_match(name))
    }

    pub fn window_seconds(&self) -> u32 {
        self.window_seconds.unwrap_or(60).max(1)
    }
}
