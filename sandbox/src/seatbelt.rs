//! macOS: a profile for `sandbox-exec`. Paths go in as parameters, so that no name can become a rule.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::Policy;
use crate::policy::MAC_SYSTEM;

/// A later rule beats an earlier one.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* mach-priv-task-port (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow iokit-get-properties)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership"))
(allow file-read-metadata)
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/autofs_nowait"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (literal "/dev/ptmx") (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow file-read* file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/(xcrun_db|tmp\.)"))
"#;
const NETWORK: &str = r#"(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.trustd.agent"))
"#;
const LOOPBACK: &str = r#"(allow network-bind network-inbound (local tcp "localhost:*"))
(allow network-outbound (remote tcp "localhost:*"))
"#;

/// The text of a profile, and the paths that it refers to.
struct Profile {
    text: String,
    paths: Vec<PathBuf>,
}

impl Profile {
    /// A rule for these paths, each with a filter such as `subpath`. Without any it would hold for all, so there is none.
    fn add(&mut self, rule: &str, filter: &str, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        let first = self.paths.len();
        self.paths.extend(paths.into_iter().map(|path| path.as_ref().to_owned()));
        let filters: String =
            (first..self.paths.len()).map(|index| format!(" ({filter} (param \"P{index}\"))")).collect();
        if !filters.is_empty() {
            self.text += &format!("({rule}{filters})\n");
        }
    }

    /// `open_ports` are those that other programs listen on. Where they are not known, there is no loopback.
    fn new(policy: &Policy, temporary: &Path, open_ports: Option<&[u16]>) -> Self {
        let mut profile = Self { text: BASE.to_owned(), paths: Vec::new() };
        let real = |paths: &[PathBuf]| paths.iter().filter_map(|path| path.canonicalize().ok()).collect::<Vec<_>>();
        let readable = MAC_SYSTEM.iter().map(PathBuf::from).chain(policy.real_readable().map(|(_, real)| real));
        profile.add("allow file-read* file-map-executable", "subpath", readable);
        let writable = policy.all_writable().cloned().chain(real(&policy.caches)).chain([temporary.to_owned()]);
        profile.add("allow file-read* file-map-executable file-write*", "subpath", writable);
        profile.text += "(allow system-socket (socket-domain AF_UNIX))\n";
        profile.add("allow network*", "subpath", policy.all_writable().map(PathBuf::as_path).chain([temporary]));
        match open_ports {
            _ if policy.network => profile.text += NETWORK,
            Some(ports) => {
                profile.text += LOOPBACK;
                profile.text.extend(
                    ports.iter().map(|port| format!("(deny network-outbound (remote tcp \"localhost:{port}\"))\n")),
                );
            }
            None => {}
        }
        let closed: Vec<_> = policy.closed.iter().chain(policy.stand_ins.iter().map(|(path, _)| path)).collect();
        profile.add("deny file-read* file-write* network*", "subpath", &closed);
        profile.add("deny file-read*", "subpath", ["/Library/Keychains"]);
        profile.add("deny file-write*", "subpath", &policy.read_only);
        // A rule goes by its path, so no folder above a guarded one may be moved.
        let above = closed.into_iter().chain(&policy.read_only).flat_map(|path| path.ancestors().skip(1));
        let mut fixed: Vec<_> = above.chain(policy.pinned.iter().map(PathBuf::as_path)).collect();
        fixed.retain(|path| policy.all_writable().any(|top| path.starts_with(top)));
        fixed.sort_unstable();
        fixed.dedup();
        profile.add("deny file-write-unlink", "literal", fixed);
        profile
    }

    /// The arguments of `sandbox-exec` before the program.
    fn arguments(self) -> Vec<OsString> {
        let parameter = |(index, path): (usize, PathBuf)| {
            [format!("-DP{index}=").into(), path.into()].into_iter().collect::<Vec<OsString>>().join("".as_ref())
        };
        let parameters = self.paths.into_iter().enumerate().map(parameter);
        ["-p".into(), self.text.into()].into_iter().chain(parameters).chain(["--".into()]).collect()
    }
}

/// The ports that are listened on, from what `netstat -an -p tcp` prints. `None` if that is not a table.
fn listening(table: &str) -> Option<Vec<u16>> {
    let port = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, local, _, "LISTEN", ..] => local.rsplit('.').next()?.parse().ok(),
        _ => None,
    };
    table.contains("Local Address").then(|| table.lines().filter_map(port).collect())
}

#[cfg(target_os = "macos")]
pub(crate) fn command(
    policy: &Policy,
    scratch: &crate::Scratch,
    launch: crate::Launch,
) -> std::io::Result<std::process::Command> {
    use std::process::Command;
    let temporary = crate::policy::folder_in(scratch, "t")?;
    let table = || Command::new("/usr/sbin/netstat").args(["-an", "-p", "tcp"]).output().ok();
    let table = (!policy.network && !policy.is_metered).then(table).flatten();
    let ports = table.and_then(|table| listening(&String::from_utf8_lossy(&table.stdout)));
    let mut command = Command::new("/usr/bin/sandbox-exec");
    command.args(Profile::new(policy, &temporary, ports.as_deref()).arguments()).args(launch.words);
    crate::policy::set_temporary(command.current_dir(&policy.folder).env_clear().envs(launch.variables), &temporary);
    Ok(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn project() -> Policy {
        let at = |name: &str| Path::new("/p/a \"b\")").join(name);
        Policy {
            folder: "/p/a \"b\")".into(),
            read_only: vec![at(".git/hooks")],
            stand_ins: vec![(at("app/.env"), "/unused".into())],
            ..Policy::default()
        }
    }

    /// The rules after the fixed ones and the system's, with each parameter filled in.
    fn rules(policy: &Policy, ports: Option<&[u16]>) -> Vec<String> {
        let Profile { text, paths } = Profile::new(policy, Path::new("/t"), ports);
        let fill = |text: String, (index, path): (usize, &PathBuf)| {
            text.replace(&format!("(param \"P{index}\")"), &path.to_string_lossy().replace("/p/a \"b\")", "F"))
        };
        paths.iter().enumerate().fold(text[BASE.len()..].to_owned(), fill).lines().skip(1).map(str::to_owned).collect()
    }

    #[test]
    fn the_guards_come_after_what_they_cut_into() {
        assert_eq!(
            rules(&project(), Some(&[5432])),
            [
                "(allow file-read* file-map-executable file-write* (subpath F) (subpath /t))",
                "(allow system-socket (socket-domain AF_UNIX))",
                "(allow network* (subpath F) (subpath /t))",
                "(allow network-bind network-inbound (local tcp \"localhost:*\"))",
                "(allow network-outbound (remote tcp \"localhost:*\"))",
                "(deny network-outbound (remote tcp \"localhost:5432\"))",
                "(deny file-read* file-write* network* (subpath F/app/.env))",
                "(deny file-read* (subpath /Library/Keychains))",
                "(deny file-write* (subpath F/.git/hooks))",
                "(deny file-write-unlink (literal F) (literal F/.git) (literal F/app))",
            ]
        );
    }

    #[test]
    fn a_path_is_an_argument_and_never_a_part_of_the_text() {
        let arguments = Profile::new(&project(), Path::new("/t"), None).arguments();
        let text = arguments[1].to_str().unwrap();
        assert!(!text.contains("/p/"));
        assert_eq!(text.matches('(').count(), text.matches(')').count());
        assert!(arguments.contains(&format!("-DP{}=/p/a \"b\")", MAC_SYSTEM.len()).into()));
    }

    #[test]
    fn no_rule_is_left_without_a_filter() {
        let bare = rules(&Policy { folder: "/p".into(), ..Policy::default() }, None);
        assert_eq!(bare.iter().find(|rule| rule.matches('(').count() < 2), None);
    }

    #[test]
    fn without_the_open_ports_there_is_no_loopback() {
        assert!(!rules(&project(), None).concat().contains("localhost"));
        assert_eq!(listening(""), None);
    }

    #[test]
    fn the_network_is_open_only_when_it_is_granted() {
        assert!(!rules(&project(), Some(&[])).concat().contains("*:*"));
        assert!(rules(&Policy { network: true, ..project() }, None).concat().contains("(remote ip \"*:*\")"));
    }

    #[test]
    fn only_listening_ports_are_taken_from_the_table() {
        let table = "Active Internet connections (including servers)\n\
            Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)\n\
            tcp4       0      0  10.0.0.2.50112         10.0.0.9.443           ESTABLISHED\n\
            tcp4       0      0  127.0.0.1.11434        *.*                    LISTEN\n\
            tcp6       0      0  ::1.5432               *.*                    LISTEN\n\
            tcp46      0      0  *.8080                 *.*                    LISTEN\n";
        assert_eq!(listening(table), Some(vec![11434, 5432, 8080]));
    }
}
