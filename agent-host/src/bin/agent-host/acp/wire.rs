//! The connection to the editor, and the errors that go over it.

use agent_client_protocol::{Client, Lines};
use futures::{Sink, SinkExt, Stream, StreamExt};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio_util::codec::{FramedWrite, LinesCodec};

/// A prompt may carry photos.
const MAX_LINE_BYTES: u64 = 256 << 20;

pub type Connection = agent_client_protocol::v1::ConnectionTo<Client>;
pub type Reply<T> = agent_client_protocol::Result<T>;

/// An editor shows the message, and not the data.
pub fn failed(error: impl std::fmt::Display) -> agent_client_protocol::Error {
    let mut failure = agent_client_protocol::Error::internal_error();
    failure.message = error.to_string();
    failure
}

pub fn invalid(why: &str) -> agent_client_protocol::Error {
    let mut failure = agent_client_protocol::Error::invalid_params();
    why.clone_into(&mut failure.message);
    failure
}

/// Stdin and stdout. A line that is too long or not UTF-8 is passed on as one that is no JSON, and so gets a parse error.
pub fn stdio()
-> Lines<impl Sink<String, Error = std::io::Error> + Send, impl Stream<Item = std::io::Result<String>> + Send> {
    let outgoing = SinkExt::<String>::sink_map_err(
        FramedWrite::new(tokio::io::stdout(), LinesCodec::new()),
        std::io::Error::other,
    );
    let incoming = futures::stream::try_unfold(BufReader::new(tokio::io::stdin()), async |mut input| {
        let (mut line, mut is_too_long) = (Vec::new(), false);
        while (&mut input).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await? as u64 == MAX_LINE_BYTES
            && !line.ends_with(b"\n")
        {
            line.clear();
            is_too_long = true;
        }
        let text = match String::from_utf8(line) {
            _ if is_too_long => format!("a line of over {} MiB", MAX_LINE_BYTES >> 20),
            Ok(text) if text.is_empty() => return Ok(None),
            Ok(text) => text.trim_end_matches(['\r', '\n']).to_owned(),
            Err(_) => "a line that is not UTF-8".to_owned(),
        };
        Ok(Some((text, input)))
    });
    Lines::new(outgoing, incoming.boxed())
}
