//! Grouping files that have the same content. Only those that share their size are read.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::list::readable;
use crate::call::Call;
use crate::confinement::Intent;
use crate::confinement::spelling::one_line;
use crate::error::{At, Result};
use crate::os::{self, Access};
use crate::reply::Reply;
use crate::walk::{Page, Walk};

/// Files are first told apart by so much of their start.
const START_BYTES: u64 = 16 << 10;
const BUFFER_BYTES: usize = 256 << 10;
const FILES_A_JOB: usize = 256;

pub(super) struct Candidate {
    pub path: PathBuf,
    pub size: u64,
    pub identity: Option<(u64, u64)>,
    /// Of as much as has been read.
    pub hash: [u8; 32],
}

/// Those that have the size and the hash of another.
fn keep_alike(files: &mut Vec<Candidate>) {
    let mut counts = HashMap::<_, u32>::with_capacity(files.len());
    files.iter().for_each(|file| *counts.entry((file.size, file.hash)).or_default() += 1);
    files.retain(|file| counts[&(file.size, file.hash)] > 1);
}

fn hash_of(mut file: impl Read, size: u64, buffer: &mut [u8], call: &Call) -> io::Result<[u8; 32]> {
    let (mut hasher, mut left) = (blake3::Hasher::new(), size);
    while left > 0 && call.task.check().is_ok() {
        let part = &mut buffer[..left.min(BUFFER_BYTES as u64) as usize];
        file.read_exact(part)?;
        hasher.update(part);
        left -= part.len() as u64;
    }
    Ok(hasher.finalize().into())
}

/// Hashes the first `limit` bytes of each file that has more than `known`. One that cannot be read is noted, and dropped.
fn hash_all(call: &Call, walk: &Walk, files: &mut Vec<Candidate>, known: u64, limit: u64) {
    let in_folder = |files: &mut [Candidate]| {
        let parent = files[0].path.parent().unwrap_or(Path::new(""));
        let dir = call.confinement.follow(parent, Intent::Read).and_then(|place| place.folder());
        let mut buffer =
            vec![0; files.iter().map(|file| file.size.min(limit)).max().unwrap_or(0).min(BUFFER_BYTES as u64) as usize];
        for file in files.iter_mut().filter(|file| file.size > known) {
            let opened = dir.as_ref().map_err(|error| io::Error::other(error.to_string()));
            let opened = opened.and_then(|dir| os::open(dir, file.path.file_name().unwrap_or_default(), Access::Read));
            match opened.and_then(|opened| hash_of(opened, file.size.min(limit), &mut buffer, call)).at(&file.path) {
                Ok(hash) => file.hash = hash,
                Err(error) => {
                    walk.skip(&error);
                    file.size = 0;
                }
            }
        }
    };
    let is_one_job =
        |a: &Candidate, b: &Candidate| a.path.parent() == b.path.parent() && a.size.min(limit) <= 64 * START_BYTES;
    let jobs = files.par_chunk_by_mut(is_one_job).flat_map(|files| files.par_chunks_mut(FILES_A_JOB));
    jobs.filter(|files| files.iter().any(|file| file.size > known)).for_each(in_folder);
    files.retain(|file| file.size > 0);
    keep_alike(files);
}

/// Those of `files` that have the content of another, with each group's members side by side. Empty files are left out.
pub(super) fn alike(call: &Call, walk: &Walk, mut files: Vec<Candidate>) -> Result<Vec<Candidate>> {
    files.retain(|file| file.size > 0);
    keep_alike(&mut files);
    call.pool()?.install(|| {
        files.par_sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        hash_all(call, walk, &mut files, 0, START_BYTES);
        hash_all(call, walk, &mut files, START_BYTES, u64::MAX);
    });
    call.task.check()?;
    files.sort_by_key(|file| (file.size, file.hash));
    Ok(files)
}

/// The groups among `files`, those that waste the most room first. `after` is a cursor.
pub(super) fn reply(call: &Call, walk: &Walk, files: Vec<Candidate>, after: Option<&str>) -> Result<Reply> {
    let (all, empty) = (files.len(), files.iter().filter(|file| file.size == 0).count());
    let files = alike(call, walk, files)?;
    let page = Page::of_paths(Path::new(""), after, call.budget().saturating_sub(200));
    let (mut groups, mut copies, mut wasted) = (0, 0, 0);
    for group in files.chunk_by(|a, b| (a.size, a.hash) == (b.size, b.hash)) {
        // Two names of one file take no more room than one.
        let stored: HashSet<_> = group.iter().map(|file| file.identity.ok_or(&file.path)).collect();
        let bytes = group[0].size * (stored.len() as u64 - 1);
        (groups, copies, wasted) = (groups + 1, copies + group.len() - 1, wasted + bytes);
        // A page is in the order of its keys.
        let key =
            PathBuf::from(format!("{:020}-{}", u64::MAX - bytes, &blake3::Hash::from(group[0].hash).to_hex()[..16]));
        if page.wants(&key) {
            let heading = format!("\n{} files with the same {}:", group.len(), readable(group[0].size));
            page.add(&key, 0, call.listed(heading, group.iter().map(|file| one_line(&file.path))));
        }
    }
    let mut reply = page
        .finish(walk.notes().into_iter().chain((empty > 0).then(|| format!("{empty} empty files were not compared."))));
    reply.text = match groups {
        0 => format!("No two of the {all} files have the same content."),
        _ => format!(
            "{groups} groups among {all} files, with {copies} spare copies that take {}.\n{}",
            readable(wasted),
            reply.text
        ),
    };
    Ok(reply)
}
