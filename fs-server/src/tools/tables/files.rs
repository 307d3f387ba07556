//! `query_files`: the files themselves as a table.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata};
use chrono::{DateTime, Local};
use parking_lot::Mutex;
use plumbing::text::natural_key;
use tables::{Catalog, Value};

use super::{Arguments, WHOLE_TABLE, answer, given, load};
use crate::call::Call;
use crate::cloud;
use crate::confinement::spelling::{extension, shown};
use crate::confinement::{Intent, Place};
use crate::error::{Result, refuse};
use crate::os::{self, Access, Kind};
use crate::reply::Reply;
use crate::tools::duplicates::{self, Candidate};
use crate::tools::info;
use crate::walk::{Expansion, Item, Visitor, Walk, is_glob};

const MAX_FILES: usize = 300_000;
const COLUMNS: [&str; 7] = ["path", "folder", "name", "extension", "bytes", "modified", "days_old"];
/// These cost a read of each file, so a table has them only if its statement names them.
const TAKEN: &str = "taken";
const COPY_OF: &str = "copy_of";
const ALSO_AT: &str = "also_at";
/// What Windows keeps beside people's files.
const SYSTEM_FILES: [&str; 2] = ["thumbs.db", "desktop.ini"];

struct File {
    path: PathBuf,
    meta: Metadata,
    is_in_cloud: bool,
}

/// Collects the files that a file manager would show.
#[derive(Default)]
struct Collector(Mutex<Vec<File>>);

fn is_hidden(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.starts_with('.') || name.starts_with("~$") || SYSTEM_FILES.contains(&name.as_str())
}

impl Visitor for Collector {
    fn wants(&self, folder: &Path) -> bool {
        !is_hidden(folder) && self.0.lock().len() <= MAX_FILES
    }

    fn visit(&self, dir: &Dir, item: &Item, path: &Path) {
        if item.kind == Kind::File
            && !is_hidden(path)
            && let Ok(meta) = dir.symlink_metadata(&item.name)
        {
            self.0.lock().push(File {
                path: path.to_owned(),
                meta,
                is_in_cloud: cloud::is_placeholder(dir, &item.name),
            });
        }
    }
}

impl Collector {
    /// Adds a file, or all that are below a folder.
    fn add(&self, call: &Call, place: &Place, notes: &mut Vec<String>) -> Result<()> {
        let meta = place.existing()?;
        if meta.is_dir() {
            let walk = Walk::new(call.confinement, call.task, &place.path, &[], false)?;
            walk.run(call.pool()?, place.folder()?, self)?;
            notes.extend(walk.plain_notes());
        } else if meta.is_file() {
            let is_in_cloud = cloud::is_placeholder(&place.dir, &place.name);
            self.0.lock().push(File { path: place.path.clone(), meta: meta.clone(), is_in_cloud });
        }
        if self.0.lock().len() > MAX_FILES {
            refuse!("That is over {MAX_FILES} files. Name a smaller folder.");
        }
        Ok(())
    }
}

/// Each file once, in the order of `typed`, and within one folder or glob as people count.
fn gather(call: &Call, typed: &[String], notes: &mut Vec<String>) -> Result<Vec<File>> {
    let found = Collector::default();
    for typed in typed {
        let (place, start) = (call.confinement.resolve(typed, Intent::Read)?, found.0.lock().len());
        if is_glob(&place) {
            for path in Expansion::of(call.confinement, call.task, &place)?.paths {
                let place = call.confinement.follow(&path, Intent::ReadEntry)?;
                if place.kind() == Some(Kind::File)
                    && (!is_hidden(&path) || typed.contains("/.") || typed.starts_with(['.', '~']))
                {
                    found.add(call, &place, notes)?;
                }
            }
        } else {
            found.add(call, &place, notes)?;
        }
        found.0.lock()[start..]
            .sort_by_cached_key(|file| (natural_key(&file.path.to_string_lossy()), file.path.clone()));
    }
    let (mut files, mut seen) = (found.0.into_inner(), HashSet::new());
    files.retain(|file| seen.insert(file.path.clone()));
    Ok(files)
}

/// For each file that has the same content as others, all of those and itself.
fn twins<'a>(call: &Call, files: impl Iterator<Item = &'a File>) -> Result<Vec<Vec<PathBuf>>> {
    let candidate =
        |file: &File| Candidate { path: file.path.clone(), size: file.meta.len(), identity: None, hash: [0; 32] };
    let walk = Walk::new(call.confinement, call.task, &call.confinement.roots[0].path, &[], false)?;
    let alike = duplicates::alike(call, &walk, files.filter(|file| !file.is_in_cloud).map(candidate).collect())?;
    let groups = alike.chunk_by(|a, b| (a.size, a.hash) == (b.size, b.hash));
    Ok(groups.map(|group| group.iter().map(|file| file.path.clone()).collect()).collect())
}

/// For each spare copy among `files`, the one to keep. Copies are mostly named by adding to a name, so that is the one with
/// the shortest, and then the oldest.
fn originals(call: &Call, files: &[File]) -> Result<HashMap<PathBuf, PathBuf>> {
    let times: HashMap<_, _> =
        files.iter().map(|file| (&file.path, os::modified(&file.meta).map(|time| time / 1_000_000_000))).collect();
    let mut originals = HashMap::new();
    for mut group in twins(call, files.iter())? {
        group.sort_by_cached_key(|path| {
            (path.file_name().map(|name| name.len()), times[path], path.as_os_str().len(), path.clone())
        });
        originals.extend(group[1..].iter().map(|copy| (copy.clone(), group[0].clone())));
    }
    Ok(originals)
}

/// For each of `files`, one with the same content that is not among them.
fn copies_elsewhere(call: &Call, files: &[File], notes: &mut Vec<String>) -> Result<HashMap<PathBuf, PathBuf>> {
    let all = Collector::default();
    for root in call.confinement.tops() {
        all.add(call, &call.confinement.follow(&root.path, Intent::Read)?, notes)?;
    }
    let (own, sizes): (HashSet<_>, HashSet<_>) = files.iter().map(|file| (&file.path, file.meta.len())).unzip();
    let all = all.0.into_inner();
    let others = all.iter().filter(|file| sizes.contains(&file.meta.len()) && !own.contains(&file.path));
    let mut elsewhere = HashMap::new();
    for group in twins(call, files.iter().chain(others))? {
        if let Some(other) = group.iter().find(|path| !own.contains(path)) {
            elsewhere.extend(group.iter().map(|path| (path.clone(), other.clone())));
        }
    }
    Ok(elsewhere)
}

fn row(call: &Call, File { path, meta, .. }: &File, now: DateTime<Local>) -> Vec<Value> {
    let brief = call.confinement.brief(path);
    let name = path.file_name().unwrap_or_default();
    let folder = brief.rsplit_once('/').map_or(".", |(folder, _)| folder).to_owned();
    let texts = [brief.clone(), folder, shown(name), extension(name).unwrap_or_default().to_lowercase()];
    let modified = os::modified(meta).map(|time| DateTime::from_timestamp_nanos(time).with_timezone(&Local));
    let facts = [
        Value::Integer(meta.len() as i64),
        modified.map_or(Value::Null, |time| Value::Text(time.format("%Y-%m-%d %H:%M:%S").to_string())),
        modified.map_or(Value::Null, |time| Value::Integer((now - time).num_days())),
    ];
    texts.map(Value::Text).into_iter().chain(facts).collect()
}

pub(in crate::tools) fn query(call: &Call, Arguments { paths, sql, data }: Arguments) -> Result<Reply> {
    let mut notes = Vec::new();
    let files = gather(call, &paths.0, &mut notes)?;
    let sql = given(sql).unwrap_or_else(|| WHOLE_TABLE.to_owned());
    let (mut headings, now) = (COLUMNS.map(str::to_owned).to_vec(), Local::now());
    let mut rows: Vec<_> = files.iter().map(|file| row(call, file, now)).collect();
    let mut add = |heading: &str, value: &dyn Fn(&File) -> Option<String>| {
        headings.push(heading.to_owned());
        rows.iter_mut().zip(&files).for_each(|(row, file)| row.push(value(file).map_or(Value::Null, Value::Text)));
    };
    let lower = sql.to_lowercase();
    if lower.contains(TAKEN) {
        add(TAKEN, &|file| {
            let place = call.confinement.follow(&file.path, Intent::Read).ok().filter(|_| !file.is_in_cloud);
            info::taken(&place.filter(|_| call.task.advance(1).is_ok())?.file(Access::Read).ok()?.0)
        });
    }
    if lower.contains(COPY_OF) {
        let originals = originals(call, &files)?;
        add(COPY_OF, &|file| Some(call.confinement.brief(originals.get(&file.path)?)));
    }
    if lower.contains(ALSO_AT) {
        let elsewhere = copies_elsewhere(call, &files, &mut notes)?;
        add(ALSO_AT, &|file| Some(call.confinement.brief(elsewhere.get(&file.path)?)));
    }
    let dates: Vec<_> = (0..headings.len()).filter(|at| ["modified", TAKEN].contains(&&*headings[*at])).collect();
    let table = tables::from_rows(headings, &dates, rows.into_iter()).map_err(|error| load::failure(None, error))?;
    let mut reply = answer(call, &Catalog::of("files", table), Some(&sql), data == Some(true))?;
    reply.details.query.iter_mut().for_each(|query| query.passed_over.clone_from(&notes));
    Ok(reply.noting(notes))
}
