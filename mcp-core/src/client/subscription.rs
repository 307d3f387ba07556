//! Hearing of changes to one resource, in both eras and across restarts.

use std::sync::Arc;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{ClientRequest, Request, SubscribeRequestParams, SubscriptionFilter, UnsubscribeRequestParams};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::error::ClientError;
use super::link::Link;
use super::session::{Era, Session};

/// How often a subscription looks whether its connection has ended.
const CHECK_EVERY: Duration = Duration::from_millis(500);

/// From [`Hub::subscribe`](super::Hub::subscribe). Dropping it unsubscribes.
pub struct Subscription {
    changes: watch::Receiver<()>,
    _following: AbortOnDropHandle<()>,
}

impl Subscription {
    /// Waits until the resource has changed, or may have, as after a restart of its server. Changes that come
    /// between two calls count as one. Returns false once the hub is closed.
    pub async fn changed(&mut self) -> bool {
        self.changes.changed().await.is_ok()
    }

    pub(super) async fn open(link: &Arc<Link>, uri: &str) -> Result<Self, ClientError> {
        let (sender, changes) = watch::channel(());
        let mut watch = Watch::open(link, uri, &sender).await?;
        let closing = link.closing.clone();
        let link = Arc::downgrade(link);
        let uri = uri.to_owned();
        let follow = async move {
            loop {
                watch.last().await;
                tokio::time::sleep(CHECK_EVERY).await;
                let Some(link) = link.upgrade() else { return };
                if let Ok(again) = Watch::open(&link, &uri, &sender).await {
                    watch = again;
                    sender.send_replace(());
                }
            }
        };
        let following = tokio::spawn(async move { _ = closing.run_until_cancelled(follow).await });
        Ok(Self { changes, _following: AbortOnDropHandle::new(following) })
    }
}

/// A subscription on one connection, whose tap passes the changes on.
struct Watch {
    session: std::sync::Weak<Session>,
    uri: String,
    sender: watch::Sender<()>,
    /// In the modern era, the request that keeps it open.
    listening: Option<rmcp::service::Subscription>,
}

impl Watch {
    async fn open(link: &Arc<Link>, uri: &str, sender: &watch::Sender<()>) -> Result<Self, ClientError> {
        let refused = |why: String| ClientError::Rpc {
            server: link.name(),
            error: Box::new(ErrorData::invalid_request(why, None)),
        };
        if link.capabilities().await?.resources.is_none_or(|resources| resources.subscribe != Some(true)) {
            return Err(refused("it offers no subscriptions to resources".into()));
        }
        let session = link.session().await?;
        session.signals.watchers.lock().push((uri.to_owned(), sender.clone()));
        let mut watch =
            Self { session: Arc::downgrade(&session), uri: uri.to_owned(), sender: sender.clone(), listening: None };
        if session.era() == Era::Modern {
            let mut filter = SubscriptionFilter::new();
            filter.resource_subscriptions = Some(vec![uri.to_owned()]);
            let listening = tokio::time::timeout(link.call_timeout, session.peer.listen(filter)).await;
            let listening =
                listening.map_err(|_| ClientError::Timeout { server: link.name(), after: link.call_timeout })?;
            watch.listening = Some(listening.map_err(|error| refused(error.to_string()))?);
        } else {
            link.request(ClientRequest::SubscribeRequest(Request::new(SubscribeRequestParams::new(uri))), &|_| {})
                .await?;
        }
        Ok(watch)
    }

    /// Returns when the server no longer keeps it.
    async fn last(&mut self) {
        match &mut self.listening {
            Some(listening) => while let Ok(Some(_)) = listening.next().await {},
            None => {
                while self.session.upgrade().is_some_and(|session| session.is_alive()) {
                    tokio::time::sleep(CHECK_EVERY).await;
                }
            }
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let Some(session) = self.session.upgrade() else { return };
        let mut watchers = session.signals.watchers.lock();
        if let Some(position) = watchers.iter().position(|(_, sender)| sender.same_channel(&self.sender)) {
            watchers.remove(position);
        }
        let is_last = session.era() == Era::Legacy && watchers.iter().all(|(uri, _)| *uri != self.uri);
        drop(watchers);
        if let Some(runtime) = tokio::runtime::Handle::try_current().ok().filter(|_| is_last) {
            let request = ClientRequest::UnsubscribeRequest(Request::new(UnsubscribeRequestParams::new(&self.uri)));
            runtime.spawn(async move { session.request(request, Duration::from_secs(10), &|_| {}).await });
        }
    }
}
