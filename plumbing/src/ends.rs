//! The start and the end of a long output.

use std::collections::VecDeque;

/// Keeps the start and the end of an output of any length.
pub struct Ends {
    pub(super) half: usize,
    pub(super) head: Vec<u8>,
    pub(super) tail: VecDeque<u8>,
    pub(super) dropped: usize,
}

impl Ends {
    /// Keeps `limit` bytes in all.
    pub fn new(limit: usize) -> Self {
        Self { half: limit / 2, head: Vec::new(), tail: VecDeque::new(), dropped: 0 }
    }

    /// Reads `stream` to its end.
    pub async fn read(limit: usize, mut stream: impl tokio::io::AsyncRead + Unpin) -> Self {
        let mut ends = Self::new(limit);
        let mut buffer = vec![0; 16 << 10];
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
