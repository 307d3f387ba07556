//! Linux tells a socket's owner through `sock_diag(7)`, and in `/proc/net/tcp`.
//!
//! A socket that has been closed shows as root's. It has no inode, which tells it apart.

use std::io;
use std::net::{IpAddr, SocketAddr};

use rustix::net::{AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const REQUEST_BYTES: u32 = 72;
const NLM_F_REQUEST: u16 = 1;
const IPPROTO_TCP: u8 = 6;
/// Where a reply has these, after its header of 16 bytes.
const UID_AT: usize = 16 + 64;
const INODE_AT: usize = 16 + 68;

pub(super) fn is_own(client: SocketAddr, server: SocketAddr) -> io::Result<bool> {
    // A service may not be allowed netlink. The table is slower, since it lists every socket.
    is_own_by_netlink(client, server).or_else(|_| is_own_by_table(client, server))
}

fn octets(address: SocketAddr) -> Vec<u8> {
    match address.ip() {
        IpAddr::V4(ip) => ip.octets().into(),
        IpAddr::V6(ip) => ip.octets().into(),
    }
}

fn is_own_by_netlink(client: SocketAddr, server: SocketAddr) -> io::Result<bool> {
    let family = if client.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let mut request = Vec::from(REQUEST_BYTES.to_ne_bytes());
    request.extend([SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST].map(u16::to_ne_bytes).concat());
    request.extend([0; 8]);
    request.extend([family.as_raw() as u8, IPPROTO_TCP, 0, 0]);
    // Every state.
    request.extend([0xff; 4]);
    request.extend([client.port(), server.port()].map(u16::to_be_bytes).concat());
    for address in [client, server] {
        request.extend(octets(address).into_iter().chain([0; 12]).take(16));
    }
    // Any interface, and no cookie.
    request.extend([0; 4].into_iter().chain([0xff; 8]));

    let socket = rustix::net::socket_with(
        AddressFamily::NETLINK,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        Some(netlink::SOCK_DIAG),
    )?;
    rustix::net::send(&socket, &request, SendFlags::empty())?;
    let mut reply = [0; 512];
    let (length, _) = rustix::net::recv(&socket, &mut reply[..], RecvFlags::DONTWAIT)?;
    // With no such connection the kernel gives an error, or a socket that listens on the client's port.
    let is_the_socket = length >= INODE_AT + 4 && reply[4..6] == request[4..6] && reply[20..24] == request[24..28];
    if !is_the_socket {
        return Err(io::ErrorKind::NotFound.into());
    }
    let uid = rustix::process::geteuid().as_raw().to_ne_bytes();
    Ok(reply[UID_AT..][..4] == uid && reply[INODE_AT..][..4] != [0; 4])
}

pub(super) fn is_own_by_table(client: SocketAddr, server: SocketAddr) -> io::Result<bool> {
    let written = |address: SocketAddr| {
        let octets = octets(address);
        let words = octets.as_chunks().0.iter().map(|word| format!("{:08X}", u32::from_ne_bytes(*word)));
        format!("{}:{:04X}", words.collect::<String>(), address.port())
    };
    // Java and others reach an IPv4 address through a socket of IPv6.
    let mapped = |address: SocketAddr| match address.ip() {
        IpAddr::V4(ip) => SocketAddr::new(ip.to_ipv6_mapped().into(), address.port()),
        IpAddr::V6(_) => address,
    };
    let wanted = [[client, server].map(written), [client, server].map(mapped).map(written)];
    let uid = rustix::process::geteuid().as_raw().to_string();
    let table =
        std::fs::read_to_string("/proc/net/tcp")? + &std::fs::read_to_string("/proc/net/tcp6").unwrap_or_default();
    Ok(table.lines().any(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, from, to, _, _, _, _, owner, _, inode, ..] => {
            owner == uid && inode != "0" && wanted.iter().any(|ends| *ends == [from, to])
        }
        _ => false,
    }))
}
