//! Setting a journal up, and bringing an older one into the current format. A kill at any point leaves it to be done again.
//!
//! Format 2 needs only the new number.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde::Deserialize;

use super::record::{Action, Record, Step};
use super::{CHANGES, FORMAT, Journal, MAKERS, Mark, PENDING, Part, Slot, load_json, open_private};
use crate::error::{At, Result};
use crate::os::{self, Flush};

/// Format 1 stored its default room with each change, where now the default is to follow the free disk.
const OLD_DEFAULT_BYTES: u64 = 1 << 30;

/// A change of format 1 had one step, whose files have the names that a first step's still have.
#[derive(Deserialize)]
struct Old {
    tool: String,
    undoes: Option<String>,
    #[serde(default)]
    copied: bool,
    #[serde(flatten)]
    step: Step,
}

/// Converts the folder `ID.BYTES.MAX_BYTES.MAX_SECONDS.STATE` where it is. Returns it, and whether it is pending.
fn convert(folder: &Path, flush: &mut Flush) -> Result<Option<(Slot, bool)>> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let [id, bytes, max_bytes, max_seconds, state] = name.split('.').collect::<Vec<_>>()[..] else { return Ok(None) };
    let (Ok(number), Ok(bytes), Ok(max_bytes), Ok(max_seconds)) =
        (u64::from_str_radix(id, 16), bytes.parse(), max_bytes.parse(), max_seconds.parse())
    else {
        return Ok(None);
    };
    let slot = Slot { number, folder: folder.to_owned() };
    let source = folder.join("change.json");
    if !source.exists() {
        return slot.discard().map(|()| None);
    }
    // A damaged record stays where it is, with whatever it kept.
    let Ok(Old { tool, undoes, copied, step }) = load_json(&source) else { return Ok(None) };
    // Format 1 began to remove a source once its copy was whole, so such a change can only be finished.
    let must_finish = match &step.action {
        Action::Delete => true,
        Action::Move { from, .. } => copied && from.symlink_metadata().is_err(),
        _ => false,
    };
    match state {
        "undone" => slot.mark(Mark::Undone)?,
        "pending" if must_finish => slot.mark(Mark::Landed)?,
        "pending" if copied && !slot.has(&step, Part::Copied) => {
            drop(slot.store(&slot.part(&step, Part::Copied), |_| Ok(()))?)
        }
        _ => {}
    }
    let max_bytes = Some(max_bytes).filter(|limit| *limit != OLD_DEFAULT_BYTES);
    let is_undo = undoes.is_some();
    let record = Record {
        tool,
        maker: None,
        caller: None,
        reverts: undoes,
        is_undo,
        bytes,
        max_bytes,
        max_seconds,
        observed: None,
        steps: vec![step],
    };
    slot.replace_record(&record, |file| flush.add(file))?;
    Ok(Some((slot, state == "pending")))
}

impl Journal {
    /// The caller holds the lock, which is the one that servers of format 1 take too.
    pub(super) fn set_up(&self) -> Result<()> {
        // The format comes first, so that those servers leave the journal alone from here on.
        let marker = self.folder.join("format");
        let mut file = open_private(&marker).at(&marker)?;
        file.write_all(format!("{FORMAT}\n").as_bytes()).and_then(|()| file.sync_all()).at(&marker)?;
        let make = |part| os::make_private_folders(&self.folder.join(part)).at(&self.folder);
        make(CHANGES)?;
        make(PENDING)?;
        let mut flush = Flush::default();
        let mut converted = Vec::new();
        for entry in self.folder.read_dir().at(&self.folder)?.flatten() {
            converted.extend(convert(&entry.path(), &mut flush)?);
        }
        flush.finish().at(&self.folder)?;
        for (slot, is_pending) in converted {
            let place = self.slot_in(if is_pending { PENDING } else { CHANGES }, slot.number).folder;
            fs::rename(&slot.folder, &place).at(&slot.folder)?;
        }
        make(MAKERS)
    }
}
