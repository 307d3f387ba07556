//! The tools that make, move, copy and delete entries, one at a time or by a glob.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::arguments::PathOnly;
use crate::call::Call;
use crate::change::tree::Tree;
use crate::confinement::spelling::{extension, one_line};
use crate::confinement::{Intent, Place};
use crate::error::{At, Error, Result, refuse};
use crate::os::{self, Kind};
use crate::reply::Reply;
use crate::walk::{Expansion, base_of, is_glob};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Transfer {
    pub source: String,
    /// The new path, including the name. For a glob, a folder
    pub destination: String,
    /// The caller has said that the destination is a file's name, so it gets no note on a lost extension.
    #[serde(skip)]
    pub is_named: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Delete {
    /// A path, or a glob such as *.tmp or **/*.tmp
    pub path: String,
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

/// The path to claim for a path or a glob.
fn reach(place: &Place) -> &Path {
    if is_glob(place) { base_of(place) } else { &place.path }
}

/// What a path or a glob stands for, and notes on what a glob left out.
fn matches(call: &Call, place: &Place, typed: &str) -> Result<(Vec<PathBuf>, Vec<String>)> {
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

/// The two ends of a move or a copy.
struct Route {
    /// The source as it was given.
    typed: String,
    source: Place,
    destination: Place,
}

/// Each source with its destination.
type Pairs = Vec<(PathBuf, PathBuf)>;

impl Route {
    fn new(call: &Call, Transfer { source, destination, .. }: &Transfer, intent: Intent) -> Result<Self> {
        let typed = source.clone();
        let source = call.confinement.resolve(source, intent)?;
        if is_glob(&source) {
            let folder = call.confinement.resolve(destination, Intent::Write)?;
            if is_glob(&folder) || folder.kind().is_some_and(|kind| kind != Kind::Folder) {
                refuse!("The destination of a glob is a folder, which {destination} is not. Nothing was changed.");
            }
            return Ok(Self { typed, source, destination: folder });
        } else if destination.ends_with('/') && !source.existing()?.is_dir() {
            refuse!("{destination} names a directory. Add the file's name.");
        }
        let mut place = call.confinement.resolve(destination, Intent::WriteEntry)?;
        // Another spelling of the same name finds the file itself, and asks for it to be spelt so.
        if let Some(name) = Path::new(destination).file_name().filter(|_| place.path == source.path) {
            place = call.confinement.exact(&place.path.with_file_name(name))?;
        }
        Ok(Self { typed, source, destination: place })
    }

    /// A model that moves `a.pdf` to a missing `Receipts` has made a file, and takes it for a folder.
    fn lost_extension(&self, call: &Call, given: &Transfer) -> Option<String> {
        let own = extension(&self.source.name).filter(|_| self.source.kind() == Some(Kind::File) && !given.is_named)?;
        let name = one_line(call.confinement.brief(&self.destination.path));
        extension(&self.destination.name).is_none().then(|| {
            format!(
                "{name} is a file, not a folder, and has lost the extension .{own}. \
                 To put a file into a folder, the destination needs the file's name too, as in {name}/{}",
                one_line(&self.source.name)
            )
        })
    }

    /// The pairs, and notes on the search for them.
    fn pairs(&self, call: &Call) -> Result<(Pairs, Vec<String>)> {
        let (mut sources, notes) = matches(call, &self.source, &self.typed)?;
        let target = &self.destination.path;
        if !is_glob(&self.source) {
            return Ok((vec![(self.source.path.clone(), target.clone())], notes));
        }
        sources.retain(|source| !target.starts_with(source) && source.parent() != Some(target));
        if sources.is_empty() {
            refuse!("All that matches is in {} already. Nothing was changed.", target.display());
        }
        let mut taken = HashMap::new();
        let mut pairs = Vec::new();
        for source in &sources {
            let name = source.file_name().unwrap_or_default();
            if let Some(other) = taken.insert(name, source) {
                refuse!(
                    "{} and {} have one name, so they cannot share a folder. Nothing was changed.",
                    other.display(),
                    source.display()
                );
            }
            pairs.push((source.clone(), target.join(name)));
        }
        Ok((pairs, notes))
    }
}

fn rows<'a>(call: &'a Call, pairs: &'a [(PathBuf, PathBuf)]) -> impl ExactSizeIterator<Item = String> + 'a {
    pairs.iter().map(|(from, to)| {
        format!("{} -> {}", one_line(call.confinement.brief(from)), one_line(call.confinement.brief(to)))
    })
}

fn transfer_report(call: &Call, verb: &str, given: &Transfer, route: &Route, pairs: &[(PathBuf, PathBuf)]) -> String {
    match is_glob(&route.source) {
        true => call.listed(format!("Successfully {verb} {} entries:", pairs.len()), rows(call, pairs)),
        false => format!("Successfully {verb} {} to {}", given.source, given.destination),
    }
}

pub(super) fn rename(call: &Call, given: Transfer) -> Result<Reply> {
    let route = Route::new(call, &given, Intent::WriteEntry)?;
    let mut changer = call.begin("move_file", &[reach(&route.source), &route.destination.path])?;
    let (pairs, notes) = route.pairs(call)?;
    for (from, to) in &pairs {
        changer.rename(&call.confinement.exact(from)?, call.confinement.exact(to)?)?;
    }
    Ok(call.changed(
        changer.commit()?,
        Reply::new(transfer_report(call, "moved", &given, &route, &pairs))
            .noting(notes)
            .noting(route.lost_extension(call, &given)),
    ))
}

pub(super) fn copy(call: &Call, given: Transfer) -> Result<Reply> {
    let route = Route::new(call, &given, Intent::Read)?;
    let mut changer = call.begin("copy_file", &[reach(&route.source), &route.destination.path])?;
    let (pairs, notes) = route.pairs(call)?;
    for (from, to) in &pairs {
        changer.copy(&call.confinement.follow(from, Intent::ReadEntry)?, call.confinement.exact(to)?)?;
    }
    Ok(call.changed(
        changer.commit()?,
        Reply::new(transfer_report(call, "copied", &given, &route, &pairs))
            .noting(notes)
            .noting(route.lost_extension(call, &given)),
    ))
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

pub(super) fn delete(call: &Call, Delete { path, recursive }: Delete) -> Result<Reply> {
    let given = call.confinement.resolve(&path, Intent::WriteEntry)?;
    let mut changer = call.begin("delete_path", &[reach(&given)])?;
    let (paths, notes) = matches(call, &given, &path)?;
    for path in &paths {
        let place = call.confinement.exact(path)?;
        check_deletable(call, &place, recursive == Some(true))?;
        changer.delete(place)?;
    }
    let rows = paths.iter().map(|path| one_line(call.confinement.brief(path)));
    let text = match is_glob(&given) {
        true => call.listed(format!("Successfully deleted {} entries:", paths.len()), rows),
        false => format!("Successfully deleted {path}"),
    };
    Ok(call.changed(changer.commit()?, Reply::new(text).noting(notes)))
}

/// The user vouches for every file, so none is left out.
fn describe_transfer(call: &Call, verb: &str, given: Transfer) -> Result<String> {
    let route = Route::new(call, &given, Intent::ReadEntry)?;
    let (pairs, _) = route.pairs(call)?;
    let rows = rows(call, &pairs).map(|row| format!("{verb} {row}"));
    Ok(rows.chain(route.lost_extension(call, &given)).map(|row| row + "\n").collect())
}

pub(super) fn describe_move(call: &Call, given: Transfer) -> Result<String> {
    describe_transfer(call, "move", given)
}

pub(super) fn describe_copy(call: &Call, given: Transfer) -> Result<String> {
    describe_transfer(call, "copy", given)
}

pub(super) fn describe_delete(call: &Call, Delete { path, .. }: Delete) -> Result<String> {
    let (paths, _) = matches(call, &call.confinement.resolve(&path, Intent::WriteEntry)?, &path)?;
    let row = |path: &PathBuf| {
        let place = call.confinement.exact(path)?;
        let name = one_line(call.confinement.brief(path));
        if !place.existing()?.is_dir() {
            return Ok(format!("delete {name}\n"));
        }
        let entries = Tree::at(&place, call.task).scan()?;
        let files = entries.iter().filter(|entry| entry.kind != Kind::Folder).count();
        Ok(format!("delete {name}/, with the {files} files in it\n"))
    };
    paths.iter().map(row).collect()
}
