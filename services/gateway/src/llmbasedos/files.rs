//! `mcp.fs.list`, `read`, `write` and `delete`, over the filesystem tools.

use base64::prelude::*;
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::call::{Call, Reply, invalid, text_of};
use crate::gate::MAX_MESSAGE_BYTES;

/// The whole text of a reply that comes in pieces.
async fn whole(call: &Call<'_>, tool: &str, path: &Value, joint: &str) -> Reply<String> {
    let mut result = call.tool(tool, json!({"path": path})).await?;
    let mut text = String::new();
    loop {
        text.push_str(text_of(&result, 0));
        let Some(cursor) = fs_server::Details::of(&result).next else { return Ok(text) };
        if text.len() > MAX_MESSAGE_BYTES / 2 {
            return Err(invalid(format!("it is larger than {} MiB", MAX_MESSAGE_BYTES >> 21)));
        }
        text.push_str(joint);
        let mut arguments = json!(cursor);
        arguments["path"] = path.clone();
        result = call.follow_up(tool, arguments).await?;
    }
}

async fn entry(call: &Call<'_>, folder: &str, line: String) -> Value {
    let (marker, name) = line.split_once(' ').unwrap_or_default();
    let kind = match marker {
        "[DIR]" => "directory",
        "[LINK]" => "symlink",
        _ => "file",
    };
    let info = call.follow_up("get_file_info", json!({"path": format!("{folder}/{name}")})).await.ok();
    let field = |key: &str| text_of(info.as_ref()?, 0).lines().find_map(|line| line.strip_prefix(key));
    let size = field("size: ").and_then(|size| size.parse().ok()).filter(|_| kind == "file").unwrap_or(-1_i64);
    json!({"name": name, "type": kind, "size": size, "modified_at": field("modified: ")})
}

pub(super) async fn call(call: &Call<'_>, tool: &str, named: Value) -> Reply {
    let path = &named["path"];
    let encoding = named["encoding"].as_str().unwrap_or("text");
    Ok(match (tool, encoding) {
        ("list_directory", _) => {
            let lines: Vec<_> = whole(call, tool, path, "\n").await?.lines().map(str::to_owned).collect();
            stream::iter(lines)
                .map(|line| entry(call, path.as_str().unwrap_or_default(), line))
                .buffered(16)
                .collect::<Vec<_>>()
                .await
                .into()
        }
        ("read_text_file", "text") => {
            json!({"path": path, "content": whole(call, tool, path, "").await?, "encoding": "text", "mime_type": "text/plain"})
        }
        ("read_text_file", "base64") => {
            let blocks = json!(call.tool("read_media_file", json!({"path": path})).await?.content);
            let media = blocks[0].get("resource").unwrap_or(&blocks[0]);
            json!({"path": path, "content": media.get("blob").unwrap_or(&media["data"]), "encoding": "base64", "mime_type": media["mimeType"]})
        }
        ("write_file", "text" | "base64") => {
            let given = named["content"].as_str().ok_or_else(|| invalid("content must be a string"))?;
            let text = if encoding == "text" {
                Some(given.to_owned())
            } else {
                BASE64_STANDARD.decode(given).ok().and_then(|bytes| String::from_utf8(bytes).ok())
            };
            let text =
                text.ok_or_else(|| invalid("base64 content must hold UTF-8 text, since write_file takes only text"))?;
            call.tool(tool, json!({"path": path, "content": text, "append": named["append"]})).await?;
            json!({"path": path, "bytes_written": text.len(), "status": "success"})
        }
        ("delete_path", _) => {
            call.tool(tool, named.clone()).await.map(|_| json!({"path": path, "status": "success"}))?
        }
        _ => return Err(invalid("encoding is text or base64")),
    })
}
