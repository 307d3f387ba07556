//! From a table of files and a rule to a plan, and checking that before anyone sees it.

use std::collections::{BTreeSet, HashMap, HashSet};

use tables::{Rows, Template, Value};

use super::Arguments;
pub(crate) use super::facts::stem;
use crate::tools::files::Halt;
use crate::tools::files::server::Files;
use crate::{FileAction, FilePlan, PlannedFile};

const COUNTER: &str = "n";
const MAX_EXTENSION_LETTERS: usize = 5;
const MAX_LISTED_FOLDERS: usize = 500;
const MAX_OWN_ENDING_BYTES: usize = 12;
/// A question that picks every one of this many files for deletion has more likely been misread than not.
const SUSPECT_COUNT: usize = 3;

pub(super) struct Planned {
    pub plan: FilePlan,
    /// A sentence for each file that the rule gives no place.
    pub left: Vec<String>,
}

fn refuse<T>(why: impl std::fmt::Display) -> Result<T, Halt> {
    Err(Halt::because(format!("{why} Nothing was changed.")))
}

/// With a column that counts its rows, unless it has one of that name.
fn counted(rows: &Rows) -> Rows {
    let mut rows = rows.clone();
    if rows.names.iter().all(|name| !name.eq_ignore_ascii_case(COUNTER)) {
        rows.names.push(COUNTER.to_owned());
        rows.values.iter_mut().zip(1..).for_each(|(row, count)| row.push(Value::Integer(count)));
    }
    rows
}

fn path_column(rows: &Rows) -> Result<usize, Halt> {
    rows.names
        .iter()
        .position(|name| name.eq_ignore_ascii_case("path"))
        .map_or_else(|| refuse("For a change, sql must give the column path."), Ok)
}

/// Refuses a rule that names a column which the result lacks.
pub(super) fn check_rules(given: &Arguments, rows: &Rows) -> Result<(), Halt> {
    if given.is_for_a_plan() {
        path_column(rows)?;
    }
    let rows = counted(rows);
    for rule in [&given.rename_to, &given.move_to, &given.copy_to].into_iter().flatten() {
        Template::in_braces(rule, &rows)?;
    }
    Ok(())
}

/// The extension of a name or a rule, with its dot.
pub(crate) fn ending(name: &str) -> Option<&str> {
    let ending = &name[stem(name).len()..];
    let letters = ending.strip_prefix('.')?;
    let is_one = letters.len() <= MAX_EXTENSION_LETTERS && letters.chars().all(|letter| letter.is_ascii_alphanumeric());
    (is_one && letters.contains(|letter: char| letter.is_ascii_alphabetic())).then_some(ending)
}

/// The extension of a file that is there. It may be long, as `.numbers` is, or have two parts.
fn own_ending(name: &str) -> Option<&str> {
    let short = stem(name).strip_suffix(".tar").unwrap_or(stem(name));
    let own = &name[short.len()..];
    let is_one = own.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '.');
    (is_one && own.len() <= MAX_OWN_ENDING_BYTES && own.contains(|letter: char| letter.is_ascii_alphabetic()))
        .then_some(own)
}

/// The extension that a rule spells out. In `{n} Amazon.de` it is rather the end of a word.
fn ruled_ending(rule: &str) -> Option<&str> {
    ending(rule).filter(|_| !rule.contains('{') || stem(rule).ends_with('}'))
}

/// `name` with the extension of `old`, unless it has that, or `rule` spells out another.
fn with_extension(name: String, old: &str, rule: &str) -> String {
    match own_ending(old).filter(|_| ruled_ending(rule).is_none()) {
        Some(own) if name.to_lowercase().ends_with(&own.to_lowercase()) => name,
        // `{stem}` ends in the first of two parts.
        Some(own) => name.strip_suffix(&own[..own.rfind('.').unwrap_or(0)]).unwrap_or(&name).to_owned() + own,
        None => name,
    }
}

/// The paths that are in use, in lower case, each with the last number that was tried for it.
struct Taken(HashMap<String, usize>);

impl Taken {
    /// Takes `path`, or else the same with a number after its stem.
    fn vacant(&mut self, path: String) -> String {
        let own = own_ending(path.rsplit('/').next().unwrap_or_default()).unwrap_or_default();
        let mut tried = path.clone();
        while self.0.contains_key(&tried.to_lowercase()) {
            let number = self.0.entry(path.to_lowercase()).or_default();
            *number += 1;
            tried = format!("{} ({number}){own}", &path[..path.len() - own.len()]);
        }
        self.0.insert(tried.to_lowercase(), 1);
        tried
    }
}

fn moves(given: &Arguments, rows: &Rows, chosen: &[(String, &Vec<Value>)], all: &[String]) -> Result<Planned, Halt> {
    let template = |rule: &'_ Option<String>| {
        rule.as_deref().map(|rule| Template::in_braces(rule, rows).map(|it| it.is_fixed())).transpose()
    };
    let folder_rule = given.move_to.as_ref().or(given.copy_to.as_ref());
    if template(&given.rename_to)? == Some(true)
        && chosen.len() > 1
        && folder_rule.is_none_or(|rule| !rule.contains('{'))
    {
        return refuse("The rule gives every file the same name. Put a column or {n} into it.");
    }
    let endings: HashSet<_> = chosen.iter().map(|(path, _)| ending(path).map(str::to_lowercase)).collect();
    if let Some(own) = given.rename_to.as_deref().and_then(ruled_ending).filter(|_| endings.len() > 1) {
        return refuse(format!(
            "The files are of several types, and the rule would give all of them the extension {own}. Leave it out."
        ));
    }
    let name_rule = given.rename_to.as_deref().map(|rule| Template::in_braces(rule, rows)).transpose()?;
    let folder_rule = folder_rule.map(|rule| Template::in_braces(rule, rows)).transpose()?;
    let destination = |path: &str, row: &[Value]| {
        let (folder, old) = path.rsplit_once('/').unwrap_or((".", path));
        let folder = folder_rule.as_ref().map_or(Ok(folder.to_owned()), |rule| rule.path(row))?;
        let rule = given.rename_to.as_deref().unwrap_or_default();
        let name = name_rule
            .as_ref()
            .map_or(Ok(old.to_owned()), |own| own.path(row).map(|name| with_extension(name, old, rule)))?;
        let whole = format!("{}/{name}", folder.trim_end_matches('/'));
        Ok::<_, tables::Error>(whole.strip_prefix("./").unwrap_or(&whole).to_owned())
    };
    let (mut wanted, mut left) = (Vec::new(), Vec::new());
    for (path, row) in chosen {
        match destination(path, row) {
            Ok(destination) if destination == *path => {}
            Ok(destination) => wanted.push((path, destination)),
            Err(why) => left.push(format!("{path} was left as it is. {why}")),
        }
    }
    if wanted.is_empty() {
        return refuse(left.first().map_or("Each file is where the rule puts it already.", String::as_str));
    }
    let leaving: HashSet<_> = wanted.iter().map(|(path, _)| *path).filter(|_| given.copy_to.is_none()).collect();
    let mut taken =
        Taken(all.iter().filter(|path| !leaving.contains(path)).map(|path| (path.to_lowercase(), 1)).collect());
    let planned = |(path, destination): (&String, _)| PlannedFile::new(path, Some(taken.vacant(destination)));
    let action = if given.copy_to.is_some() { FileAction::Copy } else { FileAction::Move };
    Ok(Planned { plan: FilePlan { action, files: wanted.into_iter().map(planned).collect() }, left })
}

/// The files in the folders that `plan` puts something into. The server refuses a clash that is missed here.
async fn files_beside(files: Files<'_>, plan: &FilePlan) -> Vec<String> {
    let goals = plan.files.iter().filter_map(|file| file.destination.as_deref());
    let folders: BTreeSet<_> = goals.map(|path| path.rsplit_once('/').map_or(".", |(folder, _)| folder)).collect();
    let mut found = Vec::new();
    for folder in folders.into_iter().take(MAX_LISTED_FOLDERS) {
        let listed = files.list(&[format!("{folder}/*")], "SELECT path FROM t").await.unwrap_or_default();
        found.extend(listed.values.iter().filter_map(|row| Some(row.first()?.as_str()?.to_owned())));
    }
    found
}

async fn check_deletion(files: Files<'_>, given: &Arguments, count: usize, of: usize) -> Result<(), Halt> {
    if count == of && count >= SUSPECT_COUNT && !given.questions.is_empty() {
        return refuse(format!(
            "The questions picked every one of the {count} files for deletion. If all are to go, ask none."
        ));
    }
    let everything = files.list(&[".".to_owned()], "SELECT COUNT(*) FROM t").await.ok();
    let is_everything = everything.is_some_and(|found| found.values == [[serde_json::Value::from(count)]]);
    if count > 1 && is_everything && (given.sql.is_some() || given.condition.is_some() || given.paths.len() < count) {
        return refuse(format!(
            "That would delete every one of the folder's {count} files. If all are to go, name them."
        ));
    }
    Ok(())
}

/// `all` are the files that the call names, and `unread` those of them that could not be read.
pub(super) async fn of(
    files: Files<'_>,
    given: &Arguments,
    rows: &Rows,
    all: &[String],
    unread: &[&String],
) -> Result<Planned, Halt> {
    let (column, rows) = (path_column(rows)?, counted(rows));
    let mut open: HashSet<_> = all.iter().collect();
    unread.iter().for_each(|path| _ = open.remove(path));
    // A statement could spell any path, and only those that the call names are touched.
    let chosen = rows.values.iter().map(|row| (row[column].to_string(), row)).filter(|(path, _)| open.remove(path));
    let chosen: Vec<_> = chosen.collect();
    if chosen.is_empty() {
        return refuse(format!("None of the {} files fits.", all.len()));
    } else if given.delete != Some(true) {
        let first = moves(given, &rows, &chosen, all)?;
        let taken = files_beside(files, &first.plan).await;
        return if taken.is_empty() { Ok(first) } else { moves(given, &rows, &chosen, &[all, &taken].concat()) };
    }
    check_deletion(files, given, chosen.len(), all.len()).await?;
    let files = chosen.iter().map(|(path, _)| PlannedFile::new(path, None)).collect();
    Ok(Planned { plan: FilePlan { action: FileAction::Delete, files }, left: Vec::new() })
}
