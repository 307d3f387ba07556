//! Finding lines in a file of any size, without decoding it.

use std::fs::File;
use std::path::Path;

use crate::confinement::read_at;
use crate::error::{At, Result};
use crate::task::Task;
use crate::text::Charset;

const CHUNK: u64 = 256 << 10;

/// Where a text's bytes are.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    File(&'a File),
    Memory(&'a [u8]),
}

impl Source<'_> {
    pub fn read(self, start: u64, length: u64) -> std::io::Result<Vec<u8>> {
        match self {
            Self::File(file) => read_at(file, start, length),
            Self::Memory(bytes) => {
                let rest = bytes.get(start as usize..).unwrap_or_default();
                Ok(rest[..rest.len().min(length as usize)].to_vec())
            }
        }
    }
}

pub(super) struct Lines<'a> {
    pub source: Source<'a>,
    pub path: &'a Path,
    pub size: u64,
    pub charset: Charset,
    /// The byte that ends a line.
    pub newline: u8,
    pub task: &'a Task,
}

impl Lines<'_> {
    /// The position after each newline in `chunk`, which starts between code units.
    fn ends<'c>(&self, chunk: &'c [u8]) -> impl DoubleEndedIterator<Item = u64> + 'c {
        let unit = self.charset.unit();
        let big_endian = self.charset.encoding == encoding_rs::UTF_16BE;
        let ends = memchr::memchr_iter(self.newline, chunk).filter_map(move |at| match (unit, big_endian) {
            (1, _) => Some(at + 1),
            (_, true) => (at % 2 == 1 && chunk[at - 1] == 0).then_some(at + 1),
            (_, false) => (at % 2 == 0 && chunk.get(at + 1) == Some(&0)).then_some(at + 2),
        });
        ends.map(|end| end as u64)
    }

    /// Passes up to `count` lines from `start`, but not beyond `limit`. Returns the position and the lines passed.
    pub fn forward(&self, mut start: u64, count: u64, limit: u64) -> Result<(u64, u64)> {
        let mut passed = 0;
        while passed < count && start < limit {
            self.task.check()?;
            let chunk = self.source.read(start, CHUNK.min(limit - start)).at(self.path)?;
            for end in self.ends(&chunk) {
                passed += 1;
                if passed == count {
                    return Ok((start + end, passed));
                }
            }
            if chunk.is_empty() {
                break;
            }
            start += chunk.len() as u64;
        }
        Ok((start, passed))
    }

    /// Where the last `count` lines start, or `None` if that is before `floor`.
    pub fn backward(&self, mut count: u64, floor: u64) -> Result<Option<u64>> {
        let mut end = self.size - self.size % self.charset.unit() as u64;
        while count > 0 && end > floor {
            let start = end.saturating_sub(CHUNK).max(floor);
            let chunk = self.source.read(start, end - start).at(self.path)?;
            // A final newline ends the last line; it does not start another.
            for line_start in self.ends(&chunk).rev().map(|at| start + at).filter(|at| *at < self.size) {
                count -= 1;
                if count == 0 {
                    return Ok(Some(line_start));
                }
            }
            end = start;
        }
        Ok(if count == 0 { Some(self.size) } else { (floor <= self.charset.bom as u64).then_some(floor) })
    }
}
