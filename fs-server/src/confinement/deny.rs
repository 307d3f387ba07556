//! Deny rules. One that can be read in several ways hides what it means in each.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::{Root, slashed, spelling};
use crate::error::{At, Error, Result, refuse};

pub(super) fn compile(rules: &[String], roots: &[Root]) -> Result<GlobSet> {
    let mut globs = GlobSetBuilder::new();
    for given in rules {
        for text in readings(given, roots)? {
            let glob = GlobBuilder::new(&spelling::fold(&text).to_lowercase())
                .literal_separator(true)
                .case_insensitive(true)
                .build();
            globs.add(glob.map_err(|error| Error::Refused(format!("Cannot deny `{given}`: {}.", error.kind())))?);
        }
    }
    globs.build().map_err(|error| Error::Refused(format!("Cannot use the deny rules: {error}.")))
}

/// Globs on real, absolute paths.
fn readings(given: &str, roots: &[Root]) -> Result<Vec<String>> {
    let rule = slashed(&spelling::of_setting(Path::new(given))?);
    let mut rule = PathBuf::from(rule.trim_start_matches("./").trim_end_matches("/**").trim_end_matches('/'));
    if rule.as_os_str().is_empty() {
        refuse!("Cannot deny `{given}`: the pattern is empty.");
    } else if rule.starts_with("..") {
        rule = std::path::absolute(&rule).at(&rule)?;
    }
    // A rule may be written through a link, such as /tmp on a Mac, or name one.
    let real = |path: &Path| spelling::real(Path::new(""), path, true, |_| Ok(()));
    // Brackets are common in names too, as in `[id]`.
    let both = |path: &Path| [slashed(path), globset::escape(&slashed(path))];
    let mut globs = Vec::new();
    if rule.is_absolute() {
        globs.extend([both(&rule), both(&real(&rule)?)].concat());
    }
    // As in .gitignore, a leading slash anchors a rule at the top of the folder.
    let (gap, below) = rule.strip_prefix("/").map_or(("/**/", &*rule), |below| ("/", below));
    for root in roots {
        let top = globset::escape(slashed(&root.path).trim_end_matches('/'));
        globs.extend(both(below).map(|below| format!("{top}{gap}{below}")));
        let named: PathBuf = root.path.join(below);
        globs.extend(
            real(&named).ok().filter(|target| *target != named).map(|target| globset::escape(&slashed(&target))),
        );
    }
    Ok(globs)
}
