//! Expands the variables of every dialect, in one pass, so that a value is never expanded again.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::dialect::Dialect;
use plumbing::text::read_settings;

/// The folders of a project in which clients keep their config.
const CLIENT_FOLDERS: [&str; 11] = [
    ".vscode",
    ".cursor",
    ".gemini",
    ".zed",
    ".codex",
    ".roo",
    ".kilocode",
    ".claude",
    ".amazonq",
    ".trae",
    ".windsurf",
];

pub(super) struct Variables<'a> {
    pub dialect: Dialect,
    /// The project that the file belongs to. Relative `cwd`, `envFile` and `${file:}` paths start here.
    workspace: PathBuf,
    /// The folder that the user works in.
    pub here: PathBuf,
    /// VS Code starts a project's servers in the project.
    pub default_folder: Option<PathBuf>,
    inputs: &'a Value,
    lookup: &'a dyn Fn(&str) -> Option<String>,
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl<'a> Variables<'a> {
    /// `here` is the folder that the user works in.
    pub fn new(
        path: &Path,
        here: &Path,
        dialect: Dialect,
        document: &'a Value,
        lookup: &'a dyn Fn(&str) -> Option<String>,
    ) -> Self {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let mut folder = path.parent().unwrap_or(&path);
        if CLIENT_FOLDERS.iter().any(|name| folder.ends_with(name)) {
            folder = folder.parent().unwrap_or(folder);
        }
        // A user-level file belongs to no project, so it applies to the one at hand.
        let user_level = std::env::home_dir().is_some_and(|home| home == folder)
            || folder.ends_with("Code/User")
            || folder.iter().any(|part| part == "globalStorage");
        let workspace = if user_level { here } else { folder }.to_owned();
        let inputs = document.get("inputs").unwrap_or(&document["mcp"]["inputs"]);
        let default_folder = path.parent().is_some_and(|folder| folder.ends_with(".vscode")).then(|| workspace.clone());
        Self { dialect, workspace, here: here.to_owned(), default_folder, inputs, lookup }
    }

    pub fn with_lookup(&self, lookup: &'a dyn Fn(&str) -> Option<String>) -> Self {
        Self { workspace: self.workspace.clone(), here: self.here.clone(), default_folder: None, lookup, ..*self }
    }

    pub fn optional(&self, name: &str) -> Option<String> {
        let project = || (name == "CLAUDE_PROJECT_DIR").then(|| self.workspace.to_string_lossy().into_owned());
        // Inside another Claude Code, the variable names that one's project.
        project().or_else(|| (self.lookup)(name))
    }

    pub fn required(&self, name: &str) -> Result<String, String> {
        self.optional(name).ok_or_else(|| format!("the environment variable {name} is not set"))
    }

    /// `path` with `~` expanded, and made absolute.
    pub fn path(&self, path: &str) -> PathBuf {
        self.workspace.join(plumbing::home::expand(path))
    }

    pub fn expand(&self, text: &str) -> Result<String, String> {
        if self.dialect == Dialect::Literal {
            return Ok(text.to_owned());
        }
        let mut expanded = String::new();
        let mut rest = text;
        while let Some(next) = rest.chars().next() {
            let at_start = rest.len() == text.len() || expanded == "Bearer ";
            match self.reference(rest, at_start)? {
                Some((value, length)) => {
                    expanded.push_str(&value);
                    rest = &rest[length..];
                }
                None => {
                    expanded.push(next);
                    rest = &rest[next.len_utf8()..];
                }
            }
        }
        Ok(expanded)
    }

    /// The value and length of the reference that `text` starts with.
    fn reference(&self, text: &str, at_start: bool) -> Result<Option<(String, usize)>, String> {
        let opener = match text {
            _ if text.starts_with("${") => 2,
            _ if self.dialect == Dialect::OpenCode && (text.starts_with("{env:") || text.starts_with("{file:")) => 1,
            _ => return self.bare(text, at_start),
        };
        // A reference is short; not searching further keeps expansion linear.
        let mut depth = 0;
        let closes = |byte| {
            depth += i32::from(byte == b'{') - i32::from(byte == b'}');
            byte == b'}' && depth == 0
        };
        let Some(end) = text.bytes().take(1024).position(closes) else { return Ok(None) };
        Ok(self.braced(&text[opener..end])?.map(|value| (value, end + 1)))
    }

    /// Outside Gemini's file, `$X` counts only in capitals and at the start, since passwords hold dollar signs.
    fn bare(&self, text: &str, at_start: bool) -> Result<Option<(String, usize)>, String> {
        let Some(rest) = text.strip_prefix('$') else { return Ok(None) };
        let name = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next().unwrap_or_default();
        let meant = self.dialect == Dialect::Gemini
            || (at_start && self.dialect != Dialect::Cline && !name.contains(|c: char| c.is_lowercase()));
        if is_name(name) && meant { Ok(Some((self.required(name)?, name.len() + 1))) } else { Ok(None) }
    }

    fn braced(&self, body: &str) -> Result<Option<String>, String> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        if let Some(path) = body.strip_prefix("file:") {
            let content = read_settings(&self.path(path)).map_err(|error| format!("cannot read {path}: {error}"))?;
            return Ok(Some(content.trim().to_owned()));
        }
        if let Some(id) = body.strip_prefix("input:") {
            return self.input(id).map(Some);
        }
        Ok(Some(match body {
            "workspaceFolder" | "workspaceRoot" => text(&self.workspace),
            "workspaceFolderBasename" => text(Path::new(self.workspace.file_name().unwrap_or_default())),
            "userHome" => text(&std::env::home_dir().ok_or("the home folder is unknown")?),
            "pathSeparator" | "/" => std::path::MAIN_SEPARATOR_STR.to_owned(),
            _ if ["config:", "command:", "workspaceFolder:"].iter().any(|kind| body.starts_with(kind)) => {
                return Err(format!("only VS Code itself knows ${{{body}}}"));
            }
            _ => {
                let named =
                    body.strip_prefix("env://").or(body.strip_prefix("env:")).filter(|name| !name.starts_with('-'));
                let body = named.unwrap_or(body);
                match body.split_once(":-") {
                    Some((name, default)) if is_name(name) => self
                        .optional(name)
                        .filter(|value| !value.is_empty())
                        .map_or_else(|| self.expand(default), Ok)?,
                    None if is_name(body) || named.is_some() => self.required(body)?,
                    _ => return Ok(None),
                }
            }
        }))
    }

    /// VS Code would ask for this at a prompt.
    fn input(&self, id: &str) -> Result<String, String> {
        let name = format!("MCP_INPUT_{}", id.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        let declared = self.inputs.as_array().into_iter().flatten().find(|input| input["id"] == id);
        self.optional(&name)
            .or_else(|| declared.and_then(|input| input["default"].as_str()).map(str::to_owned))
            .ok_or_else(|| format!("the input `{id}` has no value; set the environment variable {name}"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_value_is_inserted_once_and_as_it_is(value in r"[${}:XY é-]{0,12}", around in "[a-z{} é]{0,8}") {
            let lookup = |name: &str| (name == "X").then(|| value.clone());
            let variables = Variables::new(Path::new("mcp.json"), Path::new("."), Dialect::Common, &Value::Null, &lookup);
            prop_assert_eq!(variables.expand(&format!("{around}${{X}}{around}")), Ok(format!("{around}{value}{around}")));
            // Any text at all expands or fails with a message.
            prop_assert!(variables.expand(&value).err().is_none_or(|error| error.contains("is not set")));
        }
    }
}
