//! An axum app with its own page, and the current folder's read-only file tools at `/files/mcp`.
//!
//! ```toml
//! [dependencies]
//! axum = "0.8"
//! fs-server = { git = "URL of this repository" }
//! tokio = { version = "1", features = ["macros", "rt-multi-thread"] }
//! ```

use axum::{Router, routing::get, serve::ListenerExt};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let files = fs_server::FsServer::builder().folder(".").read_only(true).build()?;
    let files = files.into_server().bearer_token(std::env::var("MCP_BEARER_TOKEN").unwrap_or_default());
    let app = Router::new().route("/", get(async || "my app")).nest("/files", files.router());

    let listener = tokio::net::TcpListener::bind(std::env::args().nth(1).unwrap_or("127.0.0.1:8931".into())).await?;
    eprintln!("listening on http://{}/files/mcp", listener.local_addr()?);
    // Without this, a streamed reply waits some 40 ms on a reused connection.
    Ok(axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), app).await?)
}
