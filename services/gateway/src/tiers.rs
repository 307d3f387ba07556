//! Whether the tier of a new key exists. `key add` may run before any gateway has, and with no policy at hand.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::policy::{BUILT_IN, Policy};

/// Holds the path of the policy that the folder's gateway last started with.
const NOTE: &str = "policy-path";

pub fn note_policy(policy: Option<&Path>, folder: &Path) {
    // Without the note, `key add` only knows less.
    let _ = match policy.and_then(|path| std::path::absolute(path).ok()) {
        Some(path) => std::fs::write(folder.join(NOTE), path.to_string_lossy().as_bytes()),
        None => std::fs::remove_file(folder.join(NOTE)),
    };
}

pub fn check(tier: &str, policy: Option<&Path>, folder: &Path) -> Result<()> {
    let noted = std::fs::read_to_string(folder.join(NOTE)).ok().map(PathBuf::from).filter(|path| path.is_file());
    let path = policy.or(noted.as_deref());
    let text = match path {
        Some(path) => plumbing::text::read_settings(path).with_context(|| path.display().to_string())?,
        None => BUILT_IN.to_owned(),
    };
    let tiers: Vec<_> = Policy::parse(&text).context("the policy")?.tiers.into_keys().collect();
    let is_near = |known: &String| strsim::damerau_levenshtein(known, &tier.to_lowercase()) <= 2;
    match path {
        _ if tiers.iter().any(|known| known == tier) => {}
        Some(path) => {
            bail!("{} has no tier `{tier}`; it has {tiers:?}. For another policy, give --policy", path.display())
        }
        None if tiers.iter().any(is_near) => {
            bail!("there is no tier `{tier}`, but {tiers:?}. If a policy of yours has it, give --policy")
        }
        None => tracing::warn!("`{tier}` is none of {tiers:?}, so this key works only under a policy that has it"),
    }
    Ok(())
}
