//! Splits a byte stream into messages, and finds the id of one that cannot be parsed.

use bytes::{Bytes, BytesMut};
use futures::stream::{BoxStream, StreamExt};
use rmcp::model::RequestId;
use tokio::io::AsyncRead;
use tokio_util::codec::{Decoder, FramedRead};

/// One message as it came off a transport.
pub(crate) enum Frame {
    Whole(Bytes),
    /// Over the size limit: only its outline was kept.
    Oversized(Outline),
}

pub(crate) type Frames = BoxStream<'static, Frame>;

impl Frame {
    pub fn limited(bytes: Bytes, limit: usize) -> Self {
        if bytes.len() > limit { Self::Oversized(Outline::of(&bytes)) } else { Self::Whole(bytes) }
    }
}

/// The lines of `reader`, until it ends or fails.
pub(crate) fn lines(reader: impl AsyncRead + Send + 'static, limit: usize) -> Frames {
    let codec = Lines { limit, searched: 0, skipping: None };
    let lines = FramedRead::with_capacity(reader, codec, 8 * 1024);
    lines.take_while(|line| std::future::ready(line.is_ok())).filter_map(|line| std::future::ready(line.ok())).boxed()
}

struct Lines {
    limit: usize,
    searched: usize,
    skipping: Option<Outline>,
}

impl Lines {
    fn finish(&mut self, line: Bytes) -> Frame {
        self.searched = 0;
        match self.skipping.take() {
            Some(mut outline) => {
                outline.feed(&line);
                Frame::Oversized(outline)
            }
            None => Frame::limited(line, self.limit),
        }
    }
}

impl Decoder for Lines {
    type Item = Frame;
    type Error = std::io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> std::io::Result<Option<Frame>> {
        if let Some(at) = memchr::memchr(b'\n', &buffer[self.searched..]) {
            let mut line = buffer.split_to(self.searched + at + 1).freeze();
            line.truncate(line.len() - 1);
            return Ok(Some(self.finish(line)));
        }
        if self.skipping.is_some() || buffer.len() > self.limit {
            self.skipping.get_or_insert_default().feed(buffer);
            buffer.clear();
        }
        self.searched = buffer.len();
        Ok(None)
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> std::io::Result<Option<Frame>> {
        Ok(match self.decode(buffer)? {
            None if !buffer.is_empty() || self.skipping.is_some() => Some(self.finish(buffer.split().freeze())),
            frame => frame,
        })
    }
}

/// The longest key or id that an outline keeps.
const MAX_TOKEN: usize = 1024;

/// What can be learnt of a JSON object in constant memory, even if it is malformed further on.
#[derive(Default)]
pub(crate) struct Outline {
    pub id: Option<RequestId>,
    /// It has a `result` or an `error`, so it must not be answered.
    pub is_reply: bool,
    depth: usize,
    in_string: bool,
    escaped: bool,
    reading_id: bool,
    token: Vec<u8>,
}

impl Outline {
    pub fn of(bytes: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.feed(bytes);
        outline
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.in_string {
                self.in_string = self.escaped || byte != b'"';
                self.escaped = !self.escaped && byte == b'\\';
                self.keep(byte);
                continue;
            }
            match byte {
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => {
                    self.end_value();
                    self.depth = self.depth.saturating_sub(1);
                }
                b',' => self.end_value(),
                b':' if self.depth == 1 => {
                    self.reading_id = self.token == b"\"id\"";
                    self.is_reply |= self.token == b"\"result\"" || self.token == b"\"error\"";
                    self.token.clear();
                }
                _ if byte.is_ascii_whitespace() => {}
                _ => {
                    self.in_string = byte == b'"';
                    self.keep(byte);
                }
            }
        }
    }

    fn keep(&mut self, byte: u8) {
        if self.depth == 1 && self.token.len() < MAX_TOKEN {
            self.token.push(byte);
        }
    }

    fn end_value(&mut self) {
        if self.depth == 1 {
            if std::mem::take(&mut self.reading_id) {
                self.id = serde_json::from_slice(&self.token).ok();
            }
            self.token.clear();
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_id_is_found_behind_any_content(text in r#"[a-c"\\{}\[\],: é]{0,40}"#, id in ".{0,20}", step in 1..9usize) {
            let message = json!({"params": {"id": 7, "x": [text]}, "note": text, "id": id}).to_string();
            let mut outline = Outline::default();
            message.as_bytes().chunks(step).for_each(|chunk| outline.feed(chunk));
            prop_assert_eq!(outline.id, Some(RequestId::String(id.into())));
        }

        #[test]
        fn lines_do_not_depend_on_chunks(lines in prop::collection::vec("[a-z]{1,30}", 0..8), step in 1..20usize) {
            let mut codec = Lines { limit: 16, searched: 0, skipping: None };
            let mut buffer = BytesMut::new();
            let mut frames = Vec::new();
            for chunk in lines.join("\n").as_bytes().chunks(step) {
                buffer.extend_from_slice(chunk);
                frames.extend(std::iter::from_fn(|| codec.decode(&mut buffer).unwrap()));
            }
            frames.extend(codec.decode_eof(&mut buffer).unwrap());
            prop_assert_eq!(frames.len(), lines.len());
            for (frame, line) in frames.iter().zip(&lines) {
                match frame {
                    Frame::Whole(bytes) => prop_assert_eq!(bytes, line.as_bytes()),
                    Frame::Oversized(_) => prop_assert!(line.len() > 16),
                }
            }
        }
    }
}
