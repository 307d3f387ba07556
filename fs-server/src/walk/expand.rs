//! A glob in place of a path, as a shell reads it: `*` stays in one folder, and `**` goes to any depth.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use super::{Ignores, MAX_DEPTH, Walk, pattern::with_braces};
use crate::confinement::spelling::{fold, shown};
use crate::confinement::{Confinement, Intent, Place};
use crate::error::{Error, Result, refuse};
use crate::os::Kind;
use crate::task::Task;

const MAX_MATCHES: usize = 100_000;
const MAX_PARTS: usize = 32;

/// Brackets are common in names too: `[id]` and `photo[1].jpg` have no class, and `day[1-3].txt` has.
fn has_class(part: &str) -> bool {
    let inside = part.split_once('[').and_then(|(_, rest)| rest.split_once(']')).map(|(inside, _)| inside);
    inside.is_some_and(|inside| part.contains(['*', '?']) || (inside.len() > 1 && inside.len() + 2 < part.len()))
}

fn has_wildcard(name: &std::ffi::OsStr) -> bool {
    let name = name.to_string_lossy();
    name.contains(['*', '?']) || (name.contains('{') && name.contains(',')) || has_class(&name)
}

/// Whether the path of `place` is to be expanded. A file with that very name wins.
pub(crate) fn is_glob(place: &Place) -> bool {
    place.meta.is_none() && place.missing.iter().chain([&place.name]).any(|name| has_wildcard(name))
}

/// The folder in which a glob starts: the part of its path that exists.
pub(crate) fn base_of(glob: &Place) -> &Path {
    glob.path.ancestors().nth(glob.missing.len() + 1).unwrap_or(&glob.path)
}

enum Part {
    AnyDepth,
    Name { text: String, matcher: globset::GlobMatcher },
}

#[derive(Default)]
pub(crate) struct Expansion {
    /// In order, and none inside another.
    pub paths: Vec<PathBuf>,
    /// The hidden, ignored and linked folders that `**` did not enter.
    passed: Vec<PathBuf>,
}

struct Expander<'a> {
    confinement: &'a Confinement,
    /// Shows ignored files too, since a glob such as `*.log` is often meant for them.
    all: Walk<'a>,
    found: Expansion,
}

impl Expander<'_> {
    fn descend(&mut self, folder: &Path, parts: &[Part], inherited: &Ignores, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH || self.found.paths.len() > MAX_MATCHES {
            refuse!("The glob matches over {MAX_MATCHES} entries, or goes over {MAX_DEPTH} levels deep. Narrow it.");
        }
        let dir = self.confinement.follow(folder, Intent::Read)?.folder()?;
        let (items, _) = self.all.read(&dir, folder, inherited)?;
        let ignores = inherited.with_rules_of(&dir, folder);
        drop(dir);
        let is_deep = matches!(parts, [Part::AnyDepth, ..]);
        let [Part::Name { text, matcher }, rest @ ..] = &parts[usize::from(is_deep)..] else { return Ok(()) };
        // A name that is there as it is written means that entry alone.
        let is_literal = items.iter().any(|item| item.name == **text);
        for item in &items {
            let path = folder.join(&item.name);
            let name = fold(&shown(&item.name));
            let is_dotted = name.starts_with('.');
            let matches = if is_literal {
                item.name == **text
            } else {
                matcher.is_match(&name) && (!is_dotted || text.starts_with('.'))
            };
            if matches && rest.is_empty() {
                self.found.paths.push(path);
                continue;
            } else if matches && item.kind == Kind::Folder {
                self.descend(&path, rest, &ignores, depth + 1)?;
            }
            if is_deep && item.kind == Kind::Folder && !is_dotted && !ignores.hide(&path, true) {
                self.descend(&path, parts, &ignores, depth + 1)?;
            } else if is_deep
                && !matches
                && item.name != ".git"
                && (item.kind == Kind::Folder || (item.kind == Kind::Link && path.is_dir()))
            {
                self.found.passed.push(path);
            }
        }
        Ok(())
    }
}

impl Expansion {
    /// Case is ignored, and a wildcard does not match a leading dot.
    pub fn of(confinement: &Confinement, task: &Task, glob: &Place) -> Result<Self> {
        Self::below(confinement, task, glob, Vec::new())
    }

    /// What a glob for one folder would match in that folder and all below it.
    pub fn at_any_depth(confinement: &Confinement, task: &Task, glob: &Place) -> Result<Self> {
        Self::below(confinement, task, glob, vec![Part::AnyDepth])
    }

    fn below(confinement: &Confinement, task: &Task, glob: &Place, mut parts: Vec<Part>) -> Result<Self> {
        let mut names: Vec<_> = glob.missing.iter().chain([&glob.name]).map(shown).collect();
        if names.len() > MAX_PARTS || names.iter().filter(|name| *name == "**").count() > 2 {
            refuse!("A glob can have at most {MAX_PARTS} parts, and ** twice.");
        } else if glob.name == "**" {
            names.push("*".to_owned());
        }
        for text in names {
            if text == "**" {
                parts.extend((!matches!(parts.last(), Some(Part::AnyDepth))).then_some(Part::AnyDepth));
                continue;
            }
            let glob =
                if has_wildcard(text.as_ref()) { with_braces(fold(&text)) } else { globset::escape(&fold(&text)) };
            let compiled = GlobBuilder::new(&glob).case_insensitive(true).build();
            let compiled = compiled
                .map_err(|error| Error::Refused(format!("No file has this name, and it is no valid glob: {error}")))?;
            parts.push(Part::Name { text, matcher: compiled.compile_matcher() });
        }
        let base = base_of(glob);
        let inherited = Walk::new(confinement, task, base, &[], false)?.inherited_ignores();
        let mut expander =
            Expander { confinement, all: Walk::new(confinement, task, base, &[], true)?, found: Self::default() };
        expander.descend(base, &parts, &inherited, 0)?;
        let mut found = expander.found;
        found.paths.sort();
        found.paths.dedup_by(|inner, outer| inner.starts_with(outer));
        Ok(found)
    }

    /// What the caller should know was left out.
    pub fn note(&self, confinement: &Confinement) -> Option<String> {
        let names: Vec<_> =
            self.passed.iter().take(super::SHOWN_PROBLEMS).map(|path| confinement.brief(path)).collect();
        let count = self.passed.len();
        (count > 0).then(|| {
            format!("** did not enter {count} hidden, ignored or linked folders, such as: {}", names.join(", "))
        })
    }
}
