//! Text that the user has typed in an editor and not saved. A read gives it, and a change first puts it on the disk.

use std::fs::File;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use cap_std::fs::Metadata;

use crate::call::Call;
use crate::change::{Changer, Content, Opened};
use crate::confinement::{Place, read_at};
use crate::error::{At, Result, refuse};
use crate::os::Access;
use crate::text::{Charset, with_endings_of};

/// The editor is not asked about a larger file, nor about the files of a larger change, since it opens each one.
const MAX_BYTES: u64 = 8 << 20;
const MAX_FILES: usize = 200;

/// A text file as it is on the disk.
struct Stored {
    bytes: Vec<u8>,
    charset: Charset,
    text: String,
}

impl Stored {
    fn at(place: &Place) -> Option<Self> {
        let (file, _) = place.file(Access::Read).ok().filter(|(_, meta)| meta.len() <= MAX_BYTES)?;
        let bytes = read_at(&file, 0, MAX_BYTES).ok()?;
        let charset = Charset::detect(&bytes, true).filter(|_| !bytes.starts_with(b"%PDF"))?;
        Some(Self { text: charset.decode(&bytes[charset.bom..]).into_owned(), charset, bytes })
    }

    /// It is the same for texts that editors do not tell apart. One may read a guessed encoding otherwise than we do.
    fn digest(&self, text: &str) -> blake3::Hash {
        let counts = |letter: &char| letter.is_ascii() || !self.charset.is_guess;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        blake3::hash(text.strip_suffix('\n').unwrap_or(&text).chars().filter(counts).collect::<String>().as_bytes())
    }
}

struct Unsaved {
    stored: Stored,
    /// With the file's own line endings.
    text: String,
    digest: blake3::Hash,
}

/// The files in these paths and below them, unless there are too many.
fn files_in(paths: &[&Path]) -> Option<Vec<PathBuf>> {
    let (mut waiting, mut files) = (Vec::from_iter(paths.iter().map(PathBuf::from)), Vec::new());
    for _ in 0..=MAX_FILES {
        match waiting.pop() {
            None => return Some(files),
            Some(path) if path.symlink_metadata().is_ok_and(|meta| meta.is_dir()) => {
                waiting.extend(path.read_dir().ok()?.flatten().take(MAX_FILES).map(|entry| entry.path()));
            }
            Some(path) => files.push(path),
        }
    }
    None
}

impl Call<'_> {
    fn unsaved(&self, place: &Place) -> Option<Unsaved> {
        let editor = self.buffers.editor.get()?;
        let stored = Stored::at(place)?;
        let text = editor.text(&place.path)?;
        // An editor that cannot read a file may give nothing for it, or garble it.
        let is_garbled = text.contains('\0') || (text.contains('\u{fffd}') && !stored.text.contains('\u{fffd}'));
        if text.is_empty() || (is_garbled && !stored.charset.is_guess) {
            return None;
        }
        let digest = stored.digest(&text);
        if digest == stored.digest(&stored.text) {
            self.buffers.known(&place.path, |known| known.agreed = Some(SystemTime::now()));
            return None;
        }
        // An editor that shows what the file held before a change has yet to reload it.
        let since = self.buffers.known(&place.path, |known| known.agreed).unwrap_or(UNIX_EPOCH);
        let is_shown =
            |bytes: &[u8]| crate::plain_text_of(bytes).is_some_and(|earlier| stored.digest(&earlier) == digest);
        if self.journal.has_held(&place.path, since, is_shown) {
            return None;
        }
        // Some editors leave the last line's end out.
        let end = if stored.text.ends_with('\n') && !text.ends_with('\n') { "\n" } else { "" };
        let text = with_endings_of(&stored.text, &(text.trim_start_matches('\u{feff}').to_owned() + end));
        Some(Unsaved { stored, text, digest })
    }

    /// Opens a file for reading as the user sees it.
    pub(crate) fn open(&self, place: &Place) -> Result<(File, Metadata)> {
        let Some(unsaved) = self.unsaved(place) else { return place.file(Access::Read) };
        self.buffers.known(&place.path, |known| known.opened = Some(unsaved.digest));
        let mut copy = tempfile::tempfile().at(&place.path)?;
        copy.write_all(unsaved.text.as_bytes()).and_then(|()| copy.rewind()).at(&place.path)?;
        let meta = Metadata::from_file(&copy).at(&place.path)?;
        Ok((copy, meta))
    }

    /// Notes that the model has been given all of what was last opened there.
    pub(crate) fn note_read(&self, place: &Place) {
        if let Some(known) = self.buffers.known.lock().get_mut(&place.path) {
            known.read = known.opened;
        }
    }

    /// Refuses to replace all of a text that the model has not seen.
    pub(crate) fn check_unsaved_is_read(&self, place: &Place) -> Result<()> {
        let is_unread = |unsaved: Unsaved| self.buffers.known(&place.path, |known| known.read != Some(unsaved.digest));
        if self.unsaved(place).is_some_and(is_unread) {
            refuse!(
                "{} has unsaved text in the user's editor. Nothing was changed. Read it first.",
                place.path.display()
            );
        }
        Ok(())
    }

    /// Like [`Self::save_unsaved`], also for the files in folders.
    pub(crate) fn save_unsaved_below(&self, paths: &[&Path]) -> Result<()> {
        let files = self.buffers.editor.get().and_then(|_| files_in(paths)).unwrap_or_default();
        self.save_unsaved(&files)
    }

    /// Saves each file's unsaved text as a change of its own, so that an undo of the next one gives that text back.
    pub(crate) fn save_unsaved(&self, paths: &[impl AsRef<Path>]) -> Result<()> {
        let Some(editor) = self.buffers.editor.get().filter(|_| paths.len() <= MAX_FILES) else { return Ok(()) };
        for path in paths.iter().map(AsRef::as_ref) {
            let unsaved = self.confinement.exact(path).ok().and_then(|place| self.unsaved(&place));
            let Some(Unsaved { stored, text, .. }) = unsaved else { continue };
            if stored.charset.is_guess {
                refuse!(
                    "{} has unsaved text in the editor. Nothing was changed. Ask the user to save it.",
                    path.display()
                );
            }
            let bytes = [&stored.bytes[..stored.charset.bom], &stored.charset.encode(&text, &stored.bytes)?].concat();
            let mut changer = Changer::begin(self.scope(), "save_editor_text", &[path])?;
            changer.write(Opened::new(self.confinement.exact(path)?)?, Content::Whole(&bytes))?;
            changer.commit()?;
            self.buffers.known(path, |known| known.needs_telling = true);
            editor.note_saved(path);
        }
        Ok(())
    }

    /// Gives the editor the new text of those of these files that we have saved for it.
    pub(crate) fn tell_editor<'p>(&self, paths: impl Iterator<Item = &'p Path>) {
        let Some(editor) = self.buffers.editor.get() else { return };
        let needs_telling = |path: &&Path| {
            self.buffers.known.lock().get_mut(*path).is_some_and(|known| std::mem::take(&mut known.needs_telling))
        };
        for path in paths.filter(needs_telling) {
            if let Some(stored) = self.confinement.exact(path).ok().and_then(|place| Stored::at(&place)) {
                editor.replace_text(path, &stored.text);
            }
        }
    }
}
