//! From files to their tables. The kind of each comes from its content.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::sync::Arc;

use documents::Kind;
use tables::{Catalog, Source, Table};

use crate::call::Call;
use crate::confinement::spelling::extension;
use crate::confinement::{Intent, Place, read_at};
use crate::content;
use crate::error::{At, Error, Result, refuse};
use crate::os::Access;
use crate::table_cache::Stamp;
use crate::text::Charset;
use crate::tools::paths::{self, Paths};

const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_FILES: usize = 5000;
const MAX_TOTAL_BYTES: usize = 2 << 30;
const NAMED_FAILURES: usize = 5;
/// SQLite keeps a database's latest changes in these, beside it.
const LOGS: [&str; 2] = ["-wal", "-journal"];

/// What a file that was read is, which says how it can be edited.
pub(super) enum Form<'a> {
    Delimited(Charset, Cow<'a, str>),
    Workbook,
    Other,
}

pub(super) fn failure(path: Option<&Path>, error: tables::Error) -> Error {
    match (error, path) {
        (tables::Error::Cancelled, _) => Error::Cancelled,
        (error, Some(path)) => Error::Document(format!("{} cannot be read as a table: {error}.", path.display())),
        (error, None) => Error::Refused(error.to_string()),
    }
}

pub(super) fn keep_going(call: &Call) -> tables::KeepGoing {
    let task = call.task.clone();
    Arc::new(move || task.check().is_ok())
}

/// The tables in a file's bytes, unless it is a database.
pub(super) fn of_bytes<'a>(call: &Call, path: &Path, bytes: &'a [u8]) -> Result<(Vec<Arc<Table>>, Form<'a>)> {
    let failed = |error| failure(Some(path), error);
    let (tables, form) = match (Kind::of(bytes), Charset::detect(bytes, true)) {
        (Some(Kind::Package | Kind::Compound), _) => {
            let sheets = documents::read_workbook(bytes, &|| call.task.check().is_ok())
                .map_err(|error| content::failure(path, &error))?;
            (tables::from_sheets(sheets).map_err(failed)?, Form::Workbook)
        }
        (None, Some(charset)) => {
            let text = charset.decode(&bytes[charset.bom..]);
            let (tables, is_json) =
                tables::from_text(&text, path.file_name().and_then(extension).unwrap_or_default()).map_err(failed)?;
            (tables, if is_json { Form::Other } else { Form::Delimited(charset, text) })
        }
        _ => {
            return Err(failed(tables::Error::NoTable(
                "it is no CSV, TSV, XLSX, XLS, ODS, JSON or SQLite file".into(),
            )));
        }
    };
    Ok((tables.into_iter().map(Arc::new).collect(), form))
}

/// SQLite opens by name and writes beside what it opens, so it is given a copy.
fn of_database(call: &Call, place: &Place, mut file: &File) -> Result<Vec<Arc<Table>>> {
    let scratch = plumbing::scratch::Scratch::new().at(&std::env::temp_dir())?;
    let copy = scratch.path().join("copy");
    let logs = || {
        LOGS.map(|ending| {
            call.confinement
                .follow(Path::new(&[place.path.as_os_str(), ending.as_ref()].join("".as_ref())), Intent::Read)
        })
    };
    let state = |file: &File| {
        let own = file.metadata().ok().map(|meta| (meta.len(), meta.modified().ok()));
        (own, logs().map(|log| log.ok().and_then(|log| log.meta).map(|meta| (meta.len(), meta.modified().ok()))))
    };
    let before = state(file);
    file.rewind().and_then(|()| io::copy(&mut file, &mut File::create(&copy)?)).at(&place.path)?;
    for (log, ending) in logs().into_iter().zip(LOGS) {
        if let Some(log) = Some(log?).filter(|log| log.meta.is_some()) {
            io::copy(
                &mut log.file(Access::Read)?.0,
                &mut File::create(scratch.path().join(format!("copy{ending}"))).at(&copy)?,
            )
            .at(&log.path)?;
        }
    }
    if state(file) != before {
        return Err(Error::Contended(place.path.clone()));
    }
    let tables = tables::from_database(&copy, &*keep_going(call)).map_err(|error| failure(Some(&place.path), error))?;
    Ok(tables.into_iter().map(Arc::new).collect())
}

fn of_file(call: &Call, path: &Path) -> Result<Vec<Arc<Table>>> {
    let place = call.confinement.follow(path, Intent::Read)?;
    let (file, meta) = place.file(Access::Read)?;
    let stamp = Stamp::of(&meta);
    if let Some(tables) = stamp.as_ref().and_then(|stamp| call.tables.get(&place.path, stamp)) {
        return Ok(tables);
    } else if meta.len() > MAX_FILE_BYTES {
        return Err(failure(
            Some(path),
            tables::Error::TooLarge(format!("a file can have {} GiB", MAX_FILE_BYTES >> 30)),
        ));
    } else if read_at(&file, 0, tables::DATABASE_SIGNATURE.len() as u64).at(path)? == tables::DATABASE_SIGNATURE {
        return of_database(call, &place, &file);
    }
    let mut bytes = Vec::with_capacity(meta.len() as usize + 1);
    (&file)
        .rewind()
        .and_then(|()| io::Read::read_to_end(&mut io::Read::take(&file, meta.len()), &mut bytes))
        .at(path)?;
    let (tables, _) = of_bytes(call, &place.path, &bytes)?;
    if let Some(stamp) = stamp {
        call.tables.put(&place.path, stamp, tables.clone());
    }
    Ok(tables)
}

/// Also notes on what was left out. A file that a glob has found and that is no table is named, and passed over.
pub(super) fn catalog(call: &Call, paths: &Paths) -> Result<(Catalog, Vec<String>)> {
    let mut notes = Vec::new();
    let files = paths::files(call, paths, &mut notes)?;
    if files.len() > MAX_FILES {
        refuse!("That is {} files, and a query can take {MAX_FILES}.", files.len());
    }
    let (mut sources, mut failures, mut bytes) = (Vec::new(), Vec::new(), 0);
    for (path, is_matched) in files {
        call.task.advance(1)?;
        match of_file(call, &path) {
            Err(error @ Error::Document(_)) if is_matched => failures.push(error.to_string()),
            tables => sources.push(Source { file: call.confinement.brief(&path), tables: tables? }),
        }
        bytes += sources
            .last()
            .filter(|last| last.file == call.confinement.brief(&path))
            .map_or(0, |last| last.tables.iter().map(|it| it.bytes()).sum());
        if bytes > MAX_TOTAL_BYTES {
            refuse!("These tables take over {} GiB of memory. Query fewer at a time.", MAX_TOTAL_BYTES >> 30);
        }
    }
    let named = failures[..failures.len().min(NAMED_FAILURES)].join(" ");
    if sources.is_empty() {
        return Err(Error::Document(named));
    }
    notes.extend((!failures.is_empty()).then(|| format!("Left out {} files. {named}", failures.len())));
    Ok((Catalog::new(&sources).map_err(|error| failure(None, error))?, notes))
}
