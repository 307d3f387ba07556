//! What git's index stages, apart from the times and sizes that git notes in it at will.

use std::collections::BTreeSet;

/// An entry's times, device and inode come first. Its mode lies between those and its owner and size.
const MODE: std::ops::Range<usize> = 24..28;
const STAT_BYTES: usize = 40;
const EXTENDED: u8 = 0x40;

/// A hash of each entry's mode, object, flags and path. `None` if this is no index of version 2 to 4.
pub(super) fn staged(index: &[u8]) -> Option<String> {
    read(index).map(|(hash, _)| hash)
}

/// The folders that hold tracked files, as git spells them.
pub(super) fn folders(index: &[u8]) -> Option<BTreeSet<Vec<u8>>> {
    read(index).map(|(_, folders)| folders)
}

fn read(index: &[u8]) -> Option<(String, BTreeSet<Vec<u8>>)> {
    // The file does not say whether its repository uses SHA-1 or SHA-256.
    [20, 32].into_iter().find_map(|id_bytes| with_ids_of(index, id_bytes))
}

fn with_ids_of(index: &[u8], id_bytes: usize) -> Option<(String, BTreeSet<Vec<u8>>)> {
    let (mut path, mut folders) = (Vec::new(), BTreeSet::new());
    let mut rest = index.get(..index.len().checked_sub(id_bytes)?)?.strip_prefix(b"DIRC")?;
    let number = |rest: &mut &[u8]| Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?));
    let version = number(&mut rest).filter(|version| (2..=4).contains(version))?;
    let mut hasher = blake3::Hasher::new();
    for _ in 0..number(&mut rest)? {
        let start = rest.len();
        hasher.update(&rest.split_off(..STAT_BYTES)?[MODE]);
        let id_and_flags = rest.split_off(..id_bytes + 2)?;
        hasher.update(id_and_flags);
        if id_and_flags[id_bytes] & EXTENDED != 0 {
            hasher.update(rest.split_off(..2)?);
        }
        let mut dropped = path.len();
        if version == 4 {
            // How much of the path before it this one drops.
            let count = rest.split_off(..=rest.iter().take(4).position(|byte| byte & 0x80 == 0)?)?;
            dropped = count.iter().fold(0, |sum, byte| (sum << 7 | usize::from(byte & 0x7f)) + 1) - 1;
        }
        path.truncate(path.len().checked_sub(dropped)?);
        path.extend(rest.split_off(..=memchr::memchr(0, rest)?)?);
        hasher.update(&path);
        path.pop();
        for end in memchr::memrchr_iter(b'/', &path) {
            if folders.contains(&path[..end]) {
                break;
            }
            folders.insert(path[..end].to_vec());
        }
        if version < 4 {
            rest.split_off(..(start - rest.len()).next_multiple_of(8) - (start - rest.len()))?;
        }
    }
    while !rest.is_empty() {
        let name = rest.split_off(..4)?;
        let length = number(&mut rest)?;
        let body = rest.split_off(..length as usize)?;
        // An extension in capitals is a cache. Any other is part of what is staged.
        if !name[0].is_ascii_uppercase() {
            hasher.update(name).update(body);
        }
    }
    Some((hasher.finalize().to_string(), folders))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn index(entries: &[(String, [u8; 20])], time: u8) -> Vec<u8> {
        let mut bytes = [&b"DIRC"[..], &2u32.to_be_bytes(), &(entries.len() as u32).to_be_bytes()].concat();
        for (path, id) in entries {
            let flags = (path.len() as u16).to_be_bytes();
            let mut entry =
                [&[time; 24][..], &0o100_644u32.to_be_bytes(), &[time; 12], id, &flags, path.as_bytes()].concat();
            entry.resize((entry.len() + 1).next_multiple_of(8), 0);
            bytes.extend(entry);
        }
        [&bytes[..], b"TREE\0\0\0\x01", &[time; 21]].concat()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn only_what_is_staged_counts(mut entries in prop::collection::vec(("[a-z/]{1,20}", any::<[u8; 20]>()), 1..8)) {
            let first = staged(&index(&entries, 1));
            prop_assert!(first.is_some());
            prop_assert_eq!(&first, &staged(&index(&entries, 2)));
            entries[0].1[0] ^= 1;
            prop_assert_ne!(first, staged(&index(&entries, 1)));
        }

        #[test]
        fn an_index_that_lacks_entries_is_none(version in 2..5u8, body in prop::collection::vec(any::<u8>(), 0..300)) {
            prop_assert_eq!(staged(&[&b"DIRC\0\0\0"[..], &[version, 0, 0, 0, 9], &body].concat()), None);
        }
    }
}
