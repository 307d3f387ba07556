//! From tokens' bytes to text: whole characters only, and nothing of a stop sequence.

pub(super) struct Decoder<'r> {
    stops: &'r [String],
    /// The start of a character whose other bytes are in the next token.
    bytes: Vec<u8>,
    /// Text that may be the start of a stop sequence.
    held: String,
    pub stopped: bool,
}

impl<'r> Decoder<'r> {
    pub fn new(stops: &'r [String]) -> Self {
        Self { stops, bytes: Vec::new(), held: String::new(), stopped: false }
    }

    pub fn push(&mut self, piece: &[u8]) -> String {
        self.bytes.extend(piece);
        let last = self.bytes.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let unfinished =
            if std::str::from_utf8(last).is_err_and(|error| error.error_len().is_none()) { last.len() } else { 0 };
        let whole: Vec<_> = self.bytes.drain(..self.bytes.len() - unfinished).collect();
        self.held.push_str(&String::from_utf8_lossy(&whole));
        if let Some(at) = self.stops.iter().filter_map(|stop| self.held.find(stop)).min() {
            self.stopped = true;
            self.held.truncate(at);
            return self.rest();
        }
        let might_stop = |at: &usize| self.stops.iter().any(|stop| stop.starts_with(&self.held[*at..]));
        let safe = self.held.char_indices().map(|(at, _)| at).find(might_stop).unwrap_or(self.held.len());
        self.held.drain(..safe).collect()
    }

    pub fn rest(&mut self) -> String {
        std::mem::take(&mut self.held)
    }
}
