//! One part of a request on its way through the tools.
//!
//! Every change takes the one path of a call, with its approval and its undo. Reading is free, so the host may try several
//! queries, and only the one that counts enters the conversation.

use std::path::Path;

use mcp_core::extension::{Preview, Role};
use serde_json::Value;

use super::Request;
use super::names::{PLAIN_TEXT, ends_in};
use super::split::{Part, Work};
use crate::agent::setup::RunContext;
use crate::conversation::ledger::Ledger;
use crate::error::Result;
use crate::help::questions::{Topic, on_one_line};
use crate::tools::call::Caller;
use crate::tools::catalog::Catalog;
use crate::tools::files::Halt;
use crate::tools::files::server::Files;
use crate::tools::output::Output;
use crate::tools::sources;
use crate::turn::{Asked, Report};
use crate::{Conversation, Failure};

const MAX_FILES: usize = 100_000;
const SHOWN_NAMES: usize = 12;
/// So much of a result goes to the model, should the conversation go on in the usual loop.
const RESULTS_A_REPLY: usize = 8;

/// How a part has ended.
pub(crate) enum Ended {
    /// With this to tell the user.
    Done(String),
    NotDone {
        text: String,
        why: String,
    },
    /// With an answer that seems to lack something that was asked for.
    InPart(String),
    /// It is for the usual loop.
    Free,
}

/// What a part has come upon.
#[derive(Default)]
pub(crate) struct Found {
    /// The files that its answer names.
    pub files: Vec<String>,
    /// What the model wrote that the files do not bear out.
    pub not_found: Vec<String>,
    /// What it has turned out to want, and to be about, as far as that is known.
    pub asked: Option<Asked>,
    pub is_about_files: Option<bool>,
    pub paths: Vec<String>,
}

/// A file that a part names.
#[derive(Clone)]
pub(super) struct File {
    pub path: String,
    pub extension: String,
    pub bytes: u64,
}

pub(crate) struct Job<'a> {
    pub(super) cx: &'a RunContext<'a>,
    catalog: &'a Catalog,
    pub(super) files: Files<'a>,
    pub(super) conversation: &'a mut Conversation,
    pub(super) ledger: &'a mut Ledger,
    pub(super) request: &'a Request<'a>,
    pub(super) part: &'a Part,
    pub(super) work: Work,
    pub(super) destination: Option<String>,
    /// A second question has shown that it wants a change, although its kind only tells.
    pub(super) wants_a_change: bool,
    pub(super) is_of_the_last_answer: bool,
    /// The files and folders that it is to leave alone.
    pub(super) spared: Vec<String>,
    /// Its words without those, of which a model that picks from the rest would only think.
    pub(super) rest: Option<String>,
    /// A file that it names is meant only on some condition.
    pub(super) is_conditional: bool,
    /// What the user must know of how its files were picked.
    pub(super) notes: Vec<String>,
    /// What the part names, as the tools take it, and the files that are in that.
    pub(super) paths: Vec<String>,
    pub(super) all: Vec<File>,
    /// What the model first listed, if the files beside those have been taken in.
    pub(super) sample: Vec<String>,
    pub(super) found: Found,
}

pub(super) type Outcome = Result<Ended, Halt>;

impl Ended {
    /// Adds that the result is in doubt, if it is.
    pub(super) fn unless_unconfirmed(self, is_unconfirmed: bool) -> Self {
        let why = "the queries for it gave different results".to_owned();
        match self {
            Self::Done(text) if is_unconfirmed => Self::NotDone {
                text: format!("{text}\n\nI could not confirm this, since {why}. Please check it."),
                why,
            },
            ended => ended,
        }
    }

    pub(super) fn because(why: impl Into<String>) -> Self {
        let why = why.into();
        Self::NotDone { text: format!("I could not do that. {why}"), why }
    }
}

impl<'a> Job<'a> {
    /// `None` if the server has gone.
    pub fn new(
        cx: &'a RunContext<'a>,
        catalog: &'a Catalog,
        conversation: &'a mut Conversation,
        ledger: &'a mut Ledger,
        request: &'a Request<'a>,
        part: &'a Part,
    ) -> Option<Self> {
        Some(Self {
            cx,
            catalog,
            files: Files::all(cx, catalog).next()?,
            conversation,
            ledger,
            request,
            part,
            work: part.work,
            destination: None,
            wants_a_change: false,
            is_of_the_last_answer: false,
            spared: Vec::new(),
            rest: None,
            is_conditional: false,
            notes: Vec::new(),
            paths: Vec::new(),
            all: Vec::new(),
            sample: Vec::new(),
            found: Found::default(),
        })
    }

    pub async fn carry_out(mut self) -> Result<(Ended, Found)> {
        let ended = match self.dispatch().await {
            // The usual loop would delete with none of the checks here.
            Ok(Ended::Free) if self.part.work == Work::Delete && !self.all.is_empty() => {
                Ended::because("It is not clear what is to go, so nothing was changed.")
            }
            // It might change the original, of which a copy was asked for.
            Ok(Ended::Free) if self.work == Work::Edit && self.destination.is_some() => {
                Ended::because("It is not clear what is to differ in the copy, so none was made.")
            }
            Ok(Ended::Done(text)) => Ended::Done([vec![text], self.notes].concat().join("\n\n")),
            Ok(ended) => ended,
            // The usual loop can ask the user about a secret.
            Err(Halt::Refused(refusal)) if refusal.failure == Some(Failure::Forbidden) => Ended::Free,
            Err(Halt::Refused(refusal)) => Ended::because(refusal.text),
            Err(Halt::Failed(error)) => return Err(error),
        };
        let asked = if self.destination.is_some() { Some(Asked::Change) } else { self.work.asked() };
        let is_about_files = (!matches!(self.work, Work::Other | Work::Chat)).then_some(true);
        Ok((ended, Found { asked, is_about_files, paths: self.paths, ..self.found }))
    }

    async fn dispatch(&mut self) -> Outcome {
        let is_of_own_papers = self.work == Work::Chat
            && !self.request.source.entries.is_empty()
            && Topic::Whose.ask(self.cx, "", self.words(), Some("general|own")).await? == "own";
        if is_of_own_papers {
            self.work = Work::Look;
        }
        if self.work == Work::Other
            && self.part.is_alone
            && self.request.new_files().len() == 1
            && !self.catalog.has_commands()
        {
            self.work = Work::Write;
        }
        if self.work == Work::Look
            && let Some(answer) = Box::pin(self.glance()).await?
        {
            return Ok(Ended::Done(answer));
        } else if self.work == Work::Chat
            && let Some(answer) = Box::pin(self.look_in_matching_files()).await?
        {
            self.work = Work::Look;
            return Ok(Ended::Done(answer));
        } else if matches!(self.work, Work::Chat | Work::Other) || !Box::pin(self.find_scope()).await? {
            return Ok(Ended::Free);
        }
        if !self.paths.is_empty() {
            self.all = match self.list(&self.paths.clone()).await {
                Ok(all) if !all.is_empty() => all,
                // A file that is not there, or an empty folder, is for the usual loop to explain.
                Ok(_) | Err(Halt::Refused(_)) => return Ok(Ended::Free),
                Err(failure) => return Err(failure),
            };
        }
        let count = self.all.len();
        self.all.retain(|file| self.spared.iter().all(|spared| !Path::new(&file.path).starts_with(spared)));
        if self.all.is_empty() && count > 0 {
            return Ok(Ended::because("It is not clear which files are meant, so nothing was changed."));
        } else if self.all.len() < count {
            self.paths = self.all.iter().map(|file| file.path.clone()).collect();
        } else {
            self.spared.clear();
        }
        Box::pin(self.settle_kind()).await?;
        let may_add = |path: &str| self.work != Work::Convert && ends_in(path, &PLAIN_TEXT);
        if let Some(path) = self.destination.as_ref().filter(|_| self.work.tells() || self.work == Work::Convert)
            && !may_add(path)
            && self.is_taken(path).await
        {
            return Ok(Ended::because(format!("{path} exists already, and was not replaced. Please give a new name.")));
        }
        match self.work {
            Work::Look => Box::pin(self.look()).await,
            Work::Calculate => Box::pin(self.calculate()).await,
            Work::Find => Box::pin(self.find()).await,
            Work::Summarize => Box::pin(self.summarize()).await,
            Work::Compare => Box::pin(self.compare()).await,
            Work::Edit => Box::pin(self.edit()).await,
            Work::Write => Box::pin(self.write()).await,
            Work::Convert => Box::pin(self.convert()).await,
            Work::Fill => Box::pin(self.fill()).await,
            Work::Split => Box::pin(self.split_table()).await,
            Work::Move | Work::Copy | Work::Sort | Work::Rename | Work::Delete => Box::pin(self.tidy()).await,
            Work::Zip => Box::pin(self.zip()).await,
            Work::Unzip => Box::pin(self.unzip()).await,
            Work::Chat | Work::Other => Ok(Ended::Free),
        }
    }

    pub(super) async fn list(&self, paths: &[String]) -> Result<Vec<File>, Halt> {
        let found = self.files.list(paths, &format!("SELECT path, extension, bytes FROM t LIMIT {MAX_FILES}")).await?;
        let text = |value: Option<&Value>| value.and_then(Value::as_str).unwrap_or_default().to_owned();
        let file = |row: &Vec<Value>| File {
            path: text(row.first()),
            extension: text(row.get(1)),
            bytes: row.get(2).and_then(Value::as_u64).unwrap_or(0),
        };
        Ok(found.values.iter().map(file).collect())
    }

    /// Whether there is a file with content at `path`.
    pub(super) async fn is_taken(&self, path: &str) -> bool {
        let found = self.list(&[path.to_owned()]).await.unwrap_or_default();
        matches!(&found[..], [only] if only.bytes > 0 && only.path.to_lowercase().ends_with(&path.trim_start_matches("./").to_lowercase()))
    }

    /// Whether the part names its files one by one, and no folder.
    pub(super) fn names_each_file(&self) -> bool {
        self.paths.len() == self.all.len() && self.paths.iter().zip(&self.all).all(|(path, file)| *path == file.path)
    }

    /// The part in the model's words, which leave out what is beside the point, and say what "them" stands for.
    pub(super) fn words(&self) -> &'a str {
        &self.part.words
    }

    /// The part in the user's words.
    pub(super) fn own_words(&self) -> &'a str {
        &self.part.said
    }

    /// A line with all of the request, if the user's words for the part are not known. The model's often lack its values.
    pub(super) fn whole_message(&self) -> String {
        let line = || format!("\nThe values come from this message: {}", on_one_line(self.request.words));
        if self.part.is_alone || self.part.said != self.part.words { String::new() } else { line() }
    }

    /// Whether `found` has the kinds of thing that the part asks for.
    pub(super) async fn is_answered_by(&self, found: &str) -> Result<bool> {
        let given = format!("Found: {}", on_one_line(found));
        Ok(Topic::Fit.consider(self.cx, &given, self.words(), "yes|no").await? != "no")
    }

    /// `given`, with what else the words may rest on.
    pub(super) fn with_history(&self, given: &str) -> String {
        format!("{}\n{}", given.trim_end(), self.request.earlier)
    }

    /// Some of the files' names: those that match the request, and others from all over the list.
    pub(super) fn names(&self) -> String {
        let matches = |path: &String| self.request.matching().any(|other| other == path);
        let step = self.all.len().div_ceil(SHOWN_NAMES).max(1);
        let shown = self.all.iter().enumerate().filter(|(index, file)| index % step == 0 || matches(&file.path));
        let names: Vec<_> = shown.map(|(_, file)| on_one_line(&file.path)).collect();
        format!(
            "Files{}: {}",
            if step > 1 { format!(" ({} in all)", self.all.len()) } else { String::new() },
            names.join(", ")
        )
    }

    /// What the subfolders of these files say of writing in them.
    pub(super) fn instructions_for<'p>(&self, paths: impl IntoIterator<Item = &'p str>) -> String {
        let found = self.cx.setup.project.nested_instructions(paths.into_iter().map(Into::into));
        found.iter().map(|found| found.text.as_str()).collect()
    }

    fn caller(&mut self) -> Caller<'_> {
        Caller::new(self.cx, self.catalog, self.conversation, self.ledger, RESULTS_A_REPLY)
    }

    pub(super) async fn call_named(&mut self, name: &str, arguments: Value) -> Result<Report> {
        self.caller().make(name, arguments).await
    }

    pub(super) async fn call(&mut self, role: Role, arguments: Value) -> Result<Report, Halt> {
        Ok(self.call_named(&self.files.tool(role)?.name, arguments).await?)
    }

    /// Enters a read by one of the host's own tools that has been made already.
    pub(super) fn enter_named(&mut self, name: &str, arguments: Value, output: Output) -> Result<()> {
        self.caller().enter(name, arguments, output)
    }

    /// The same for a server's tool.
    pub(super) fn enter(&mut self, role: Role, arguments: Value, mut output: Output) -> Result<(), Halt> {
        let tool = self.files.tool(role)?;
        let excerpts =
            arguments.as_object().map(|arguments| sources::of(tool, arguments, &Preview::default(), &output));
        output.grounds.excerpts.extend(excerpts.unwrap_or_default());
        Ok(self.enter_named(&tool.name, arguments, output)?)
    }
}

/// What the user is told of a call that was to change something.
pub(super) fn changed(report: Report) -> Ended {
    const NAMED_FILES: usize = 20;
    let Report { failure, text, listed, notes, .. } = report;
    if failure.is_some() {
        return Ended::because(text);
    } else if listed.is_empty() {
        return Ended::Done(text.trim().to_owned());
    }
    // What is gone cannot be looked up.
    let gone: Vec<_> =
        listed.iter().filter(|file| file.action == crate::Action::Deleted).map(|file| &*file.path).collect();
    let names = if (2..=NAMED_FILES).contains(&gone.len()) { format!(": {}", gone.join(", ")) } else { String::new() };
    let sentence = format!("{}{names}.", crate::wording::done(&listed));
    Ended::Done([sentence].into_iter().chain(notes).collect::<Vec<_>>().join("\n\n"))
}
