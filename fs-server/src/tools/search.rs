//! `search_files`: finding entries by name.

use std::path::Path;

use cap_std::fs::Dir;
use mcp_core::rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::Deserialize;

use super::list::one_line;
use super::{Call, reply};
use crate::error::Result;
use crate::sandbox::Intent;
use crate::walk::{Item, Page, Patterns, Visitor, Walk};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Arguments {
    /// Directory to search
    path: String,
    /// A glob such as *.ts, or a word in the name
    pattern: String,
    /// Globs to leave out
    exclude_patterns: Option<Vec<String>>,
    /// Also search what .gitignore hides
    include_ignored: Option<bool>,
    /// Where to go on, when a cut reply says so
    after: Option<String>,
}

struct Finder {
    /// One for each thread, since a shared matcher is slow to all but its first user.
    patterns: Vec<Patterns>,
    page: Page,
}

impl Visitor for Finder {
    fn wants(&self, folder: &Path) -> bool {
        self.page.wants(folder)
    }

    fn visit(&self, _: &Dir, _: &Item, path: &Path) {
        if self.patterns[rayon::current_thread_index().unwrap_or(0)].matches(path) {
            self.page.add(path, 0, one_line(path.as_os_str()));
        }
    }
}

pub(super) fn run(call: &Call, arguments: Arguments) -> Result<CallToolResult> {
    let (place, pool) = (call.sandbox.resolve(&arguments.path, Intent::Read)?, call.pool()?);
    let exclude = arguments.exclude_patterns.unwrap_or_default();
    let walk = Walk::new(call.sandbox, call.task, &place.path, &exclude, arguments.include_ignored == Some(true))?;
    let patterns = (0..pool.current_num_threads()).map(|_| Patterns::search(&arguments.pattern, &place.path));
    let page = Page::new(&place.path, arguments.after.as_deref(), false, call.budget());
    let finder = Finder { patterns: patterns.collect::<Result<_>>()?, page };
    walk.run(pool, place.folder()?, &finder)?;
    let (text, more) = finder.page.finish();
    reply(text, more.into_iter().chain(walk.notes()))
}
