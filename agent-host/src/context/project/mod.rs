//! A project's instructions and skills. They are words for the model, and grant nothing.

mod front_matter;
mod imports;
mod instructions;
mod served;
mod server_skills;
mod skills;

use std::path::{Path, PathBuf};

use fs_server::watch::Watcher;
pub use skills::Skill;

/// No file of instructions or of a skill is read beyond this size.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// What a folder's `AGENTS.md` files and skills tell the model.
#[derive(Debug, Clone, Default)]
pub struct Project {
    /// The real folder that the work is in, and the root of its repository.
    folder: PathBuf,
    root: PathBuf,
    /// The most bytes of instructions. The list of skills, and each subfolder's instructions, get half as much.
    room: usize,
    /// It knows what the user has hidden.
    watch: Option<Watcher>,
    files: Vec<PathBuf>,
    instructions: String,
    skills: Vec<Skill>,
    skill_list: String,
    /// The servers that have skills, listed or not.
    skill_servers: Vec<String>,
    warnings: Vec<String>,
}

/// `folder` and its parents up to the root of its repository, the nearest first. Outside a repository, itself alone.
fn folders(folder: &Path) -> Vec<&Path> {
    // A home folder that is kept in git is no project.
    let home = dunce::canonicalize(plumbing::home::expand("~")).unwrap_or_default();
    let above = folder.ancestors().take_while(|parent| *parent != home).position(|parent| parent.join(".git").exists());
    folder.ancestors().take(above.unwrap_or(0) + 1).collect()
}

/// The entry of `folder` with this name in any letter case, or best in this very one.
fn entry(folder: &Path, name: &str) -> Option<PathBuf> {
    let exact = folder.join(name);
    if exact.symlink_metadata().is_ok() {
        return Some(exact);
    }
    let (name, entries) = (exact.file_name()?, exact.parent()?.read_dir().ok()?.flatten());
    entries.filter(|entry| entry.file_name().eq_ignore_ascii_case(name)).map(|entry| entry.path()).min()
}

/// The text at `path`. A project comes from anyone, so a link in it may not lead out of `root`, or to a secret.
fn read(path: &Path, root: &Path) -> Result<String, String> {
    let real = dunce::canonicalize(path).map_err(|error| error.to_string())?;
    let meta = real.metadata().map_err(|error| error.to_string())?;
    if !real.starts_with(root) || real.iter().skip(root.iter().count()).any(|name| name == ".git") {
        return Err("it lies outside the project".into());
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
        Self::read_unhidden(folder, context, None)
    }

    pub(crate) fn read_unhidden(folder: &Path, context: usize, watch: Option<Watcher>) -> Self {
        let Ok(folder) = dunce::canonicalize(folder) else { return Self::default() };
        let folders = folders(&folder);
        let root = folders.last().map_or_else(PathBuf::new, PathBuf::from);
        // At four bytes a token, the instructions take an eighth of the context.
        let mut project =
            Self { folder: folder.clone(), root, watch, room: (context / 2).min(32_000), ..Self::default() };
        project.read_instructions(&folders);
        project.find_skills(&folders);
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

    /// Those that the user can start by typing `/NAME`.
    pub fn skills_for_the_user(&self) -> impl Iterator<Item = &Skill> {
        self.skills.iter().filter(|skill| skill.is_for_the_user)
    }

    /// The one with this name, in any letter case.
    pub fn skill(&self, name: &str) -> Option<&Skill> {
        let is_like = |skill: &&Skill| skill.name.eq_ignore_ascii_case(name);
        self.skills.iter().find(|skill| skill.name == name).or_else(|| self.skills.iter().find(is_like))
    }

    /// What could not be read, or was cut.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether the user has hidden what `path` leads to.
    pub(crate) fn hides(&self, path: &Path) -> bool {
        self.watch.as_ref().is_some_and(|watch| dunce::canonicalize(path).is_ok_and(|real| watch.hides(&real)))
    }

    /// Whether there is anything that `load_skill` could read.
    pub(crate) fn has_skills(&self) -> bool {
        !self.skills.is_empty() || !self.skill_servers.is_empty()
    }

    /// What goes before the first request.
    pub(crate) fn preamble(&self, with_skills: bool) -> String {
        [self.instructions.as_str(), if with_skills { self.skill_list.as_str() } else { "" }].concat()
    }
}
