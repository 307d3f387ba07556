//! A connection's outgoing messages, with a count of what its client has yet to read.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{Notify, mpsc};

use super::backlog::{Backlog, Unread};
use super::limits::Limits;

/// Messages that are ready together share one write, up to this size.
const WRITE_BYTES: usize = 64 * 1024;

struct Queue {
    bytes: AtomicUsize,
    limit: usize,
    shrank: Notify,
}

#[derive(Clone)]
pub(super) struct Outbox {
    sender: mpsc::UnboundedSender<(String, Unread)>,
    backlog: Backlog,
    queue: Arc<Queue>,
}

pub(super) struct Outgoing {
    receiver: mpsc::UnboundedReceiver<(String, Unread)>,
    /// The last message counts until the next is asked for.
    writing: Option<Unread>,
    queue: Arc<Queue>,
}

pub(super) fn channel(limits: &Limits) -> (Outbox, Outgoing) {
    let (sender, receiver) = mpsc::unbounded_channel();
    let queue = Arc::new(Queue { bytes: AtomicUsize::new(0), limit: limits.unread_bytes, shrank: Notify::new() });
    (
        Outbox { sender, backlog: limits.backlog.clone(), queue: queue.clone() },
        Outgoing { receiver, writing: None, queue },
    )
}

impl Outbox {
    /// Never waits, so that order is kept. Producers wait for [`Self::room`] instead.
    pub fn push(&self, message: String) {
        self.queue.bytes.fetch_add(message.len(), Ordering::SeqCst);
        let unread = self.backlog.hold(message.len());
        let _ = self.sender.send((message, unread));
    }

    pub fn is_full(&self) -> bool {
        self.queue.bytes.load(Ordering::SeqCst) > self.queue.limit
    }

    pub fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }

    pub async fn closed(&self) {
        self.sender.closed().await;
    }

    /// Waits until the client has caught up or gone.
    pub async fn room(&self) {
        loop {
            let shrank = self.queue.shrank.notified();
            if !self.is_full() {
                return;
            }
            tokio::select! { () = shrank => {}, () = self.closed() => return }
        }
    }
}

impl Outgoing {
    pub async fn next(&mut self) -> Option<String> {
        self.writing = None;
        let message = self.receiver.recv().await?;
        Some(self.taken(message))
    }

    fn taken(&mut self, (message, unread): (String, Unread)) -> String {
        self.writing = Some(unread);
        if self.queue.bytes.fetch_sub(message.len(), Ordering::SeqCst) > self.queue.limit {
            self.queue.shrank.notify_waiters();
        }
        message
    }

    pub async fn write_lines(mut self, writer: impl AsyncWrite) -> std::io::Result<()> {
        let mut writer = std::pin::pin!(writer);
        while let Some(mut lines) = self.next().await {
            lines.push('\n');
            while lines.len() < WRITE_BYTES
                && let Ok(message) = self.receiver.try_recv()
            {
                lines.push_str(&self.taken(message));
                lines.push('\n');
            }
            writer.write_all(lines.as_bytes()).await?;
            writer.flush().await?;
        }
        writer.shutdown().await
    }
}
