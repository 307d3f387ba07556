//! Files that a request names alike, as "the report" does when there are two.

use std::collections::BTreeMap;

use super::Seen;
use super::terms::weigh;

/// A request that fits more files than this speaks of a kind of file, and not of one.
const MAX_RIVALS: usize = 6;
const MAX_GROUPS: usize = 3;

/// Each group has the same words of the request in its names and paths, and no other file has those and more.
/// `named` are the files whose names the request spells out.
pub(super) fn among(files: &[&Seen], named: &[&Seen], weights: &[f64]) -> Vec<Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<&Seen>>::new();
    for file in files.iter().filter(|file| weigh(file.in_name, weights) > 0.0) {
        groups.entry(file.in_path).or_default().push(file);
    }
    let masks: Vec<_> = groups.keys().copied().collect();
    groups.retain(|mask, _| masks.iter().all(|other| other == mask || other & mask != *mask));
    let narrowed = |mut group: Vec<&Seen>| {
        let is_named = |file: &&Seen| named.iter().any(|other| other.path == file.path);
        if group.iter().any(is_named) {
            group.retain(is_named);
        }
        (2..=MAX_RIVALS).contains(&group.len()).then(|| group.iter().map(|file| file.path.clone()).collect())
    };
    groups.into_values().filter_map(narrowed).take(MAX_GROUPS).collect()
}
