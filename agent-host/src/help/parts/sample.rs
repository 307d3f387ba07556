//! A model that is asked which files a part is on often lists just some of them. The others are then offered to it too.

use std::collections::BTreeSet;

use super::called::is_called;
use super::job::{File, Job};
use super::names::{folder_of, is_a_table};
use super::split::Work;
use crate::help::questions::Topic;
use crate::tools::files::Halt;

/// With fewer documents in a folder, a question is not about each.
const MIN_BATCH: usize = 3;
const MAX_COMPARED_TABLES: usize = 100;

impl Job<'_> {
    /// Whether the files that the model has listed, of which the user has called none by name, may be some of many.
    async fn may_be_a_sample(&self, siblings: usize) -> Result<bool, Halt> {
        let (count, has_tables) = (self.all.len(), self.all.iter().any(|file| is_a_table(&file.path)));
        Ok(match self.work {
            Work::Sort | Work::Find => true,
            Work::Rename if count > 1 || !self.is_given_a_name() => true,
            Work::Rename => Topic::Breadth.consider(self.cx, "", self.words(), "one|each").await? == "each",
            Work::Calculate | Work::Convert if has_tables => count >= MIN_BATCH,
            Work::Calculate if count > 1 => true,
            Work::Look | Work::Calculate if !has_tables && siblings >= MIN_BATCH => {
                Topic::Breadth.consider(self.cx, "", self.words(), "one|each").await? == "each"
            }
            work => count > 1 && (work.picks() || work == Work::Convert),
        })
    }

    /// Those of `siblings` that have the columns of a table that is listed.
    async fn like_tables(&self, siblings: Vec<File>) -> Result<Vec<File>, Halt> {
        let mut headings = Vec::new();
        for file in siblings.into_iter().filter(|file| is_a_table(&file.path)).take(MAX_COMPARED_TABLES) {
            headings.extend(self.tables_in(vec![file.path.clone()]).await?.map(|tables| (tables.headings(), file)));
        }
        let is_listed = |file: &File| self.paths.contains(&file.path);
        let listed: Vec<_> = headings.iter().filter(|(_, file)| is_listed(file)).map(|(own, _)| own.clone()).collect();
        let is_a_series = |own: &String| listed.iter().filter(|other| *other == own).count() > 1;
        let others = headings.into_iter().filter(|(own, file)| !is_listed(file) && is_a_series(own));
        Ok(self.all.iter().cloned().chain(others.map(|(_, file)| file)).collect())
    }

    /// Takes in the files beside a sample. Nothing is done to those unless the model then picks them.
    pub(super) async fn widen_a_sample(&mut self) -> Result<(), Halt> {
        let said = format!("{} {}", self.request.words, self.words());
        if !self.names_each_file()
            || self.is_of_the_last_answer
            || !self.spared.is_empty()
            || self.all.iter().any(|file| is_called(&file.path, &said))
        {
            return Ok(());
        }
        let folders: BTreeSet<_> = self.all.iter().map(|file| folder_of(&file.path).to_owned()).collect();
        let folders: Vec<_> = folders.into_iter().collect();
        let mut siblings = if folders.is_empty() { Vec::new() } else { self.list(&folders).await? };
        let with_subfolders = siblings.len();
        siblings.retain(|file| folders.iter().any(|folder| folder == folder_of(&file.path)));
        if siblings.len() <= self.all.len() || !self.may_be_a_sample(siblings.len()).await? {
            return Ok(());
        }
        if self.work == Work::Look {
            self.work = Work::Calculate;
        }
        if matches!(self.work, Work::Calculate | Work::Convert) && self.all.iter().any(|file| is_a_table(&file.path)) {
            siblings = self.like_tables(siblings).await?;
        }
        let each = siblings.iter().map(|file| file.path.clone()).collect();
        self.sample =
            std::mem::replace(&mut self.paths, if siblings.len() == with_subfolders { folders } else { each });
        self.all = siblings;
        Ok(())
    }
}
