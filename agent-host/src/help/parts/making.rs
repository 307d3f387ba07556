//! New files. Only new words come from the model: what is there already goes from file to file.

use fs_server::Query;
use mcp_core::extension::Role;
use serde_json::json;
use tables::{Template, identifier};

use super::grammar::Grammar;
use super::job::{Ended, File, Job, Outcome, changed};
use super::names::{PROSE, base_name, ends_in, is_a_table, is_for_a_table};
use super::schema::Tables;
use super::telling::{line, listed};
use crate::context::tags;
use crate::evidence::{Known, marked};
use crate::help::questions::{Topic, on_one_line, reply_to};
use crate::help::review;
use crate::tools::files::Halt;
use crate::tools::files::each::plan::{ending, stem};
use crate::tools::files::text::Text;
use crate::turn::Answered;

const FORMS: [&str; 4] = [".txt", ".md", ".docx", ".html"];
const JOINABLE: [&str; 6] = [".txt", ".md", ".docx", ".pdf", ".html", ".log"];
/// A field is shown with so much of its template on each side.
const AROUND_BYTES: usize = 50;
const MAX_FORMS: usize = 12;
const MIN_LEAD_IN_WORDS: usize = 6;
const MAX_WRITTEN_TOKENS: u32 = 1500;
/// Rows with more values are no lines of a list, but a table.
const LISTED_COLUMNS: usize = 2;

/// A model likes to announce a text, in a sentence that ends in a colon and stands apart.
fn without_a_lead_in(reply: &str) -> &str {
    let is_a_sentence = |line: &str| !line.contains('\n') && line.split_whitespace().count() >= MIN_LEAD_IN_WORDS;
    reply.split_once(":\n\n").filter(|(first, _)| is_a_sentence(first)).map_or(reply, |(_, rest)| rest)
}

impl Job<'_> {
    fn destination(&self) -> String {
        self.destination.clone().unwrap_or_default()
    }

    /// Saves a result. `tables` are those that it came from, if the server can run its query again.
    pub(super) async fn save(&mut self, tables: Option<&[String]>, found: &Query, path: &str) -> Outcome {
        let (is_prose, is_taken) = (ends_in(path, &PROSE) && !path.contains('{'), self.is_taken(path).await);
        let content = match (&found.values[..], tables) {
            (rows, None) if is_for_a_table(path) => rows
                .iter()
                .map(|row| format!("\"{}\"", line(row).replace('"', "\"\"")))
                .fold(found.names.join(","), |all, row| all + "\n" + &row),
            ([_], _) if is_prose => self.told(found).await?,
            (rows, _)
                if is_prose
                    && (found.names.len() <= LISTED_COLUMNS || ends_in(path, &[".txt"]))
                    && rows.len() as u64 == found.rows =>
            {
                rows.iter().map(|row| line(row)).collect::<Vec<_>>().join(if ends_in(path, &[".txt"]) {
                    "\n"
                } else {
                    "\n\n"
                })
            }
            (_, Some(_)) if is_taken => {
                return Ok(Ended::because(format!(
                    "{path} exists already, and was not replaced. Please give a new name."
                )));
            }
            (_, Some(tables)) => {
                return Ok(changed(
                    self.call(Role::Save, json!({"paths": tables, "sql": found.sql, "destination": path})).await?,
                ));
            }
            (_, None) => listed(found),
        };
        let arguments = match is_taken {
            true => json!({"path": path, "content": format!("\n{content}\n"), "append": true}),
            false => json!({"path": path, "content": format!("{content}\n")}),
        };
        let mut report = self.call(Role::Write, arguments).await?;
        report.text.extend((found.rows == 1 && report.failure.is_none()).then(|| format!("\n\n{content}")));
        Ok(changed(report))
    }

    /// The files that the part names which have fields to fill, with their texts.
    async fn forms(&self, among: &[File]) -> Result<Vec<Text>, Halt> {
        let paths: Vec<_> = among
            .iter()
            .filter(|file| ends_in(&file.path, &FORMS))
            .take(MAX_FORMS)
            .map(|file| file.path.clone())
            .collect();
        let mut texts = self.files.texts(&paths, MAX_FORMS * self.cx.piece_bytes()).await?.0;
        texts.retain(|text| !Template::names_in(text.opening()).is_empty());
        Ok(texts)
    }

    pub(super) async fn write(&mut self) -> Outcome {
        let path = self.destination();
        let tables: Vec<_> =
            self.all.iter().filter(|file| is_a_table(&file.path)).map(|file| file.path.clone()).collect();
        let has_a_table = !tables.is_empty() || self.request.names().iter().any(|name| is_a_table(name));
        if has_a_table && !self.forms(&self.all).await?.is_empty() {
            return self.fill().await;
        } else if is_for_a_table(&path) && (self.all.len() > 1 || !tables.is_empty()) {
            return Box::pin(self.calculate()).await;
        } else if ending(&path).is_none() || path.contains('{') || self.list(std::slice::from_ref(&path)).await.is_ok()
        {
            return Ok(Ended::Free);
        }
        let passages = self.request.source.passages.iter().filter(|passage| passage.is_whole);
        let sources = if self.paths.is_empty() {
            passages.map(|passage| tags::passage(passage, "")).collect()
        } else {
            self.gist().await?
        };
        let form = if ends_in(&path, &[".csv", ".xlsx"]) { ", as CSV with a header" } else { "" };
        let rules = self.instructions_for([path.as_str()]);
        let given = self.with_history(
            format!("{}\n{rules}{sources}\nNew file: {path}{form}", self.request.background).trim_start(),
        );
        let mut question = Topic::Write.request(self.cx, &given, self.own_words());
        question.max_tokens = Some(MAX_WRITTEN_TOKENS);
        self.cx.reporter.progress(format!("writing {path}"));
        let reply = reply_to(self.cx, question).await?;
        let content = without_a_lead_in(&reply);
        if content.is_empty() {
            return Ok(Ended::because("The model did not come to an end of the text, so no file was made."));
        }
        let unknown = Known::new([given.as_str(), self.request.words].into_iter()).lacks(content);
        // One paragraph with names from nowhere may be the model's excuse, and no document.
        if !unknown.is_empty()
            && !content.contains('\n')
            && review::answer(self.cx, content).await == Some(Answered::GivesUp)
        {
            return Ok(Ended::because("The model could not write this, so no file was made."));
        }
        // Rows that are taken from files have nothing else in them.
        if is_for_a_table(&path) && !self.paths.is_empty() && unknown.len() >= content.lines().count().max(3) - 1 {
            return Ok(Ended::because("The model's rows are not what the files say, so no file was made."));
        }
        let unknown: Vec<_> = unknown
            .iter()
            .filter(|claim| claim.is_a_figure() && !self.paths.is_empty())
            .map(|claim| claim.text().to_owned())
            .collect();
        let mut report = self.call(Role::Write, json!({"path": path, "content": format!("{content}\n")})).await?;
        report.text.extend(
            (!unknown.is_empty() && report.failure.is_none())
                .then(|| format!("\n\nPlease check its figures. {}", marked(&unknown))),
        );
        Ok(changed(report))
    }

    pub(super) async fn convert(&mut self) -> Outcome {
        let destination = self.destination();
        let are_tables = self.all.iter().all(|file| is_a_table(&file.path)) && !ends_in(&destination, &[".log"]);
        let ended = match (&self.all[..], are_tables) {
            _ if ending(&destination).is_none() => return Ok(Ended::Free),
            ([only], true) => self.call(Role::Save, json!({"paths": [only.path], "destination": destination})).await?,
            (_, true) => return self.stack().await,
            _ if is_for_a_table(&destination) => return self.calculate().await,
            // The same text in the same format is a copy, which nobody calls converting.
            ([only], _) if ending(&only.path) == ending(&destination) => return self.write().await,
            // A calendar or a program is not the same words in another wrapper.
            ([first, ..], _) if !ends_in(&destination, &JOINABLE) && ending(&first.path) != ending(&destination) => {
                return self.write().await;
            }
            _ => {
                let paths = self.picked(false).await?;
                self.call(Role::Join, json!({"paths": paths, "destination": destination})).await?
            }
        };
        Ok(changed(ended))
    }

    /// Tables with the same columns are put one below the other. Others take a query of the model's.
    async fn stack(&mut self) -> Outcome {
        let tables = self.tables_in(self.all.iter().map(|file| file.path.clone()).collect()).await?;
        let is_one = |tables: &Tables| {
            tables.outlines.first().is_some_and(|it| it.name == "t" && it.columns.iter().any(|own| own == "file"))
        };
        let Some(tables) = tables.filter(is_one) else { return self.calculate().await };
        let columns: Vec<_> = tables.outlines[0].columns.iter().filter(|name| *name != "file").collect();
        let any = columns.iter().map(|name| regex::escape(&tables.plain(name))).collect::<Vec<_>>().join("|");
        let pattern = format!(r"SELECT (DISTINCT )?\* FROM t( ORDER BY ({any})( DESC)?)?;");
        let reply =
            Topic::Query.ask(self.cx, &tables.plainly(&tables.description), self.own_words(), Some(&pattern)).await?;
        let sql = tables.statement(&reply).replacen(
            '*',
            &columns.iter().map(|name| identifier(name)).collect::<Vec<_>>().join(", "),
            1,
        );
        let arguments = json!({"paths": tables.paths, "sql": sql, "destination": self.destination()});
        Ok(changed(self.call(Role::Save, arguments).await?))
    }

    /// One of the table's columns. `None` if the model names none.
    async fn column(&self, tables: &Tables, wanted: &str) -> Result<Option<String>, Halt> {
        let pattern = tables.columns().map(|name| regex::escape(name)).collect::<Vec<_>>().join("|");
        let given = format!("Columns: {}\nThe column: {wanted}", tables.headings());
        let reply = Topic::Column.ask(self.cx, &given, self.own_words(), Some(&pattern)).await?;
        Ok(tables.columns().find(|name| **name == reply).cloned())
    }

    /// A path for each value of a column, in the folder and with the extension of the part's destination.
    async fn path_for_each(&self, tables: &Tables, usual_ending: &str) -> Result<Option<String>, Halt> {
        let given = self.destination();
        let (folder, name) = match given.rsplit_once('/') {
            _ if ending(&given).is_none() => (given.trim_end_matches('/'), ""),
            parts => parts.unwrap_or(("", &given)),
        };
        let Some(column) = self.column(tables, "the one that gives each new file its name").await? else {
            return Ok(None);
        };
        let is_the_users =
            !folder.is_empty() && self.request.words.to_lowercase().contains(&base_name(folder).to_lowercase());
        let folder = if is_the_users && folder != "." { format!("{folder}/") } else { String::new() };
        // A field meets its column by its letters and digits alone.
        let column = column.replace(|letter: char| !letter.is_alphanumeric(), "_");
        Ok(Some(format!("{folder}{{{column}}}{}", ending(name).unwrap_or(usual_ending))))
    }

    pub(super) async fn split_table(&mut self) -> Outcome {
        let Some(tables) = self.tables_in(self.paths.clone()).await? else { return Ok(Ended::Free) };
        let own = ending(&self.all[0].path).filter(|own| is_for_a_table(&format!("a{own}"))).unwrap_or(".csv");
        let Some(destination) = self.path_for_each(&tables, own).await? else { return Ok(Ended::Free) };
        Ok(changed(self.call(Role::Save, json!({"paths": tables.paths, "destination": destination})).await?))
    }

    pub(super) async fn fill(&mut self) -> Outcome {
        let everything = self.list(&[".".to_owned()]).await?;
        let tables_of = |files: &[File]| {
            files.iter().filter(|file| is_a_table(&file.path)).map(|file| file.path.clone()).collect::<Vec<_>>()
        };
        let paths =
            Some(tables_of(&self.all)).filter(|named| !named.is_empty()).unwrap_or_else(|| tables_of(&everything));
        let Some(mut tables) = (if paths.len() == 1 { self.tables_in(paths).await? } else { None }) else {
            return Ok(Ended::Free);
        };
        self.link(&mut tables).await?;
        let mut forms = self.forms(&self.all).await?;
        if forms.is_empty() && everything.len() <= MAX_FORMS {
            forms = self.forms(&everything).await?;
        }
        let mut arguments = json!({"paths": tables.paths});
        let (text, own_ending) = match &forms[..] {
            [form] => {
                arguments["template"] = form.path.clone().into();
                (form.opening().to_owned(), ending(&form.path).unwrap_or(".txt"))
            }
            [] => {
                let given = self.with_history(&format!(
                    "Columns: {}\nNew file: a template for one row, with each value as {{Column}}",
                    tables.headings()
                ));
                let text = Topic::Write.ask(self.cx, &given, self.own_words(), None).await?;
                arguments["text"] = text.clone().into();
                (text, ".docx")
            }
            several => {
                return Ok(super::doubt::asking(&several.iter().map(|form| form.path.clone()).collect::<Vec<_>>()));
            }
        };
        let mut terms = vec!["*".to_owned()];
        let key = |name: &str| name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
        let fields = Template::names_in(&text);
        // A column that has a field of its own name is not also that of another.
        let spare: Vec<_> =
            tables.columns().filter(|name| fields.iter().all(|field| key(field) != key(name))).collect();
        let spare = if spare.is_empty() { &tables } else { &Tables::with_columns("t", &spare) };
        for field in fields.iter().filter(|field| tables.columns().all(|name| key(name) != key(field))).take(MAX_FORMS)
        {
            let at = text.find(field).unwrap_or(0);
            let around = on_one_line(
                &text[text.floor_char_boundary(at.saturating_sub(AROUND_BYTES))
                    ..text.floor_char_boundary(at + field.len() + AROUND_BYTES)],
            );
            let column = self.column(spare, &format!("the one for the field \"{field}\", in: {around}")).await?;
            terms.extend(column.map(|column| format!("{} AS {}", identifier(&column), identifier(field))));
        }
        // A file's name in the request shows what all are to be called, and picks no row.
        let destination = self.destination();
        let example = destination.rsplit('/').next().filter(|name| ending(name).is_some());
        let words = example.map_or(self.words().to_owned(), |name| self.words().replace(name, "a file each"));
        let rows = Topic::Query
            .ask(
                self.cx,
                &self.with_history(&tables.plainly(&tables.description)),
                &words,
                Some(&Grammar::new(&tables, true).rows()),
            )
            .await?;
        let filtered = self
            .try_out(&tables, tables.statement(&rows))
            .await?
            .ok()
            .filter(|tried| tried.found.rows > 0 && !tried.found.is_doubtful);
        let Some((found, filter)) =
            filtered.as_ref().and_then(|it| Some((&it.found, it.found.sql.strip_prefix("SELECT *")?)))
        else {
            return Ok(Ended::because("It is not clear which rows are meant, so no file was made."));
        };
        // Only a column that tells the rows apart can name their files.
        let is_distinct = |at: &usize| {
            let mut seen = std::collections::HashSet::new();
            found.values.iter().all(|row| !row[*at].is_null() && seen.insert(row[*at].to_string()))
        };
        let distinct: Vec<_> = (0..found.names.len()).filter(is_distinct).map(|at| &found.names[at]).collect();
        let naming = if distinct.is_empty() { &tables } else { &Tables::with_columns("t", &distinct) };
        let destination = match example.filter(|name| found.rows == 1 && self.request.spells(name)) {
            Some(_) => destination.clone(),
            None if let Some(path) = self.path_for_each(naming, own_ending).await? => path,
            None => return Ok(Ended::Free),
        };
        (arguments["sql"], arguments["destination"]) =
            (format!("SELECT {}{filter}", terms.join(", ")).into(), destination.into());
        Ok(changed(self.call(Role::Fill, arguments).await?))
    }

    pub(super) async fn zip(&mut self) -> Outcome {
        let (picked, given) = (self.picked(true).await?, self.destination());
        let paths = if picked.len() == self.all.len() { self.paths.clone() } else { picked };
        let destination = if ending(&given).is_some() { given } else { format!("{}.zip", given.trim_end_matches('/')) };
        Ok(changed(self.call(Role::Pack, json!({"paths": paths, "destination": destination})).await?))
    }

    pub(super) async fn unzip(&mut self) -> Outcome {
        let [archive] = &self.all[..] else { return Ok(Ended::Free) };
        let folder = self.destination.clone().filter(|path| ending(path).is_none());
        let destination = folder.unwrap_or_else(|| stem(&archive.path).to_owned());
        Ok(changed(self.call(Role::Unpack, json!({"path": archive.path, "destination": destination})).await?))
    }
}
