//! The `agent-host` command.

mod chat;
mod cli;
mod eval;
mod inspect;
mod models;
mod run;
mod serve;
mod servers;
mod settings;
mod stored;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use cli::{Cli, Command};
use settings::Settings;

const INTERRUPTED: u8 = 130;

/// A mistake in how the command was called, which exits with 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

async fn dispatch(Cli { command, flags }: Cli) -> anyhow::Result<u8> {
    let (json, settings) = (flags.json, Settings::resolve(flags));
    match command.unwrap_or(Command::Chat) {
        Command::Run { prompt } => run::run(settings, json, prompt, false).await,
        Command::Plan { goal } => run::run(settings, json, goal, true).await,
        Command::Chat => chat::chat(settings?).await,
        Command::Serve { http } => serve::serve(settings?, http.as_deref()).await,
        Command::Tools => inspect::tools(&settings?).await,
        Command::Call { tool, arguments } => inspect::call(&settings?, &tool, arguments.as_deref()).await,
        Command::Doctor => inspect::doctor(&settings?).await,
        Command::Login { server } => inspect::login(&settings?, &server).await,
        Command::Sessions { action } => stored::sessions(&settings?, action),
        Command::Memory { action } => stored::memory(&settings?, action).await,
        Command::Eval { split, set, only } => eval::eval(&settings?, split, set.as_deref(), only.as_deref()).await,
        Command::Download => models::download(&settings?).await,
        #[cfg(feature = "embedded")]
        Command::Quantize { source, target } => Ok(llm_backend::quantize(&source, &target).map(|()| 0)?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "agent-host", &mut script);
            terminal::print(&String::from_utf8_lossy(&script));
            Ok(0)
        }
    }
}

fn main() -> ExitCode {
    mcp_core::log_to_stderr();
    let cli = Cli::parse();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let outcome = runtime.map_err(anyhow::Error::from).and_then(|runtime| {
        let outcome = runtime.block_on(dispatch(cli));
        // A thread that waits for input must not hold the exit up.
        runtime.shutdown_background();
        outcome
    });
    ExitCode::from(outcome.unwrap_or_else(|error| {
        terminal::complain(&format!("agent-host: {error:#}"));
        if error.is::<Usage>() { 2 } else { 1 }
    }))
}
