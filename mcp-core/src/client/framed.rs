//! The client's side of stdio, SSE and WebSocket: messages out, and messages picked from noise in.

use std::collections::VecDeque;
use std::io;

use futures::StreamExt;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleClient};
use serde_json::Value;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

use super::MAX_MESSAGE_BYTES;
use crate::frame::{Frame, Frames, Outline};

/// How many false starts are tried in one line of noise.
const MAX_FALSE_STARTS: usize = 64;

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

/// Fails the call that an unusable reply was meant for, which would otherwise wait out its timeout.
fn failure(outline: Outline, reason: String) -> Option<ServerJsonRpcMessage> {
    let id = outline.id.filter(|_| outline.is_reply)?;
    Some(ServerJsonRpcMessage::error(ErrorData::parse_error(reason, None), Some(id)))
}

/// The messages in a line, which may have log text before, between and after them.
fn messages(line: &[u8]) -> Vec<ServerJsonRpcMessage> {
    if let Ok(message) = serde_json::from_slice(line) {
        return vec![message];
    }
    let text = String::from_utf8_lossy(line);
    let (mut found, mut rest, mut false_starts) = (Vec::new(), &*text, 0);
    let mut broken = None;
    while let Some(start) = rest.find('{').filter(|_| false_starts < MAX_FALSE_STARTS && rest.contains("\"jsonrpc\"")) {
        rest = &rest[start..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let (length, problem) = match values.next() {
            Some(Ok(value)) if value.get("jsonrpc").is_none() => (values.byte_offset(), None),
            Some(Ok(value)) => (values.byte_offset(), serde_json::from_value(value).map(|m| found.push(m)).err()),
            Some(Err(error)) => (1, Some(error)),
            None => break,
        };
        if let Some(error) = problem {
            false_starts += 1;
            broken = broken.or_else(|| failure(Outline::of(rest.as_bytes()), format!("unreadable reply: {error}")));
        }
        rest = &rest[length..];
    }
    if found.is_empty() {
        tracing::debug!("passed over {} bytes that are not a message", line.len());
        found.extend(broken);
    }
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rmcp::model::RequestId;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_reply_is_found_in_any_noise(before in r#"[a-z {}\[\]"é]{0,30}"#, after in r#"[a-z {}\[\]"é]{0,30}"#) {
            let line = format!(r#"{before}{{"result":{{}},"jsonrpc":"2.0","id":4}}{after}"#);
            let ids: Vec<_> = messages(line.as_bytes()).into_iter().map(|m| m.into_response().unwrap().1).collect();
            prop_assert_eq!(ids, [RequestId::Number(4)]);
        }
    }
}
