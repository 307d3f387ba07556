//! Agent Skills: folders with a `SKILL.md`, which are listed by their descriptions and read when they are needed.

use std::path::{Path, PathBuf};

use mcp_core::Hub;
use plumbing::text::clip;
use serde_json::Value;

use super::served::Served;
use super::{Project, entry, front_matter, read};
use crate::conversation::entry::Guidance;
use crate::error::{Error, Result};

const FOLDERS: [&str; 2] = [".agents/skills", ".claude/skills"];
pub(super) const MAX_SKILLS: usize = 1000;
/// The format's own limits.
const MAX_NAME_LETTERS: usize = 64;
const MAX_DESCRIPTION_LETTERS: usize = 1024;

/// Instructions for one kind of job.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Skill {
    /// What the model and `/NAME` call it. That of a server's skill is `SERVER:NAME`.
    pub name: String,
    /// When to use it, on one line.
    pub description: String,
    /// Whether the model may start it. `disable-model-invocation` keeps it for the user.
    pub is_for_the_model: bool,
    /// Whether `/NAME` starts it. `user-invocable: false` keeps it for the model.
    pub is_for_the_user: bool,
    pub(super) origin: Origin,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Origin {
    /// Its real folder.
    Folder(PathBuf),
    Server(Box<Served>),
}

/// `None` if it is not set. What is set and is not a no counts as a yes.
fn switch(value: &Value) -> Option<bool> {
    let word = value.as_str().map_or_else(|| value.to_string(), str::to_lowercase);
    (!value.is_null()).then(|| !matches!(word.trim(), "false" | "no" | "off" | "0"))
}

impl Skill {
    pub(super) fn new(name: String, head: &Value, origin: Origin) -> Result<Self, String> {
        let description = head["description"].as_str().ok_or("its front matter has no description")?;
        let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(Self {
            name,
            description: description.chars().take(MAX_DESCRIPTION_LETTERS).collect(),
            is_for_the_model: switch(&head["disable-model-invocation"]) != Some(true),
            is_for_the_user: switch(&head["user-invocable"]) != Some(false),
            origin,
        })
    }

    fn text(folder: &Path) -> Result<String, String> {
        read(&entry(folder, "SKILL.md").ok_or("it has no SKILL.md")?, folder)
    }

    fn at(folder: PathBuf) -> Result<Self, String> {
        let text = Self::text(&folder)?;
        let parts = front_matter::split(&text)
            .ok_or("its SKILL.md does not begin with front matter between two lines of ---")?;
        let head = front_matter::parse(parts.0)?;
        let name =
            head["name"].as_str().map_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy(), Into::into);
        let is_word = name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
        if !is_word || !(1..=MAX_NAME_LETTERS).contains(&name.chars().count()) {
            return Err(format!("its name must have 1 to {MAX_NAME_LETTERS} letters, digits and hyphens"));
        }
        Self::new(name.into_owned(), &head, Origin::Folder(folder))
    }

    /// Its real folder, unless a server has it.
    pub fn folder(&self) -> Option<&Path> {
        if let Origin::Folder(folder) = &self.origin { Some(folder) } else { None }
    }

    /// The server that has it, if one does.
    pub fn server(&self) -> Option<&str> {
        if let Origin::Server(served) = &self.origin { Some(&served.server) } else { None }
    }

    fn failed(&self, why: String) -> Error {
        Error::Invalid(format!("the skill {} cannot be read: {why}", self.name))
    }

    /// Its instructions as they are now, worded for the model.
    pub(crate) async fn instructions(&self, hub: &Hub) -> Result<Guidance> {
        let (whence, text) = match &self.origin {
            Origin::Folder(folder) => {
                Self::text(folder).map(|text| (format!("Its own files are in {}.", folder.display()), text))
            }
            Origin::Server(served) => served.instructions(hub).await,
        }
        .map_err(|why| self.failed(why))?;
        let body = front_matter::split(&text).map_or(text.as_str(), |(_, body)| body);
        let text = format!("Follow the skill {}. {whence}\n\n{body}", self.name);
        Ok(Guidance { name: self.name.clone(), text, server: self.server().map(str::to_owned) })
    }

    pub(crate) async fn file(&self, hub: &Hub, name: &str) -> Result<String> {
        match &self.origin {
            Origin::Folder(folder) => read(&folder.join(name), folder),
            Origin::Server(served) => served.file(hub, name).await,
        }
        .map_err(|why| self.failed(format!("{name}: {why}")))
    }
}

impl Project {
    /// The nearest skill of a name wins, and the user's own come last.
    pub(super) fn find_skills(&mut self, folders: &[&Path]) {
        let home = plumbing::home::expand("~");
        let places = folders.iter().filter(|folder| **folder != home).map(|folder| (*folder, folders.last().copied()));
        for (place, root) in places.chain([(home.as_path(), None)]) {
            let entries = FOLDERS.iter().flat_map(|folder| place.join(folder).read_dir()).flatten().flatten();
            let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
            paths.retain(|path| entry(path, "SKILL.md").is_some());
            paths.sort_unstable();
            for path in paths {
                // The user's own skills may be links to anywhere.
                let found = match dunce::canonicalize(&path) {
                    _ if self.skills.len() >= MAX_SKILLS => Err(format!("there are over {MAX_SKILLS}")),
                    Ok(real) if entry(&real, "SKILL.md").is_some_and(|file| self.hides(&file)) => {
                        Err("it is hidden".into())
                    }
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
        self.list_skills();
    }

    pub(crate) fn skills_for_the_model(&self) -> impl Iterator<Item = &Skill> {
        self.skills.iter().filter(|skill| skill.is_for_the_model)
    }

    /// Descriptions are shortened until the list fits.
    pub(super) fn list_skills(&mut self) {
        let room = self.room / 2;
        let share = (room / self.skills_for_the_model().count().max(1)).max(60);
        let (mut list, mut count) = (String::new(), 0);
        for skill in self.skills_for_the_model() {
            if list.len() > room {
                break;
            }
            let whose = if skill.server().is_some() { " (a server's)" } else { "" };
            list.push_str(&format!("- {}{whose}: {}\n", skill.name, clip(&skill.description, share)));
            count += 1;
        }
        let warning = format!("only {count} skills fit in the context. /NAME still runs the others");
        if count < self.skills_for_the_model().count() && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
        if count > 0 {
            self.skill_list =
                format!("Skills. If one suits my request, call load_skill with its name first:\n{list}\n");
        }
    }
}
