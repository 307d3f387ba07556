//! Making one of the calls in a server's notes. The user's leave stands in for an approval, so only a reading tool is called.

use std::time::Duration;

use mcp_core::rmcp::model::JsonObject;
use serde_json::Value;

use crate::Source;
use crate::agent::setup::RunContext;
use crate::approval::secrets;
use crate::context::notes::ServerNotes;
use crate::tools::catalog::Catalog;
use crate::tools::items;
use crate::tools::output::Output;

pub(super) const FOLDER: &str = "{folder}";
pub(super) const NAME: &str = "{name}";
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_NAME_LETTERS: usize = 80;
const MAX_LEADS: usize = 3;
const MAX_RESULT_BYTES: usize = 1 << 20;

/// `arguments` with `new` in the place of `old`, in each text.
pub(super) fn replaced(arguments: Value, old: &str, new: &str) -> Value {
    match arguments {
        Value::String(text) if !old.is_empty() => text.replace(old, new).into(),
        Value::Array(items) => items.into_iter().map(|item| replaced(item, old, new)).collect(),
        Value::Object(members) => members.into_iter().map(|(key, member)| (key, replaced(member, old, new))).collect(),
        other => other,
    }
}

fn is_of_a_name(letter: char) -> bool {
    letter.is_alphanumeric() || "_-.".contains(letter)
}

/// A name goes into arguments, which may be code, so it must be one plain word.
fn is_plain(name: &str) -> bool {
    name.starts_with(char::is_alphanumeric)
        && name.chars().all(is_of_a_name)
        && name.len() <= MAX_NAME_LETTERS
        && !name.contains("--")
}

/// The paths to the leaves of a tree: a list of records that begin with a name, of which some hold such a list.
pub(super) fn leaves(text: &str) -> Vec<String> {
    fn below(records: &[Value], lead: &str, found: &mut Vec<String>) {
        for record in records.iter().filter_map(Value::as_object) {
            let Some(name) = record.values().next().and_then(Value::as_str).filter(|name| is_plain(name)) else {
                continue;
            };
            match record.values().find_map(Value::as_array) {
                Some(inner) => below(inner, &format!("{lead}{name}/"), found),
                None => found.push(format!("{lead}{name}")),
            }
        }
    }
    let mut found = Vec::new();
    below(&serde_json::from_str::<Vec<Value>>(text).unwrap_or_default(), "", &mut found);
    if found.iter().any(|path| path.contains('/')) { found } else { Vec::new() }
}

/// The names in a list that follow `before`.
pub(super) fn names<'a>(list: &'a str, before: &str) -> Vec<&'a str> {
    let name = |(at, _): (usize, &str)| {
        let rest = &list[at + before.len()..];
        let (name, after) = rest.split_at(rest.find(|letter| !is_of_a_name(letter)).unwrap_or(rest.len()));
        let is_whole = after.is_empty() || after.starts_with(['"', '\'', '\n', '\r', ',', '/']);
        (is_whole && is_plain(name)).then_some(name)
    };
    let mut seen = std::collections::HashSet::new();
    list.match_indices(before).filter_map(name).filter(|name| seen.insert(*name)).collect()
}

/// What stands before a name of its own in most items of `list`, such as `"name":"` or `Commit: `, and the first such name.
pub(super) fn first_name(list: &str) -> Option<(&str, &str)> {
    let items = items::of(list);
    let is_of_records =
        list.trim_start().starts_with(['[', '{']) || items.iter().filter(|item| item.contains('\n')).count() > 1;
    let last = items.last().filter(|_| is_of_records)?.trim_start_matches('{');
    let ends =
        last.char_indices().filter(|(at, letter)| letter.is_alphanumeric() && last[..*at].ends_with([' ', '"', '\'']));
    let leads = ends.map(|(at, _)| last[..at].rsplit(['\n', ',']).next().unwrap_or_default().trim_start());
    leads.filter(|lead| lead.trim_end_matches([' ', '"', '\'']).ends_with([':', ']'])).take(MAX_LEADS).find_map(
        |lead| {
            let names = names(list, lead);
            (names.len() * 2 > items.len()).then(|| (lead, names[0]))
        },
    )
}

pub(super) fn folder(cx: &RunContext) -> String {
    cx.setup.folder.as_ref().map(|folder| folder.to_string_lossy().into_owned()).unwrap_or_default()
}

/// What the call gives. `None` if it may not be made, fails or is slow.
pub(super) async fn make(
    cx: &RunContext<'_>,
    catalog: &Catalog,
    notes: &ServerNotes,
    tool: &str,
    arguments: &str,
    name: &str,
) -> Option<(Source, String)> {
    let tool = catalog.usable().iter().find(|own| own.server == notes.server && own.tool.name == tool)?;
    let arguments = Value::from(serde_json::from_str::<JsonObject>(arguments).ok()?);
    let Value::Object(arguments) = replaced(replaced(arguments, FOLDER, &folder(cx)), NAME, name) else { return None };
    let reads_only = tool.reads_only() || notes.reading.iter().any(|own| *own == tool.tool.name);
    if !reads_only || notes.may_look != Some(true) || !secrets::in_arguments(&arguments).is_empty() {
        return None;
    }
    let reply = tokio::time::timeout(PATIENCE, cx.setup.hub.call_tool(tool, arguments.clone(), |_| {})).await.ok()?;
    let output = Output::of_call(tool, &arguments, reply).await;
    (!output.is_error())
        .then(|| (Source::call(tool, &arguments), plumbing::text::clip(&output.text, MAX_RESULT_BYTES).to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_of_a_list_are_found_by_what_leads_up_to_them() {
        assert_eq!(first_name("[{'name': 'fees'}, {'name': 'boats'}]"), Some(("'name': '", "fees")));
        assert_eq!(
            first_name("Trips:\nTrip: t8\nBy: Abe\n\nTrip: t7\nBy: Abe\n\nTrip: t5\nBy: Ruth"),
            Some(("Trip: ", "t8"))
        );
        assert_eq!(first_name("The pump is off.\nOil: low"), None);
    }

    #[test]
    fn the_leaves_of_a_tree_come_with_their_paths() {
        let tree =
            r#"[{"n":"logs","in":[{"n":"may.txt"},{"n":"old","in":[]}]},{"n":".keys","in":[{"n":"a"}]},{"n":"b"}]"#;
        assert_eq!(leaves(tree), ["logs/may.txt", "b"]);
        assert_eq!(leaves(r#"[{"n":"fees"},{"n":"boats"}]"#), [""; 0]);
    }

    #[test]
    fn a_name_that_could_be_code_is_left_out() {
        let list =
            "[{'name': 'fees'}, {'name': 'x; DROP TABLE fees'}, {'name': '-rf'}, {'name': 'a--b'}, {'name': 'boats'}]";
        assert_eq!(names(list, "name': '"), ["fees", "boats"]);
    }
}
