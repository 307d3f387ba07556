//! A project's instructions and skills. They are words for the model, and grant nothing.

mod instructions;
mod skills;

use std::path::{Path, PathBuf};

pub use skills::Skill;

use crate::tools::output::Output;

/// No file of instructions or of a skill is read beyond this size.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// What a folder's `AGENTS.md` files and skills tell the model.
#[derive(Debug, Clone, Default)]
pub struct Project {
    files: Vec<PathBuf>,
    instructions: String,
    skills: Vec<Skill>,
    skill_list: String,
    warnings: Vec<String>,
}

/// `folder` and its parents up to the root of its repository, the nearest first. Outside a repository, itself alone.
fn folders(folder: &Path) -> Vec<&Path> {
    let above = folder.ancestors().position(|parent| parent.join(".git").exists());
    folder.ancestors().take(above.unwrap_or(0) + 1).collect()
}

/// The entry of `folder` with this name in any letter case, or best in this very one.
fn entry(folder: &Path, name: &str) -> Option<PathBuf> {
    let exact = folder.join(name);
    if exact.symlink_metadata().is_ok() {
        return Some(exact);
    }
    let entries = folder.read_dir().ok()?.flatten();
    entries.filter(|entry| entry.file_name().eq_ignore_ascii_case(name)).map(|entry| entry.path()).min()
}

/// The text at `path`. A project comes from anyone, so a link in it may not lead out of `root`, or to a secret.
fn read(path: &Path, root: &Path) -> Result<String, String> {
    let real = dunce::canonicalize(path).map_err(|error| error.to_string())?;
    let meta = real.metadata().map_err(|error| error.to_string())?;
    if !real.starts_with(root) || real.iter().skip(root.iter().count()).any(|name| name == ".git") {
        return Err("it is a link that leads out of the project".into());
    } else if fs_server::is_secret_name(&real) {
        return Err("it may hold secrets".into());
    } else if !meta.is_file() || meta.len() > MAX_FILE_BYTES {
        return Err(format!("it is not a file of at most {} MiB", MAX_FILE_BYTES >> 20));
    }
    let text = plumbing::text::read_settings(&real).map_err(|error| error.to_string())?;
    if text.contains('\0') { Err("it is not text".into()) } else { Ok(text.replace("\r\n", "\n")) }
}

impl Project {
    /// Reads what applies in `folder`, for a model that holds `context` tokens. This blocks.
    pub fn read(folder: &Path, context: usize) -> Self {
        let mut project = Self::default();
        let Ok(folder) = dunce::canonicalize(folder) else { return project };
        let folders = folders(&folder);
        // At four bytes a token, the instructions take an eighth of the context and the list of skills a sixteenth.
        project.read_instructions(&folders, (context / 2).min(32_000));
        project.find_skills(&folders, (context / 4).min(16_000));
        project
    }

    /// The files of instructions that were read, the outermost first.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The skills, by name.
    pub fn skills(&self) -> &[Skill] {
        &self.skills
    }

    /// What could not be read, or was cut.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// What goes before the first request.
    pub(crate) fn preamble(&self, with_skills: bool) -> String {
        [self.instructions.as_str(), if with_skills { self.skill_list.as_str() } else { "" }].concat()
    }

    pub(crate) fn load_skill(&self, name: &str, file: &str) -> Output {
        let Some(skill) = self.skills.iter().find(|skill| skill.name.eq_ignore_ascii_case(name)) else {
            return Output::impossible("There is no skill of that name.");
        };
        match if file.is_empty() { skill.instructions() } else { skill.file(file) } {
            Ok(text) => Output::text(text).paged(),
            Err(error) => Output::impossible(error.to_string()),
        }
    }
}
