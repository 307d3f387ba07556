//! What the undo of another program's change has left as it is.

use serde::{Deserialize, Serialize};

/// A path that an undo did not take back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Left {
    /// As in a [`FileChange`](crate::FileChange).
    pub path: String,
    /// Why it stays.
    pub reason: LeftReason,
}

/// Why an undo has left a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LeftReason {
    /// Something else is there now. Once that is out of the way, the undo can be tried again.
    ChangedSince,
    /// What was there was too large to copy, or could not be read.
    NoCopy,
    /// What is there may be all that is left of some data.
    OnlyCopy,
    /// It is a cache, a folder of dependencies or a build's output.
    Rebuildable,
    /// It is in the repository, but not in the folder.
    Outside,
    /// It could not be written. The undo can be tried again.
    #[serde(other)]
    Failed,
}

impl LeftReason {
    /// Whether the same undo may take the path back later.
    pub fn may_pass(self) -> bool {
        matches!(self, Self::ChangedSince | Self::Failed)
    }
}

impl std::fmt::Display for LeftReason {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(match self {
            Self::ChangedSince => "it has changed since",
            Self::NoCopy => "there is no copy of what it was",
            Self::OnlyCopy => "it may be the only copy of some data",
            Self::Rebuildable => "it can be made again, so it was not copied",
            Self::Outside => "it is outside the folder",
            Self::Failed => "it could not be written",
        })
    }
}

impl std::fmt::Display for Left {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}: {}", self.path.replace('\n', "\\n"), self.reason)
    }
}

impl Left {
    /// Whether an undo that has left these is as good as whole.
    pub fn are_harmless(all: &[Self]) -> bool {
        all.iter().all(|left| left.reason == LeftReason::Rebuildable)
    }

    /// A heading and a line for each, or nothing if there is none.
    pub fn report(all: &[Self]) -> String {
        const SHOWN: usize = 200;
        let lines: String = all.iter().take(SHOWN).map(|left| format!("\n{left}")).collect();
        match all.len().checked_sub(SHOWN) {
            _ if all.is_empty() => String::new(),
            Some(more @ 1..) => format!("\nThese stay as they are:{lines}\nand {more} more"),
            _ => format!("\nThese stay as they are:{lines}"),
        }
    }
}
