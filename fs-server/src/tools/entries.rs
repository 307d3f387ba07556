//! The tools that make folders and delete entries, and what a path or a glob stands for.

use std::path::{Path, PathBuf};

use mcp_core::extension::ChangeKind;
use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::PathOnly;
use super::description::Description;
use super::paths::Paths;
use crate::call::Call;
use crate::change::tree::Tree;
use crate::confinement::spelling::one_line;
use crate::confinement::{Intent, Place};
use crate::error::{At, Error, Result, refuse};
use crate::os::{self, Kind};
use crate::reply::Reply;
use crate::walk::{Expansion, base_of, is_glob};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Delete {
    /// A path, or a glob such as *.tmp or **/*.tmp
    #[schemars(with = "Option<String>", extend("type" = ["string", "array"]))]
    pub path: Option<Paths>,
    /// Several of those
    pub paths: Option<Paths>,
    /// Needed for a folder that is not empty
    pub recursive: Option<bool>,
}

pub(super) fn create_directory(call: &Call, PathOnly { path }: PathOnly) -> Result<Reply> {
    let real = call.confinement.resolve(&path, Intent::Write)?.path;
    let mut changer = call.begin("create_directory", &[&real])?;
    let place = call.confinement.exact(&real)?;
    let text = format!("Successfully created directory {path}");
    match place.kind() {
        None => changer.make_folder(place)?,
        Some(Kind::Folder) => return Ok(Reply::new(text)),
        Some(_) => {
            return Err(Error::Exists(format!("{} already exists, and is not a directory.", place.path.display())));
        }
    }
    Ok(call.changed(changer.commit()?, Reply::new(text)))
}

pub(super) fn describe_directory(call: &Call, PathOnly { path }: PathOnly) -> Result<Description> {
    Ok(Description::of_new_folder(call, &call.confinement.resolve(&path, Intent::Write)?.path, 0))
}

/// The path to claim for a path or a glob.
pub(super) fn reach(place: &Place) -> &Path {
    if is_glob(place) { base_of(place) } else { &place.path }
}

/// What a path or a glob stands for, and notes on what a glob left out.
pub(super) fn matches(call: &Call, place: &Place, typed: &str) -> Result<(Vec<PathBuf>, Vec<String>)> {
    if !is_glob(place) {
        return Ok((vec![place.path.clone()], Vec::new()));
    }
    let mut found = Expansion::of(call.confinement, call.task, place)?;
    // As in a shell, a final slash means folders.
    let is_wanted = |path: &PathBuf| !typed.ends_with(['/', std::path::MAIN_SEPARATOR]) || path.is_dir();
    found.paths.retain(is_wanted);
    // git's hooks and settings are touched only by their own names.
    found.paths.retain(|path| !crate::git_paths::is_git_code(path));
    let mut notes = Vec::from_iter(found.note(call.confinement));
    if place.missing.is_empty()
        && let Ok(deeper) = Expansion::at_any_depth(call.confinement, call.task, place)
        && let more @ 1.. = deeper.paths.iter().filter(|path| is_wanted(path)).count().saturating_sub(found.paths.len())
    {
        let glob = call.confinement.brief(&base_of(place).join("**").join(&place.name));
        notes.push(format!(
            "{more} more match in subfolders, and were left. If those are meant too, call again with {glob}"
        ));
    }
    if found.paths.is_empty() {
        refuse!("Nothing matches {}, so nothing was changed. {}", call.confinement.brief(&place.path), notes.join(" "));
    }
    Ok((found.paths, notes))
}

fn check_deletable(call: &Call, place: &Place, recursive: bool) -> Result<()> {
    call.confinement.check_removable(&place.path)?;
    let meta = place.existing()?;
    if place.is_read_only_file() {
        refuse!("{} is read-only. Nothing was deleted. Ask the user to make it writable.", place.path.display());
    } else if meta.is_dir() && !recursive {
        let mut empty = true;
        os::list(&place.folder()?, |_, _| {
            empty = false;
            false
        })
        .at(&place.path)?;
        if !empty {
            refuse!(
                "{} is not empty, so nothing was deleted. Name the files that are to go. \
                 recursive is only for a folder that the user wants gone with all that it holds.",
                call.confinement.brief(&place.path)
            );
        }
    }
    Ok(())
}

impl Delete {
    /// Each path or glob, with how it was typed.
    fn given(&self, call: &Call) -> Result<Vec<(PathBuf, &str)>> {
        let typed = self.path.iter().chain(&self.paths).flat_map(|paths| &paths.0);
        let given = typed
            .map(|typed| Ok((reach(&call.confinement.resolve(typed, Intent::WriteEntry)?).to_owned(), typed.as_str())));
        given
            .collect::<Result<Vec<_>>>()
            .and_then(|given| if given.is_empty() { refuse!("Give path or paths.") } else { Ok(given) })
    }

    /// All that is to go, none inside another, and notes on what a glob left out.
    fn paths(&self, call: &Call) -> Result<(Vec<PathBuf>, Vec<String>)> {
        let (mut all, mut notes) = (Vec::new(), Vec::new());
        for (_, typed) in self.given(call)? {
            let (paths, own) = matches(call, &call.confinement.resolve(typed, Intent::WriteEntry)?, typed)?;
            all.extend(paths);
            notes.extend(own);
        }
        all.sort();
        all.dedup_by(|inner, outer| inner.starts_with(outer));
        Ok((all, notes))
    }
}

pub(super) fn delete(call: &Call, arguments: Delete) -> Result<Reply> {
    let given = arguments.given(call)?;
    let paths: Vec<_> = given.iter().map(|(path, _)| &**path).collect();
    call.save_unsaved_below(&paths)?;
    let mut changer = call.begin("delete_path", &paths)?;
    let (paths, notes) = arguments.paths(call)?;
    for path in &paths {
        let place = call.confinement.exact(path)?;
        check_deletable(call, &place, arguments.recursive == Some(true))?;
        changer.delete(place)?;
    }
    let rows = paths.iter().map(|path| one_line(call.confinement.brief(path)));
    let text = match (&given[..], &paths[..]) {
        ([(named, typed)], [path]) if named == path => format!("Successfully deleted {typed}"),
        _ => call.listed(format!("Successfully deleted {} entries:", paths.len()), rows),
    };
    Ok(call.changed(changer.commit()?, Reply::new(text).noting(notes)))
}

pub(super) fn describe_delete(call: &Call, arguments: Delete) -> Result<Description> {
    let (paths, _) = arguments.paths(call)?;
    let mut description = Description::of(call, ChangeKind::Delete, &paths);
    let mut effect = String::new();
    for (path, change) in paths.iter().zip(&mut description.changes) {
        let place = call.confinement.exact(path)?;
        effect += &format!("delete {}", one_line(&change.path));
        if place.existing()?.is_dir() {
            let files = Tree::at(&place, call.task).scan()?.iter().filter(|entry| entry.kind != Kind::Folder).count();
            effect += &format!("/, with the {files} files in it");
            change.files = Some(files);
        }
        effect.push('\n');
    }
    Ok(description.saying(effect))
}
