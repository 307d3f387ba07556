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
pub struct Pattern {
    whole: GlobMatcher,
    /// Each way to read it as `server__tool`.
    parts: Vec<(GlobMatcher, GlobMatcher)>,
}

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let compile = |text: &str| Glob::new(text).map(|glob| glob.compile_matcher());
        let split = |at: usize| compile(text.get(..at)?).ok().zip(compile(text[at..].strip_prefix("__")?).ok());
        Ok(Self { whole: compile(&text)?, parts: (0..text.len()).filter_map(split).collect() })
    }
}

/// A server goes by its own name, and by the one that its tools are listed under.
fn names_server(glob: &GlobMatcher, server: &str) -> bool {
    glob.is_match(server)
        || glob.is_match(server.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_"))
}

impl Pattern {
    /// The server and the tool are matched apart, so that no name can pose as another server's.
    fn covers(&self, tool: &HubTool) -> bool {
        match self.parts.is_empty() {
            true => self.whole.is_match(&*tool.tool.name),
            false => self
                .parts
                .iter()
                .any(|(server, name)| names_server(server, &tool.server) && name.is_match(&*tool.tool.name)),
        }
    }

    /// A denial holds under every name that the tool has.
    fn denies(&self, tool: &HubTool) -> bool {
        let names = [&*tool.tool.name, &tool.name, &format!("{}__{}", tool.server, tool.tool.name)];
        self.covers(tool) || names.iter().any(|name| self.whole.is_match(name))
    }

    /// The globs that it has for the tools of `server`.
    fn for_tools_of(&self, server: &str) -> Vec<&str> {
        let named = self.parts.iter().filter(|(glob, _)| names_server(glob, server)).map(|(_, tool)| tool);
        named.chain(self.parts.is_empty().then_some(&self.whole)).map(|glob| glob.glob().glob()).collect()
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
            && !self.deny_tools.iter().any(|pattern| pattern.denies(tool))
            && (reads || !self.read_only)
    }

    /// A resource can be another way to what a tool reads, so by default only a tier with all of a server's tools has them.
    fn allows_server(&self, listed: Option<&Vec<Pattern>>, server: &str) -> bool {
        listed.map_or_else(
            || {
                self.tools.iter().any(|pattern| pattern.for_tools_of(server).contains(&"*"))
                    && self.deny_tools.iter().all(|pattern| pattern.for_tools_of(server).is_empty())
            },
            |listed| listed.iter().any(|pattern| pattern.whole.is_match(server)),
        )
    }

    pub fn allows_resources(&self, server: &str) -> bool {
        self.allows_server(self.resources.as_ref(), server)
    }

    pub fn allows_prompts(&self, server: &str) -> bool {
        self.allows_server(self.prompts.as_ref(), server)
    }

    pub fn allows_model(&self, name: &str) -> bool {
        self.models.iter().any(|pattern| pattern.whole.is_match(name))
    }

    pub fn window_seconds(&self) -> u32 {
        self.window_seconds.unwrap_or(60).max(1)
    }
}
