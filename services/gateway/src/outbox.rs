//! The messages that wait to go out on one WebSocket.

use mcp_core::{Backlog, Unread};
use tokio::sync::mpsc;

#[derive(Clone)]
pub struct Outbox {
    sender: mpsc::Sender<(String, Unread)>,
    pub backlog: Backlog,
}

impl Outbox {
    pub fn new(backlog: Backlog) -> (Self, mpsc::Receiver<(String, Unread)>) {
        let (sender, outgoing) = mpsc::channel(8);
        (Self { sender, backlog }, outgoing)
    }

    /// Waits for room. Returns false if the connection has ended.
    pub async fn send(&self, text: String) -> bool {
        let unread = self.backlog.hold(text.len());
        self.sender.send((text, unread)).await.is_ok()
    }
}
