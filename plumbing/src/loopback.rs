//! Whether a name leads to this machine.

use std::net::IpAddr;

/// The address that `host` spells, with or without the brackets of IPv6.
pub(crate) fn literal(host: &str) -> Option<IpAddr> {
    host.trim_start_matches('[').trim_end_matches(']').parse().ok()
}

/// Whether `host`, a name or an address with no port, is loopback. No name is looked up.
pub fn is_host(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || literal(host).is_some_and(|address| address.to_canonical().is_loopback())
}

/// Whether the host of `url` is loopback.
pub fn is_url(url: &url::Url) -> bool {
    url.host_str().is_some_and(is_host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_only_resemble_loopback_are_not() {
        assert!(["localhost", "LocalHost", "127.0.0.2", "::1", "[::1]", "[::ffff:127.0.0.1]"].into_iter().all(is_host));
        assert!(!["localhost.example", "127.0.0.1.example", "0.0.0.0", ""].into_iter().any(is_host));
    }
}
