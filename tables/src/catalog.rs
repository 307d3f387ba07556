//! The tables of some files, under the names that SQL knows them by.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use crate::error::Result;
use crate::table::{Table, unique};
use crate::value::fold;

/// The name of the table that is alone, or that holds all of a glob's files.
pub(crate) const ONLY: &str = "t";
const NAMED_FILES: usize = 5;

/// One file's tables.
pub struct Source {
    /// The file's path as a user reads it, with `/`.
    pub file: String,
    /// In the file's order.
    pub tables: Vec<Arc<Table>>,
}

pub(crate) struct Entry {
    /// The first is the one that is shown. It needs no quotes.
    pub names: Vec<String>,
    /// Where its rows are from, in words.
    pub origin: String,
    pub table: Arc<Table>,
    /// Whether its rows are also in a union.
    pub is_member: bool,
}

/// A table as a statement knows it.
#[derive(Debug, Clone, PartialEq)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Outline {
    pub name: String,
    pub columns: Vec<String>,
    pub rows: usize,
}

/// The tables that one statement can use.
pub struct Catalog {
    pub(crate) entries: Vec<Entry>,
}

/// `name` with nothing that needs quotes.
fn plain(name: &str) -> String {
    let words: Vec<_> = name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let joined = words.join("_");
    if crate::sql::identifier(&joined) == joined { joined } else { format!("{ONLY}_{joined}") }
}

fn some_of(files: &[&str]) -> String {
    let more = files.len().saturating_sub(NAMED_FILES);
    files[..files.len() - more].join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// The names that a table could have, the best first.
fn names(source: &Source, table: &Table) -> Vec<String> {
    let file = source.file.rsplit('/').next().unwrap_or_default();
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let path = source.file.strip_suffix(&file[stem.len()..]).unwrap_or_default();
    let mut names = match table.part.as_deref() {
        Some(part) if source.tables.iter().any(|other| other.part != table.part) => {
            vec![part.to_owned(), format!("{stem}_{part}"), format!("{path}_{part}")]
        }
        part => [stem, path, file, &source.file].into_iter().chain(part).map(str::to_owned).collect(),
    };
    names.splice(0..0, names.iter().map(|name| plain(name)).collect::<Vec<_>>());
    names
}

impl Catalog {
    /// Tables of different files that have the same columns are also one, with a column for the file.
    pub fn new(sources: &[Source]) -> Result<Self> {
        let all: Vec<_> = sources
            .iter()
            .flat_map(|source| source.tables.iter().map(move |table| (source, table, names(source, table))))
            .collect();
        // A name that tables of two files could have goes to neither.
        let mut claims = std::collections::HashMap::<_, HashSet<_>>::new();
        for (source, _, names) in &all {
            names.iter().for_each(|name| _ = claims.entry(fold(name).into_owned()).or_default().insert(&source.file));
        }
        let mut taken = HashSet::new();
        let mut entries = Vec::new();
        let mut groups = Vec::<((BTreeSet<String>, Option<&str>), Vec<usize>)>::new();
        for (source, table, names) in &all {
            let own: Vec<_> = names.iter().filter(|name| claims[&*fold(name)].len() == 1).collect();
            let shown = unique(&plain(own.first().copied().unwrap_or(&names[0])), &mut taken);
            let others = own.into_iter().filter(|name| taken.insert(fold(name).into_owned())).cloned();
            let part = table.part.as_deref().filter(|_| source.tables.len() > 1);
            let origin = part.map_or(source.file.clone(), |part| format!("{}, {part}", source.file));
            let key = (table.columns.iter().map(|column| fold(&column.name).into_owned()).collect(), part);
            match groups
                .iter_mut()
                .find(|(other, members)| *other == key && members.iter().all(|at| all[*at].0.file != source.file))
            {
                Some((_, members)) => members.push(entries.len()),
                None => groups.push((key, vec![entries.len()])),
            }
            entries.push(Entry {
                names: [shown].into_iter().chain(others).collect(),
                origin,
                table: Arc::clone(table),
                is_member: false,
            });
        }
        // A sheet of one column beside a wider one holds notes, or the entries of a list box.
        let has_wide = all.iter().any(|(_, table, _)| table.columns.len() > 1);
        let mut main = entries.iter_mut().filter(|entry| entry.table.columns.len() > 1 || !has_wide);
        if let Some(first) = main.next()
            && sources.len() == 1
            && main.all(|other| other.table.part == first.table.part)
            && taken.insert(ONLY.to_owned())
        {
            first.names.push(ONLY.to_owned());
        }
        groups.retain(|(_, members)| members.len() > 1);
        groups.sort_by_key(|(_, members)| std::cmp::Reverse(members.len()));
        let mut unions = Vec::new();
        for ((_, part), members) in groups {
            let tables: Vec<_> = members.iter().map(|at| (all[*at].0.file.as_str(), &**all[*at].1)).collect();
            let files: Vec<_> = tables.iter().map(|(file, _)| *file).collect();
            let mut table = Table::union(&tables)?;
            let inside: HashSet<_> = files.iter().collect();
            let others: Vec<_> =
                sources.iter().map(|source| source.file.as_str()).filter(|file| !inside.contains(file)).collect();
            table.notes.splice(
                0..0,
                (!others.is_empty()).then(|| format!("It does not have {}, whose columns differ.", some_of(&others))),
            );
            members.iter().for_each(|at| entries[*at].is_member = true);
            let mut names = vec![unique(ONLY, &mut taken)];
            names.extend(part.map(plain).filter(|name| taken.insert(fold(name).into_owned())));
            let origin = format!("{} files: {}", files.len(), some_of(&files))
                + &part.map_or(String::new(), |part| format!(", {part} of each"));
            unions.push(Entry { names, origin, table: Arc::new(table), is_member: false });
        }
        entries.splice(0..0, unions);
        Ok(Self { entries })
    }

    /// Makes the first table of this sheet `t`. Returns false if there is no such sheet.
    pub fn choose(&mut self, sheet: &str) -> bool {
        self.entries.iter_mut().for_each(|entry| entry.names.retain(|name| name != ONLY));
        let chosen = self
            .entries
            .iter_mut()
            .find(|entry| entry.table.part.as_deref().is_some_and(|part| fold(part) == fold(sheet.trim())));
        chosen.map(|entry| entry.names.push(ONLY.to_owned())).is_some()
    }

    /// Its tables, without those that are a part of another.
    pub fn outlines(&self) -> Vec<Outline> {
        let outline = |entry: &Entry| Outline {
            name: entry.names[0].clone(),
            columns: entry.table.columns.iter().map(|column| column.name.clone()).collect(),
            rows: entry.table.lines.len(),
        };
        self.entries.iter().filter(|entry| !entry.is_member).map(outline).collect()
    }

    /// One table, which is `t` and has this name too.
    pub fn of(name: &str, table: Table) -> Self {
        let names = vec![name.to_owned(), ONLY.to_owned()];
        Self { entries: vec![Entry { names, origin: String::new(), table: Arc::new(table), is_member: false }] }
    }

    pub(crate) fn called(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.names.iter().any(|own| fold(own) == fold(name)))
    }
}
