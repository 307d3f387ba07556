//! An MCP client: starts a server, calls one of its tools, and prints the text of the result.
//!
//! ```toml
//! [dependencies]
//! mcp-core = { git = "URL of this repository" }
//! serde_json = "1"
//! tokio = { version = "1", features = ["macros", "rt-multi-thread"] }
//! ```

use mcp_core::{Config, Hub, ServerSpec};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let words: Vec<_> = std::env::args().collect();
    let [_, tool, arguments, command, rest @ ..] = &words[..] else {
        return Err("usage: call-tool TOOL JSON COMMAND [ARGUMENT]...".into());
    };
    let hub = Hub::connect(&Config::from_iter([ServerSpec::command("server", command, rest)])).await;
    if let Some(error) = hub.status().into_iter().find_map(|server| server.error) {
        return Err(error.to_string().into());
    }
    let result = hub.call(tool, serde_json::from_str(arguments)?).await;
    hub.close().await;

    let result = result?;
    for block in result.content.iter().filter_map(|block| block.as_text()) {
        println!("{}", block.text);
    }
    if result.is_error == Some(true) { Err("the tool failed".into()) } else { Ok(()) }
}
