//! Letting the user correct a list of moves or deletions before it runs.

use agent_host::{Approval, FileAction, FilePlan, PlannedFile};

use super::{Asker, clean};

fn numbered(rows: &[Option<PlannedFile>]) -> String {
    let line = |(number, row): (usize, &Option<PlannedFile>)| {
        let PlannedFile { source, destination, .. } = row.as_ref()?;
        let destination = destination.as_ref().map_or(String::new(), |path| format!(" -> {path}"));
        Some(clean(&format!("{number:4}  {source}{destination}").replace('\n', " ")) + "\n")
    };
    (1..).zip(rows).filter_map(line).collect()
}

/// Carries out one line of the user's. `None` if it is no correction.
fn apply(line: &str, rows: &mut [Option<PlannedFile>]) -> Option<()> {
    let index = |number: &str| number.parse::<usize>().ok()?.checked_sub(1).filter(|index| *index < rows.len());
    let words: Vec<_> = line.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    if words.iter().all(|word| word.bytes().all(|byte| byte.is_ascii_digit())) {
        words.into_iter().map(index).collect::<Option<Vec<_>>>()?.into_iter().for_each(|at| rows[at] = None);
    } else {
        let (at, path) = line.split_once(' ').and_then(|(number, path)| Some((index(number)?, path)))?;
        path.trim().clone_into(rows[at].as_mut()?.destination.as_mut()?);
    }
    Some(())
}

pub(super) async fn correct(asker: &Asker, plan: &FilePlan) -> Approval {
    let mut rows: Vec<_> = plan.files.iter().cloned().map(Some).collect();
    let renaming = if plan.action == FileAction::Delete { "" } else { " a number and a path changes where it goes," };
    let question = format!("Numbers leave those files out,{renaming} [y] runs the list, [n] cancels: ");
    let mut preface = numbered(&rows);
    while let Some(line) = asker.ask(std::mem::take(&mut preface), &question).await {
        match line.to_lowercase().as_str() {
            "y" | "yes" => return Approval::Corrected(rows.into_iter().flatten().collect()),
            "n" | "no" => break,
            _ => {
                preface = apply(&line, &mut rows).map_or("That was not understood.\n".to_owned(), |()| numbered(&rows))
            }
        }
    }
    Approval::Deny(String::new())
}
