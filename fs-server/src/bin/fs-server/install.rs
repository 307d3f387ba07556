//! Adding this server to a client's config, and removing it, with all else kept as it is.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use fs_server::FsServer;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use mcp_core::App;

use crate::options::{Cli, Client, Failure, Guards, Keeping, split_folder};

const NAME: &str = "fs-server";
const MAX_CONFIG_BYTES: u64 = 256 << 20;

impl Client {
    fn config(self) -> Result<PathBuf, Failure> {
        let app = match self {
            Self::ClaudeDesktop => App::ClaudeDesktop,
            Self::Cursor => App::Cursor,
            Self::Vscode => App::VsCode,
            Self::ClaudeCode => App::ClaudeCode,
        };
        Ok(app.config_path().ok_or("the home folder is unknown; set HOME")?)
    }

    fn key(self) -> &'static str {
        if self == Self::Vscode { "servers" } else { "mcpServers" }
    }
}

fn text_of(path: &Path) -> Result<String, Failure> {
    Ok(path
        .to_str()
        .ok_or_else(|| format!("{} is not valid Unicode, which a config needs", path.display()))?
        .to_owned())
}

pub fn install(client: Client, folders: &[PathBuf], guards: &Guards, keeping: &Keeping) -> Result<String, Failure> {
    let mut arguments = Vec::new();
    let mut trial = FsServer::builder().read_only(true);
    for (folder, read_only) in folders.iter().map(|given| split_folder(given)) {
        let folder = std::path::absolute(plumbing::home::expand(folder))?;
        if !folder.is_dir() {
            return Err(format!("{} is not a folder", folder.display()).into());
        }
        trial = trial.folder(&folder);
        arguments.push(text_of(&folder.components().collect::<PathBuf>())? + if read_only { ":ro" } else { "" });
    }
    for glob in &guards.deny {
        trial = trial.deny(glob);
    }
    trial.build()?;
    let mut flags: Vec<_> = guards.read_only.then(|| "--read-only".to_owned()).into_iter().collect();
    flags.extend(guards.deny.iter().map(|glob| format!("--deny={glob}")));
    flags.extend(
        keeping
            .journal
            .as_ref()
            .map(|folder| text_of(&std::path::absolute(folder)?))
            .transpose()?
            .map(|folder| format!("--journal={folder}")),
    );
    flags.extend(keeping.journal_max_mb.map(|size| format!("--journal-max-mb={size}")));
    flags.extend(keeping.journal_days.map(|days| format!("--journal-days={days}")));
    let command = text_of(&std::env::current_exe()?)?;
    let needs_type = matches!(client, Client::Vscode | Client::ClaudeCode);

    let path = client.config()?;
    let mut kept = Vec::new();
    let changed = update(&path, |root| {
        let is_table = |member: &CstObjectProp| {
            member.name().is_some_and(|name| name.decoded_value().is_ok_and(|name| name == client.key()))
        };
        if root.properties().iter().filter(|member| is_table(member)).count() > 1 {
            return Err(format!("`{}` occurs twice; merge the two", client.key()));
        }
        let servers =
            root.object_value_or_create(client.key()).ok_or_else(|| format!("`{}` is not an object", client.key()))?;
        let entry = servers.object_value_or_create(NAME).ok_or_else(|| format!("`{NAME}` is not an object"))?;
        let set = |key: &str, value: CstInputValue, as_json: serde_json::Value| match entry.get(key) {
            Some(present) if present.value().and_then(|value| value.to_serde_value()) == Some(as_json) => {}
            Some(present) => present.set_value(value),
            None => drop(entry.append(key, value)),
        };
        // Installing again must not quietly widen what the server may do.
        let former = entry.get("args").and_then(|member| member.value()?.to_serde_value()).unwrap_or_default();
        kept = flags_in(&former);
        let name = |flag: &str| {
            flag.split_once('=').filter(|(name, _)| *name != "--deny").map_or(flag, |(name, _)| name).to_owned()
        };
        kept.retain(|old| flags.iter().all(|flag| name(flag) != name(old)));
        arguments.extend(flags.into_iter().chain(kept.clone()));
        if let Some(url) = entry.get("url") {
            url.remove();
        }
        if needs_type || entry.get("type").is_some() {
            set("type", "stdio".into(), "stdio".into());
        }
        set("command", command.clone().into(), command.into());
        set("args", arguments.clone().into(), arguments.into());
        Ok(())
    })?;
    let report = changed.unwrap_or_else(|| format!("{} is up to date.", path.display()));
    Ok(if kept.is_empty() {
        report
    } else {
        format!("{report} It keeps {}; uninstall first to drop that.", kept.join(" "))
    })
}

/// The flags among an entry's arguments, each with its value after `=`.
fn flags_in(arguments: &serde_json::Value) -> Vec<String> {
    let mut words = arguments.as_array().into_iter().flatten().filter_map(|word| word.as_str());
    let mut flags = Vec::new();
    let command = Cli::command();
    while let Some(word) = words.next() {
        let name = word.split('=').next().and_then(|name| name.strip_prefix("--"));
        match command.get_arguments().find(|flag| name.is_some() && flag.get_long() == name) {
            Some(flag) if flag.get_action().takes_values() && !word.contains('=') => {
                flags.extend(words.next().map(|value| format!("{word}={value}")))
            }
            Some(_) => flags.push(word.to_owned()),
            None => {}
        }
    }
    flags
}

pub fn uninstall(client: Client) -> Result<String, Failure> {
    let path = client.config()?;
    let remove = |root: &CstObject| {
        if let Some(entry) = root.object_value(client.key()).and_then(|servers| servers.get(NAME)) {
            entry.remove();
        }
        Ok(())
    };
    let changed = if path.exists() { update(&path, remove)? } else { None };
    Ok(changed.unwrap_or_else(|| format!("{} has no {NAME} entry.", path.display())))
}

/// Edits the config in its own encoding. Returns what to tell the user, if it changed.
fn update(path: &Path, edit: impl FnOnce(&CstObject) -> Result<(), String>) -> Result<Option<String>, Failure> {
    let failed = |cause: &dyn std::fmt::Display| format!("{}: {cause}. It was not changed.", path.display());
    // A config that is a link into a dotfiles repository stays one.
    let path = &path
        .canonicalize()
        .or_else(|_| path.read_link().map(|target| path.with_file_name("").join(target)))
        .unwrap_or_else(|_| path.to_owned());
    let meta = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Ok(meta) if !meta.is_file() || meta.len() > MAX_CONFIG_BYTES => return Err(failed(&"not a config file").into()),
        Ok(meta) if meta.permissions().readonly() => return Err(failed(&"the file is read-only").into()),
        meta => Some(meta.map_err(|error| failed(&error))?),
    };
    let old = if meta.is_some() { fs::read(path).map_err(|error| failed(&error))? } else { Vec::new() };
    let (encoding, bom) = Encoding::for_bom(&old).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&old[bom..]);
    let text = text.ok_or_else(|| failed(&"not UTF-8 or UTF-16; save it as UTF-8"))?;
    let document = CstRootNode::parse(&text, &ParseOptions { allow_missing_commas: false, ..Default::default() })
        .map_err(|error| failed(&error))?;
    let root = document.object_value_or_create().ok_or_else(|| failed(&"the top level is not an object"))?;
    let unedited = document.to_string();
    edit(&root).map_err(|error| failed(&error))?;
    let text = document.to_string();
    if text == unedited {
        return Ok(None);
    }
    let mut new = old[..bom].to_vec();
    match encoding {
        _ if encoding == UTF_8 => new.extend(text.bytes()),
        _ if encoding == UTF_16LE => new.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
        _ => new.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
    }

    let folder = path.parent().unwrap_or(path);
    let draft = |bytes: &[u8]| -> std::io::Result<_> {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        meta.iter().try_for_each(|_| fs_server::copy_attributes(path, file.as_file()))?;
        file.as_file().sync_all().map(|()| file)
    };
    let mut report = format!("Updated {}. Restart the client.", path.display());
    if meta.is_some() {
        // An earlier backup is never overwritten: it may be the only one from before the first install.
        let names = (0..)
            .map(|count| path.with_added_extension(if count == 0 { "bak".into() } else { format!("{count}.bak") }));
        let backup = names.into_iter().find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
        draft(&old).and_then(|file| Ok(file.persist_noclobber(&backup)?)).map_err(|error| failed(&error))?;
        report.push_str(&format!(" The previous file is {}.", backup.display()));
    }
    draft(&new).and_then(|file| Ok(file.persist(path)?)).map_err(|error| failed(&error))?;
    Ok(Some(report))
}
