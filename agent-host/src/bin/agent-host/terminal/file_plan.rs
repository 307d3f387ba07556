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
    let (number, rest) = line.split_once(' ').unwrap_or((line, ""));
    let row = rows.get_mut(number.parse::<usize>().ok()?.checked_sub(1)?)?;
    match rest.trim() {
        "" => *row = None,
        path => path.clone_into(row.as_mut()?.destination.as_mut()?),
    }
    Some(())
}

pub(super) async fn correct(asker: &Asker, plan: &FilePlan) -> Approval {
    let mut rows: Vec<_> = plan.files.iter().cloned().map(Some).collect();
    let renaming = if plan.action == FileAction::Delete { "" } else { " a number and a path changes where it goes," };
    let question = format!("A number leaves that file out,{renaming} [y] runs the list, [n] cancels: ");
    let mut preface = numbered(&rows);
    while let Some(line) = asker.ask(std::mem::take(&mut preface), &question).await {
        match line.to_lowercase().as_str() {
            "y" | "yes" => return Approval::Corrected(rows.into_iter().flatten().collect()),
            "n" | "no" => break,
            _ => preface = apply(&line, &mut rows).map(|()| numbered(&rows)).unwrap_or_default(),
        }
    }
    Approval::Deny(String::new())
}
