//! The `llm-server` command: OpenAI's API on the embedded engine.
#![expect(clippy::print_stderr, reason = "a command reports its state and errors")]

mod access;
mod app;
mod chat;
mod embeddings;
mod failure;
mod input;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use app::{App, now};
use axum::extract::{DefaultBodyLimit, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use clap::Parser;
use failure::Failure;
use http::StatusCode;
use indicatif::{ProgressBar, ProgressStyle};
use llm_backend::{Device, Embedded, EmbeddedBuilder, Model, ModelFile, Thinking, ToolMode};
use plumbing::access::Access;
use plumbing::program::shutdown_signal;
use serde_json::{Value, json};

const MAX_BODY_BYTES: usize = 32 << 20;
const DRAIN: Duration = Duration::from_secs(10);

/// An OpenAI-compatible server for GGUF models.
#[derive(Parser)]
#[command(version, group = clap::ArgGroup::new("models").required(true).multiple(true))]
struct Cli {
    /// The chat model: a GGUF path, or OWNER/REPO:FILE on Hugging Face
    #[arg(long, group = "models", env = "LLM_SERVER_MODEL")]
    model: Option<String>,
    /// The chat model's projector, named likewise, with which it sees pictures
    #[arg(long, requires = "model", value_name = "MODEL", env = "LLM_SERVER_PROJECTOR")]
    projector: Option<String>,
    /// The embedding model, named likewise
    #[arg(long, group = "models", value_name = "MODEL", env = "LLM_SERVER_EMBEDDING_MODEL")]
    embedding_model: Option<String>,
    /// Where to listen. Beyond loopback it needs a key
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080", env = "LLM_SERVER_LISTEN")]
    listen: String,
    /// The variable that holds the key which callers must send [default: LLM_SERVER_API_KEY]
    #[arg(long, value_name = "VAR")]
    api_key_env: Option<String>,
    /// Context size in tokens [default: the model's own, up to 16384]
    #[arg(long, value_name = "TOKENS")]
    context: Option<u32>,
    /// The most threads [default: one for each fast core]
    #[arg(long, value_name = "N")]
    threads: Option<u32>,
    /// Layers to put on the GPU; 0 uses the CPU alone [default: as many as fit]
    #[arg(long, value_name = "N")]
    gpu_layers: Option<u32>,
    /// Use only llama.cpp's CPU kernels, which are slower than ours on x86-64
    #[arg(long)]
    no_own_kernels: bool,
    /// How tools reach the model: auto, native or prompt
    #[arg(long, value_name = "MODE", default_value = "auto")]
    tool_mode: ToolMode,
    /// auto, on, off or a number of tokens, unless a request says otherwise
    #[arg(long, default_value = "auto")]
    thinking: Thinking,
    /// A Jinja file to use instead of the model's chat template
    #[arg(long, value_name = "FILE")]
    chat_template: Option<PathBuf>,
    /// Requests that are answered at once [default: 4, or 1 on a GPU]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=16))]
    slots: Option<u8>,
    /// Requests that may wait; more get 429
    #[arg(long, value_name = "N", default_value_t = 64)]
    queue: usize,
    /// Disk space for evaluated prompts and conversations; 0 keeps none
    #[arg(long, value_name = "MB", default_value_t = 4096)]
    prefix_cache_mb: u64,
}

type Error = Box<dyn std::error::Error>;

async fn fetch(model: &str) -> Result<PathBuf, Error> {
    let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta}")?;
    let bar = ProgressBar::no_length().with_style(style);
    let progress = |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    };
    let path = ModelFile::new(model).fetch(progress).await;
    bar.finish_and_clear();
    Ok(path?)
}

impl Cli {
    /// The model's name for the API, and its settings.
    async fn builder(&self, model: &str) -> Result<(String, EmbeddedBuilder), Error> {
        let path = fetch(model).await?;
        let mut builder = Embedded::builder(&path).queue(self.queue).own_kernels(!self.no_own_kernels);
        if let Some(threads) = self.threads {
            builder = builder.threads(threads);
        }
        if let Some(layers) = self.gpu_layers {
            builder = builder.gpu_layers(layers);
        }
        Ok((path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), builder))
    }

    async fn load(&self, key: Option<String>) -> Result<App, Error> {
        let mut access = Access { tokens: Vec::from_iter(key), ..Access::default() };
        access.allow_from_variables();
        let mut app = App { chat: None, embedder: None, thinking: self.thinking, access };
        if let Some(model) = &self.model {
            let (name, mut builder) = self.builder(model).await?;
            builder =
                builder.tool_mode(self.tool_mode).prefix_cache_bytes(self.prefix_cache_mb.saturating_mul(1 << 20));
            builder = builder.keep_conversations(true);
            if let Some(slots) = self.slots {
                builder = builder.slots(slots.into());
            }
            if let Some(path) = &self.chat_template {
                builder = builder.chat_template(
                    plumbing::text::read_settings(path).map_err(|error| format!("{}: {error}", path.display()))?,
                );
            }
            if let Some(tokens) = self.context {
                builder = builder.context_size(tokens);
            }
            if let Some(file) = &self.projector {
                builder = builder.projector(ModelFile::new(fetch(file).await?.to_string_lossy()));
            }
            app.chat = Some((name, builder.load().await?));
        }
        if let Some(model) = &self.embedding_model {
            let (name, builder) = self.builder(model).await?;
            app.embedder = Some((name, builder.load_embedder().await?));
        }
        Ok(app)
    }
}

async fn models(State(app): State<Arc<App>>) -> Json<Value> {
    let entry = |name: &str| json!({"id": name, "object": "model", "created": now(), "owned_by": "llm-server"});
    let chat = app.chat.iter().map(|(name, model)| {
        let mut entry = entry(name);
        // This is where llama-server has it.
        entry["meta"] = json!({"n_params": model.parameters(), "n_ctx": model.context_size()});
        entry
    });
    Json(
        json!({"object": "list", "data": chat.chain(app.embedder.iter().map(|(name, _)| entry(name))).collect::<Value>()}),
    )
}

async fn props(State(app): State<Arc<App>>) -> Json<Value> {
    Json(json!({"server": "llm-server", "device": device(&app).map(|device| device.to_string())}))
}

fn device(app: &App) -> Option<Device> {
    app.chat.as_ref()?.1.device()
}

#[tokio::main(flavor = "current_thread")]
async fn serve(cli: Cli) -> Result<(), Error> {
    let variable = cli.api_key_env.as_deref().unwrap_or("LLM_SERVER_API_KEY");
    let key = std::env::var(variable).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
    let unusable = |error: std::io::Error| format!("cannot listen on {}: {error}", cli.listen);
    let addresses: Vec<SocketAddr> = tokio::net::lookup_host(&cli.listen).await.map_err(unusable)?.collect();
    if key.is_none() && cli.api_key_env.is_some() {
        return Err(format!("{variable} is not set").into());
    } else if key.is_none() && addresses.iter().any(|address| !address.ip().is_loopback()) {
        return Err(format!("{} is beyond loopback, which needs an API key. Set {variable}", cli.listen).into());
    }
    let app = Arc::new(cli.load(key).await?);
    device(&app).and_then(|device| device.warning()).inspect(|warning| tracing::warn!("{warning}"));
    let listener = tokio::net::TcpListener::bind(&addresses[..]).await.map_err(unusable)?;
    let access = Arc::new(app.access.clone());
    let router = Router::new()
        .route("/v1/chat/completions", post(chat::complete))
        .route("/v1/embeddings", post(embeddings::create))
        .route("/v1/models", get(models))
        // It lies outside /v1, so a proxy does not pass it on.
        .route("/props", get(props))
        .fallback(async || Failure::new(StatusCode::NOT_FOUND, "unknown_url", "no such route; the API is under /v1"))
        .method_not_allowed_fallback(async || {
            Failure::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "wrong method")
        })
        .layer(axum::middleware::from_fn_with_state(app.clone(), access::check))
        .route("/health", get(async || Json(json!({"status": "ok"}))))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(axum::middleware::from_fn_with_state(access.clone(), plumbing::cors::answer))
        .with_state(app);
    eprintln!("listening on http://{}/v1", listener.local_addr()?);
    tokio::select! {
        () = plumbing::listen::serve(listener, router, access.callers(), shutdown_signal()) => Ok(()),
        () = async { shutdown_signal().await; tokio::time::sleep(DRAIN).await } => Ok(()),
    }
}

fn main() -> ExitCode {
    plumbing::program::exit("llm-server", || serve(plumbing::arguments::parse("llm-server", std::env::args_os())))
}
