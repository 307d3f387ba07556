//! One echo tool on mcp-core or on bare rmcp, and the load that measures a server's call rate.
//!
//! usage: call-rate serve ours|bare [ADDR] | call-rate stdio CALLS COMMAND... | call-rate http CALLS URL
#![expect(clippy::print_stdout, reason = "it prints the rate")]

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use futures::{StreamExt, TryStreamExt};
use mcp_core::rmcp::handler::server::router::tool::ToolRouter;
use mcp_core::rmcp::handler::server::wrapper::Parameters;
use mcp_core::rmcp::{self, ServerHandler, ServiceExt, tool, tool_handler, tool_router};
use serde_json::{Value, json};

const IN_FLIGHT: usize = 32;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Words {
    text: String,
}

struct Echo(ToolRouter<Self>);

#[tool_router]
impl Echo {
    /// Returns its text.
    #[tool]
    fn echo(&self, Parameters(Words { text }): Parameters<Words>) -> String {
        text
    }
}

#[tool_handler(router = self.0)]
impl ServerHandler for Echo {}

fn call(id: usize) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{{"name":"echo","arguments":{{"text":"marmalade"}}}}}}"#
    )
}

fn initialize() -> Value {
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "call-rate", "version": "1"}});
    json!({"jsonrpc": "2.0", "id": "first", "method": "initialize", "params": params})
}

fn over_stdio(calls: usize, command: &[&str]) -> Result<f64> {
    let mut child =
        Command::new(command[0]).args(&command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
    let mut replies = BufReader::new(output).lines();
    writeln!(input, "{}", initialize())?;
    replies.next().context("no reply")??;
    writeln!(input, r#"{{"jsonrpc":"2.0","method":"notifications/initialized"}}"#)?;
    let start = Instant::now();
    for id in 0..calls + IN_FLIGHT {
        if id >= IN_FLIGHT {
            ensure!(replies.next().context("no reply")??.contains("marmalade"));
        }
        if id < calls {
            input.write_all((call(id) + "\n").as_bytes())?;
        }
    }
    let rate = calls as f64 / start.elapsed().as_secs_f64();
    drop(input);
    child.wait()?;
    Ok(rate)
}

async fn over_http(calls: usize, url: &str) -> Result<f64> {
    let client = reqwest::Client::builder().no_proxy().build()?;
    let post = |body: String| {
        let request =
            client.post(url).header("content-type", "application/json").header("mcp-protocol-version", "2025-06-18");
        request.header("accept", "application/json, text/event-stream").body(body)
    };
    let session = post(initialize().to_string()).send().await?.headers().get("mcp-session-id").cloned();
    let start = Instant::now();
    let post = &post;
    let session = &session;
    let one = |id| async move {
        let request = session.iter().fold(post(call(id)), |request, session| request.header("mcp-session-id", session));
        ensure!(request.send().await?.text().await?.contains("marmalade"));
        Ok(())
    };
    futures::stream::iter(0..calls).map(one).buffer_unordered(IN_FLIGHT).try_collect::<()>().await?;
    Ok(calls as f64 / start.elapsed().as_secs_f64())
}

async fn run(arguments: &[&str]) -> Result<()> {
    let echo = Echo(Echo::tool_router());
    match arguments {
        ["serve", "ours", address @ ..] => mcp_core::Server::new(echo).run(address.first().copied()).await?,
        ["serve", "bare"] => drop(echo.serve(rmcp::transport::io::stdio_pipes()).await?.waiting().await?),
        ["stdio", calls, command @ ..] if !command.is_empty() => {
            println!("{:.0}", over_stdio(calls.parse()?, command)?)
        }
        ["http", calls, url] => println!("{:.0}", over_http(calls.parse()?, url).await?),
        _ => bail!("see the top of call-rate.rs for its usage"),
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    mcp_core::log_to_stderr();
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()).await
}
