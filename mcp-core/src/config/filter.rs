//! Which of a server's tools are offered, under any of the names that clients give such lists.

use serde_json::Value;

use super::tool_glob::ToolGlob;

const INCLUDING: [&str; 6] =
    ["includetools", "includedtools", "enabledtools", "allowedtools", "availabletools", "tools"];
const EXCLUDING: [&str; 6] =
    ["excludetools", "excludedtools", "disabledtools", "disallowedtools", "deniedtools", "blockedtools"];
/// To mcphost and goose, an empty list of these is no filter.
const OPEN_IF_EMPTY: [&str; 2] = ["allowedtools", "availabletools"];
const FILTER_WORDS: [&str; 10] =
    ["allow", "include", "exclude", "enable", "disable", "deny", "denied", "block", "filter", "whitelist"];

/// A tool must be in each list of `include`, and not in `exclude`.
#[derive(Clone, Default)]
pub(crate) struct Filter {
    include: Vec<Vec<String>>,
    pub exclude: Vec<String>,
}

impl Filter {
    /// An entry with a filter that cannot be read is refused, since ignoring it would offer what the user has barred.
    pub(super) fn of(entry: &Value) -> Result<Self, String> {
        let mut filter = Self::default();
        for (key, value) in entry.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            let plain = key.replace(['_', '-'], "").to_lowercase();
            let names = || {
                serde_json::from_value::<Vec<String>>(value.clone())
                    .map_err(|_| format!("`{key}` must be a list, such as [\"a\", \"b\"]"))
            };
            let is_empty = value.as_array().is_some_and(Vec::is_empty);
            match plain.as_str() {
                // Codex has a table of settings for each tool.
                "tools" if let Some(table) = value.as_object() => {
                    for (name, settings) in table {
                        if settings.is_array() {
                            return Err(unknown(&format!("tools.{name}")));
                        } else if *settings == false || settings["enabled"] == false {
                            filter.exclude.push(name.clone());
                        }
                    }
                }
                // An extension's manifest describes its tools here.
                "tools" if is_empty || value[0].is_object() => {}
                plain if is_empty && OPEN_IF_EMPTY.contains(&plain) => {}
                plain if INCLUDING.contains(&plain) => filter.include.push(names()?),
                plain if EXCLUDING.contains(&plain) => filter.exclude.extend(names()?),
                // These say which tools run unasked.
                plain if plain.contains("always") || plain.contains("auto") => {}
                plain if plain.contains("tool") && FILTER_WORDS.iter().any(|word| plain.contains(word)) => {
                    (is_empty || value.is_boolean()).then_some(()).ok_or_else(|| unknown(key))?
                }
                _ => {}
            }
        }
        Ok(filter)
    }

    /// For a tool that goes by any of these names.
    pub fn passes<'a>(&self, tool: impl Iterator<Item = &'a str> + Clone) -> bool {
        let names_it = |name: &String| {
            tool.clone().any(|own| name == own || name.parse().is_ok_and(|glob: ToolGlob| glob.is_match(own)))
        };
        let named = |names: &Vec<String>| names.iter().any(names_it);
        self.include.iter().all(named) && !named(&self.exclude)
    }
}

fn unknown(key: &str) -> String {
    format!("`{key}` looks like a filter of tools, in a form that is not known; use `includeTools` or `excludeTools`")
}
