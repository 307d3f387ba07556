//! Adding this server to a client's config, and removing it.

mod entry;
mod file;
mod program;
mod trial;

use std::path::{Path, PathBuf};

use clap::{CommandFactory, ValueEnum};
use fs_server::FsServer;
use mcp_core::App;

use self::entry::{Format, NAME};
use self::file::{Saving, update};
use crate::options::{Cli, Client, Failure, Keeping, Offer, split_folder};

impl Client {
    fn config(self) -> Result<PathBuf, Failure> {
        let app = match self {
            Self::ClaudeDesktop => App::ClaudeDesktop,
            Self::Cursor => App::Cursor,
            Self::Vscode => App::VsCode,
            Self::ClaudeCode => App::ClaudeCode,
            Self::Zed => App::Zed,
            Self::Codex => App::Codex,
            Self::Windsurf => App::Windsurf,
            Self::Gemini => App::Gemini,
        };
        Ok(app.config_path().ok_or("the home folder is unknown; set HOME")?)
    }

    fn format(self) -> Format {
        match self {
            Self::Codex => Format::Toml,
            Self::Vscode => Format::Json { key: "servers", needs_type: true },
            Self::Zed => Format::Json { key: "context_servers", needs_type: false },
            _ => Format::Json { key: "mcpServers", needs_type: self == Self::ClaudeCode },
        }
    }

    /// Claude Desktop drops every server if its file has a byte order mark.
    fn saving(self) -> Saving {
        if self == Self::ClaudeDesktop { Saving::PlainUtf8 } else { Saving::AsFound }
    }

    fn next_step(self) -> &'static str {
        match self {
            Self::ClaudeDesktop | Self::ClaudeCode => {
                "This client writes over the file while it runs. If it is open, quit it fully and run this command again."
            }
            _ => "Restart the client.",
        }
    }
}

fn text_of(path: &Path) -> Result<String, Failure> {
    Ok(path
        .to_str()
        .ok_or_else(|| format!("{} is not valid Unicode, which a config needs", path.display()))?
        .to_owned())
}

pub fn install(client: Client, folders: &[PathBuf], offer: &Offer, keeping: &Keeping) -> Result<String, Failure> {
    let mut arguments = Vec::new();
    let mut trial = FsServer::builder().read_only(true);
    for (folder, read_only) in folders.iter().map(|given| split_folder(given)) {
        let folder = std::path::absolute(plumbing::home::expand(folder))?;
        if !folder.is_dir() {
            return Err(format!("{} is not a folder. Name one that exists", folder.display()).into());
        }
        trial = trial.folder(&folder);
        arguments.push(text_of(&folder.components().collect::<PathBuf>())? + if read_only { ":ro" } else { "" });
    }
    for glob in &offer.deny {
        trial = trial.deny(glob);
    }
    trial.build()?;
    let mut flags: Vec<_> = offer.read_only.then(|| "--read-only".to_owned()).into_iter().collect();
    flags.extend(offer.deny.iter().map(|glob| format!("--deny={glob}")));
    flags.extend(offer.tools.and_then(|set| set.to_possible_value()).map(|set| format!("--tools={}", set.get_name())));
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
    let command = text_of(&program::lasting_path()?)?;

    let path = client.config()?;
    let mut kept = Vec::new();
    let mut tools = 0;
    let changed = update(&path, client.saving(), |text| {
        // Installing again must not quietly widen what the server may do.
        kept = flags_in(&client.format().arguments(text)?);
        let name = |flag: &str| {
            flag.split_once('=').filter(|(name, _)| *name != "--deny").map_or(flag, |(name, _)| name).to_owned()
        };
        kept.retain(|old| flags.iter().all(|flag| name(flag) != name(old)));
        arguments.extend(flags.into_iter().chain(kept.clone()));
        let edited = client.format().with_entry(text, &command, &arguments)?;
        tools = trial::tools(&command, &arguments)?;
        Ok(edited)
    })?;
    let changed =
        changed.map(|report| format!("{report} The server starts, with {tools} tools. {}", client.next_step()));
    let report = changed.unwrap_or_else(|| format!("{} is up to date.", path.display()));
    Ok(if kept.is_empty() {
        report
    } else {
        format!("{report} It keeps {}; uninstall first to drop that.", kept.join(" "))
    })
}

/// The flags among an entry's arguments, each with its value after `=`.
fn flags_in(arguments: &[String]) -> Vec<String> {
    let mut words = arguments.iter();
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
    let remove = |text: &str| client.format().without_entry(text);
    let changed = if path.exists() { update(&path, Saving::AsFound, remove)? } else { None };
    let changed = changed.map(|report| format!("{report} {}", client.next_step()));
    Ok(changed.unwrap_or_else(|| format!("{} has no {NAME} entry.", path.display())))
}
