//! `replace_in_files`.

use mcp_core::extension::ChangeKind;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use documents::notebook::Notebook;
use schemars::JsonSchema;
use serde::Deserialize;

use super::description::Description;
use super::edit::{Revision, is_document, whole};
use super::edit_document;
use crate::call::Call;
use crate::change::{MAX_EDIT_BYTES, Opened};
use crate::confinement::spelling::one_line;
use crate::confinement::{Intent, Place, read_at};
use crate::content;
use crate::error::{At, Error, Result};
use crate::os::{self, Access, Kind};
use crate::reply::Reply;
use crate::secrets::{is_private_key, is_secret_name};
use crate::text::{Charset, Replacement};
use crate::walk::{Item, Passed, Patterns, Visitor, Walk};

const SAMPLE_BYTES: u64 = 64 << 10;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Arguments {
    /// Directory or file
    path: String,
    /// Plain text, unless regex is set
    pattern: String,
    /// With regex, $1 is the first group
    replacement: String,
    regex: Option<bool>,
    /// Only files like this, such as *.py
    glob: Option<String>,
    /// Only count
    dry_run: Option<bool>,
    include_ignored: Option<bool>,
    #[serde(skip)]
    takes_whole_words: bool,
}

impl Arguments {
    /// For every file in the first folder.
    pub fn whole_words(pattern: String, replacement: String) -> Self {
        Self { path: ".".to_owned(), pattern, replacement, takes_whole_words: true, ..Self::default() }
    }
}

/// How often the pattern occurs in each file that has it.
type Counts = BTreeMap<PathBuf, usize>;

/// Of a notebook, only the cells' sources count.
fn count(replacement: &Replacement, body: &[u8], charset: Charset) -> usize {
    match Notebook::parse(body) {
        Ok(notebook) => notebook.sources().map(|source| replacement.count(source)).sum(),
        Err(_) => replacement.count(&charset.decode(body)),
    }
}

fn replaced(replacement: &Replacement, body: &[u8], charset: Charset) -> Result<Vec<u8>> {
    let Ok(notebook) = Notebook::parse(body) else { return replacement.apply(body, charset) };
    let apply =
        |source: &str| Ok(String::from_utf8_lossy(&replacement.apply(source.as_bytes(), Charset::UTF_8)?).into_owned());
    Ok(notebook.with_sources(&notebook.sources().map(apply).collect::<Result<Vec<_>>>()?))
}

/// How often the pattern is in a document's own words. `None` if it is in one that cannot be changed.
fn count_in_document(
    call: &Call,
    replacement: &Replacement,
    file: &File,
    path: &Path,
    start: &[u8],
) -> Result<Option<usize>> {
    let replacement = replacement.for_documents();
    if content::document(call, file, path, start)?.is_none_or(|text| replacement.count(&text.markdown) == 0) {
        return Ok(Some(0));
    }
    let bytes = read_at(file, 0, MAX_EDIT_BYTES).at(path)?;
    let Ok(stretches) = documents::word_stretches(&bytes, &|| call.task.check().is_ok()) else { return Ok(None) };
    Ok(Some(stretches.iter().step_by(2).map(|words| replacement.count(words)).sum()).filter(|count| *count > 0))
}

struct Counter<'a> {
    call: &'a Call<'a>,
    replacement: &'a Replacement,
    filter: Patterns,
    walk: &'a Walk<'a>,
    counts: Mutex<Counts>,
}

impl Counter<'_> {
    fn count(&self, dir: &Dir, item: &Item, path: &Path) -> std::io::Result<Result<usize, Passed>> {
        match item.kind {
            Kind::Link => return Ok(Err(Passed::Link)),
            Kind::File if is_secret_name(path) => return Ok(Err(Passed::Secret)),
            Kind::File if crate::cloud::is_placeholder(dir, &item.name) => return Ok(Err(Passed::Cloud)),
            Kind::File => {}
            Kind::Folder | Kind::Special => return Ok(Ok(0)),
        }
        let file = os::open(dir, &item.name, Access::Read)?;
        let mut bytes = Vec::new();
        (&file).take(SAMPLE_BYTES).read_to_end(&mut bytes)?;
        if is_private_key(&bytes) {
            return Ok(Err(Passed::Secret));
        } else if is_document(&bytes) {
            let count = count_in_document(self.call, self.replacement, &file, path, &bytes);
            return Ok(count
                .inspect_err(|error| self.walk.skip(error))
                .map_or(Ok(0), |count| count.ok_or(Passed::Document)));
        } else if Charset::detect(&bytes, false).is_none() {
            return Ok(Err(Passed::Binary));
        } else if file.metadata()?.len() > MAX_EDIT_BYTES {
            return Ok(Err(Passed::Large));
        }
        file.take(MAX_EDIT_BYTES).read_to_end(&mut bytes)?;
        let charset = Charset::detect(&bytes, true).ok_or(Passed::Binary);
        Ok(charset.map(|charset| count(self.replacement, &bytes[charset.bom..], charset)))
    }
}

impl Visitor for Counter<'_> {
    fn wants(&self, folder: &Path) -> bool {
        !crate::git_paths::is_git_dir(folder)
    }

    fn visit(&self, dir: &Dir, item: &Item, path: &Path) {
        if crate::git_paths::is_git_dir(path) || crate::git_paths::is_git_code(path) {
            return;
        }
        if self.filter.is_empty() || self.filter.matches(path) || item.kind == Kind::Link {
            match self.count(dir, item, path).at(path) {
                Ok(Ok(0)) => {}
                Ok(Ok(count)) => {
                    self.counts.lock().insert(path.to_owned(), count);
                }
                Ok(Err(why)) => self.walk.pass(why, path),
                Err(error) => self.walk.skip(&error),
            }
        }
    }
}

struct Job {
    replacement: Replacement,
    counts: Counts,
    notes: Vec<String>,
}

impl Job {
    fn find(call: &Call, top: &Place, arguments: &Arguments) -> Result<Self> {
        let make = match arguments.regex {
            Some(true) => Replacement::regex,
            _ if arguments.takes_whole_words => Replacement::whole_words,
            _ => Replacement::literal,
        };
        let replacement = make(&arguments.pattern, &arguments.replacement)?;
        if !top.existing()?.is_dir() {
            let (mut counts, (file, _)) = (Counts::new(), top.file(Access::Read)?);
            let start = read_at(&file, 0, SAMPLE_BYTES).at(&top.path)?;
            if is_document(&start) {
                let count = count_in_document(call, &replacement, &file, &top.path, &start)?;
                counts.insert(
                    top.path.clone(),
                    count.ok_or_else(|| content::failure(&top.path, &documents::Error::NotEditable))?,
                );
            } else {
                Revision::of(top, None, |body, charset| {
                    counts.insert(top.path.clone(), count(&replacement, body, charset));
                    Ok(Vec::new())
                })?;
            }
            counts.retain(|_, count| *count > 0);
            return Ok(Self { replacement, counts, notes: Vec::new() });
        }
        let (wanted, unwanted) = Patterns::split(arguments.glob.as_deref().unwrap_or_default());
        // Git's own files are never text to replace in.
        let unwanted = [unwanted, vec![".git".to_owned()]].concat();
        let walk =
            Walk::new(call.confinement, call.task, &top.path, &unwanted, arguments.include_ignored == Some(true))?;
        let filter = Patterns::globs(&wanted, &top.path)?;
        let counter = Counter { call, replacement: &replacement, filter, walk: &walk, counts: Mutex::default() };
        walk.run(call.pool()?, top.folder()?, &counter)?;
        let counts = counter.counts.into_inner();
        Ok(Self {
            replacement,
            counts,
            notes: if arguments.takes_whole_words { walk.plain_notes() } else { walk.notes() },
        })
    }

    fn revise_document(&self, call: &Call, place: &Place) -> Result<Revision> {
        let stretch = |(index, text): (usize, &String)| match index % 2 {
            0 => self.replacement.for_documents().apply(text.as_bytes(), Charset::UTF_8),
            _ => Ok(text.clone().into_bytes()),
        };
        let old = whole(place)?;
        let change =
            |stretches: &[String]| Ok(stretches.iter().enumerate().map(stretch).collect::<Result<Vec<_>>>()?.concat());
        edit_document::word(&place.path, &old, call.task, change).map(|edited| Revision::of_document(old, edited))
    }

    fn revise(&self, call: &Call, place: &Place) -> Result<Revision> {
        let revision = match is_document(&read_at(&place.file(Access::Read)?.0, 0, SAMPLE_BYTES).at(&place.path)?) {
            true => self.revise_document(call, place),
            false => Revision::of(place, None, |body, charset| replaced(&self.replacement, body, charset)),
        };
        revision.map_err(|error| {
            let path = place.path.display();
            error.reworded(|why| {
                format!("No file was changed, because of {path}. Change the files one by one, or leave it out. {why}")
            })
        })
    }

    fn report(&self, call: &Call, verb: &str) -> String {
        if self.counts.is_empty() && !self.notes.is_empty() {
            return "No matches found in the files that can be changed, so nothing was changed.".to_owned();
        } else if self.counts.is_empty() {
            return "No matches found, so nothing was changed.".to_owned();
        }
        let heading =
            format!("{verb} {} occurrences in {} files:", self.counts.values().sum::<usize>(), self.counts.len());
        call.listed(
            heading,
            self.counts.iter().map(|(path, count)| format!("{}: {count}", one_line(call.confinement.brief(path)))),
        )
    }
}

/// Every file with its count, and the diffs as far as they fit.
pub(super) fn describe(call: &Call, arguments: Arguments) -> Result<Description> {
    let job = Job::find(call, &call.confinement.resolve(&arguments.path, Intent::Write)?, &arguments)?;
    let mut text = job.report(call, "It replaces") + "\n";
    let mut is_cut = false;
    for path in job.counts.keys() {
        let diff = job.revise(call, &call.confinement.exact(path)?)?.diff(&call.confinement.brief(path));
        is_cut = text.len() + diff.len() > call.budget();
        if is_cut {
            text += "The other diffs are too long to show.";
            break;
        }
        text.push_str(&diff);
    }
    Ok(Description::of(call, ChangeKind::Modify, job.counts.keys()).cut_if(is_cut).saying(text))
}

/// Like [`run`], for a caller who takes any reply that is no error to mean that the job is done.
pub(super) fn run_or_refuse(call: &Call, arguments: Arguments) -> Result<Reply> {
    let others = call.confinement.tops().len() > 1;
    let reply = run(call, arguments)?.noting(others.then(|| "Only the first folder was searched.".to_owned()));
    if reply.details.change_id.is_none() {
        let notes: String = reply.bracketed_notes().map(|note| format!("\n{note}")).collect();
        return Err(Error::NoMatch(format!("Nothing was changed: no file has that as a whole word.{notes}")));
    }
    Ok(reply)
}

pub(super) fn run(call: &Call, arguments: Arguments) -> Result<Reply> {
    let top = call.confinement.resolve(&arguments.path, Intent::Write)?;
    if arguments.dry_run != Some(true) && call.buffers.editor.get().is_some() && top.existing()?.is_dir() {
        call.save_unsaved(&Job::find(call, &top, &arguments)?.counts.keys().collect::<Vec<_>>())?;
    }
    let changer =
        (arguments.dry_run != Some(true)).then(|| call.begin("replace_in_files", &[&top.path])).transpose()?;
    let job = Job::find(call, &call.confinement.exact(&top.path)?, &arguments)?;
    let Some(mut changer) = changer.filter(|_| !job.counts.is_empty()) else {
        return Ok(Reply::new(job.report(call, "Would replace")).noting(job.notes));
    };
    // Two names of one file get one step, which changes both.
    let mut linked = std::collections::HashSet::new();
    for path in job.counts.keys() {
        let target = Opened::new(call.confinement.exact(path)?)?;
        if os::identity(target.place.existing()?).is_none_or(|identity| linked.insert(identity)) {
            let revision = job.revise(call, &target.place)?;
            changer.write(target, revision.content())?;
        }
    }
    Ok(call.changed(changer.commit()?, Reply::new(job.report(call, "Replaced")).noting(job.notes)))
}
