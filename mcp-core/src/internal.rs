//! What this workspace's own programs share. It is not part of the API, and may change in any release.

use std::collections::VecDeque;
use std::process::ExitCode;

#[cfg(feature = "client")]
pub use crate::config::document::read_text;
#[cfg(feature = "client")]
pub use crate::os::ProcessFamily;
pub use crate::os::shutdown_signal;

/// Runs a program with logging set up, and reports its failure on one line.
pub fn exit<E: std::fmt::Display>(name: &str, program: impl FnOnce() -> Result<(), E>) -> ExitCode {
    crate::log_to_stderr();
    program().map_or_else(
        |error| {
            let _ = std::io::Write::write_all(&mut std::io::stderr(), format!("{name}: {error:#}\n").as_bytes());
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// A tool's result as JSON, or its failure with all the causes.
pub fn reply(outcome: Result<serde_json::Value, impl std::fmt::Display>) -> rmcp::model::CallToolResult {
    match outcome {
        Ok(value) => rmcp::model::CallToolResult::structured(value),
        Err(error) => {
            rmcp::model::CallToolResult::error(vec![rmcp::model::ContentBlock::text(clip(&format!("{error:#}"), 4000))])
        }
    }
}

/// At most `limit` bytes of `text`, with a mark if it was cut.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() > limit { format!("{}…", &text[..text.floor_char_boundary(limit)]) } else { text.to_owned() }
}

/// Keeps the start and the end of an output of any length.
pub struct Ends {
    half: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Ends {
    /// Keeps `limit` bytes in all.
    pub fn new(limit: usize) -> Self {
        Self { half: limit / 2, head: Vec::new(), tail: VecDeque::new(), dropped: 0 }
    }

    /// Reads `stream` to its end.
    pub async fn read(limit: usize, mut stream: impl tokio::io::AsyncRead + Unpin) -> Self {
        let (mut ends, mut buffer) = (Self::new(limit), vec![0; 16 << 10]);
        while let Ok(count @ 1..) = tokio::io::AsyncReadExt::read(&mut stream, &mut buffer).await {
            let _ = std::io::Write::write(&mut ends, &buffer[..count]);
        }
        ends
    }

    /// Whether something was left out.
    pub fn is_cut(&self) -> bool {
        self.dropped > 0
    }
}

impl std::io::Write for Ends {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let (head, tail) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        self.dropped += self.tail.drain(..self.tail.len().saturating_sub(self.half)).len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

impl std::fmt::Display for Ends {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let gap = if self.is_cut() { format!("\n[{} bytes were cut here]\n", self.dropped) } else { String::new() };
        let bytes: Vec<_> = self.head.iter().chain(gap.as_bytes()).chain(&self.tail).copied().collect();
        out.write_str(&String::from_utf8_lossy(&bytes))
    }
}
