//! Working through a request part by part, for a model that gets that help. `help/parts` has the parts.

use futures::FutureExt;
use mcp_core::extension::Source;

use super::answer::not_done;
use super::run::Run;
use crate::Event;
use crate::conversation::entry::Entry;
use crate::error::Result;
use crate::help::parts::{self, Ended, Job, Part, Request};
use crate::turn::{Asked, Ending};

impl Run<'_> {
    pub async fn work_by_parts(&mut self, words: &str, source: &Source) -> Result<Ending> {
        let request = Request::new(&self.cx, self.conversation, words, source);
        let parts = parts::split(&self.cx, &request).await?;
        let mut said = Vec::new();
        // Each with whether it may still be tried in pieces.
        let mut waiting: Vec<_> = parts.iter().rev().map(|part| (part.clone(), true)).collect();
        while let Some((part, is_whole)) = waiting.pop() {
            // "Zip them, then delete them" must not go on after the zip has failed.
            if part.changes() && !self.findings.not_done.is_empty() {
                self.findings.not_done.push(not_done(&part.words, "an earlier part was not done"));
                said.push(format!("So I have not gone on to this: {}", part.words));
                continue;
            }
            let catalog = self.catalog();
            let job = Job::new(&self.cx, &catalog, self.conversation, &mut self.ledger, &request, &part);
            let (ended, found) = match job {
                Some(job) => job.carry_out().boxed().await?,
                None => (Ended::Free, Default::default()),
            };
            self.findings.files.extend(found.files);
            self.findings.not_found.extend(found.not_found);
            let words = if part.is_alone { words } else { &part.words };
            self.expects_change = self.expects_change.max(found.asked.map(|asked| asked == Asked::Change));
            match ended {
                Ended::Free if part.is_alone => {
                    self.findings.is_about_files = found.is_about_files;
                    return self.work_freely(words, found.asked, Vec::new()).await;
                }
                Ended::Free => {
                    let place = if let [only] = &found.paths[..] { format!(", in {only}") } else { String::new() };
                    self.conversation.push(Entry::note(format!("Do only this part now: {words}{place}.")))?;
                    let Ending { answer, stop, obstacle, .. } =
                        self.work_freely(words, found.asked, Vec::new()).await?;
                    self.findings
                        .not_done
                        .extend(stop.map(|(_, why)| why).or(obstacle).map(|why| not_done(words, &why)));
                    said.push(answer);
                }
                Ended::Done(text) => said.push(text),
                Ended::InPart(text) => {
                    let pieces = if is_whole { parts::questions_in(&self.cx, &part).await? } else { Vec::new() };
                    if pieces.is_empty() {
                        self.findings.not_done.push(not_done(words, "what was found may not answer it"));
                        said.push(format!("{text}\n\nI could not confirm that this answers you. Please check it."));
                    }
                    waiting.extend(pieces.into_iter().rev().map(|piece| (piece, false)));
                }
                Ended::NotDone { text, why } => {
                    self.findings.not_done.push(not_done(words, &why));
                    said.push(text);
                }
            }
        }
        if parts.is_empty() {
            return self.work_freely(words, None, Vec::new()).await;
        }
        let changes = self.ledger.changes();
        if self.findings.not_done.is_empty() && !changes.is_empty() && !parts.iter().any(Part::takes_names_as_examples)
        {
            let is_made = |name: &&str| changes.iter().any(|it| it.path.to_lowercase().ends_with(&name.to_lowercase()));
            for name in request.new_files().into_iter().filter(|name| !is_made(name)) {
                said.push(format!("I have not made {name}."));
                self.findings.not_done.push(format!("{name} was not made."));
            }
        }
        (self.findings.is_about_files, self.findings.is_checked) = (Some(true), true);
        let answer = said.join("\n\n");
        self.replies += 1;
        self.cx.reporter.emit(Event::Asking { step: self.replies });
        self.cx.reporter.emit(Event::Text(answer.clone()));
        self.conversation.push(Entry::said(&answer))?;
        Ok(Ending { answer, has_changed: !self.ledger.is_blank(), ..Ending::default() })
    }
}
