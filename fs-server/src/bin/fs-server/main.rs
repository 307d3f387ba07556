//! The `fs-server` command.
#![expect(clippy::print_stderr, reason = "a command reports its errors")]

mod changes;
mod install;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, CommandFactory, Parser, Subcommand};
use fs_server::{FsServer, Journal};
use install::Client;

type Failure = Box<dyn std::error::Error>;

const OFFICIAL_PACKAGE: &str = "@modelcontextprotocol/server-filesystem";

/// An MCP filesystem server that never damages a file and can undo every change.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Folders to serve. Add :ro for read-only. With none, the client's roots are served
    #[arg(value_name = "DIR[:ro]")]
    folders: Vec<PathBuf>,
    #[command(flatten)]
    guards: Guards,
    /// Add the client's roots to the folders given here
    #[arg(long)]
    trust_roots: bool,
    /// Serve HTTP at this address, such as 127.0.0.1:8931, instead of stdio
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// The most text in one reply
    #[arg(long, value_name = "KB", default_value_t = 100, env = "FS_SERVER_REPLY_KB")]
    reply_kb: usize,
    #[command(flatten)]
    keeping: Keeping,
}

#[derive(Args)]
struct Keeping {
    /// Where changes are recorded [default: the user's state folder]
    #[arg(long, value_name = "DIR", global = true, env = "FS_SERVER_JOURNAL")]
    journal: Option<PathBuf>,
    /// The journal's room [default: it follows the free disk]
    #[arg(long, value_name = "MB", global = true, env = "FS_SERVER_JOURNAL_MAX_MB")]
    journal_max_mb: Option<u64>,
    /// How long a change can be undone [default: 30]
    #[arg(long, value_name = "DAYS", global = true, env = "FS_SERVER_JOURNAL_DAYS")]
    journal_days: Option<u64>,
}

#[derive(Args)]
struct Guards {
    /// Offer no tool that writes
    #[arg(long)]
    read_only: bool,
    /// Hide matching files from every tool; repeatable
    #[arg(long, value_name = "GLOB")]
    deny: Vec<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Register this server in a client's config
    Install {
        client: Client,
        /// Folders to serve
        #[arg(value_name = "DIR[:ro]", required = true)]
        folders: Vec<PathBuf>,
        #[command(flatten)]
        guards: Guards,
    },
    /// Remove this server from a client's config
    Uninstall { client: Client },
    /// List the changes that can be undone, newest first
    History,
    /// Undo a change
    Undo {
        /// An id from `history` [default: the newest change under the current folder]
        id: Option<String>,
        /// Undo all changes under the current folder in this time, such as 10m
        #[arg(long, value_name = "SPAN", value_parser = changes::span, conflicts_with = "id")]
        since: Option<Duration>,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
    /// Show what has changed under the current folder
    Diff {
        /// How far back, in s, m, h or d
        #[arg(long, value_name = "SPAN", value_parser = changes::span, default_value = "1h")]
        since: Duration,
    },
    /// Make room in the journal by dropping changes, which can then never be undone
    Prune {
        /// Only those at least this old, such as 2d
        #[arg(long, value_name = "SPAN", value_parser = changes::span, default_value = "0s")]
        older_than: Duration,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

/// Splits `DIR:ro` into the folder and whether it is read-only.
fn split_folder(given: &std::path::Path) -> (PathBuf, bool) {
    match given.to_str().and_then(|text| text.strip_suffix(":ro")) {
        Some(folder) => (folder.into(), true),
        None => (given.to_owned(), false),
    }
}

/// File names may hold escape codes, which must not reach the terminal.
fn printable(text: &str) -> String {
    text.chars()
        .flat_map(|letter| {
            if letter.is_control() && !matches!(letter, '\n' | '\t') {
                letter.escape_default().collect()
            } else {
                vec![letter]
            }
        })
        .collect()
}

fn serve(cli: Cli, journal: Journal) -> Result<(), Failure> {
    let mut builder = FsServer::builder().journal(journal).reply_bytes(cli.reply_kb.saturating_mul(1000));
    for (folder, read_only) in cli.folders.iter().map(|given| split_folder(given)) {
        builder = if read_only { builder.read_only_folder(folder) } else { builder.folder(folder) };
    }
    builder = cli.guards.deny.into_iter().fold(builder, fs_server::Builder::deny);
    let files = builder.read_only(cli.guards.read_only).trust_roots(cli.trust_roots).build()?;
    let server = files.clone().into_server();
    // One client needs one thread, and is answered sooner without hand-overs.
    let mut runtime = if cli.http.is_some() {
        tokio::runtime::Builder::new_multi_thread()
    } else {
        tokio::runtime::Builder::new_current_thread()
    };
    // Each blocking thread holds a few descriptors, and a Mac allows 256.
    let runtime = runtime.max_blocking_threads(16).enable_all().build()?;
    let served = runtime.block_on(async {
        match cli.http.as_deref() {
            None => tokio::select! {
                biased;
                () = mcp_core::internal::shutdown_signal() => Ok(()),
                served = server.serve_stdio() => served,
            },
            address => server.run(address).await,
        }
    });
    // This cancels the calls, so that a change either takes itself back or is past that and lands.
    runtime.shutdown_background();
    files.finish_changes();
    Ok(served?)
}

fn run(mut cli: Cli) -> Result<(), Failure> {
    let is_serving = cli.guards.read_only || !cli.guards.deny.is_empty() || cli.trust_roots || cli.http.is_some();
    if cli.command.is_some() && is_serving {
        Cli::command()
            .error(clap::error::ErrorKind::ArgumentConflict, "put the subcommand first, and its flags after it")
            .exit();
    }
    let Keeping { journal, journal_max_mb, journal_days } = &cli.keeping;
    let journal = journal.as_ref().map_or_else(Journal::for_user, |folder| Ok(Journal::new(folder)))?;
    let journal = journal_max_mb.map(|size| size.saturating_mul(1 << 20)).into_iter().fold(journal, Journal::max_bytes);
    let age = journal_days.map(|days| Duration::from_secs(days.saturating_mul(86_400)));
    let journal = age.into_iter().fold(journal, Journal::max_age);
    let report = match cli.command.take() {
        None => return serve(cli, journal),
        Some(Command::Install { client, folders, guards }) => {
            install::install(client, &folders, &guards, &cli.keeping)?
        }
        Some(Command::Uninstall { client }) => install::uninstall(client)?,
        Some(Command::Undo { since: Some(since), yes, .. }) => changes::undo_since(&journal, since, yes)?,
        Some(Command::Undo { id, .. }) => changes::undo(&journal, id.as_deref())?,
        Some(Command::History) => changes::history(&journal)?,
        Some(Command::Diff { since }) => changes::diff(&journal, since)?,
        Some(Command::Prune { older_than, yes }) => changes::prune(&journal, older_than, yes)?,
    };
    match writeln!(std::io::stdout(), "{}", printable(&report)) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Drops what a config for the official server says to npx, so that only its `command` need change.
fn without_npx_words(mut words: Vec<OsString>) -> Vec<OsString> {
    let is_launcher = |word: &OsString| ["/c", "npx", "-y", "--yes"].iter().any(|known| word == known);
    let package = 1 + words.iter().skip(1).take_while(|word| is_launcher(word)).count();
    if words.get(package).is_some_and(|word| word.to_string_lossy().starts_with(OFFICIAL_PACKAGE)) {
        words.drain(1..=package);
    }
    words
}

fn main() -> ExitCode {
    mcp_core::log_to_stderr();
    match run(Cli::parse_from(without_npx_words(std::env::args_os().collect()))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("fs-server: {}", printable(&error.to_string()));
            ExitCode::FAILURE
        }
    }
}
