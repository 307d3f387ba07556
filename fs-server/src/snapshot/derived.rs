//! Telling the folders that can be made again: caches, dependencies and builds' output. Being ignored by git is not enough.

use std::ffi::{OsStr, OsString};
use std::io::Read;

use cap_std::fs::Dir;

use crate::os::{self, Access};

/// Names that nobody gives to a folder of their own work.
#[rustfmt::skip]
const NAMES: [&str; 22] = [
    ".angular", ".dart_tool", ".gradle", ".mypy_cache", ".next", ".nox", ".nuxt", ".parcel-cache", ".pnpm-store", ".pytest_cache",
    ".ruff_cache", ".stack-work", ".svelte-kit", ".tox", ".turbo", ".zig-cache", "DerivedData", "__pycache__", "bower_components",
    "node_modules", "site-packages", "zig-cache",
];
/// Common names, each with the files beside which it is a build tool's, if git ignores it too.
const BESIDE: [(&str, &[&str]); 8] = [
    (".build", &["Package.swift"]),
    ("Pods", &["Podfile"]),
    ("_build", &["mix.exs", "dune-project", "conf.py"]),
    ("build", &["build.gradle", "build.gradle.kts", "package.json", "pubspec.yaml", "pyproject.toml", "setup.py"]),
    ("deps", &["mix.exs"]),
    ("dist", &["package.json", "pyproject.toml", "setup.py"]),
    ("target", &["Cargo.toml", "build.sbt", "pom.xml"]),
    ("vendor", &["composer.json"]),
];
/// What tools leave in the folders that they make, each with a file that shows sources beside it.
const MARKS: [(&str, &str); 3] =
    [("CMakeCache.txt", "CMakeLists.txt"), ("conda-meta", "environment.yml"), ("project.assets.json", "Program.cs")];
/// All that a virtual environment holds. One can also be made among sources.
const IN_ENVIRONMENT: [&str; 11] =
    [".gitignore", "Include", "Lib", "Scripts", "bin", "etc", "include", "lib", "lib64", "pyvenv.cfg", "share"];
const CACHE_TAG: &str = "CACHEDIR.TAG";
const CACHE_SIGNATURE: &[u8; 43] = b"Signature: 8a477f597d28d172789f06886806bc55";

fn has(names: &[OsString], wanted: &str) -> bool {
    names.iter().any(|name| name == wanted)
}

/// By a folder's name, and those `beside` it.
pub(super) fn is_named_so(name: &OsStr, beside: &[OsString], is_ignored: impl FnOnce() -> bool) -> bool {
    let is_a_tools = |(own, files): &(&str, &[&str])| name == *own && files.iter().any(|file| has(beside, file));
    NAMES.iter().any(|own| name == *own) || (BESIDE.iter().any(is_a_tools) && is_ignored())
}

/// By the names that a folder holds.
pub(super) fn is_marked_so(dir: &Dir, names: &[OsString]) -> bool {
    let is_signed = || {
        let mut start = [0; CACHE_SIGNATURE.len()];
        let read = os::open(dir, CACHE_TAG.as_ref(), Access::Read).and_then(|mut tag| tag.read_exact(&mut start));
        read.is_ok() && start == *CACHE_SIGNATURE
    };
    let is_marked = MARKS.iter().any(|(mark, source)| has(names, mark) && !has(names, source));
    let is_environment =
        has(names, "pyvenv.cfg") && names.iter().all(|name| IN_ENVIRONMENT.iter().any(|own| name == own));
    !has(names, ".git") && (is_marked || is_environment || (has(names, CACHE_TAG) && is_signed()))
}
