//! Files as MCP resources.

use std::path::Path;

use cap_std::fs::Dir;
use mcp_core::rmcp::model::{ListResourcesResult, Resource};

use crate::call::Call;
use crate::confinement::Intent;
use crate::confinement::spelling::uri;
use crate::error::Result;
use crate::os::Kind;
use crate::walk::{Item, Page, Visitor, Walk};

struct Lister(Page);

impl Visitor for Lister {
    fn wants(&self, folder: &Path) -> bool {
        self.0.wants(folder)
    }

    fn visit(&self, _: &Dir, item: &Item, path: &Path) {
        if item.kind == Kind::File {
            self.0.add(path, 0, uri(path));
        }
    }
}

/// One page of the files that are not ignored, in the order of their paths. The cursor is the last one's URI.
pub(crate) fn list(call: &Call, cursor: Option<&str>) -> Result<ListResourcesResult> {
    let after = cursor.map(|cursor| url::Url::parse(cursor).ok().and_then(|url| url.to_file_path().ok()));
    if after == Some(None) {
        crate::error::refuse!("The cursor is not one that this server gave.");
    }
    let lister = Lister(Page::after_path(after.flatten(), call.budget() / 2));
    for root in &call.confinement.roots {
        if let Ok(dir) = call.confinement.follow(&root.path, Intent::Read).and_then(|place| place.folder()) {
            Walk::new(call.confinement, call.task, &root.path, &[], false)?.run(call.pool()?, dir, &lister)?;
        }
    }
    let (files, more) = lister.0.into_results();
    let resource = |(path, uri): &(std::path::PathBuf, String)| {
        let top = call.confinement.root_of(path).map_or(Path::new(""), |root| &root.path);
        Resource::new(uri, path.strip_prefix(top).unwrap_or(path).to_string_lossy())
    };
    let mut list = ListResourcesResult::with_all_items(files.iter().map(resource).collect());
    list.next_cursor = files.last().filter(|_| more).map(|(_, uri)| uri.clone());
    Ok(list)
}

/// The paths that start with `typed` in its folder, for the resource template. MCP allows 100.
pub(crate) fn complete(call: &Call, typed: &str) -> Result<Vec<String>> {
    let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let place = call.confinement.resolve(folder, Intent::Read)?;
    let walk = Walk::new(call.confinement, call.task, &place.path, &[], true)?;
    let (items, _) = walk.read(&place.folder()?, &place.path, &Default::default())?;
    let matching = items.iter().filter(|item| item.name.to_string_lossy().starts_with(start));
    let mut paths: Vec<_> = matching.map(|item| place.path.join(&item.name).to_string_lossy().into_owned()).collect();
    paths.sort_unstable();
    paths.truncate(100);
    Ok(paths)
}
