//! Starting the server as a client would, to prove an entry before it is written.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(60);

/// The number of tools that the server lists.
pub fn tools(command: &str, arguments: &[String]) -> Result<usize, String> {
    let mut server = Command::new(command);
    server.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut server = server.spawn().map_err(|error| format!("{command} does not start: {error}"))?;
    let hello =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "install", "version": "1"}});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}),
    ] {
        // A server that has exited says why below.
        let _ = server.stdin.as_mut().map(|input| writeln!(input, "{message}"));
    }
    let (sender, counted) = std::sync::mpsc::channel();
    let lines =
        server.stdout.take().into_iter().flat_map(|output| BufReader::new(output).lines().map_while(Result::ok));
    std::thread::spawn(move || {
        let mut replies = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        sender.send(replies.find_map(|reply| reply["result"]["tools"].as_array().map(Vec::len)))
    });
    let count = counted.recv_timeout(PATIENCE).ok().flatten();
    let _ = server.kill();
    let said = server.wait_with_output().map(|output| output.stderr).unwrap_or_default();
    count.ok_or_else(|| {
        format!("with these arguments the server lists no tools: {}", String::from_utf8_lossy(&said).trim())
    })
}
