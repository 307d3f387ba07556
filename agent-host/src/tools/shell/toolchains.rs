//! What a command needs outside the folder: the programs that the user has, their settings and their caches.

use std::path::PathBuf;

use plumbing::home::expand;

#[rustfmt::skip]
const PROGRAMS: &[&str] = &[
    "~/.rustup", "~/.nvm", "~/.volta", "~/.pyenv", "~/.rbenv", "~/.asdf", "~/.sdkman/candidates", "~/.dotnet", "~/.nix-profile", "~/sdk",
    "~/.local/lib", "~/.local/pipx", "~/.local/share/pipx", "~/.local/share/uv/python", "~/.local/share/uv/tools", "~/.local/share/fnm",
    "~/.local/share/mise", "~/.local/share/virtualenvs", "~/.cache/pypoetry/virtualenvs", "~/.cache/ms-playwright", "~/.cache/node/corepack",
    "~/.m2/wrapper", "~/Library/Java", "~/Library/Python", "~/Library/Caches/ms-playwright", "~/.config/git/ignore", "~/.config/git/attributes",
    "/home/linuxbrew/.linuxbrew",
];
/// These say where packages come from, and may hold a password for that.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "~/.npmrc", "~/.yarnrc", "~/.yarnrc.yml", "~/.config/pip/pip.conf", "~/.pip/pip.conf", "~/.config/uv/uv.toml", "~/.config/go/env",
    "~/Library/Application Support/go/env", "~/.m2/settings.xml", "~/.gradle/gradle.properties",
];
#[rustfmt::skip]
const CACHES: &[&str] = &[
    "~/.npm/_cacache", "~/.npm/_logs", "~/.npm/_npx", "~/.local/share/pnpm/store", "~/.bun/install/cache", "~/go/pkg", "~/.m2/repository",
    "~/.gradle/caches", "~/.gradle/wrapper", "~/.nuget/packages", "~/.ccache", "~/Library/pnpm/store",
];
/// These lie in the system's folder for caches.
const NAMED_CACHES: [&str; 8] = ["ccache", "sccache", "go-build", "pip", "uv", "yarn", "pnpm", "deno"];
const CARGO_CACHES: [&str; 2] = ["registry", "git"];
/// Cargo's builds take turns by these, and note in them when a package was used.
const CARGO_LOCKS: [&str; 3] = [".package-cache", ".package-cache-mutate", ".global-cache"];
/// Tools write their logs and state here, and fail if they cannot.
const REPLACED: [&str; 4] = ["~/.cache", "~/.npm", "~/.gradle", "~/.local/state"];
const VARIABLES: &str = "ANDROID_HOME CONDA_PREFIX DOTNET_ROOT GOROOT JAVA_HOME NVM_DIR PYENV_ROOT RUSTUP_HOME VIRTUAL_ENV \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE";
/// Beside a folder of programs, these hold what the programs need.
const BESIDE_PROGRAMS: [&str; 6] = ["include", "lib", "lib64", "libexec", "pyvenv.cfg", "x86_64-conda-linux-gnu"];

fn from_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn cargo_home() -> PathBuf {
    from_variable("CARGO_HOME").unwrap_or_else(|| expand("~/.cargo"))
}

pub(super) fn programs() -> Vec<PathBuf> {
    let mut paths: Vec<_> = PROGRAMS.iter().map(expand).collect();
    paths.extend(VARIABLES.split_whitespace().filter_map(from_variable));
    for programs in std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()) {
        paths.extend(
            BESIDE_PROGRAMS.iter().filter(|_| programs.ends_with("bin")).map(|name| programs.with_file_name(name)),
        );
        // npm's programs are links into the packages beside them.
        paths.extend(programs.parent().filter(|_| programs.ends_with("node_modules/.bin")).map(PathBuf::from));
        paths.push(programs);
    }
    paths
}

pub(super) fn settings() -> impl Iterator<Item = PathBuf> {
    SETTINGS.iter().map(expand).chain(["config.toml", "config"].map(|name| cargo_home().join(name)))
}

fn cache_home() -> PathBuf {
    from_variable("XDG_CACHE_HOME").unwrap_or_else(|| expand("~/.cache"))
}

pub(super) fn caches() -> Vec<PathBuf> {
    let homes = [Some(cache_home()), cfg!(target_os = "macos").then(|| expand("~/Library/Caches"))];
    let named = homes.into_iter().flatten().flat_map(|home| NAMED_CACHES.map(|name| home.join(name)));
    let mut caches: Vec<_> = CACHES.iter().map(expand).chain(named).collect();
    caches.extend(CARGO_CACHES.map(|name| cargo_home().join(name)));
    caches.extend(CARGO_LOCKS.map(|name| cargo_home().join(name)).into_iter().filter(|lock| lock.is_file()));
    caches
}

pub(super) fn replaced() -> Vec<PathBuf> {
    REPLACED.iter().map(expand).chain([cache_home()]).collect()
}
