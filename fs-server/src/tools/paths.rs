//! An argument that is a path, a glob, or a list of those.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer};

use crate::call::Call;
use crate::cloud;
use crate::confinement::{Intent, Place, read_at};
use crate::error::{Result, refuse};
use crate::os::{Access, Kind};
use crate::secrets::{KEY_SAMPLE_BYTES, is_private_key, is_secret_name};
use crate::walk::{Expansion, is_glob};

const NAMED_FILES: usize = 5;

pub(super) struct Paths(pub Vec<String>);

impl Paths {
    /// Some clients send a list as a string of JSON.
    pub fn of(value: serde_json::Value) -> serde_json::Result<Self> {
        Ok(Self(match value {
            serde_json::Value::String(one) => {
                serde_json::from_str(&one).ok().filter(|list: &Vec<_>| !list.is_empty()).unwrap_or(vec![one])
            }
            list => serde_json::from_value(list)?,
        }))
    }
}

impl<'de> Deserialize<'de> for Paths {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::of(Deserialize::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

impl JsonSchema for Paths {
    fn schema_name() -> Cow<'static, str> {
        "Paths".into()
    }

    fn inline_schema() -> bool {
        true
    }

    /// Clients are shown the first type alone.
    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["array", "string"], "items": {"type": "string"}, "minItems": 1})
    }
}

pub(super) fn holds_secrets(place: &Place) -> bool {
    let start = || read_at(&place.file(Access::Read).ok()?.0, 0, KEY_SAMPLE_BYTES as u64).ok();
    let is_here = || !cloud::is_placeholder(&place.dir, &place.name);
    is_secret_name(&place.path) || (is_here() && start().is_some_and(|start| is_private_key(&start)))
}

/// A note that names a few of `paths`, if there are any.
pub(super) fn left_out(call: &Call, what: &str, paths: &[PathBuf]) -> Option<String> {
    let names: Vec<_> = paths
        .iter()
        .take(NAMED_FILES)
        .map(|path| call.confinement.brief(path).replace(char::is_control, "?"))
        .collect();
    (!paths.is_empty()).then(|| {
        format!(
            "Left out {} {what}: {}{}",
            paths.len(),
            names.join("; "),
            if paths.len() > NAMED_FILES { "; …" } else { "" }
        )
    })
}

/// The files that a glob matches, for reading. As in a search, those with secrets and those in the cloud are left out.
pub(super) fn files_matching(call: &Call, glob: &Place, notes: &mut Vec<String>) -> Result<Vec<PathBuf>> {
    let found = Expansion::of(call.confinement, call.task, glob)?;
    notes.extend(found.note(call.confinement));
    let [mut files, mut secrets, mut remote] = [const { Vec::new() }; 3];
    // Office marks a file that is open with another beside it.
    let is_a_lock = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"~$"));
    for path in found.paths.into_iter().filter(|path| !is_a_lock(path)) {
        match call.confinement.follow(&path, Intent::Read).ok().filter(|place| place.kind() == Some(Kind::File)) {
            Some(place) if cloud::is_placeholder(&place.dir, &place.name) => remote.push(path),
            Some(place) if is_secret_name(&path) || holds_secrets(&place) => secrets.push(path),
            Some(_) => files.push(path),
            None => {}
        }
    }
    notes.extend(left_out(call, "files that may hold secrets, which are read only by name", &secrets));
    notes.extend(left_out(call, "files that are only in the cloud, which are fetched only by name", &remote));
    if files.is_empty() {
        refuse!("No file matches {}. {}", call.confinement.brief(&glob.path), notes.join(" "));
    }
    Ok(files)
}

/// Each file once, and whether a glob found it.
pub(super) fn files(call: &Call, Paths(typed): &Paths, notes: &mut Vec<String>) -> Result<Vec<(PathBuf, bool)>> {
    let mut files = Vec::new();
    for typed in typed {
        let place = call.confinement.resolve(typed, Intent::Read)?;
        match is_glob(&place) {
            true => files.extend(files_matching(call, &place, notes)?.into_iter().map(|path| (path, true))),
            false => files.push((place.path, false)),
        }
    }
    let mut seen = HashSet::new();
    files.retain(|(path, _)| seen.insert(path.clone()));
    Ok(files)
}
