//! A file that exists is replaced only after the model, or the user who approves, has seen it.

use serde_json::Value;

use crate::files::paths_in;
use crate::output::Output;
use crate::preview::{overwritten_path, present_text};
use crate::target::Target;
use crate::turn::Turn;

/// The paths of a call, as fs-server spells them where it is the server.
fn paths(target: &Target) -> Vec<String> {
    match target.files {
        Some(_) => target.places.iter().map(|place| place.path.clone()).collect(),
        None => paths_in(&target.arguments).into_iter().map(str::to_owned).collect(),
    }
}

impl Turn<'_> {
    /// Why the call may not run yet, if it would replace a file that the model has not seen.
    pub(super) async fn unseen_overwrite(&self, target: &Target) -> Option<String> {
        overwritten_path(target)?;
        let path = paths(target).pop()?;
        if self.conversation.seen.contains(&(target.tool.server.clone(), path.clone())) {
            return None;
        }
        let has_content = match target.places.first() {
            Some(place) => place.is_file() && place.size > 0,
            None => present_text(&self.setup.hub, target).await.is_some_and(|text| !text.is_empty()),
        };
        has_content.then(|| {
            format!(
                "{path} already exists, and you have not read it, so it was not replaced. \
                 Read it first, change only a part of it, or choose another name."
            )
        })
    }

    /// Notes the files whose whole text is in the result of the call `id`, or in the call itself.
    pub fn note_shown(&mut self, id: &str, target: &Target, output: &Output, room: usize) {
        let is_set = |key| target.arguments.get(key).and_then(Value::as_u64).is_some_and(|number| number > 0);
        // A reply for several files has no cursor, but no encoding takes over two bytes for one of UTF-8.
        let size: u64 = target.places.iter().map(|place| place.size).sum();
        let is_cut = output.details.next.is_some() || size > output.text.len() as u64 * 2 + 2;
        let reads_all = matches!(&*target.tool.tool.name, "read_text_file" | "read_file" | "read_multiple_files")
            && !["head", "tail", "startLine", "endLine", "offset"].into_iter().any(is_set)
            && !is_cut;
        if reads_all || overwritten_path(target).is_some() {
            let files = paths(target).into_iter().map(|path| (target.tool.server.clone(), path)).collect();
            self.conversation.being_read.insert(id.to_owned(), files);
            if output.text.len() <= room {
                self.note_read_to_end(id);
            }
        }
    }

    /// The files in the result `id` count as seen from the model's next reply on.
    pub fn note_read_to_end(&mut self, id: &str) {
        self.newly_seen.extend(self.conversation.being_read.remove(id).into_iter().flatten());
    }
}
