//! An MCP server that reads IMAP mail and calendar invitations. It never changes a mailbox.

mod accounts;
mod calendar;
mod imap;
mod mailbox;
mod message;
mod utf7;
mod zones;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use base64::prelude::*;
use clap::Parser;
use mailbox::{Mailbox, Search};
use mcp_core::json_result;
use mcp_core::rmcp::handler::server::wrapper::Parameters;
use mcp_core::rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use mcp_core::rmcp::{self, ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

/// An MCP server that reads IMAP mail and calendar invitations.
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// The YAML file that lists the accounts
    #[arg(long, value_name = "FILE")]
    accounts: PathBuf,
    /// The largest binary attachment in one reply
    #[arg(long, value_name = "KB", default_value_t = 700)]
    attachment_kb: usize,
    /// Serve HTTP at this address instead of stdio
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct InAccount {
    /// An id from list_accounts. May be left out if there is only one
    account: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct InFolder {
    #[serde(flatten)]
    account: InAccount,
    /// INBOX by default
    folder: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct List {
    #[serde(flatten)]
    place: InFolder,
    #[serde(flatten)]
    search: Search,
    /// Messages on a page: 25 by default
    #[schemars(range(max = 100))]
    limit: Option<usize>,
    /// Messages to skip
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Get {
    #[serde(flatten)]
    place: InFolder,
    /// From list_messages
    uid: u32,
    /// From list_messages too. With it, a uid that has since gone to another message is refused
    uid_validity: Option<u32>,
    /// Where to go on in a long text: its next_offset
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct GetAttachment {
    #[serde(flatten)]
    message: Get,
    /// From get_message, counting from 0
    index: usize,
}

#[derive(Deserialize, JsonSchema)]
struct Calendar {
    /// The contents of an .ics file
    text: String,
}

struct Mail {
    mailboxes: BTreeMap<String, Mailbox>,
    attachment_bytes: usize,
}

impl InFolder {
    fn folder(&self) -> &str {
        self.folder.as_deref().filter(|folder| !folder.is_empty()).unwrap_or("INBOX")
    }
}

#[tool_router]
impl Mail {
    fn mailbox(&self, InAccount { account }: &InAccount) -> Result<&Mailbox> {
        let only = || self.mailboxes.values().next().filter(|_| self.mailboxes.len() == 1);
        let found = account.as_ref().filter(|id| !id.is_empty()).map_or_else(only, |id| self.mailboxes.get(id));
        found.with_context(|| format!("Give one of these as account: {:?}", self.mailboxes.keys().collect::<Vec<_>>()))
    }

    async fn source(&self, Get { place, uid, uid_validity, .. }: &Get) -> Result<Vec<u8>> {
        self.mailbox(&place.account)?.source(place.folder(), *uid, *uid_validity).await
    }

    /// List the mail accounts.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn list_accounts(&self) -> CallToolResult {
        let accounts: Value =
            self.mailboxes.iter().map(|(id, mailbox)| json!({"id": id, "email": mailbox.account.address()})).collect();
        CallToolResult::structured(json!({"accounts": accounts}))
    }

    /// List an account's folders.
    #[tool(annotations(read_only_hint = true, open_world_hint = true))]
    async fn list_folders(&self, Parameters(account): Parameters<InAccount>) -> CallToolResult {
        json_result(async { self.mailbox(&account)?.folders().await }.await)
    }

    /// List or search the messages in a folder, newest first.
    #[tool(annotations(read_only_hint = true, open_world_hint = true))]
    async fn list_messages(
        &self,
        Parameters(List { place, search, limit, offset }): Parameters<List>,
    ) -> CallToolResult {
        let offset = offset.unwrap_or(0);
        let limit = limit.filter(|limit| *limit > 0).unwrap_or(25);
        json_result(async { self.mailbox(&place.account)?.page(place.folder(), &search, offset, limit).await }.await)
    }

    /// Read one message as text, with its attachments' names and any invitation. It stays unread.
    #[tool(annotations(read_only_hint = true, open_world_hint = true))]
    async fn get_message(&self, Parameters(wanted): Parameters<Get>) -> CallToolResult {
        json_result(
            self.source(&wanted)
                .await
                .and_then(|source| message::whole(wanted.uid, &source, wanted.offset.unwrap_or(0))),
        )
    }

    /// Get one attachment of a message.
    #[tool(annotations(read_only_hint = true, open_world_hint = true))]
    async fn get_attachment(&self, Parameters(wanted): Parameters<GetAttachment>) -> CallToolResult {
        self.attachment(wanted).await.unwrap_or_else(|error| json_result(Err(error)))
    }

    async fn attachment(&self, GetAttachment { message, index }: GetAttachment) -> Result<CallToolResult> {
        let (about, bytes) = message::attachment(&self.source(&message).await?, index, message.offset.unwrap_or(0))?;
        let Some(bytes) = bytes else { return Ok(CallToolResult::structured(about)) };
        ensure!(
            bytes.len() <= self.attachment_bytes,
            "The attachment is over the limit. To allow it, start mail-server with --attachment-kb {}",
            bytes.len().div_ceil(1000)
        );
        let data = BASE64_STANDARD.encode(bytes);
        let kind = about["mime_type"].as_str().unwrap_or_default();
        let content = match kind {
            "image/png" | "image/jpeg" | "image/gif" | "image/webp" => ContentBlock::image(data, kind),
            _ => ContentBlock::resource(
                ResourceContents::blob(data, format!("mail:{}/{index}", message.uid)).with_mime_type(kind),
            ),
        };
        Ok(CallToolResult::success(vec![ContentBlock::text(about.to_string()), content]))
    }

    /// Read the events in iCalendar text.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    fn parse_icalendar(&self, Parameters(Calendar { text }): Parameters<Calendar>) -> CallToolResult {
        json_result(calendar::events(&text, 90_000))
    }
}

#[tool_handler(name = "mail-server")]
impl ServerHandler for Mail {}

#[tokio::main(worker_threads = 2)]
async fn serve(cli: Cli) -> Result<()> {
    let accounts = accounts::load(&cli.accounts).with_context(|| cli.accounts.display().to_string())?;
    let mailboxes = accounts.into_iter().map(|(id, account)| (id, Mailbox::new(account))).collect();
    Ok(mcp_core::Server::new(Mail { mailboxes, attachment_bytes: cli.attachment_kb.saturating_mul(1000) })
        .run(cli.http.as_deref())
        .await?)
}

fn main() -> std::process::ExitCode {
    plumbing::program::exit("mail-server", || serve(plumbing::arguments::parse("mail-server", std::env::args_os())))
}
