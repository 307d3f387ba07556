//! The client's side of stdio, SSE and WebSocket: one message to a frame.

use std::collections::VecDeque;
use std::io;

use futures::StreamExt;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

use super::MAX_MESSAGE_BYTES;
use super::noise::{failure, messages};
use crate::frame::{Frame, Frames};

pub(super) struct Framed {
    frames: Frames,
    /// Unbounded keeps the order; each entry has a caller that is waiting under a timeout.
    outgoing: Option<mpsc::UnboundedSender<String>>,
    ready: VecDeque<ServerJsonRpcMessage>,
}

impl Framed {
    /// The receiver yields what is to be sent. The connection counts as ended once it is dropped.
    pub fn new(frames: Frames) -> (Self, mpsc::UnboundedReceiver<String>) {
        let (outgoing, to_send) = mpsc::unbounded_channel();
        (Self { frames, outgoing: Some(outgoing), ready: VecDeque::new() }, to_send)
    }

    pub fn over_lines(frames: Frames, writer: impl AsyncWrite + Send + 'static) -> Self {
        let (framed, mut to_send) = Self::new(frames);
        tokio::spawn(async move {
            let mut writer = std::pin::pin!(writer);
            while let Some(mut line) = to_send.recv().await {
                line.push('\n');
                writer.write_all(line.as_bytes()).await?;
                writer.flush().await?;
            }
            writer.shutdown().await
        });
        framed
    }
}

impl Transport<RoleClient> for Framed {
    type Error = io::Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(serde_json::to_string(&message).map_err(io::Error::from).and_then(|json| {
            let sent = self.outgoing.as_ref().and_then(|outgoing| outgoing.send(json).ok());
            sent.ok_or_else(|| io::ErrorKind::BrokenPipe.into())
        }))
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while self.ready.is_empty() {
            match self.frames.next().await? {
                Frame::Whole(line) => self.ready.extend(messages(&line)),
                Frame::Oversized(outline) => {
                    self.ready.extend(failure(outline, format!("the reply is over {MAX_MESSAGE_BYTES} bytes")));
                }
            }
        }
        self.ready.pop_front()
    }

    async fn close(&mut self) -> io::Result<()> {
        self.outgoing = None;
        Ok(())
    }
}
