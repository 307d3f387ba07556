//! Moving or copying into a folder, renaming or copying under a new name, and deleting.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::call::Call;
use crate::confinement::Intent;
use crate::confinement::spelling::extension;
use crate::error::{Error, Result, refuse};
use crate::os::Kind;
use crate::tools::entries::Delete;
use crate::tools::paths::Paths;
use crate::tools::transfer::Transfer;
use crate::walk::is_glob;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct IntoFolder {
    path: String,
    /// It is made if it is missing
    folder: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct NewName {
    path: String,
    /// With its extension, such as notes.txt
    new_name: String,
    /// Only if the new name is to have no extension
    no_extension: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DeleteFile {
    path: String,
    /// Only to delete a folder with all that it holds
    recursive: Option<bool>,
}

pub(super) fn into_folder(call: &Call, IntoFolder { path, folder }: IntoFolder) -> Result<Transfer> {
    let source = call.confinement.resolve(&path, Intent::ReadEntry)?;
    let target = call.confinement.resolve(&folder, Intent::Write)?;
    // A missing `docs/a.pdf` is meant as the file's new path, and must not become a folder.
    let is_named_like_the_file = extension(&target.name).is_some_and(|own| {
        extension(&source.name).is_some_and(|other| own.eq_ignore_ascii_case(other))
            && source.kind() != Some(Kind::Folder)
    });
    if target.kind().map_or(is_named_like_the_file || is_glob(&target), |kind| kind != Kind::Folder) {
        refuse!("Nothing was changed: {folder} is not the name of a folder. Give the folder alone.");
    } else if is_glob(&source) {
        return Ok(Transfer { source: path, destination: folder, is_named: false });
    }
    source.existing()?;
    if source.path.parent() == Some(&target.path) {
        refuse!("Nothing was changed: {} is in that folder already.", call.confinement.brief(&source.path));
    }
    let destination = call.confinement.brief(&target.path.join(&source.name));
    if call.confinement.resolve(&destination, Intent::WriteEntry)?.meta.is_some() {
        return Err(Error::Exists(format!(
            "Nothing was changed: {destination} already exists, and is never overwritten."
        )));
    }
    Ok(Transfer { source: path, destination, is_named: true })
}

pub(super) fn beside_itself(call: &Call, NewName { path, new_name, no_extension }: NewName) -> Result<Transfer> {
    let source = call.confinement.resolve(&path, Intent::ReadEntry)?;
    if is_glob(&source) {
        refuse!("Nothing was changed: path must be one file, not a pattern.");
    }
    let is_file = !source.existing()?.is_dir();
    let folder = source.path.parent().unwrap_or(&source.path);
    let new_path = Path::new(new_name.trim());
    // The name may come with the folder that the file is in.
    let is_in_place = |above: &Path| {
        above.as_os_str().is_empty()
            || call.confinement.resolve(&above.to_string_lossy(), Intent::Read).is_ok_and(|place| place.path == folder)
    };
    let Some(name) = new_path.file_name().filter(|_| new_path.parent().is_some_and(is_in_place)) else {
        refuse!("Nothing was changed: newName must be a name, with no folder before it.");
    };
    let destination = folder.join(name);
    if destination == source.path {
        refuse!("Nothing was changed: that is its name already.");
    } else if is_file && (new_name.trim().ends_with('/') || destination.is_dir()) {
        refuse!(
            "Nothing was changed: newName is a folder. To put the file there, call move_into_folder or copy_into_folder."
        );
    } else if let (Some(own), None) = (extension(&source.name), extension(name))
        && is_file
        && no_extension != Some(true)
        && !name.as_encoded_bytes().starts_with(b".")
    {
        refuse!(
            "Nothing was changed: the name lacks its extension. Call again with newName \"{}.{own}\". \
             Only if the user wants it to have none, set noExtension.",
            name.display()
        );
    }
    Ok(Transfer { source: path, destination: call.confinement.brief(&destination), is_named: true })
}

pub(super) fn delete_file(_: &Call, DeleteFile { path, recursive }: DeleteFile) -> Result<Delete> {
    Ok(Delete { path: Some(Paths(vec![path])), paths: None, recursive })
}
