//! Windows tells which process holds a connection, and that process's token tells its user.
#![expect(unsafe_code, reason = "the standard library has none of these calls")]

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, NO_ERROR};
use windows_sys::Win32::NetworkManagement::IpHelper::{GetExtendedTcpTable, TCP_TABLE_OWNER_PID_CONNECTIONS};
use windows_sys::Win32::Networking::WinSock::{AF_INET, AF_INET6};
use windows_sys::Win32::Security::{EqualSid, GetTokenInformation, TOKEN_QUERY, TOKEN_USER, TokenUser};
use windows_sys::Win32::System::Threading::{OpenProcess, OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION};

/// The rows of a family's table of connections, as words.
fn table(family: u16) -> io::Result<Vec<u32>> {
    let mut words = vec![0_u32; 4096];
    loop {
        let mut bytes = size_of_val(&words[..]) as u32;
        let buffer = words.as_mut_ptr().cast();
        // SAFETY: the buffer has `bytes` bytes.
        match unsafe { GetExtendedTcpTable(buffer, &mut bytes, 0, family.into(), TCP_TABLE_OWNER_PID_CONNECTIONS, 0) } {
            NO_ERROR => return Ok(words.split_off(1)),
            ERROR_INSUFFICIENT_BUFFER => words.resize(bytes as usize / 2, 0),
            code => return Err(io::Error::from_raw_os_error(code as i32)),
        }
    }
}

/// The rows are `MIB_TCPROW_OWNER_PID` and `MIB_TCP6ROW_OWNER_PID`.
fn process_of(client: SocketAddr, server: SocketAddr) -> io::Result<Option<u32>> {
    let end = |address: &[u32], port: u32| {
        let octets: Vec<_> = address.iter().flat_map(|word| word.to_ne_bytes()).collect();
        let ip =
            <[u8; 16]>::try_from(&octets[..]).map_or_else(|_| IpAddr::from(address[0].to_ne_bytes()), IpAddr::from);
        SocketAddr::new(ip.to_canonical(), u16::from_be(port as u16))
    };
    let older = table(AF_INET)?;
    let found =
        older.chunks_exact(6).find(|row| end(&row[1..2], row[2]) == client && end(&row[3..4], row[4]) == server);
    if let Some(row) = found {
        return Ok(Some(row[5]));
    }
    let newer = table(AF_INET6)?;
    let found =
        newer.chunks_exact(14).find(|row| end(&row[..4], row[5]) == client && end(&row[6..10], row[11]) == server);
    Ok(found.map(|row| row[13]))
}

/// A buffer that starts with the process's `TOKEN_USER`. Another user's process cannot be opened.
fn user_of(process: u32) -> Option<Vec<u64>> {
    let mut buffer = vec![0_u64; 32];
    // SAFETY: each handle is checked before it is owned, and the buffer is larger than any user's record.
    unsafe {
        let process =
            Some(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, process)).filter(|handle| !handle.is_null())?;
        let process = OwnedHandle::from_raw_handle(process);
        let mut token = std::ptr::null_mut();
        if OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &mut token) == 0 {
            return None;
        }
        let token = OwnedHandle::from_raw_handle(token);
        let bytes = size_of_val(&buffer[..]) as u32;
        let read = GetTokenInformation(token.as_raw_handle(), TokenUser, buffer.as_mut_ptr().cast(), bytes, &mut 0);
        (read != 0).then_some(buffer)
    }
}

pub(super) fn is_own(client: SocketAddr, server: SocketAddr) -> io::Result<bool> {
    let theirs = process_of(client, server)?.and_then(user_of);
    let Some((theirs, ours)) = theirs.zip(user_of(std::process::id())) else { return Ok(false) };
    // SAFETY: each buffer starts with a `TOKEN_USER`, whose pointer leads into that buffer.
    let sid = |buffer: &[u64]| unsafe { (*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid };
    // SAFETY: both are valid, and their buffers live.
    Ok(unsafe { EqualSid(sid(&theirs), sid(&ours)) } != 0)
}
