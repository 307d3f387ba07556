//! Values from each of many documents, and a query over those.

use std::sync::Arc;

use llm_backend::Message;
use plumbing::text::clip;
use serde_json::json;

use super::job::{Ended, Job, Outcome, changed};
use super::names::{is_a_table, is_for_a_table};
use super::schema::Tables;
use super::split::Work;
use crate::context::tags::enclosed;
use crate::help::questions::{Topic, on_one_line, reply_to};
use crate::tools::files::each::question::{Kind, Question};
use crate::tools::files::each::{self, Arguments};
use crate::tools::files::server::Content;
use crate::tools::files::{FOR_EACH_FILE, Halt};

const TRIED_FILES: usize = 4;
const SAMPLE_BYTES: usize = 300;
const DESCRIPTION_BYTES: usize = 2500;
const LINE: &str =
    r"[A-Za-z][A-Za-z_]{1,19} \((text|date|amount)\): (What|Which|Who|When|Where|How|Is|Does) [^\n?]{3,100}\?";

fn questions(reply: &str) -> Vec<Question> {
    let question = |line: &str| {
        let (name, rest) = line.trim_start_matches(['-', ' ']).split_once(" (")?;
        let (kind, question) = rest.split_once("): ")?;
        let kind = [("date", Kind::Date), ("amount", Kind::Number)]
            .into_iter()
            .find(|(word, _)| *word == kind)
            .map_or(Kind::Text, |(_, kind)| kind);
        let name = if tables::identifier(name) == name { name.to_owned() } else { format!("{name}_") };
        Some(Question { name, question: question.trim().to_owned(), kind, choices: Vec::new(), by_name: false })
    };
    let mut names = std::collections::HashSet::from(["path".to_owned()]);
    reply.lines().filter_map(question).filter(|question| names.insert(question.name.to_lowercase())).collect()
}

impl Job<'_> {
    /// The names, and how one of the files begins.
    pub(super) async fn sample(&self) -> Result<String, Halt> {
        let first = self.all.first().map_or("", |file| &file.path);
        Ok(match self.files.content(first, SAMPLE_BYTES).await? {
            Content::Text(text) => {
                format!("{}\n{}", self.names(), enclosed("file", &on_one_line(first), clip(&text.body, SAMPLE_BYTES)))
            }
            Content::Picture | Content::Unreadable(_) => self.names(),
        })
    }

    /// Leaves out the other files that lie about with a sample's kind in the top folder.
    async fn keep_to_the_kind(&mut self) -> Result<(), Halt> {
        if self.sample.iter().all(|path| path.contains('/')) {
            return Ok(());
        }
        let mut picked = match self.picked(false).await {
            Err(Halt::Refused(_)) => Vec::new(),
            picked => picked?,
        };
        // A pick that misses much of the sample has gone by something that only some names have.
        if self.sample.iter().filter(|path| picked.contains(path)).count() * 4 < self.sample.len() * 3 {
            picked = self.all.iter().map(|file| file.path.clone()).collect();
        }
        self.all.retain(|file| picked.contains(&file.path) && !is_a_table(&file.path));
        self.paths = self.all.iter().map(|file| file.path.clone()).collect();
        Ok(())
    }

    /// What to ask of each file. A question that most of the first files do not answer is written again, in sight of one.
    async fn questions_for_each(&mut self) -> Result<Vec<Question>, Halt> {
        let mut asking = Topic::Collect.request(self.cx, &self.with_history(&self.names()), self.own_words());
        asking.response_pattern = Some(format!(r"{LINE}(\n{LINE}){{0,7}}"));
        let reply = reply_to(self.cx, asking.clone()).await?;
        let first = questions(&reply);
        if first.is_empty() {
            return Ok(first);
        }
        let unanswered = self.unanswered(&first).await?;
        if unanswered.is_empty() {
            return Ok(first);
        }
        let complaint = format!(
            "{}\nThe documents do not answer this: {}\nList the values again, with a question that they do answer.",
            self.sample().await?,
            unanswered.join(" ")
        );
        asking.messages.extend([Message::assistant(reply), Message::user(complaint)]);
        let second = questions(&reply_to(self.cx, asking).await?);
        let is_better = second.len() >= first.len() && self.unanswered(&second).await?.len() < unanswered.len();
        Ok(if is_better { second } else { first })
    }

    /// Those of `questions` that most of the first files have no answer to. The answers are kept for the whole run.
    async fn unanswered(&mut self, questions: &[Question]) -> Result<Vec<String>, Halt> {
        let paths: Vec<_> = self.all.iter().take(TRIED_FILES).map(|file| file.path.clone()).collect();
        let arguments = Arguments { paths, questions: questions.to_vec(), ..Arguments::default() };
        let gathered = each::gathered(self.files, self.conversation, arguments).await?;
        let gaps: Vec<_> =
            questions.iter().map(|question| format!("COUNT({}) * 2 < COUNT(*)", question.name)).collect();
        let (rows, _) = each::query(self.files, gathered, format!("SELECT {} FROM files", gaps.join(", "))).await?;
        let gaps =
            questions.iter().zip(rows.values.iter().flatten()).filter(|(_, is_a_gap)| is_a_gap.number() == Some(1.0));
        Ok(gaps.map(|(question, _)| question.question.clone()).collect())
    }

    pub(super) async fn collect(&mut self) -> Outcome {
        if Topic::Matter.consider(self.cx, "", self.words(), "text|files").await? == "files" {
            self.work = Work::Find;
            return self.find().await;
        }
        Box::pin(self.keep_to_the_kind()).await?;
        let questions = Box::pin(self.questions_for_each()).await?;
        let mut arguments = Arguments { paths: self.paths.clone(), questions, ..Arguments::default() };
        let columns: Vec<_> = arguments.questions.iter().map(|question| question.name.clone()).collect();
        if columns.is_empty() {
            return Ok(Ended::Free);
        } else if self.destination.as_deref().is_some_and(is_for_a_table) {
            arguments.sql = Some(format!("SELECT {}, path FROM files", columns.join(", ")));
            arguments.save_as.clone_from(&self.destination);
            return Ok(changed(self.call_named(FOR_EACH_FILE, json!(arguments)).await?));
        }
        let gathered = Arc::new(Box::pin(each::gathered(self.files, self.conversation, arguments.clone())).await?);
        let description = gathered.describe(DESCRIPTION_BYTES);
        let outline = Tables::with_columns("files", &[&columns[..], &["path".to_owned()]].concat());
        let tables = Tables { gathered: Some(gathered), description, ..outline };
        let tried = self
            .query(&tables)
            .await?
            .map_err(|fault| Halt::because(format!("No query fitted what the files say. {fault}")))?;
        arguments.sql = Some(tried.found.sql.clone());
        let report = self.call_named(FOR_EACH_FILE, json!(arguments)).await?;
        let ended = match (&report.query, self.destination.clone()) {
            (None, _) => changed(report),
            (Some(_), Some(path)) => self.save(None, &tried.found, &path).await?,
            (Some(_), None) => self.ended_with(&tried.found, report.notes).await?,
        };
        Ok(ended.unless_unconfirmed(tried.is_unconfirmed))
    }
}
