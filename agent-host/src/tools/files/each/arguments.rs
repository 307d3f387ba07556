//! What a call of `for_each_file` says.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tables::identifier;

use super::question::{self, Question};
use crate::tools::files::Halt;

const MAX_QUESTIONS: usize = 12;
/// The column that says why a file has no answers.
pub(super) const UNREAD: &str = "unread";

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Arguments {
    /// Files, folders or globs
    pub paths: Vec<String>,
    /// An SQL condition on names, sizes and dates. Other files are not read
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub condition: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Question>,
    /// One SELECT over t. For a change, SELECT * and pick the rows
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
    /// A name such as {date:%Y-%m} {shop} or photo-{n:03}, where n counts. The extension is kept
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rename_to: Option<String>,
    /// A folder such as Sorted/{extension}
    #[serde(skip_serializing_if = "Option::is_none")]
    pub move_to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub copy_to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delete: Option<bool>,
    /// A new .csv, .xlsx, .json, .md, .docx or .pdf for the table
    #[serde(skip_serializing_if = "Option::is_none")]
    pub save_as: Option<String>,
}

impl Arguments {
    /// Models fill unused arguments with nothing.
    pub(super) fn checked(mut self) -> Result<Self, Halt> {
        let Self { condition, sql, rename_to, move_to, copy_to, save_as, .. } = &mut self;
        for text in [condition, sql, rename_to, move_to, copy_to, save_as] {
            text.take_if(|text| text.trim().is_empty());
        }
        let moves = self.rename_to.is_some() || self.move_to.is_some() || self.copy_to.is_some();
        let actions = [
            moves,
            self.delete == Some(true),
            self.save_as.is_some(),
            self.move_to.is_some() && self.copy_to.is_some(),
        ];
        if actions.into_iter().filter(|is_set| *is_set).count() > 1 {
            return Err(Halt::because(
                "Give only one of moveTo, copyTo, delete and saveAs. renameTo can go with the first two.",
            ));
        } else if self.questions.len() > MAX_QUESTIONS {
            return Err(Halt::because(format!("A call takes at most {MAX_QUESTIONS} questions.")));
        }
        question::check(&self.questions, &["path", UNREAD])?;
        Ok(self)
    }

    /// Whether it asks for files to be renamed, moved, copied or deleted.
    pub(super) fn is_for_a_plan(&self) -> bool {
        self.rename_to.is_some() || self.move_to.is_some() || self.copy_to.is_some() || self.delete == Some(true)
    }

    /// Whether the arguments of a call ask for any change.
    pub fn changes(arguments: &serde_json::Map<String, serde_json::Value>) -> bool {
        let parsed =
            serde_json::from_value::<Self>(arguments.clone().into()).ok().and_then(|given| given.checked().ok());
        parsed.is_some_and(|given| given.is_for_a_plan() || given.save_as.is_some())
    }

    pub(super) fn statement(&self, has_unread: bool) -> String {
        let mut columns: Vec<_> = self.questions.iter().map(|question| identifier(&question.name)).collect();
        columns.extend(has_unread.then(|| UNREAD.to_owned()));
        match &self.sql {
            Some(sql) => sql.clone(),
            None if self.is_for_a_plan() || columns.is_empty() => "SELECT * FROM t".to_owned(),
            None => format!("SELECT path, {} FROM t", columns.join(", ")),
        }
    }
}
