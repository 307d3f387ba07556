//! `search_files`: finding entries by name.

use std::path::Path;

use cap_std::fs::Dir;
use schemars::JsonSchema;
use serde::Deserialize;

use super::list::{behind_link, local_time};
use crate::call::Call;
use crate::confinement::Intent;
use crate::confinement::spelling::one_line;
use crate::error::Result;
use crate::os::Kind;
use crate::reply::Reply;
use crate::walk::{Item, Page, Passed, Patterns, Visitor, Walk};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Arguments {
    /// Directory to search
    path: String,
    /// A glob such as *.ts, or a word in the name
    pattern: String,
    sort_by: Option<Order>,
    /// Globs to leave out
    exclude_patterns: Option<Vec<String>>,
    /// Also search what .gitignore hides
    include_ignored: Option<bool>,
    /// Where to go on, when a cut reply says so
    after: Option<String>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Order {
    Name,
    Modified,
}

struct Finder<'a> {
    /// One for each thread, since a shared matcher is slow to all but its first user.
    patterns: Vec<Patterns>,
    page: Page,
    newest_first: bool,
    call: &'a Call<'a>,
    walk: &'a Walk<'a>,
}

impl Visitor for Finder<'_> {
    fn wants(&self, folder: &Path) -> bool {
        self.newest_first || self.page.wants(folder)
    }

    fn visit(&self, dir: &Dir, item: &Item, path: &Path) {
        if item.kind == Kind::Link
            && behind_link(self.call, path).is_none_or(|place| place.kind() == Some(Kind::Folder))
        {
            self.walk.pass(Passed::Link, path);
        }
        if !self.patterns[rayon::current_thread_index().unwrap_or(0)].matches(path) {
            return;
        }
        if !self.newest_first {
            self.page.add(path, 0, one_line(path));
        } else if let Ok(meta) = dir.symlink_metadata(&item.name) {
            // A page is in the order of its paths, so the age goes first in one.
            let age = i64::MAX.abs_diff(crate::os::modified(&meta).unwrap_or(0));
            let key = Path::new(&format!("{age:020}")).join(self.call.confinement.brief(path).trim_start_matches('/'));
            self.page.add(&key, 0, format!("{}  {}", one_line(path), local_time(meta.modified())));
        }
    }
}

pub(super) fn run(call: &Call, arguments: Arguments) -> Result<Reply> {
    let place = call.confinement.resolve(&arguments.path, Intent::Read)?;
    let pool = call.pool()?;
    let exclude = arguments.exclude_patterns.unwrap_or_default();
    let walk = Walk::new(call.confinement, call.task, &place.path, &exclude, arguments.include_ignored == Some(true))?;
    let patterns = (0..pool.current_num_threads()).map(|_| Patterns::search(&arguments.pattern, &place.path));
    let newest_first = arguments.sort_by == Some(Order::Modified);
    let page = Page::of_paths(
        if newest_first { Path::new("") } else { &place.path },
        arguments.after.as_deref(),
        call.budget(),
    );
    let finder = Finder { patterns: patterns.collect::<Result<_>>()?, page, newest_first, call, walk: &walk };
    walk.run(pool, place.folder()?, &finder)?;
    Ok(finder.page.finish(walk.notes()))
}
