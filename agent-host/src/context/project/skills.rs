//! Agent Skills: folders with a `SKILL.md`, which are listed by their descriptions and read when they are needed.

use std::path::{Path, PathBuf};

use plumbing::text::clip;
use serde::Deserialize;

use super::{Project, entry, read};
use crate::error::{Error, Result};

const FOLDER: &str = ".agents/skills";
const MAX_SKILLS: usize = 1000;
/// The format's own limits.
const MAX_NAME_LETTERS: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 1024;

/// Instructions for one kind of job.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Skill {
    /// What the model and `/NAME` call it.
    pub name: String,
    /// When to use it, on one line.
    pub description: String,
    /// Its real folder.
    pub folder: PathBuf,
}

#[derive(Deserialize)]
struct Head {
    name: Option<String>,
    description: String,
}

/// The front matter, and what follows it.
fn split(text: &str) -> Option<(&str, &str)> {
    let mut lines = text.trim_start().split_inclusive('\n');
    let rest = &text.trim_start()[lines.next().filter(|line| line.trim_end() == "---")?.len()..];
    let length: usize = lines.take_while(|line| line.trim_end() != "---").map(str::len).sum();
    Some((&rest[..length], rest[length..].strip_prefix("---")?.trim()))
}

/// People write descriptions with a colon and no quotes, which YAML refuses, so those are quoted for a second try.
fn parse(yaml: &str) -> Result<Head, String> {
    let quoted = |line: &str| match line.strip_prefix("description: ").filter(|value| value.contains(": ")) {
        Some(value) => format!("description: {}\n", serde_json::Value::from(value)),
        None => format!("{line}\n"),
    };
    serde_saphyr::from_str(yaml).or_else(|error| {
        let why = error.to_string().lines().next().unwrap_or_default().to_owned();
        serde_saphyr::from_str(&yaml.lines().map(quoted).collect::<String>()).map_err(|_| why)
    })
}

impl Skill {
    fn text(folder: &Path) -> Result<String, String> {
        read(&entry(folder, "SKILL.md").ok_or("it has no SKILL.md")?, folder)
    }

    fn at(folder: PathBuf) -> Result<Self, String> {
        let text = Self::text(&folder)?;
        let head =
            parse(split(&text).ok_or("its SKILL.md does not begin with front matter between two lines of ---")?.0)?;
        let name = head.name.unwrap_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into_owned());
        let is_word = name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
        if !is_word || !(1..=MAX_NAME_LETTERS).contains(&name.chars().count()) {
            return Err(format!("its name must have 1 to {MAX_NAME_LETTERS} letters, digits and hyphens"));
        }
        let description = head.description.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(Self { name, description: clip(&description, MAX_DESCRIPTION_BYTES).to_owned(), folder })
    }

    fn failed(&self, why: String) -> Error {
        Error::Invalid(format!("the skill {} cannot be read: {why}", self.name))
    }

    /// Its instructions as they are now, worded for the model.
    pub fn instructions(&self) -> Result<String> {
        let text = Self::text(&self.folder).map_err(|why| self.failed(why))?;
        let body = split(&text).map_or(text.as_str(), |(_, body)| body);
        Ok(format!("Follow the skill {}. Its own files are in {}.\n\n{body}", self.name, self.folder.display()))
    }

    pub(super) fn file(&self, name: &str) -> Result<String> {
        read(&self.folder.join(name), &self.folder).map_err(|why| self.failed(format!("{name}: {why}")))
    }
}

impl Project {
    /// The nearest skill of a name wins, and the user's own come last.
    pub(super) fn find_skills(&mut self, folders: &[&Path], room: usize) {
        let home = plumbing::home::expand("~");
        let places = folders.iter().filter(|folder| **folder != home).map(|folder| (*folder, folders.last().copied()));
        for (place, root) in places.chain([(home.as_path(), None)]) {
            let mut paths: Vec<_> =
                place.join(FOLDER).read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
            paths.retain(|path| entry(path, "SKILL.md").is_some());
            paths.sort_unstable();
            for path in paths {
                // The user's own skills may be links to anywhere.
                let found = match dunce::canonicalize(&path) {
                    _ if self.skills.len() >= MAX_SKILLS => Err(format!("there are over {MAX_SKILLS}")),
                    Ok(real) if root.is_none_or(|root| real.starts_with(root)) => Skill::at(real),
                    Ok(_) => Err("it is a link that leads out of the project".into()),
                    Err(error) => Err(error.to_string()),
                };
                match found {
                    Ok(skill) if self.skills.iter().any(|other| other.name == skill.name) => {}
                    Ok(skill) => self.skills.push(skill),
                    Err(why) => self.warnings.push(format!("the skill in {} was not read: {why}", path.display())),
                }
            }
        }
        self.skills.sort_by(|a, b| a.name.cmp(&b.name));
        self.list_skills(room);
    }

    /// Descriptions are shortened until the list fits.
    fn list_skills(&mut self, room: usize) {
        if self.skills.is_empty() {
            return;
        }
        let share = (room / self.skills.len()).max(60);
        let mut list = String::new();
        for (count, Skill { name, description, .. }) in self.skills.iter().enumerate() {
            if list.len() > room {
                self.warnings.push(format!("only {count} skills fit in the context. /NAME still runs the others"));
                break;
            }
            list.push_str(&format!("- {name}: {}\n", clip(description, share)));
        }
        self.skill_list = format!("Skills. If one suits my request, call load_skill with its name first:\n{list}\n");
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn front_matter_is_found_whatever_follows(description in "[a-zé]{4,9}x(: [a-z]{1,9}){0,2}", body in "(---|[a-zé \n]){0,20}", noise in "(---|.|\n){0,30}") {
            let text = format!("\n--- \nname: a\ndescription: {description}\n---\n{body}");
            let (head, rest) = split(&text).unwrap();
            prop_assert_eq!((parse(head).unwrap().description, rest), (description, body.trim()));
            split(&noise).map(|(head, _)| parse(head));
        }
    }
}
