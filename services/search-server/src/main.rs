//! An MCP server that searches files by meaning.

mod chunks;
mod index;
mod search;
mod staleness;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use fs_server::FsServer;
use index::Index;
use llm_backend::{Embedded, EmbeddedEmbedder, Embedder, ModelFile};
use mcp_core::json_result;
use mcp_core::rmcp::handler::server::wrapper::Parameters;
use mcp_core::rmcp::model::{CallToolResult, ProgressNotificationParam};
use mcp_core::rmcp::service::RequestContext;
use mcp_core::rmcp::{self, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;

/// An MCP server that searches files by meaning.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// The folders that may be indexed
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// A GGUF path, or OWNER/REPO:FILE on Hugging Face
    #[arg(long, value_name = "MODEL")]
    embedding_model: String,
    /// Hide matching files; repeatable
    #[arg(long, value_name = "GLOB")]
    deny: Vec<String>,
    /// Serve HTTP at this address instead of stdio
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Folder {
    /// "." is the first allowed folder
    path: String,
}

#[derive(Deserialize, JsonSchema)]
struct Query {
    /// What to look for, in any words
    query: String,
    /// How many results: 5 by default
    #[schemars(range(max = 100))]
    top_k: Option<usize>,
    /// Only in this folder or file
    path: Option<String>,
}

struct Searcher {
    index: Arc<Index>,
    model: String,
    /// Loaded on first use, so that a download does not hold up the client's start.
    embedder: tokio::sync::OnceCell<EmbeddedEmbedder>,
}

#[tool_router]
impl Searcher {
    async fn embedder(&self) -> Result<&dyn Embedder> {
        let load = async || {
            let path = ModelFile::new(&self.model).fetch(|_, _| {}).await?;
            Embedded::builder(path).truncate(true).load_embedder().await
        };
        Ok(self.embedder.get_or_try_init(load).await?)
    }

    /// Index the text files in a folder, so that semantic_search finds them. Run it again after files change.
    #[tool(annotations(
        read_only_hint = false,
        destructive_hint = false,
        idempotent_hint = true,
        open_world_hint = false
    ))]
    async fn index_folder(
        &self,
        Parameters(Folder { path }): Parameters<Folder>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        let (progress, mut latest) = tokio::sync::watch::channel((0, 0));
        let work = async { self.index.update(self.embedder().await?, &path, context.ct.clone(), progress).await };
        let report = async {
            while let (Some(token), Ok(())) = (context.meta.get_progress_token(), latest.changed().await) {
                let (done, total) = *latest.borrow_and_update();
                let step = ProgressNotificationParam::new(token, done as f64)
                    .with_total(total as f64)
                    .with_message(format!("{done} of {total} files"));
                let _ = context.peer.notify_progress(step).await;
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            std::future::pending().await
        };
        json_result(tokio::select! { biased; never = report => never, outcome = work => outcome })
    }

    /// Find passages by meaning in the indexed files. Returns each one's path, lines, score and a preview.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn semantic_search(
        &self,
        Parameters(Query { query, top_k, path }): Parameters<Query>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        let count = top_k.filter(|count| *count > 0).unwrap_or(5);
        let path = path.filter(|path| !path.is_empty());
        json_result(
            async { self.index.search(self.embedder().await?, &query, count, path.as_deref(), &context.ct).await }
                .await,
        )
    }
}

#[tool_handler(name = "search-server")]
impl ServerHandler for Searcher {}

#[tokio::main(worker_threads = 2)]
async fn serve(Cli { folders, embedding_model, deny, http }: Cli) -> Result<()> {
    let mut files = FsServer::builder();
    for folder in &folders {
        files = files.folder(folder);
    }
    for glob in &deny {
        files = files.deny(glob);
    }
    // Servers with other folders or rules keep separate indexes.
    let mut scope: Vec<_> =
        folders.iter().map(|folder| folder.canonicalize().unwrap_or(folder.clone()).display().to_string()).collect();
    scope.extend(deny.iter().map(|glob| format!("!{glob}")));
    scope.sort();
    let folder = store::data_folder("search-server")?.join(&blake3::hash(scope.join("\0").as_bytes()).to_hex()[..16]);
    let files = files.read_only(true).build()?;
    let tops = folders.iter().filter_map(|folder| std::path::absolute(plumbing::home::expand(folder)).ok());
    let tops = tops.filter_map(|folder| fs_server::indexing::resolve(&files, &folder.to_string_lossy()).ok()).collect();
    let index = Arc::new(Index::open(&folder, files, tops)?);
    let mut limits = mcp_core::Limits::default();
    limits.deadline = Duration::from_secs(24 * 3600);
    Ok(mcp_core::Server::new(Searcher { index, model: embedding_model, embedder: Default::default() })
        .limits(limits)
        .run(http.as_deref())
        .await?)
}

fn main() -> std::process::ExitCode {
    plumbing::program::exit("search-server", || serve(plumbing::arguments::parse("search-server", std::env::args_os())))
}
