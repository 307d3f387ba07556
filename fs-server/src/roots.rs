//! The folders that a client offers as its roots.
#![expect(deprecated, reason = "2026-07-28 deprecates roots, but clients send them")]

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use mcp_core::rmcp::RoleServer;
use mcp_core::rmcp::model::{
    InputRequest, InputRequiredResult, InputResponses, ListRootsRequest, ListRootsResult, ProtocolVersion,
};
use mcp_core::rmcp::service::RequestContext;
use tokio::sync::Mutex;

use crate::confinement::{Confinement, Root, spelling};
use crate::settings::Settings;

const WAIT: Duration = Duration::from_secs(10);
const MAX_ROOTS: usize = 256;
const KEY: &str = "roots";

/// One connection's roots.
#[derive(Default)]
pub(crate) struct ClientRoots {
    known: Mutex<Option<Arc<Confinement>>>,
    stale: AtomicBool,
}

impl ClientRoots {
    pub fn changed(&self) {
        self.stale.store(true, Ordering::SeqCst);
    }

    /// The folders for this request, or the question that the client must answer first.
    pub async fn confinement(
        &self,
        settings: &Settings,
        context: &RequestContext<RoleServer>,
        answers: Option<&InputResponses>,
    ) -> Result<Arc<Confinement>, Box<InputRequiredResult>> {
        if !settings.uses_client_roots || context.client_capabilities().is_none_or(|offers| offers.roots.is_none()) {
            return Ok(settings.confinement.clone());
        }
        if context.protocol_version().is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
        {
            let Some(answer) = answers.and_then(|answers| answers.get(KEY)) else {
                let question = [(KEY.to_owned(), InputRequest::ListRoots(ListRootsRequest::default()))];
                return Err(Box::new(InputRequiredResult::new(Some(question.into()), None)));
            };
            return Ok(serde_json::from_value(answer.clone())
                .map_or(settings.confinement.clone(), |list| widen(settings, list)));
        }
        let mut known = self.known.lock().await;
        if self.stale.swap(false, Ordering::SeqCst) {
            *known = None;
        }
        if known.is_none() {
            let list = tokio::time::timeout(WAIT, context.peer.list_roots()).await.ok().and_then(Result::ok);
            if list.is_none() {
                tracing::warn!("the client did not list its roots");
            }
            *known = Some(list.map_or(settings.confinement.clone(), |list| widen(settings, list)));
        }
        Ok(known.as_ref().unwrap_or(&settings.confinement).clone())
    }
}

/// The server's own folders and the client's. A root inside one of the former adds nothing, so `:ro` stands.
fn widen(settings: &Settings, list: ListRootsResult) -> Arc<Confinement> {
    let mut roots = settings.confinement.roots.clone();
    for offered in list.roots.iter().take(MAX_ROOTS) {
        let path = spelling::absolute(&offered.uri, Path::new("")).ok().filter(|path| path.is_absolute());
        match path.map(|path| Root::new(&path, !settings.read_only)) {
            Some(Ok(root)) if settings.confinement.root_of(&root.path).is_none() => roots.push(root),
            Some(Ok(_)) => {}
            _ => tracing::warn!("the client's root {:?} is not a folder on this machine", offered.uri),
        }
    }
    let Ok(mut confinement) = Confinement::new(roots, &settings.deny, &settings.journal.folder) else {
        return settings.confinement.clone();
    };
    confinement.allows_git_hooks = settings.confinement.allows_git_hooks;
    confinement.missing_base.clone_from(&settings.confinement.missing_base);
    settings.repair(&confinement);
    Arc::new(confinement)
}
