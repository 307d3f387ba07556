//! Showing the model where it is: the date, the folder's names, and the passages that match the request.

use mcp_core::extension::{ContextRequest, Source};
use plumbing::text::clip;

use super::tags::{inert, passage};
use crate::agent::setup::RunContext;
use crate::conversation::entry::Briefing;
use crate::conversation::seen::File;
use crate::tools::catalog::{Catalog, name_prefix};

pub(crate) const FILES: &str = "Files: ";
pub(crate) const PASSAGES: &str = "Data from the files:\n";
const PASSAGE_BYTES: usize = 800;
const MAX_QUERY_BYTES: usize = 4000;

/// What the servers have for one request.
#[derive(Default)]
pub(crate) struct Overview {
    pub briefing: Briefing,
    /// The files whose whole text it shows.
    pub whole_files: Vec<File>,
    /// Whether it says that a file which the request names is not there.
    pub tells_of_absence: bool,
    /// Each passage that it shows.
    pub shown: Vec<(crate::Source, String)>,
    /// What it was made from, if one server gave all of it.
    pub source: Option<Source>,
}

/// A source, with the server that gave it and what the names of its tools begin with.
struct Found {
    server: String,
    prefix: String,
    source: Source,
}

fn joined<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(|name| inert(name)).collect::<Vec<_>>().join(", ")
}

impl Found {
    fn remark(&self) -> String {
        if self.prefix.is_empty() { String::new() } else { format!(" (for the tools {}__*)", inert(&self.prefix)) }
    }

    fn names(&self, with_folder: bool) -> String {
        let Source { entries, unlisted, folders, is_partial, .. } = &self.source;
        let name = |entry: &mcp_core::extension::Entry| match entry.files {
            None => inert(&entry.path),
            Some(count) => format!("{}/ ({count} files)", inert(&entry.path)),
        };
        let mut names: Vec<_> = entries.iter().map(name).collect();
        names.extend((*unlisted > 0).then(|| format!("and {unlisted} more")));
        let list = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        let folder =
            if with_folder { format!("Folder: {}{}\n", joined(folders), self.remark()) } else { String::new() };
        let partial = if *is_partial { " (The folder is too large to show or search whole.)" } else { "" };
        format!("{folder}{FILES}{list}{partial}\n")
    }
}

async fn sources(cx: &RunContext<'_>, catalog: &Catalog, request: &str) -> Vec<Found> {
    let servers = catalog.servers_with_context();
    // At four bytes a token, each part takes at most a sixteenth of the context.
    let share = |bytes: usize| bytes.min(cx.context_size() / 4) / servers.len();
    let ask = async |server: &&str| {
        let mut wanted = ContextRequest::default();
        wanted.tools = catalog.revealing(server).map(|tool| tool.tool.name.to_string()).collect();
        wanted.query = clip(request, MAX_QUERY_BYTES).to_owned();
        wanted.name_bytes = share(cx.profile.name_bytes);
        wanted.passage_bytes = if cx.profile.gets_passages { share(PASSAGE_BYTES) } else { 0 };
        let context = cx.setup.hub.context(server, &wanted).await;
        let context =
            context.inspect_err(|error| cx.reporter.notice(format!("the model is not shown the folder: {error}")));
        let found = |source: Source| {
            let tool = catalog.revealing(server).find(|tool| tool.tool.name == source.tool);
            let prefix = tool.map_or("", |tool| name_prefix(&tool.name)).to_owned();
            Found { server: (*server).to_owned(), prefix, source }
        };
        context.unwrap_or_default().sources.into_iter().map(found).collect::<Vec<_>>()
    };
    futures::future::join_all(servers.iter().map(ask)).await.into_iter().flatten().collect()
}

pub(crate) async fn of(cx: &RunContext<'_>, catalog: &Catalog, request: &str) -> Overview {
    let all = if cx.profile.gets_overview { sources(cx, catalog, request).await } else { Vec::new() };
    let Some(first) = all.first() else { return Overview::default() };
    let with_folder = cx.profile.gets_folder_path || all.len() > 1 || !first.prefix.is_empty();
    let mut overview = Overview::default();
    let Briefing { names, passages, hints, .. } = &mut overview.briefing;
    *names = chrono::Local::now().format("Date: %a %Y-%m-%d\n").to_string();
    for found in &all {
        names.push_str(&found.names(with_folder));
        for shown in found.source.passages.iter().filter(|_| cx.profile.gets_passages) {
            passages.push(passage(shown, &found.remark()));
            overview.shown.push((crate::Source::file(&shown.path, shown.places.clone()), shown.text.clone()));
            overview.whole_files.extend(shown.is_whole.then(|| File::new(&found.server, &shown.uri)));
        }
    }
    let is_nowhere = |name: &&String| all.iter().all(|found| found.source.absent.contains(name));
    let absent = joined(first.source.absent.iter().filter(is_nowhere));
    overview.tells_of_absence = !absent.is_empty();
    for (lead, names, end) in [
        ("Also here: ", joined(all.iter().flat_map(|found| &found.source.named)), ""),
        ("There is no file named ", absent, "."),
        (
            "These match, and could not be read, or not all: ",
            joined(all.iter().flat_map(|found| &found.source.unreadable)),
            "",
        ),
        ("Not shown, as they may hold secrets: ", joined(all.iter().flat_map(|found| &found.source.withheld)), ""),
    ] {
        if !names.is_empty() {
            hints.push_str(&format!("{lead}{names}{end}\n"));
        }
    }
    // A model that works by parts is asked about these by itself.
    for group in all.iter().flat_map(|found| &found.source.rivals).filter(|_| !cx.profile.gets_parts) {
        hints.push_str(&format!(
            "If I speak of one of these and do not say which, ask before you change any: {}\n",
            joined(group)
        ));
    }
    overview.source = Some(first.source.clone()).filter(|_| all.len() == 1);
    overview
}

/// The text that goes before a request. A conversation may have begun with a model that gets passages.
pub(crate) fn worded(briefing: &Briefing, with_passages: bool) -> String {
    let mut text = briefing.names.clone();
    if with_passages && !briefing.passages.is_empty() {
        text.push_str(PASSAGES);
        text.push_str(&briefing.passages.concat());
    }
    text.push_str(&briefing.hints);
    text.push_str(&briefing.recalled);
    if text.is_empty() { text } else { text + "\n" }
}
