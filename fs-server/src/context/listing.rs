//! Fitting a folder's names into a budget: small folders are shown whole, and large ones as a count.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::Seen;
use mcp_core::extension::Entry;

/// What a folder's count and the punctuation take.
const COUNT_BYTES: usize = 14;
const MAX_EXTENSIONS: usize = 5;

/// An entry, and if it is a folder, all that is below it.
struct Node<'a> {
    entry: &'a Seen,
    below: &'a [Seen],
}

impl<'a> Node<'a> {
    fn cost(&self) -> usize {
        self.entry.path.len() + if self.entry.is_folder { COUNT_BYTES } else { 2 }
    }
}

/// The top entries of `sorted`, in which each folder is followed by its contents.
fn tops(mut sorted: &[Seen]) -> Vec<Node<'_>> {
    let mut nodes = Vec::new();
    while let Some((entry, rest)) = sorted.split_first() {
        let is_below = |other: &Seen| other.path.strip_prefix(&entry.path).is_some_and(|rest| rest.starts_with('/'));
        let (below, rest) = rest.split_at(if entry.is_folder { rest.partition_point(is_below) } else { 0 });
        nodes.push(Node { entry, below });
        sorted = rest;
    }
    nodes
}

/// The commonest first.
fn extensions(below: &[Seen]) -> Vec<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    for file in below.iter().filter(|entry| !entry.is_folder) {
        let own = crate::confinement::spelling::extension(super::terms::base_name(&file.path).as_ref());
        own.into_iter().for_each(|own| *counts.entry(own).or_default() += 1);
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts.into_iter().take(MAX_EXTENSIONS).map(|(own, _)| own.to_owned()).collect()
}

/// The entries to show, and how many at the top found no room. The top has twice the budget.
pub(super) fn fit(sorted: &[Seen], budget: usize) -> (Vec<Entry>, usize) {
    let mut nodes = tops(sorted);
    let total = nodes.len();
    nodes.sort_by_key(|node| (node.entry.path.starts_with('.'), !node.entry.is_folder));
    let mut used = 0;
    nodes.retain(|node| {
        used += node.cost();
        used <= budget * 2
    });
    let unlisted = total - nodes.len();
    let mut closed: BinaryHeap<_> =
        nodes.iter().enumerate().map(|(index, node)| Reverse((node.below.len(), index))).collect();
    let mut is_open = vec![false; nodes.len()];
    while let Some(Reverse((_, index))) = closed.pop() {
        let inside = tops(nodes[index].below);
        let cost = (used + inside.iter().map(Node::cost).sum::<usize>()).saturating_sub(nodes[index].cost());
        // A row of counts tells little more than one count.
        let tells_more = inside.len() <= 3 || inside.iter().any(|node| !node.entry.is_folder);
        if !inside.is_empty() && cost <= budget && tells_more {
            is_open[index] = true;
            used = cost;
            for node in inside {
                closed.push(Reverse((node.below.len(), nodes.len())));
                nodes.push(node);
                is_open.push(false);
            }
        }
    }
    let listed = |node: &Node| {
        let files = node.entry.is_folder.then(|| node.below.iter().filter(|entry| !entry.is_folder).count());
        let mut entry = Entry::new(&node.entry.path, files);
        entry.extensions = extensions(node.below);
        entry
    };
    let mut entries: Vec<_> =
        nodes.iter().zip(is_open).filter(|(_, is_open)| !is_open).map(|(node, _)| listed(node)).collect();
    entries.sort_by_cached_key(|entry| (entry.files.is_some() || entry.path.contains('/'), entry.path.to_lowercase()));
    (entries, unlisted)
}
