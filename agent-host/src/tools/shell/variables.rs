//! The environment of a command.

use std::ffi::OsString;

use mcp_core::ToolGlob;
use plumbing::variables::{has_login, is_inherited, is_listed, is_secret_name};

/// What builds need, besides what any child gets.
const FOR_BUILDS: &str = "CC CXX AR LD CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH MAKEFLAGS \
    CMAKE_PREFIX_PATH CMAKE_GENERATOR SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET HOMEBREW_PREFIX NIX_PATH NIX_CFLAGS_COMPILE NIX_LDFLAGS \
    CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS RUSTDOCFLAGS RUST_LOG RUST_BACKTRACE \
    GOROOT GOPATH GOBIN GOFLAGS GOPROXY GOOS GOARCH GOTOOLCHAIN JAVA_HOME JAVA_OPTS MAVEN_OPTS GRADLE_OPTS ANDROID_HOME DOTNET_ROOT \
    NODE_ENV NODE_PATH NODE_OPTIONS NVM_DIR VOLTA_HOME PNPM_HOME BUN_INSTALL NPM_CONFIG_REGISTRY \
    PYTHONPATH PYTHONHOME PYENV_ROOT PYENV_VERSION VIRTUAL_ENV CONDA_PREFIX CONDA_DEFAULT_ENV PIP_INDEX_URL UV_INDEX_URL \
    DJANGO_SETTINGS_MODULE RAILS_ENV GEM_HOME GEM_PATH RBENV_ROOT ASDF_DIR ASDF_DATA_DIR \
    GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL GIT_CONFIG_GLOBAL GIT_SSL_CAINFO EMAIL \
    INCLUDE LIB LIBPATH VCINSTALLDIR VSINSTALLDIR WINDOWSSDKDIR PSMODULEPATH PROGRAMW6432 COMMONPROGRAMFILES COMMONPROGRAMFILES(X86) \
    ALLUSERSPROFILE PUBLIC OS COMPUTERNAME USERDOMAIN";
/// By these, a command outside the sandbox reaches the user's SSH agent and keyring.
const FOR_THE_SESSION: &str = "SSH_AUTH_SOCK DBUS_SESSION_BUS_ADDRESS";
/// A value this short, such as `1` or `debug`, is a switch.
const SWITCH_BYTES: usize = 5;

fn is_passed(name: &str, value: &str) -> bool {
    let is_switch = value.len() <= SWITCH_BYTES && value.bytes().all(|byte| byte.is_ascii_alphanumeric());
    (is_inherited(name) || is_listed(FOR_BUILDS, name) || is_switch) && !is_secret_name(name) && !has_login(value)
}

/// `named` are those that the user has added. `is_approved_outside` is for a run that the user has let out of the sandbox.
pub(super) fn for_command(named: &[ToolGlob], is_approved_outside: bool) -> Vec<(OsString, OsString)> {
    let is_wanted = |(name, value): &(OsString, OsString)| {
        let name = name.to_string_lossy();
        is_passed(&name, &value.to_string_lossy())
            || named.iter().any(|glob| glob.is_match(&name))
            || (is_approved_outside && is_listed(FOR_THE_SESSION, &name))
    };
    std::env::vars_os().filter(is_wanted).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_listed_variables_and_switches_pass() {
        for (name, value, passes) in [
            ("JAVA_HOME", "/opt/jdk", true),
            ("CI", "true", true),
            ("SHOP_ACCOUNT", "heron48213", false),
            ("CARD_PIN", "1234", false),
            ("HTTPS_PROXY", "http://ann:heron@proxy:3128", false),
            ("GOPROXY", "https://a.example,https://ann:heron@b.example", false),
        ] {
            assert_eq!(is_passed(name, value), passes, "{name}");
        }
    }
}
