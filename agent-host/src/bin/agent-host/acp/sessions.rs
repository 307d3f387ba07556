//! The editor's sessions: opening, listing and closing them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use agent_client_protocol::v1::schema::*;
use agent_host::Conversation;
use mcp_core::{Config, ServerSpec};
use parking_lot::Mutex;

use super::session::{Common, Open};
use super::wire::{Connection, Reply, failed, invalid};

/// Not every editor closes a session, so only this many idle ones keep their servers. macOS gives a program 256 descriptors.
const MAX_AWAKE: usize = 8;
const MAX_OPEN: usize = 100_000;
const LISTED_AT_ONCE: usize = 200;

pub struct Sessions {
    pub common: Arc<Common>,
    open: Mutex<HashMap<SessionId, Arc<Open>>>,
}

fn server(given: McpServer) -> Reply<ServerSpec> {
    let remote = |name: String, url: String, headers: Vec<HttpHeader>| {
        headers.into_iter().fold(ServerSpec::url(name, &url), |spec, header| spec.header(header.name, header.value))
    };
    Ok(match given {
        McpServer::Stdio(McpServerStdio { name, command, args, env, .. }) => {
            let spec = ServerSpec::command(name, command.to_string_lossy(), args);
            env.into_iter().fold(spec, |spec, variable| spec.env(variable.name, variable.value))
        }
        McpServer::Http(McpServerHttp { name, url, headers, .. })
        | McpServer::Sse(McpServerSse { name, url, headers, .. }) => remote(name, url, headers),
        _ => return Err(invalid("an MCP server must use stdio, HTTP or SSE")),
    })
}

impl Sessions {
    pub fn new(common: Common) -> Self {
        Self { common: common.into(), open: Mutex::default() }
    }

    /// A new session, or the one with the id `earlier`. Nothing is started yet.
    pub async fn open(
        &self,
        earlier: Option<&SessionId>,
        folder: PathBuf,
        servers: Vec<McpServer>,
        connection: Connection,
    ) -> Reply<Arc<Open>> {
        if !folder.is_absolute() || !folder.is_dir() {
            return Err(invalid("cwd must be the absolute path of a folder"));
        } else if self.open.lock().len() >= MAX_OPEN {
            return Err(failed(format!("{MAX_OPEN} sessions are open. Close some")));
        }
        let servers =
            servers.into_iter().map(|given| Ok(server(given)?.in_folder(&folder))).collect::<Reply<Config>>()?;
        let store = &self.common.store;
        let conversation = match earlier {
            None => store.start(&folder),
            Some(id) if let Some(blank) = self.close(id).await.filter(|held| held.id().is_none()) => blank,
            Some(id) => store.resume(&id.0, &folder).map_err(failed)?,
        };
        let open = Arc::new(Open::new(self.common.clone(), folder, servers, conversation, connection));
        self.open.lock().insert(open.id().clone(), open.clone());
        Ok(open)
    }

    /// Puts the sessions to sleep that have been unused for longest, so that one more can wake.
    pub async fn make_room(&self) {
        let mut awake: Vec<_> = self.open.lock().values().filter(|open| open.is_awake()).cloned().collect();
        awake.sort_by_key(|open| std::cmp::Reverse(*open.last_used.lock()));
        futures::future::join_all(awake.iter().skip(MAX_AWAKE - 1).map(|open| open.sleep())).await;
    }

    pub fn find(&self, id: &SessionId) -> Reply<Arc<Open>> {
        self.open.lock().get(id).cloned().ok_or_else(|| invalid("there is no open session with that id"))
    }

    pub async fn close(&self, id: &SessionId) -> Option<Conversation> {
        let open = self.open.lock().remove(id)?;
        open.close().await
    }

    pub async fn close_all(&self) {
        let all = std::mem::take(&mut *self.open.lock());
        futures::future::join_all(all.values().map(|open| open.close())).await;
    }

    /// The protocol has it that deleting what is gone succeeds.
    pub async fn delete(&self, id: &SessionId) -> Reply<()> {
        self.close(id).await;
        let Common { store, host, .. } = &*self.common;
        if store.list().map_err(failed)?.iter().any(|info| *info.id == *id.0) {
            store.delete(&id.0).and_then(|()| host.forget_states()).map_err(failed)?;
        }
        Ok(())
    }

    pub fn list(&self, request: &ListSessionsRequest) -> Reply<ListSessionsResponse> {
        let start =
            request.cursor.as_deref().map_or(Ok(0), str::parse).map_err(|_| invalid("that cursor is not ours"))?;
        let mut all = self.common.store.list().map_err(failed)?;
        all.retain(|info| request.cwd.as_ref().is_none_or(|folder| *folder == info.folder));
        let end = LISTED_AT_ONCE.saturating_add(start);
        let next = (all.len() > end).then(|| end.to_string());
        let listed = all.into_iter().take(end).skip(start).map(|info| {
            let updated = chrono::DateTime::<chrono::Utc>::from(info.updated).to_rfc3339();
            SessionInfo::new(info.id, info.folder).title(info.title).updated_at(updated)
        });
        Ok(ListSessionsResponse::new(listed.collect()).next_cursor(next))
    }
}
