//! Which files are versions of one another, by their names.

use std::collections::HashMap;

use crate::tools::files::each::plan::stem;

/// What the versions of a file have in common, and the last number in its name. A name with no number is version 0.
fn series(path: &str) -> (String, u64) {
    let folder = path.rfind('/').map_or(0, |at| at + 1);
    let name = stem(&path[folder..]);
    let head = name.trim_end_matches(|letter: char| !letter.is_ascii_digit());
    let bare = head.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let title = if head.is_empty() { name } else { bare }.to_lowercase();
    let is_a_gap = |letter: char| !letter.is_alphanumeric();
    let title = title.strip_suffix('v').filter(|rest| rest.ends_with(is_a_gap)).unwrap_or(&title);
    let key = [&path[..folder], title.trim_end_matches(is_a_gap), &path[folder + name.len()..]].concat();
    (key, head[bare.len()..].parse().unwrap_or(0))
}

/// Of the files with numbered versions, the highest of each, or unless `is_latest` all the lower ones.
pub(super) fn versions(paths: Vec<String>, is_latest: bool) -> Vec<String> {
    let mut highest = HashMap::<_, u64>::new();
    for (key, number) in paths.iter().map(|path| series(path)) {
        highest.entry(key).and_modify(|own| *own = number.max(*own)).or_insert(number);
    }
    let is_meant = |path: &String| {
        let (key, number) = series(path);
        highest[&key] > 0 && (number == highest[&key]) == is_latest
    };
    paths.into_iter().filter(is_meant).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(is_latest: bool) -> Vec<String> {
        let all = ["a/Plan.pdf", "a/plan v2.pdf", "a/plan_v10 final.pdf", "b/plan 3.pdf", "a/map.png"];
        versions(all.map(str::to_owned).into(), is_latest)
    }

    #[test]
    fn the_latest_is_that_with_the_highest_number_in_its_folder() {
        assert_eq!(of(true), ["a/plan_v10 final.pdf", "b/plan 3.pdf"]);
    }

    #[test]
    fn a_file_with_no_other_version_is_not_an_older_one() {
        assert_eq!(of(false), ["a/Plan.pdf", "a/plan v2.pdf"]);
    }
}
