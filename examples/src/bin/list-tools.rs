//! An MCP client: lists the tools of every server in a config file.
//!
//! ```toml
//! [dependencies]
//! mcp-core = { git = "URL of this repository" }
//! tokio = { version = "1", features = ["macros", "rt-multi-thread"] }
//! ```

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("usage: list-tools CONFIG")?;
    let hub = mcp_core::Hub::connect(&mcp_core::Config::load(path)?).await;
    for error in hub.status().into_iter().filter_map(|server| server.error) {
        eprintln!("{error}");
    }
    for tool in hub.tools() {
        println!("{} (from {})", tool.name, tool.server);
    }
    hub.close().await;
    Ok(())
}
