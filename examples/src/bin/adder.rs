//! An MCP server: stdio, or HTTP when given an address such as `127.0.0.1:8931`.
//!
//! ```toml
//! [dependencies]
//! mcp-core = { git = "URL of this repository", default-features = false }
//! schemars = "1"
//! serde = { version = "1", features = ["derive"] }
//! tokio = { version = "1", features = ["macros", "rt-multi-thread"] }
//! ```

use mcp_core::rmcp::{self, ServerHandler, handler::server::wrapper::Parameters, tool, tool_handler, tool_router};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Pair {
    a: f64,
    b: f64,
}

struct Adder;

#[tool_router]
impl Adder {
    /// Add two numbers.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn add(&self, Parameters(Pair { a, b }): Parameters<Pair>) -> String {
        (a + b).to_string()
    }
}

#[tool_handler(name = "adder")]
impl ServerHandler for Adder {}

#[tokio::main]
async fn main() -> Result<(), mcp_core::ServeError> {
    mcp_core::log_to_stderr();
    mcp_core::Server::new(Adder).run(std::env::args().nth(1).as_deref()).await
}
