//! Fitting new lines to the indentation of the block that they replace.

use similar::DiffTag;

use super::align::align;

const TAB_COLUMNS: f64 = 4.0;

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn width(line: &str) -> f64 {
    indent(line).bytes().map(|byte| if byte == b'\t' { TAB_COLUMNS } else { 1.0 }).sum()
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

/// For each new line, the line of `old` that it replaces or follows, and whether it has the same words.
fn counterparts(old: &[&str], new: &[&str]) -> Vec<(usize, bool)> {
    let (old_words, new_words): (Vec<_>, Vec<_>) =
        (old.iter().map(|line| line.trim()).collect(), new.iter().map(|line| line.trim()).collect());
    let pairs = align(&old_words, &new_words).into_iter().flat_map(|op| {
        let (tag, from, to) = op.as_tag_tuple();
        (0..to.len()).map(move |index| {
            ((from.start + index).min(from.end.saturating_sub(1)).min(old.len() - 1), tag == DiffTag::Equal)
        })
    });
    pairs.collect()
}

/// `new`, indented for the place of `block`, which is what the edit's `old` lines matched in the file.
pub(super) fn reindent(block: &[&str], old: &[&str], new: &[&str]) -> String {
    let filled: Vec<_> = (0..old.len()).filter(|index| !is_blank(old[*index])).collect();
    let (Some(&first), Some(first_new)) = (filled.first(), new.iter().position(|line| !is_blank(line))) else {
        return new.join("\n");
    };
    let pairs = counterparts(old, new);

    // The new text may have the file's own indentation, although the old text had not.
    let mut known: Vec<_> =
        (0..new.len()).filter(|at| pairs[*at].1 && !is_blank(new[*at])).map(|at| (new[at], pairs[at].0)).collect();
    if known.is_empty() {
        known.push((new[first_new], first));
    }
    let follows = |lines: &[&str]| known.iter().all(|(line, at)| indent(line) == indent(lines[*at]));
    let starts_like = |lines: &[&str]| indent(new[first_new]) == indent(lines[first]);
    let fits_already = follows(block) && !follows(old) && (starts_like(block) || !starts_like(old));
    // Often only the first line lacks its indentation, and then the rest means what it says.
    let only_first_differs = filled[1..].iter().all(|index| indent(old[*index]) == indent(block[*index]))
        && filled[1..].iter().any(|index| !indent(old[*index]).is_empty());

    let letter = |lines: &[&str]| lines.iter().find_map(|line| indent(line).chars().next());
    let theirs = letter(new).or(letter(old)).unwrap_or(' ');
    let ours = letter(block).unwrap_or(theirs);
    let steps = filled
        .windows(2)
        .map(|pair| (width(block[pair[1]]) - width(block[pair[0]])) / (width(old[pair[1]]) - width(old[pair[0]])));
    let smallest = new.iter().map(|line| width(line)).filter(|width| *width > 0.0).fold(TAB_COLUMNS, f64::min);
    let scale = steps.rev().find(|scale| scale.is_finite() && *scale > 0.0);
    let scale = scale.unwrap_or(if (theirs, ours) == (' ', '\t') { TAB_COLUMNS / smallest } else { 1.0 });
    let shifted = |base: &str, columns: f64| {
        let count = (columns * scale / if ours == '\t' { TAB_COLUMNS } else { 1.0 }).round();
        let kept = &base[..(base.len() as f64 + count.min(0.0)).max(0.0) as usize];
        format!("{kept}{}", ours.to_string().repeat(count.max(0.0) as usize))
    };

    // The lines that the next one may be nested in: each one's width as given, and its indentation as written.
    let mut lines = Vec::new();
    let mut open = Vec::<(f64, String)>::new();
    for (index, (line, (near, _))) in new.iter().zip(pairs).enumerate() {
        let anchor = filled.partition_point(|index| *index <= near).checked_sub(1).map_or(first, |at| filled[at]);
        let written = if *line == old[near] && (!fits_already || is_blank(line)) {
            block[near].to_owned()
        } else if fits_already || (only_first_differs && index > first) {
            (*line).to_owned()
        } else if is_blank(line) {
            String::new()
        } else {
            let outer = open.iter().rfind(|(outer, _)| *outer <= width(line));
            let indentation = match outer.filter(|_| indent(line) != indent(old[anchor])) {
                Some((outer, base)) => shifted(base, width(line) - outer),
                None => shifted(indent(block[anchor]), width(line) - width(old[anchor])),
            };
            indentation + &line[indent(line).len()..]
        };
        if !is_blank(line) {
            open.retain(|(outer, _)| *outer < width(line));
            open.push((width(line), indent(&written).to_owned()));
        }
        lines.push(written);
    }
    lines.join("\n")
}
