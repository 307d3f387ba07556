//! `directory_tree`. It fills the reply level by level, so a cut tree is still valid JSON and shows the top.

use std::collections::VecDeque;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::list::behind_link;
use crate::call::Call;
use crate::confinement::{Intent, descend};
use crate::error::{At, Result};
use crate::os::{self, Kind};
use crate::reply::Reply;
use crate::walk::Walk;

/// Deeper JSON than this passes what common parsers take.
const MAX_DEPTH: usize = 50;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Arguments {
    path: String,
    /// Globs to leave out
    exclude_patterns: Option<Vec<String>>,
    /// Levels to show
    depth: Option<usize>,
    /// Also show what .gitignore hides
    include_ignored: Option<bool>,
}

struct Node {
    name: String,
    is_folder: bool,
    /// `None` for a folder that was not read.
    children: Option<std::ops::Range<usize>>,
}

fn render(nodes: &[Node], range: std::ops::Range<usize>) -> Value {
    let node = |node: &Node| {
        let mut value = json!({"name": node.name, "type": if node.is_folder { "directory" } else { "file" }});
        if let Some(children) = &node.children {
            value["children"] = render(nodes, children.clone());
        }
        value
    };
    nodes[range].iter().map(node).collect()
}

pub(super) fn run(call: &Call, arguments: Arguments) -> Result<Reply> {
    let place = call.confinement.resolve(&arguments.path, Intent::Read)?;
    let top = place.folder()?;
    let exclude = arguments.exclude_patterns.unwrap_or_default();
    let walk = Walk::new(call.confinement, call.task, &place.path, &exclude, arguments.include_ignored == Some(true))?;
    let wanted = arguments.depth.filter(|depth| *depth > 0).unwrap_or(usize::MAX);
    let mut nodes = vec![Node { name: String::new(), is_folder: true, children: None }];
    let mut pending = VecDeque::from([(0, PathBuf::new(), walk.inherited_ignores())]);
    let mut used = 0;
    let mut cut = None;
    while used <= call.budget()
        && let Some((index, relative, ignores)) = pending.pop_front()
    {
        let path = crate::change::tree::below(&place.path, &relative);
        let depth = relative.iter().count() + 1;
        let dir = descend(&top, &relative).and_then(|dir| os::open_folder(&dir, ".".as_ref())).at(&path);
        let (mut items, ignores) = match dir.and_then(|dir| walk.read(&dir, &path, &ignores)) {
            Ok(read) => read,
            Err(error) => {
                call.task.check()?;
                walk.skip(&error);
                continue;
            }
        };
        items.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let first = nodes.len();
        for item in items {
            let name = crate::confinement::spelling::shown(&item.name);
            let is_folder = item.kind == Kind::Folder
                || (item.kind == Kind::Link
                    && behind_link(call, &path.join(&item.name)).and_then(|place| place.kind()) == Some(Kind::Folder));
            // The size of the entry as indented JSON.
            used += Value::from(&*name).to_string().len() + if is_folder { 46 + 24 * depth } else { 27 + 16 * depth };
            if used > call.budget() || depth > MAX_DEPTH {
                cut = Some(path.clone());
                break;
            } else if item.kind == Kind::Folder && depth < wanted {
                pending.push_back((nodes.len(), relative.join(&item.name), ignores.clone()));
            }
            nodes.push(Node { name, is_folder, children: None });
        }
        nodes[index].children = Some(first..nodes.len());
    }
    let cut = cut.map(|path| {
        let path = path.display();
        format!("Cut inside {path}. Folders without children were not read. For the rest, give a subfolder as path, or use list_directory.")
    });
    let tree = render(&nodes, nodes[0].children.clone().unwrap_or_default());
    Ok(Reply::new(format!("{tree:#}")).noting(cut.into_iter().chain(walk.notes())))
}
