//! Asking the user, when a request could mean one of several files or rows and does not say which.

use super::job::{Ended, Job};
use super::split::Work;
use crate::error::Result;
use crate::help::questions::{Topic, on_one_line};

/// Which of some things a request means.
pub(super) enum Meant {
    One(usize),
    All,
    Unclear,
}

/// The question for the user.
pub(super) fn asking(choices: &[String]) -> Ended {
    let list: String = choices.iter().map(|choice| format!("- {}\n", on_one_line(choice))).collect();
    let text = format!("That could be any of these, so I have not changed anything:\n{list}\nWhich one do you mean?");
    Ended::NotDone { text, why: "it is not clear which one is meant".to_owned() }
}

/// The question for a user who has not said what `paths` are to have.
pub(super) fn would_guess(paths: &[String]) -> Ended {
    let text =
        format!("I have not changed {}, since I would have had to guess. What are the new values?", paths.join(", "));
    Ended::NotDone { text, why: "the new values are not given".to_owned() }
}

impl Job<'_> {
    pub(super) async fn which(&self, choices: &[String]) -> Result<Meant> {
        let given: String =
            (1..).zip(choices).map(|(number, choice)| format!("{number}. {}\n", on_one_line(choice))).collect();
        let pattern = format!("all|unclear|[1-{}]", choices.len().clamp(1, 9));
        let reply = Topic::Which.consider(self.cx, &self.with_history(&given), self.own_words(), &pattern).await?;
        Ok(match reply.parse::<usize>() {
            Ok(number) if (1..=choices.len()).contains(&number) => Meant::One(number - 1),
            _ if reply == "all" => Meant::All,
            _ => Meant::Unclear,
        })
    }

    /// `chosen`, the files that are about to be changed, unless the request names others alike. The error is the question.
    pub(super) async fn without_doubt(&self, chosen: Vec<String>) -> Result<Result<Vec<String>, Ended>> {
        let holds_all = |group: &&Vec<String>| !chosen.is_empty() && chosen.iter().all(|path| group.contains(path));
        // Files that were picked from among their like were picked by something that tells them apart.
        let group = self
            .request
            .source
            .rivals
            .iter()
            .find(holds_all)
            .filter(|group| self.names_each_file() && self.sample.is_empty() || chosen.len() == group.len());
        let Some(group) = group else { return Ok(Ok(chosen)) };
        Ok(match self.which(group).await? {
            Meant::All => Ok(chosen),
            Meant::One(index) if chosen.contains(&group[index]) && (chosen.len() == 1 || self.work != Work::Delete) => {
                Ok(vec![group[index].clone()])
            }
            Meant::One(_) | Meant::Unclear => Err(asking(group)),
        })
    }
}
