//! An embedding model that is opened only when it is first needed.

use std::sync::Arc;

use futures::future::BoxFuture;
use llm_backend::Embedder;
use tokio::sync::OnceCell;

use crate::error::Result;
use crate::event::Reporter;

type Open = dyn Fn() -> BoxFuture<'static, Result<Arc<dyn Embedder>>> + Send + Sync;

pub(crate) struct LazyEmbedder {
    open: Box<Open>,
    /// `None` once it has failed to open.
    opened: OnceCell<Option<Arc<dyn Embedder>>>,
}

impl LazyEmbedder {
    pub fn new(open: impl Fn() -> BoxFuture<'static, Result<Arc<dyn Embedder>>> + Send + Sync + 'static) -> Self {
        Self { open: Box::new(open), opened: OnceCell::new() }
    }

    /// A failure is reported once, and it is not tried again.
    pub async fn get(&self, reporter: &Reporter<'_>) -> Option<Arc<dyn Embedder>> {
        let open = async || {
            let report = |error: &_| reporter.notice(format!("passages are found by their words alone: {error}"));
            (self.open)().await.inspect_err(report).ok()
        };
        self.opened.get_or_init(open).await.clone()
    }
}
