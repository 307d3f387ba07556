//! The calls of Windows that the standard library lacks.
#![expect(unsafe_code, reason = "they are C functions")]

use std::io;
use std::os::windows::ffi::OsStrExt;
use std::path::Path;

use windows_sys::Win32::Foundation::{ERROR_INSUFFICIENT_BUFFER, INVALID_HANDLE_VALUE};
use windows_sys::Win32::Security::{GetFileSecurityW, SetFileSecurityW};
use windows_sys::Win32::Storage::FileSystem::{
    FindClose, FindFirstStreamW, FindNextStreamW, FindStreamInfoStandard, MoveFileExW, SetFileAttributesW,
    WIN32_FIND_STREAM_DATA,
};

fn wide(path: &Path) -> Vec<u16> {
    path.as_os_str().encode_wide().chain([0]).collect()
}

fn checked(outcome: i32) -> io::Result<()> {
    if outcome == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    // SAFETY: both strings end in a NUL.
    checked(unsafe { MoveFileExW(wide(from).as_ptr(), wide(to).as_ptr(), 0) })
}

pub fn set_flags(path: &Path, flags: u32) -> io::Result<()> {
    // SAFETY: the string ends in a NUL.
    checked(unsafe { SetFileAttributesW(wide(path).as_ptr(), flags) })
}

/// One `part` of a file's security descriptor. `None` where the disk has none, or this user may not read it.
pub fn security(path: &Path, part: u32) -> Option<Vec<u8>> {
    let mut words = vec![0u32; 256];
    loop {
        let mut needed = 0;
        let room = size_of_val(&words[..]) as u32;
        // SAFETY: the buffer is aligned, and has the size that is given.
        let read = unsafe { GetFileSecurityW(wide(path).as_ptr(), part, words.as_mut_ptr().cast(), room, &mut needed) };
        match checked(read) {
            Ok(()) => return Some(words.iter().flat_map(|word| word.to_le_bytes()).take(needed as usize).collect()),
            Err(error) if error.raw_os_error() == Some(ERROR_INSUFFICIENT_BUFFER as i32) && needed > room => {
                words.resize((needed as usize).div_ceil(4), 0)
            }
            Err(_) => return None,
        }
    }
}

/// Sets what [`security`] gave.
pub fn set_security(path: &Path, part: u32, descriptor: &[u8]) -> io::Result<()> {
    const HEADER_WORDS: usize = 5;
    /// An access list can be this long, so the system stays inside the buffer whatever size it claims.
    const PADDING_BYTES: usize = 1 << 16;
    let mut bytes = descriptor.to_vec();
    bytes.resize(descriptor.len() + PADDING_BYTES, 0);
    let mut words: Vec<_> = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
    let is_self_relative = words[0] >> 31 == 1;
    if !is_self_relative || words[1..HEADER_WORDS].iter().any(|offset| *offset as usize >= descriptor.len()) {
        return Err(io::ErrorKind::InvalidData.into());
    }
    // SAFETY: the descriptor is aligned, and holds offsets into its own buffer.
    checked(unsafe { SetFileSecurityW(wide(path).as_ptr(), part, words.as_mut_ptr().cast()) })
}

/// The names, such as `:Zone.Identifier:$DATA`, and sizes of a file's streams besides its content.
pub fn streams(path: &Path) -> Vec<(String, u64)> {
    let mut found = WIN32_FIND_STREAM_DATA::default();
    let mut streams = Vec::new();
    // SAFETY: this level fills in that struct.
    let search = unsafe { FindFirstStreamW(wide(path).as_ptr(), FindStreamInfoStandard, (&raw mut found).cast(), 0) };
    if search == INVALID_HANDLE_VALUE {
        return streams;
    }
    loop {
        let name = String::from_utf16_lossy(found.cStreamName.split(|unit| *unit == 0).next().unwrap_or_default());
        streams.extend((!name.starts_with("::")).then_some((name, found.StreamSize as u64)));
        // SAFETY: the search is open, and fills in the same struct.
        if unsafe { FindNextStreamW(search, (&raw mut found).cast()) } == 0 {
            break;
        }
    }
    // SAFETY: the search is open, and is not used again.
    unsafe { FindClose(search) };
    streams
}
