//! Which files a part is on and which it makes, and what its kind turns out to be once those are known.

use mcp_core::extension::Role;
use serde_json::json;

use super::job::Job;
use super::names::{is_a_table, spelt};
use super::request::{ALL, THOSE};
use super::split::Work;
use crate::help::questions::{Topic, on_one_line};
use crate::help::review;
use crate::tools::files::Halt;
use crate::tools::files::each::plan::ending;
use crate::turn::Asked;

const MIN_BATCH: usize = 3;
const MAX_PATHS: usize = 6;
const MAX_NAME_WORDS: usize = 3;
/// With more tables, their columns are not shown.
const OUTLINED_TABLES: usize = 8;
const OUTLINED_BYTES: usize = 120;
const NO_FILE: &str = "none";
const ARROW: &str = " -> ";
const ANY_PATH: &str = r"[^\s>]([^\n>/]|/[^\s>/]){0,99}/?";

/// A name in `text`, and the same with the words before it, since a name may have spaces. It may begin with a capital, or as one of
/// `paths` does.
fn with_words_before<'a>(name: &'a str, text: &'a str, paths: &'a [String]) -> impl Iterator<Item = &'a str> {
    let may_begin = |whole: &str| {
        let first = whole.split_inclusive(' ').next().unwrap_or_default();
        !whole.starts_with(char::is_lowercase)
            || paths.iter().any(|path| path.rsplit('/').next().is_some_and(|own| own.starts_with(first)))
    };
    let end = name.as_ptr().addr() - text.as_ptr().addr() + name.len();
    let starts = text[..end - name.len()].rmatch_indices(' ').skip(1).take(MAX_NAME_WORDS - 1).map(|(at, _)| at + 1);
    let longer = starts.map(move |start| &text[start..end]);
    [name].into_iter().chain(longer.filter(move |whole| may_begin(whole) && !whole.contains([',', ':', '\n'])))
}

/// The paths at the start of `reply`, and the destination. `paths` are those that it may name, the longest first.
fn parse(reply: &str, paths: &[String]) -> Option<(Vec<String>, Option<String>)> {
    let (mut named, mut rest) = (Vec::new(), reply.lines().next()?.trim());
    while let Some(after) = if named.is_empty() { Some(rest) } else { rest.strip_prefix(", ") }
        && let Some(path) = paths.iter().find(|path| after.starts_with(*path))
    {
        named.extend((!named.contains(path)).then(|| path.clone()));
        rest = &after[path.len()..];
    }
    rest = if named.is_empty() { rest.strip_prefix(NO_FILE)? } else { rest };
    match rest.strip_prefix(ARROW) {
        Some(destination) => Some((named, Some(destination.trim().to_owned()))),
        None => rest.is_empty().then_some((named, None)),
    }
}

impl Job<'_> {
    /// The names, with the columns of tables where the part may be about one.
    async fn overview(&self, made: &[String]) -> Result<String, Halt> {
        let mut names = self.request.names();
        names.extend(made.iter().filter(|path| !names.contains(path)).cloned().collect::<Vec<_>>());
        let count = names.iter().filter(|name| is_a_table(name)).count();
        let may_be_of_one =
            self.work.tells() || matches!(self.work, Work::Edit | Work::Write | Work::Fill | Work::Split);
        for name in names.iter_mut().filter(|name| is_a_table(name) && may_be_of_one && count <= OUTLINED_TABLES) {
            let outline = match self.files.peek(Role::Query, json!({"paths": [name], "data": true})).await {
                Ok(output) => output.details.query.map(|query| query.tables).unwrap_or_default(),
                Err(Halt::Refused(_)) => Vec::new(),
                Err(failure) => return Err(failure),
            };
            let columns = outline.iter().flat_map(|table| table.columns.clone()).collect::<Vec<_>>().join(", ");
            name.extend(
                (!columns.is_empty()).then(|| format!(" ({})", plumbing::text::clip(&columns, OUTLINED_BYTES))),
            );
        }
        let mut text =
            format!("Files: {}\n", if names.is_empty() { NO_FILE.to_owned() } else { on_one_line(&names.join(", ")) });
        let best = self
            .request
            .source
            .passages
            .first()
            .filter(|_| matches!(self.work, Work::Edit | Work::Look | Work::Calculate) && self.part.is_alone);
        text.extend(best.map(|passage| format!("Has words of the request: {}\n", on_one_line(&passage.path))));
        Ok(text)
    }

    /// A file that the user has named goes into a folder only if they have named that too.
    fn without_a_made_up_folder(&self, path: String) -> String {
        let said = self.request.words.to_lowercase();
        match path.rsplit_once('/').filter(|(_, name)| ending(name).is_some() && said.contains(&name.to_lowercase())) {
            Some((folder, name))
                if !said.contains(&path.to_lowercase())
                    && !said.replace(&name.to_lowercase(), "").contains(&folder.to_lowercase()) =>
            {
                name.to_owned()
            }
            // A folder that is there is named as the source far more often than as the place for what is made from it.
            Some((folder, name))
                if !said.contains(&path.to_lowercase())
                    && self.request.paths(&[]).contains(&format!("{folder}/"))
                    && !matches!(self.work, Work::Move | Work::Copy) =>
            {
                name.to_owned()
            }
            _ => path,
        }
    }

    /// A model likes to put a new file into a new folder, which it names after some word of the request.
    async fn drop_an_unasked_folder(&mut self, paths: &[String]) -> Result<(), Halt> {
        let is_for_new_files = !matches!(self.work, Work::Move | Work::Copy | Work::Rename | Work::Unzip);
        let Some((folder, name)) =
            self.destination.as_ref().filter(|_| is_for_new_files).and_then(|it| it.rsplit_once('/'))
        else {
            return Ok(());
        };
        let (marked, given) = (format!("{folder}/"), format!("Folder: {}", on_one_line(folder)));
        if !paths.contains(&marked)
            && !self.request.words.contains(&marked)
            && Topic::Folder.ask(self.cx, &given, self.request.words, Some("yes|no")).await? == "no"
        {
            self.destination = Some(name.to_owned()).filter(|name| !name.is_empty());
        }
        Ok(())
    }

    /// The file that is to be changed, if only one has the request's words, or the request spells out the name of just that.
    fn obvious(&self) -> Option<&String> {
        let mut matching = self.request.matching();
        let best = matching
            .next()
            .filter(|_| self.work == Work::Edit && self.part.is_alone && self.request.earlier.is_empty())?;
        let is_spelt =
            spelt(self.request.words).next().is_some() && spelt(self.request.words).all(|name| best.ends_with(name));
        (is_spelt || matching.next().is_none() && !self.request.source.passages.is_empty()).then_some(best)
    }

    /// Whether the model takes the part for a change in its own words, and in the user's too.
    async fn is_judged_a_change(&self) -> bool {
        review::request(self.cx, self.words()).await == Some(Asked::Change)
            && (!self.part.is_alone || review::request(self.cx, self.own_words()).await == Some(Asked::Change))
    }

    /// The pattern of what follows the paths. `None` if the part asks about a file that is not there.
    async fn destination_pattern(&mut self, paths: &[String]) -> Option<String> {
        let is_there = |name: &&str| paths.iter().any(|path| path.to_lowercase().ends_with(&name.to_lowercase()));
        let own = self.own_words();
        let new = spelt(own).filter(|name| self.request.words.contains(name) && !is_there(name));
        let new: Vec<_> = new.flat_map(|name| with_words_before(name, own, paths)).map(regex::escape).collect();
        let named = if new.is_empty() {
            ANY_PATH.to_owned()
        } else {
            format!(r"([^\s>/.][^\n>/.]{{0,40}}/)?({})", new.join("|"))
        };
        let (always, maybe) = (format!("{ARROW}{named}"), format!("({ARROW}{ANY_PATH})?"));
        Some(match self.work {
            Work::Look | Work::Calculate | Work::Find | Work::Summarize | Work::Compare => {
                let is_a_change = (self.work == Work::Calculate || !new.is_empty()) && self.is_judged_a_change().await;
                self.wants_a_change = is_a_change;
                match (is_a_change, new.is_empty()) {
                    (_, false) if self.work == Work::Calculate || is_a_change => always,
                    (_, false) => return None,
                    (true, true) => maybe,
                    (false, true) => String::new(),
                }
            }
            Work::Edit | Work::Write if !new.is_empty() => always,
            Work::Convert | Work::Zip => always,
            Work::Move | Work::Copy | Work::Fill => format!("{ARROW}{ANY_PATH}"),
            Work::Write | Work::Rename | Work::Unzip | Work::Split => maybe,
            Work::Edit | Work::Sort | Work::Delete | Work::Chat | Work::Other => String::new(),
        })
    }

    /// Settles the part's paths and destination. False if the model could not say, or names what is not there.
    pub(super) async fn find_scope(&mut self) -> Result<bool, Halt> {
        let made: Vec<_> = self
            .ledger
            .changes()
            .into_iter()
            .filter(|it| it.action != crate::Action::Deleted)
            .map(|it| it.path)
            .take(MAX_PATHS)
            .collect();
        let paths = self.request.paths(&made);
        let Some(destination) = self.destination_pattern(&paths).await else { return Ok(false) };
        let named = match &self.request.source.entries[..] {
            [only]
                if destination.is_empty()
                    && made.is_empty()
                    && self.request.those.is_empty()
                    && self.request.source.unlisted == 0 =>
            {
                vec![only.path.clone()]
            }
            _ if let Some(path) = self.obvious().filter(|_| destination.is_empty()) => vec![path.clone()],
            _ => {
                let path = format!("({})", paths.iter().map(|path| regex::escape(path)).collect::<Vec<_>>().join("|"));
                let none = if self.work == Work::Write { format!("{NO_FILE}|") } else { String::new() };
                let pattern = format!("({none}{path}(, {path}){{0,{}}}){destination}", MAX_PATHS - 1);
                let given = format!("{}{}", self.overview(&made).await?, self.request.earlier);
                let reply = Topic::Scope.consider(self.cx, &given, self.words(), &pattern).await?;
                let Some((named, destination)) = parse(&reply, &paths) else { return Ok(false) };
                self.destination = destination.map(|path| self.without_a_made_up_folder(path));
                named
            }
        };
        let mut named = Box::pin(self.as_called(named, &paths)).await?;
        self.drop_an_unasked_folder(&paths).await?;
        // Files are not moved to where they are, so they are the others.
        if let (Some(goal), [only], Work::Move | Work::Copy) = (&self.destination, &named[..], self.work)
            && only.trim_end_matches('/') == goal.trim_end_matches('/')
            && self.request.source.entries.iter().all(|entry| entry.path.matches('/').count() < 2)
        {
            self.spared.push(goal.trim_end_matches('/').to_owned());
            named = vec![ALL.to_owned()];
        }
        let real = |path: String| match path.as_str() {
            THOSE => self.request.those.clone(),
            ALL => vec![".".to_owned()],
            path => vec![path.trim_end_matches('/').to_owned()],
        };
        self.is_of_the_last_answer = named == [THOSE];
        self.paths = named.into_iter().flat_map(real).collect();
        Ok(true)
    }

    /// Takes the whole folder where the model has listed a sample of it, of which the user has named none.
    async fn widen_a_sample(&mut self) -> Result<(), Halt> {
        let folder = |path: &str| path.rsplit_once('/').map_or(".", |(own, _)| own).to_owned();
        let is_a_sample = self.names_each_file()
            && !self.is_of_the_last_answer
            && self.spared.is_empty()
            && self.all.iter().all(|file| {
                folder(&file.path) == folder(&self.paths[0])
                    && !is_a_table(&file.path)
                    && !self.request.spells(&file.path)
            });
        let Some(own) = self.paths.first().filter(|_| is_a_sample).map(|path| folder(path)) else { return Ok(()) };
        let whole = match self.work {
            Work::Sort => self.list(std::slice::from_ref(&own)).await?,
            Work::Look | Work::Calculate if own != "." => {
                let whole = self.list(std::slice::from_ref(&own)).await?;
                if whole.len() < MIN_BATCH
                    || Topic::Breadth.consider(self.cx, "", self.words(), "one|each").await? == "one"
                {
                    return Ok(());
                }
                self.work = Work::Calculate;
                whole
            }
            _ => return Ok(()),
        };
        (self.paths, self.all) = (vec![own], whole);
        Ok(())
    }

    /// Corrects the kind of work where it cannot be meant for these files.
    pub(super) async fn settle_kind(&mut self) -> Result<(), Halt> {
        let are_tables = !self.all.is_empty() && self.all.iter().all(|file| is_a_table(&file.path));
        let is_one_table = are_tables && self.all.len() == 1;
        let changes_format = |path: &String| matches!(&self.all[..], [only] if ending(path).is_some_and(|own| !own[1..].eq_ignore_ascii_case(&only.extension)));
        self.destination.take_if(|path| self.all.iter().any(|file| file.path == *path) && self.work != Work::Move);
        self.work = match self.work {
            Work::Calculate if self.wants_a_change && self.destination.is_none() && is_one_table => Work::Edit,
            Work::Edit if !are_tables && self.destination.as_ref().is_some_and(|path| path.contains('{')) => {
                Work::Rename
            }
            Work::Sort if is_one_table => Work::Edit,
            Work::Split if matches!(&self.all[..], [only] if only.extension == "zip") => Work::Unzip,
            Work::Split if !is_one_table => Work::Sort,
            Work::Find if is_one_table && self.names_each_file() && self.all[0].extension == "log" => Work::Look,
            Work::Find if is_one_table && self.names_each_file() => Work::Calculate,
            Work::Look | Work::Summarize | Work::Edit if self.destination.is_some() && !are_tables => Work::Write,
            Work::Look | Work::Edit | Work::Compare if self.destination.is_some() && are_tables => Work::Calculate,
            Work::Find
                if self.destination.is_some()
                    && Topic::Listing.ask(self.cx, "", self.words(), Some("names|facts")).await? == "facts" =>
            {
                Work::Calculate
            }
            Work::Copy if self.destination.as_ref().is_some_and(changes_format) => Work::Convert,
            Work::Write
                if self.destination.is_none()
                    && !self.all.is_empty()
                    && review::request(self.cx, self.words()).await == Some(Asked::Reply) =>
            {
                Work::Summarize
            }
            // A deletion is asked about again, in other ways.
            Work::Delete
                if self.part.is_alone
                    && self.request.earlier.is_empty()
                    && review::request(self.cx, self.own_words()).await == Some(Asked::Reply) =>
            {
                Work::Find
            }
            Work::Delete
                if self.all.len() == 1
                    && Topic::Removal.consider(self.cx, &self.names(), self.words(), "file|text").await? != "file" =>
            {
                Work::Edit
            }
            work => work,
        };
        if self.work == Work::Write
            && !are_tables
            && self.destination.as_ref().is_some_and(changes_format)
            && Topic::Wording.ask(self.cx, "", self.words(), Some("same|new")).await? == "same"
        {
            self.work = Work::Convert;
        }
        self.widen_a_sample().await
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn paths() -> Vec<String> {
        ["a, b -> c.txt", "in/x.pdf", "a.txt", "in/", "./"].map(str::to_owned).into()
    }

    #[test]
    fn a_name_may_hold_what_parts_a_reply() {
        let (named, destination) = parse("a, b -> c.txt, in/ -> all.pdf", &paths()).unwrap();
        assert_eq!(named, ["a, b -> c.txt", "in/"]);
        assert_eq!(destination.as_deref(), Some("all.pdf"));
    }

    #[test]
    fn a_path_that_is_not_there_is_not_taken_for_its_folder() {
        assert_eq!(parse("in/other.pdf", &paths()), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_reply_names_only_paths_that_were_given(reply in "(none| |, | -> |a.txt|in/|é|\n){0,10}") {
            prop_assert!(parse(&reply, &paths()).iter().flat_map(|(named, _)| named).all(|path| paths().contains(path)));
        }
    }
}
