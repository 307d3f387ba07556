//! The one path of every call, of a server's tool or a command: resolve, preview, approve, watch, run, bound, record.
//!
//! A call is sent as the model wrote it.

use std::path::PathBuf;

use fs_server::FileChange;
use fs_server::watch::Watching;
use futures::{FutureExt, StreamExt};
use llm_backend::ToolCall;
use mcp_core::extension::{Access, Preview, Role};
use mcp_core::rmcp::model::ProgressNotificationParam;
use plumbing::text::clip;

use super::catalog::Catalog;
use super::files::{self, Halt, Worked};
use super::output::Output;
use super::own::LOAD_SKILL;
use super::target::{self, Target};
use super::{conventions, correction, guidance, preview, results, sources, watch};
use crate::agent::setup::RunContext;
use crate::approval::gate;
use crate::conversation::entry::{Change, Entry};
use crate::conversation::ledger::Ledger;
use crate::conversation::seen::File;
use crate::error::Result;
use crate::help::{leads, missing};
use crate::turn::{Planned, Report, Verdict};
use crate::{Conversation, Event, Failure, FilePlan, ServerCall};

const MAX_PARALLEL: usize = 8;
const RESULT_BYTES: std::ops::RangeInclusive<usize> = 200..=100_000;
const BYTES_PER_TOKEN: usize = 3;
const REPORTED_BYTES: usize = 250;
const REPEATED: &str =
    "\n[You made this same call before, with the same result. Do not repeat it: answer, or try something else.]";

/// An id for a call that has none of the model's.
pub(crate) fn new_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()[..9].to_owned()
}

/// Takes calls that may run together through the path.
pub(crate) struct Caller<'a> {
    cx: &'a RunContext<'a>,
    catalog: &'a Catalog,
    conversation: &'a mut Conversation,
    ledger: &'a mut Ledger,
    /// The most of one result that the model is shown at first.
    room: usize,
    /// Whether the host has written the calls, for a model that it leads.
    is_led: bool,
}

/// A call on its way.
struct Pending<'a> {
    /// Under the name of the tool that it goes to.
    call: ToolCall,
    target: Target<'a>,
    preview: Preview,
    /// For a call that has no journal of its own, the folder before it.
    watching: Option<Result<Watching>>,
    /// The digest of the result that it may repeat.
    previous: Option<u64>,
    /// If it is what one of the host's own tools has become, what that has to say.
    lead: Option<Output>,
}

impl<'a> Pending<'a> {
    fn new(call: ToolCall, target: Target<'a>) -> Self {
        Self { call, target, preview: Preview::default(), watching: None, previous: None, lead: None }
    }
}

impl<'a> Caller<'a> {
    /// The results of one reply, which has `count` calls, share a quarter of the context.
    pub fn new(
        cx: &'a RunContext<'a>,
        catalog: &'a Catalog,
        conversation: &'a mut Conversation,
        ledger: &'a mut Ledger,
        count: usize,
    ) -> Self {
        let share = cx.context_size() * BYTES_PER_TOKEN / 4 / count.max(1);
        let room = share.clamp(*RESULT_BYTES.start(), *RESULT_BYTES.end());
        Self { cx, catalog, conversation, ledger, room, is_led: false }
    }

    /// Enters a call as the model's, for a model that is led.
    fn begin(&mut self, name: &str, arguments: serde_json::Value) -> Result<ToolCall> {
        let call = ToolCall::new(new_id(), name, arguments.as_object().cloned().unwrap_or_default());
        let (text, reasoning) = Default::default();
        self.conversation.push(Entry::Assistant { text, reasoning, calls: vec![call.clone()], opaque: None })?;
        Ok(call)
    }

    /// Enters and makes one. Its report has all of its result's text.
    pub async fn make(mut self, name: &str, arguments: serde_json::Value) -> Result<Report> {
        self.is_led = true;
        let call = self.begin(name, arguments)?;
        let (id, kind) = (call.id.clone(), self.catalog.kind(&call));
        let reports = self.run(vec![Planned { call, kind, verdict: Verdict::Run { previous: None } }]).boxed().await?;
        let text = self.conversation.result(&id).unwrap_or_default().to_owned();
        Ok(Report { text, ..reports.into_iter().next().unwrap_or_default() })
    }

    /// Each call gets a result, also after an error or an interrupt.
    pub async fn run(&mut self, calls: Vec<Planned>) -> Result<Vec<Report>> {
        let reports = self.run_all(calls).await;
        if reports.is_err() {
            results::close_open_calls(self.conversation, &self.cx.reporter)?;
        }
        reports
    }

    async fn run_all(&mut self, calls: Vec<Planned>) -> Result<Vec<Report>> {
        let cx = self.cx;
        let mut reports = Vec::new();
        let mut ready = Vec::new();
        for planned in calls {
            cx.reporter.check()?;
            let (call, runs) = (&planned.call, matches!(planned.verdict, Verdict::Run { .. }));
            let resolved = if runs && self.catalog.is_for_files(&call.name) {
                self.work_on_files(call).boxed().await?
            } else if runs && call.name == LOAD_SKILL && self.catalog.has_skills() {
                self.announce(call);
                Err(guidance::load_skill(cx, self.conversation, self.ledger, call).boxed().await?)
            } else {
                self.resolve(&planned)
            };
            match resolved {
                Err(answer) => reports.push(self.answer(&planned.call, &Preview::default(), answer)?),
                Ok(mut pending) => match cx.reporter.unless_cancelled(self.approve(&mut pending)).await? {
                    Err(refusal) => reports.push(self.answer(&pending.call, &pending.preview, refusal)?),
                    Ok(()) => ready.push(pending),
                },
            }
        }
        self.prepare(&mut ready).await?;
        let runs: Vec<_> = ready.into_iter().map(|pending| execute(cx, pending)).collect();
        let mut runs = futures::stream::iter(runs).buffer_unordered(MAX_PARALLEL);
        while let Some((mut pending, output)) = runs.next().await {
            let changes = self.changes(&mut pending, output.as_ref()).await?;
            let has_changed = changes.as_ref().is_none_or(|changes| !changes.is_empty());
            let changed: Vec<_> = changes.iter().flatten().map(|change| change.path.clone().into()).collect();
            self.ledger.take_in(changes);
            if let Target::Server { tool, arguments } = &pending.target
                && pending.target.is_untracked()
            {
                self.ledger.calls.push(ServerCall::of(tool, arguments, output.as_ref()));
            }
            if let Some(mut output) = output {
                self.add_grounds(&mut pending, &mut output);
                // What one of the file tools has changed is told in the host's own words.
                let is_foreign = !matches!(&pending.target, Target::Server { tool, .. } if tool.hints.undo.is_some());
                if is_foreign && output.grounds.excerpts.iter().all(|(source, _)| source.call.is_some()) {
                    self.ledger.has_read.insert(format!("the result of {}", pending.call.name));
                }
                reports.push(Report { has_changed, ..self.conclude(&pending, output, changed).await? });
            }
        }
        cx.reporter.check().map(|()| reports)
    }

    /// Announces the call, and finds where it goes. The error is the host's own answer to it.
    fn resolve(&mut self, Planned { call, verdict, .. }: &Planned) -> Result<Pending<'a>, Output> {
        let resolved = match verdict {
            Verdict::Hold(why) => Err(Output::failed(Failure::Barred, why.text())),
            Verdict::Run { previous } => target::resolve(self.cx, self.catalog, self.conversation, call, self.room)
                .map(|found| (found, *previous)),
        };
        let mut call = call.clone();
        if let Ok((Target::Server { tool, arguments }, _)) = &resolved {
            call.name.clone_from(&tool.name);
            call.arguments.clone_from(arguments);
        }
        self.announce(&call);
        resolved.map(|(target, previous)| Pending { previous, ..Pending::new(call, target) })
    }

    fn announce(&self, call: &ToolCall) {
        let ToolCall { id, name, arguments, .. } = call.clone();
        self.cx.reporter.emit(Event::ToolCall { id, name, arguments });
    }

    /// Runs one of the host's own tools for files, which either answers or becomes one call of a server's tool.
    async fn work_on_files(&mut self, call: &ToolCall) -> Result<Result<Pending<'a>, Output>> {
        self.announce(call);
        Ok(match files::run(self.cx, self.catalog, self.conversation, call).await {
            Ok(Worked { output, call: Some((tool, arguments)) }) => {
                Ok(Pending { lead: Some(output), ..Pending::new(call.clone(), Target::Server { tool, arguments }) })
            }
            Ok(Worked { output, call: None }) | Err(Halt::Refused(output)) => Err(output),
            Err(Halt::Failed(error)) => return Err(error),
        })
    }

    /// Enters a read that the host has made already as a call with its result.
    pub fn enter(mut self, name: &str, arguments: serde_json::Value, output: Output) -> Result<()> {
        let call = self.begin(name, arguments)?;
        self.announce(&call);
        self.record(&call, output, self.room, None)
    }

    /// The error is the refusal.
    async fn approve(&mut self, pending: &mut Pending<'a>) -> Result<(), Output> {
        let Self { cx, catalog, .. } = *self;
        let Pending { call, target, preview, watching, lead, .. } = pending;
        let hub = &cx.setup.hub;
        match target {
            Target::Server { tool, .. } if cx.setup.rules.denies(tool) => {
                return Err(gate::forbidden("This call was refused: the user's settings deny this tool."));
            }
            Target::Server { .. } => {}
            // What a command could read depends on what is in the folder.
            Target::Command(_) => *watching = Some(watch::start(cx.setup.watch.as_ref(), &cx.reporter).await),
        }
        let mut is_corrected = false;
        loop {
            *preview = preview::files(hub, target).await?;
            if !is_corrected && !self.is_led {
                self.check_instructions(preview)?;
            }
            let plan =
                if let Target::Server { tool, arguments } = target { FilePlan::of(tool, arguments) } else { None };
            plan.iter().for_each(|plan| cx.reporter.emit(Event::FilePlan { id: call.id.clone(), plan: plan.clone() }));
            let mut proposal = preview::proposal(cx.setup, catalog, target, preview, watching.as_ref());
            if matches!(target, Target::Command(_)) {
                proposal.prompted_by(self.conversation.guidance().map(|(_, given)| given));
            }
            // The user has written the correction, and is asked again only about what it brings with it.
            let is_open = |question: &crate::ApprovalRequest| {
                !is_corrected || !question.cautions.is_empty() || !question.secrets.is_empty()
            };
            let Some(mut question) = gate::question(cx, call, proposal, &self.ledger.has_read).filter(is_open) else {
                return if is_corrected { Ok(()) } else { self.check_overwrites(target, preview) };
            };
            // Others may work while the user decides, and the user may edit.
            *watching = None;
            let cautions = question.cautions.clone();
            question.plan = plan;
            if cx.setup.approver.is_some() {
                preview::add_effect(&mut question, (hub, catalog), target, preview, lead.as_ref()).await;
            }
            let shown = question.changes.clone();
            let correction = gate::ask(cx, question).await?;
            self.conversation.warned.extend(cautions);
            let Some(correction) = correction else {
                if !preview::has_outgrown(hub, target, &shown).await {
                    return Ok(());
                }
                cx.reporter.notice("more files fit that call now, so it is asked about again");
                is_corrected = false;
                continue;
            };
            correction::apply(correction, catalog, target, lead.get_or_insert_default())?;
            is_corrected = true;
        }
    }

    /// Notes what the result was read from, and adds what one of the host's own tools had to say.
    fn add_grounds(&self, pending: &mut Pending<'a>, output: &mut Output) {
        if let Some(lead) = pending.lead.take() {
            output.text = format!("{}\n{}", output.text, lead.text.trim());
            output.advice = lead.advice;
            (output.grounds, output.details.query, output.table) = (lead.grounds, lead.details.query, lead.table);
        } else if let (Target::Server { tool, arguments }, false) = (&pending.target, output.is_error()) {
            output.grounds.excerpts = sources::of(tool, arguments, &pending.preview, output);
        }
    }

    /// A file is changed only by a model that has had the instructions of its folder.
    fn check_instructions(&mut self, preview: &Preview) -> Result<(), Output> {
        let paths = preview.files.iter().filter(|file| file.access != Access::Read).map(guidance::path_of);
        let news = guidance::for_subfolders(self.cx, self.conversation, self.ledger, paths);
        let Some(advice) = news.map_err(|error| Output::failed(Failure::NotRun, error.to_string()))? else {
            return Ok(());
        };
        let why =
            "Nothing was changed yet, since that folder has instructions of its own. Make the call again, as they say.";
        Err(Output { advice, ..Output::failed(Failure::Uninstructed, why) })
    }

    /// A file is replaced only after the model, or the user who approves, has seen it.
    fn check_overwrites(&self, target: &Target, preview: &Preview) -> Result<(), Output> {
        let Target::Server { tool, .. } = target else { return Ok(()) };
        let mut replaced = preview.files.iter().filter(|file| file.access == Access::Overwrite);
        let Some(file) = replaced.find(|file| !self.conversation.seen.has(&File::new(&tool.server, &file.uri))) else {
            return Ok(());
        };
        let advice = "Read it first, change only a part of it, or choose another name.";
        let why = format!("{} already exists, and you have not read it, so it was not replaced. {advice}", file.path);
        Err(Output::failed(Failure::Unseen, why))
    }

    /// Notes the folder where that is needed, and stores that the calls have started, so that none runs twice after a kill.
    async fn prepare(&mut self, ready: &mut [Pending<'a>]) -> Result<()> {
        let RunContext { setup, reporter, .. } = self.cx;
        self.conversation.save(reporter).await?;
        for Pending { call, target, watching, .. } in ready {
            reporter.check()?;
            let untracked = target.is_untracked().then(|| target.name().to_owned());
            let is_command = matches!(target, Target::Command(_));
            if untracked.is_some() && watching.is_none() && (setup.watch.is_some() || is_command) {
                *watching = Some(watch::start(setup.watch.as_ref(), reporter).await);
                reporter.check()?;
            }
            let mut cautions = preview::cautions(target, watching.as_ref());
            let is_confined = matches!(target, Target::Command(command) if command.is_confined());
            let begun = watching.iter_mut().flatten().next().map(|watching| watching.begin(target.name(), is_confined));
            let token = begun.transpose().unwrap_or_else(|error| {
                cautions.push(format!("What it does cannot be undone if agent-host is killed: {error}."));
                None
            });
            for caution in cautions.into_iter().filter(|caution| self.conversation.warned.insert(caution.clone())) {
                reporter.notice(format!("before {}: {caution}", target.name()));
            }
            self.conversation.push(Entry::Started { id: call.id.clone(), untracked, token })?;
        }
        self.conversation.save(reporter).await
    }

    /// What a call did to files, or `None` if that is not known. It has no `output` if it was interrupted.
    async fn changes(&mut self, pending: &mut Pending<'a>, output: Option<&Output>) -> Result<Option<Vec<FileChange>>> {
        let has_ended = |output: &&Output| !matches!(output.failure, Some(Failure::Lost | Failure::Timeout));
        let (tool, arguments) = match &pending.target {
            Target::Command(_) => return self.stop_watching(pending, true).await,
            Target::Server { tool, .. } if tool.reads_only() => return Ok(Some(Vec::new())),
            Target::Server { tool, arguments } => (*tool, arguments),
        };
        // A server that is not trusted may have a journal all the same.
        let is_journaled = |output: &&Output| tool.hints.undo.is_some() || output.details.change_id.is_some();
        if let Some(output) = output.filter(has_ended).filter(is_journaled) {
            let changes = output.details.changes.clone();
            // The folder has been watched in vain.
            if let Some(Ok(watching)) = pending.watching.take() {
                watching.abandon();
            }
            return Ok(Some(changes));
        }
        let implied = output.filter(|output| !output.is_error()).and_then(|_| conventions::change(tool, arguments));
        // A tool that has left the folder alone may have acted elsewhere.
        let watched = self.stop_watching(pending, false).await?.filter(|changes| !changes.is_empty());
        Ok(watched.or(implied.map(|change| vec![change])))
    }

    /// It is awaited even after an interrupt. With `is_confined`, the call could change nothing but the folder.
    async fn stop_watching(&mut self, pending: &mut Pending<'a>, is_confined: bool) -> Result<Option<Vec<FileChange>>> {
        let Some(Ok(watching)) = pending.watching.take() else { return Ok(None) };
        let Some(recorded) = watch::stop(watching, pending.target.name(), &self.cx.reporter).await else {
            return Ok(None);
        };
        if recorded.id.is_some() || is_confined {
            let changes = Vec::from_iter(recorded.id.map(Change::of_host));
            self.conversation.push(Entry::Changed { id: pending.call.id.clone(), changes })?;
        }
        Ok(Some(recorded.changes))
    }

    /// Bounds and records the result of a call that has run, and has `changed` these files.
    async fn conclude(&mut self, pending: &Pending<'a>, mut output: Output, changed: Vec<PathBuf>) -> Result<Report> {
        let Self { cx, catalog, mut room, .. } = *self;
        let Pending { call, target, preview, previous, .. } = pending;
        output.limit_pictures(room / BYTES_PER_TOKEN);
        let mut report = report(call, preview, &output);
        if *previous == Some(report.digest) {
            output.advice = REPEATED.to_owned();
            cx.reporter.notice(format!("the model repeated a call of {}", call.name));
        }
        let mut change = None;
        if let Target::Server { tool, arguments } = target {
            if matches!(tool.hints.role, Some(Role::Move | Role::Delete)) {
                report.listed.clone_from(&output.details.changes);
            }
            if tool.hints.plain {
                room = room.min(cx.profile.page_bytes);
            }
            if !tool.hints.preview && cx.profile.gets_advice && output.advice.is_empty() {
                output.advice = leads::after(&output, self.conversation.request(), room);
            }
            change = output.details.change_id.take().map(|id| Change::of_server(tool, id));
            if !output.is_error() {
                let whole = match tool.hints.preview {
                    true => output.details.whole_files.clone(),
                    false => conventions::whole_files(tool, arguments, &output),
                };
                let files = whole.iter().map(|uri| File::new(&tool.server, uri));
                self.conversation.seen.start_reading(&call.id, files.collect(), output.text.len() <= room);
            } else if cx.profile.gets_advice
                && output.advice.is_empty()
                // The result stands even if the user will not wait for advice on it.
                && let Ok(Some(advice)) =
                    cx.reporter.unless_cancelled(missing::advice(&cx.setup.hub, catalog, tool, preview)).await
            {
                output.advice = advice.text;
                report.has_lead = advice.has_same_name;
            }
        }
        if !self.is_led {
            let paths = preview.files.iter().map(guidance::path_of).chain(changed);
            output.advice.extend(guidance::for_subfolders(cx, self.conversation, self.ledger, paths)?);
        }
        self.record(call, output, room, change).map(|()| report)
    }

    /// Records the host's own answer to a call that has not run.
    fn answer(&mut self, call: &ToolCall, preview: &Preview, output: Output) -> Result<Report> {
        let report = report(call, preview, &output);
        self.record(call, output, self.room, None).map(|()| report)
    }

    fn record(&mut self, call: &ToolCall, mut output: Output, room: usize, change: Option<Change>) -> Result<()> {
        let files = output.grounds.excerpts.iter().filter(|(source, _)| source.call.is_none());
        self.ledger.has_read.extend(files.map(|(source, _)| source.path.clone()));
        self.ledger.evidence.take_in(&call.id, std::mem::take(&mut output.grounds));
        let shown = if output.is_paged { room } else { usize::MAX };
        results::record(self.conversation, &self.cx.reporter, &call.id, output, shown, change)
    }
}

/// There is no output if an interrupt has cancelled a server's call.
async fn execute<'a>(cx: &RunContext<'_>, pending: Pending<'a>) -> (Pending<'a>, Option<Output>) {
    let Pending { call, target, watching, .. } = &pending;
    let output = match target {
        Target::Command(command) => {
            let can_ask = cx.setup.approver.is_some();
            Some(command.run(&call.id, preview::baseline(watching.as_ref()), can_ask, &cx.reporter).await)
        }
        Target::Server { tool, arguments } => {
            let progress = |ProgressNotificationParam { progress, total, message, .. }| {
                let done = total.map_or(progress.to_string(), |total| format!("{progress} of {total}"));
                cx.reporter.progress(format!("{}: {}", call.name, message.unwrap_or(done)));
            };
            let run = async {
                Output::of_call(tool, arguments, cx.setup.hub.call_tool(tool, arguments.clone(), progress).await).await
            };
            cx.reporter.unless_cancelled(run).await.ok()
        }
    };
    (pending, output)
}

fn report(call: &ToolCall, preview: &Preview, output: &Output) -> Report {
    let mut subject: Vec<_> = preview.files.iter().map(|file| file.uri.clone()).collect();
    if subject.is_empty() {
        subject = vec![call.name.clone(), serde_json::Value::from(call.arguments.clone()).to_string()];
    }
    Report {
        id: call.id.clone(),
        failure: output.failure,
        text: clip(&output.text, REPORTED_BYTES).to_owned(),
        digest: output.digest(),
        has_changed: false,
        listed: Vec::new(),
        subject,
        has_lead: false,
        query: output.details.query.clone(),
        notes: output.grounds.notes.clone(),
    }
}
