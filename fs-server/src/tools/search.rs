//! `search_files`: finding entries by name, size and age.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::SystemTime;

use cap_std::fs::{Dir, Metadata};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::duplicates::{self, Candidate};
use super::list::{behind_link, local_time, readable};
use crate::call::Call;
use crate::confinement::Intent;
use crate::confinement::spelling::one_line;
use crate::error::Result;
use crate::os::{self, Kind};
use crate::reply::Reply;
use crate::walk::{Item, Page, Passed, Patterns, Visitor, Walk};

const DAY_NANOSECONDS: f64 = 86_400e9;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Arguments {
    /// Directory to search
    path: String,
    /// A glob such as *.ts, or a word in the name
    pattern: Option<String>,
    sort_by: Option<Order>,
    /// In bytes
    min_size: Option<u64>,
    max_size: Option<u64>,
    older_than_days: Option<f64>,
    newer_than_days: Option<f64>,
    /// Group the files that have the same content
    duplicates: Option<bool>,
    /// Globs to leave out
    exclude_patterns: Option<Vec<String>>,
    /// Also search what .gitignore hides
    include_ignored: Option<bool>,
    /// Where to go on, when a cut reply says so
    after: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Order {
    Name,
    Modified,
    Size,
}

/// The sizes and the times of change that are wanted. With either, only files are found.
struct Bounds {
    sizes: Option<RangeInclusive<u64>>,
    times: Option<RangeInclusive<i64>>,
}

impl Bounds {
    /// Models fill unused numbers with 0.
    fn new(arguments: &Arguments) -> Self {
        let now = os::nanoseconds(SystemTime::now()).unwrap_or(0);
        let [least, most] = [arguments.min_size, arguments.max_size].map(|size| size.filter(|size| *size > 0));
        let time = |days: Option<f64>| {
            days.filter(|days| *days > 0.0).map(|days| now.saturating_sub((days * DAY_NANOSECONDS) as i64))
        };
        let [first, last] = [arguments.newer_than_days, arguments.older_than_days].map(time);
        Self {
            sizes: least.or(most).map(|_| least.unwrap_or(0)..=most.unwrap_or(u64::MAX)),
            times: first.or(last).map(|_| first.unwrap_or(i64::MIN)..=last.unwrap_or(i64::MAX)),
        }
    }

    fn hold(&self, meta: &Metadata) -> bool {
        self.sizes.as_ref().is_none_or(|sizes| meta.is_file() && sizes.contains(&meta.len()))
            && self
                .times
                .as_ref()
                .is_none_or(|times| meta.is_file() && os::modified(meta).is_some_and(|time| times.contains(&time)))
    }
}

struct Finder<'a> {
    /// One for each thread, since a shared matcher is slow to all but its first user.
    patterns: Vec<Patterns>,
    page: Page,
    order: Order,
    bounds: Bounds,
    /// The files to compare, if duplicates are wanted.
    candidates: Option<Mutex<Vec<Candidate>>>,
    call: &'a Call<'a>,
    walk: &'a Walk<'a>,
}

impl Finder<'_> {
    fn add(&self, path: &Path, meta: &Metadata) {
        let size =
            (self.order == Order::Size || self.bounds.sizes.is_some()).then(|| format!("  {}", readable(meta.len())));
        let time = (self.order == Order::Modified || self.bounds.times.is_some())
            .then(|| format!("  {}", local_time(meta.modified())));
        let row = format!("{}{}{}", one_line(path), size.unwrap_or_default(), time.unwrap_or_default());
        // A page is in the order of its paths, so the age or the size goes first in one.
        let key = |rank: u64| {
            Path::new(&format!("{rank:020}")).join(self.call.confinement.brief(path).trim_start_matches('/'))
        };
        match self.order {
            Order::Name => self.page.add(path, 0, row),
            Order::Modified => self.page.add(&key(i64::MAX.abs_diff(os::modified(meta).unwrap_or(0))), 0, row),
            Order::Size => meta.is_file() && self.page.add(&key(u64::MAX - meta.len()), 0, row),
        };
    }
}

impl Visitor for Finder<'_> {
    fn wants(&self, folder: &Path) -> bool {
        self.order != Order::Name || self.candidates.is_some() || self.page.wants(folder)
    }

    fn visit(&self, dir: &Dir, item: &Item, path: &Path) {
        if item.kind == Kind::Link
            && behind_link(self.call, path).is_none_or(|place| place.kind() == Some(Kind::Folder))
        {
            self.walk.pass(Passed::Link, path);
        }
        if !self.patterns[rayon::current_thread_index().unwrap_or(0)].matches(path) {
            return;
        } else if self.order == Order::Name
            && self.candidates.is_none()
            && self.bounds.sizes.is_none()
            && self.bounds.times.is_none()
        {
            self.page.add(path, 0, one_line(path));
            return;
        }
        let Some(meta) = dir.symlink_metadata(&item.name).ok().filter(|meta| self.bounds.hold(meta)) else { return };
        match &self.candidates {
            None => self.add(path, &meta),
            Some(_) if !meta.is_file() => {}
            Some(_) if crate::cloud::is_placeholder(dir, &item.name) => self.walk.pass(Passed::Cloud, path),
            Some(files) => files.lock().push(Candidate {
                path: path.to_owned(),
                size: meta.len(),
                identity: os::identity(&meta),
                hash: [0; 32],
            }),
        }
    }
}

pub(super) fn run(call: &Call, arguments: Arguments) -> Result<Reply> {
    let place = call.confinement.resolve(&arguments.path, Intent::Read)?;
    let pool = call.pool()?;
    let exclude = arguments.exclude_patterns.as_deref().unwrap_or_default();
    let walk = Walk::new(call.confinement, call.task, &place.path, exclude, arguments.include_ignored == Some(true))?;
    let patterns = (0..pool.current_num_threads())
        .map(|_| Patterns::search(arguments.pattern.as_deref().unwrap_or("*"), &place.path));
    let (order, after) = (arguments.sort_by.unwrap_or(Order::Name), arguments.after.as_deref());
    let finder = Finder {
        patterns: patterns.collect::<Result<_>>()?,
        page: Page::of_paths(if order == Order::Name { &place.path } else { Path::new("") }, after, call.budget()),
        order,
        bounds: Bounds::new(&arguments),
        candidates: (arguments.duplicates == Some(true)).then(Mutex::default),
        call,
        walk: &walk,
    };
    walk.run(pool, place.folder()?, &finder)?;
    match finder.candidates {
        Some(files) => duplicates::reply(call, &walk, files.into_inner(), after),
        None => Ok(finder.page.finish(walk.notes())),
    }
}
