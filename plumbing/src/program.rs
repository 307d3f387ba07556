//! What every program's `main` does: logs, signals and the exit code.

use std::process::ExitCode;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

/// Sends `tracing` output to stderr, since stdout carries the protocol. Call it once, from `main`.
///
/// `RUST_LOG` chooses what is logged, as in `debug` or `warn,rmcp=debug`. The default is warnings, and the
/// address that a server listens on. Nothing happens if a subscriber is already installed.
pub fn log_to_stderr() {
    let chosen = std::env::var("RUST_LOG").ok().filter(|text| !text.is_empty());
    let filter = chosen.and_then(|text| text.parse::<Targets>().ok()).unwrap_or_else(|| {
        Targets::new()
            .with_default(LevelFilter::WARN)
            .with_target("mcp_core::server", LevelFilter::INFO)
            // What these report comes back to the caller as an error too.
            .with_target("rmcp", LevelFilter::OFF)
            .with_target("llama-cpp-2", LevelFilter::OFF)
            .with_target("async_openai", LevelFilter::OFF)
    });
    let format = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).without_time();
    let _ = tracing_subscriber::registry().with(format).with(filter).try_init();
}

/// Runs a program with as much stack as on Linux. Windows gives the first thread 1 or 2 MB.
pub fn with_full_stack(program: impl FnOnce() -> ExitCode + Send) -> ExitCode {
    if !cfg!(windows) {
        return program();
    }
    std::thread::scope(|scope| match std::thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, program) {
        Ok(thread) => thread.join().unwrap_or(ExitCode::FAILURE),
        Err(error) => {
            tracing::error!("cannot start a thread: {error}");
            ExitCode::FAILURE
        }
    })
}

/// Runs a program with logging set up, and reports its failure on one line.
pub fn exit<E: std::fmt::Display>(name: &str, program: impl FnOnce() -> Result<(), E> + Send) -> ExitCode {
    log_to_stderr();
    with_full_stack(|| {
        program().map_or_else(
            |error| {
                let _ = std::io::Write::write_all(&mut std::io::stderr(), format!("{name}: {error:#}\n").as_bytes());
                ExitCode::FAILURE
            },
            |()| ExitCode::SUCCESS,
        )
    })
}

/// Starts listening for SIGTERM and Ctrl-C at once, and resolves on the first.
#[cfg_attr(not(unix), expect(clippy::manual_async_fn, reason = "on Unix it acts before it is polled"))]
pub fn shutdown_signal() -> impl Future<Output = ()> {
    #[cfg(unix)]
    let terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate());
    async move {
        #[cfg(unix)]
        if let Ok(mut terminate) = terminate {
            return tokio::select! { _ = terminate.recv() => {}, _ = tokio::signal::ctrl_c() => {} };
        }
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending::<()>().await;
        }
    }
}

/// A command that has the system's shell run `line` as it is written.
pub fn shell(line: &str) -> tokio::process::Command {
    let mut command = tokio::process::Command::new(if cfg!(windows) { "cmd" } else { "sh" });
    // With /S, cmd takes off the outer quotes and leaves the rest. The usual quoting would mangle inner ones.
    #[cfg(windows)]
    command.raw_arg(format!("/D /S /C \"{line}\""));
    #[cfg(not(windows))]
    command.args(["-c", line]);
    command
}
