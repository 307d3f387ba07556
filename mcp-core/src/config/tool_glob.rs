//! Patterns that name tools, as rules, policies and configs have them.

use globset::{Glob, GlobMatcher};

/// A glob on a tool's own name, such as `read_*`, or on its server and name, such as `files__read_*`.
#[derive(Debug, Clone)]
pub struct ToolGlob {
    whole: GlobMatcher,
    /// Each way to read it as `server__tool`.
    parts: Vec<(GlobMatcher, GlobMatcher)>,
}

/// A text that is not a [`ToolGlob`].
#[derive(Debug, thiserror::Error)]
#[error("the pattern `{text}` is not valid: {reason}")]
pub struct BadGlob {
    text: String,
    reason: String,
}

/// A server's name as it stands before `__` in a tool's.
pub(crate) fn as_prefix(server: &str) -> String {
    server.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-', "_")
}

impl std::str::FromStr for ToolGlob {
    type Err = BadGlob;

    fn from_str(text: &str) -> Result<Self, BadGlob> {
        let compile = |text: &str| Glob::new(text).map(|glob| glob.compile_matcher());
        let split = |at: usize| compile(text.get(..at)?).ok().zip(compile(text[at..].strip_prefix("__")?).ok());
        let whole =
            compile(text).map_err(|error| BadGlob { text: text.to_owned(), reason: error.kind().to_string() })?;
        Ok(Self { whole, parts: (0..text.len()).filter_map(split).collect() })
    }
}

impl<'de> serde::Deserialize<'de> for ToolGlob {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl ToolGlob {
    /// Whether it matches `name` as a plain glob.
    pub fn is_match(&self, name: &str) -> bool {
        self.whole.is_match(name)
    }

    /// Whether it is `*`.
    pub fn is_everything(&self) -> bool {
        self.whole.glob().glob() == "*"
    }

    /// Whether it grants the tool that `server` calls `name`. The two are matched apart, so that no name can pose as
    /// another server's.
    pub fn grants(&self, server: &str, name: &str) -> bool {
        self.for_tools_of(server).any(|glob| glob.is_match(name))
    }

    /// Whether it forbids that tool. A ban holds under every reading of the name, such as a proxy's `files__delete`.
    pub fn bans(&self, server: &str, name: &str) -> bool {
        let own = name.rsplit_once("__").map_or(name, |(_, own)| own);
        self.grants(server, name)
            || self.is_match(name)
            || self.is_match(own)
            || self.is_match(&format!("{server}__{name}"))
    }

    /// Whether it can match any tool of `server`.
    pub fn touches(&self, server: &str) -> bool {
        self.for_tools_of(server).next().is_some()
    }

    /// Whether it matches every tool of `server`.
    pub fn covers(&self, server: &str) -> bool {
        self.for_tools_of(server).any(|glob| glob.glob().glob() == "*")
    }

    fn for_tools_of(&self, server: &str) -> impl Iterator<Item = &GlobMatcher> {
        let named =
            self.parts.iter().filter(move |(glob, _)| glob.is_match(server) || glob.is_match(as_prefix(server)));
        named.map(|(_, tool)| tool).chain(self.parts.is_empty().then_some(&self.whole))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pose_as_another_servers_and_cannot_escape_a_ban() {
        let glob: ToolGlob = "my_files__read_*".parse().unwrap();
        assert!(glob.grants("my files", "read_file") && !glob.grants("mail", "read_file"));
        assert!(!glob.grants("mail", "my_files__read_all") && glob.bans("mail", "my_files__read_all"));
        assert!("read_*".parse::<ToolGlob>().unwrap().grants("mail", "read_file"));
        assert!("read_[".parse::<ToolGlob>().unwrap_err().to_string().contains("`read_[`"));
    }
}
