//! Windows.
#![expect(unsafe_code, reason = "the standard library has none of the console's calls")]

use std::fs::File;
use std::io::{IsTerminal, stderr, stdin};
use std::os::windows::io::AsRawHandle;
use std::time::Duration;

use windows_sys::Win32::Globalization::CP_UTF8;
use windows_sys::Win32::Storage::FileSystem::{FILE_TYPE_CHAR, GetFileType};
use windows_sys::Win32::System::Console::{
    ENABLE_VIRTUAL_TERMINAL_PROCESSING, FlushConsoleInputBuffer, GetConsoleMode, GetConsoleOutputCP, INPUT_RECORD,
    KEY_EVENT, PeekConsoleInputW, ReadConsoleInputW, SetConsoleMode, SetConsoleOutputCP,
};

use crate::terminal::write;

const POLL: Duration = Duration::from_millis(20);
const BACKSPACE: u16 = 8;
const ENTER: u16 = 13;

/// Has the console show colours, and has commands write UTF-8, for as long as it is held.
pub struct Console {
    code_page: u32,
    /// `None` if stderr is not the console.
    mode: Option<u32>,
}

impl Console {
    pub fn set_up() -> Self {
        let mut mode = 0;
        // SAFETY: the handle stays open. Without a console these calls fail, and change nothing.
        unsafe {
            let mode = (GetConsoleMode(stderr().as_raw_handle(), &mut mode) != 0).then_some(mode);
            if let Some(mode) = mode {
                SetConsoleMode(stderr().as_raw_handle(), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
            }
            // cmd and most other programs write to a pipe in their console's code page.
            let code_page = GetConsoleOutputCP();
            SetConsoleOutputCP(CP_UTF8);
            Self { code_page, mode }
        }
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        // SAFETY: as in `set_up`.
        unsafe {
            SetConsoleOutputCP(self.code_page);
            if let Some(mode) = self.mode {
                SetConsoleMode(stderr().as_raw_handle(), mode);
            }
        }
    }
}

/// The console, read key by key. A read of a whole line could not be withdrawn, and would take the next message.
pub struct Keyboard(File);

impl Keyboard {
    /// It is there with piped input too, but not with input from `NUL`.
    pub fn open() -> Option<Self> {
        // SAFETY: the handle stays open.
        let is_piped = unsafe { GetFileType(stdin().as_raw_handle()) } != FILE_TYPE_CHAR;
        let console = File::options().read(true).write(true).open("CONIN$").ok();
        console.filter(|_| is_piped || stdin().is_terminal()).map(Self)
    }

    pub fn discard(&mut self) {
        // SAFETY: the handle is a console's, and stays open.
        unsafe { FlushConsoleInputBuffer(self.0.as_raw_handle()) };
    }

    /// The next UTF-16 unit that is typed. `None` if the console has gone.
    async fn key(&self) -> Option<u16> {
        loop {
            let mut count = 0;
            let mut record = INPUT_RECORD::default();
            // SAFETY: the handle stays open, there is room for one record, and its type says which member is valid.
            unsafe {
                if PeekConsoleInputW(self.0.as_raw_handle(), &mut record, 1, &mut count) == 0
                    || (count > 0 && ReadConsoleInputW(self.0.as_raw_handle(), &mut record, 1, &mut count) == 0)
                {
                    return None;
                } else if u32::from(record.EventType) == KEY_EVENT && record.Event.KeyEvent.bKeyDown != 0 {
                    return Some(record.Event.KeyEvent.uChar.UnicodeChar);
                }
            }
            if count == 0 {
                tokio::time::sleep(POLL).await;
            }
        }
    }

    /// `None` at the end of the input.
    pub async fn line(&mut self) -> Option<String> {
        let mut line = String::new();
        loop {
            let mut units = vec![self.key().await?];
            match units[0] {
                ENTER => break,
                BACKSPACE => {
                    let width = line.pop().and_then(unicode_width::UnicodeWidthChar::width).unwrap_or_default();
                    write(stderr(), &"\x08 \x08".repeat(width));
                }
                0xd800..=0xdbff => units.push(self.key().await?),
                _ => {}
            }
            let typed = String::from_utf16_lossy(&units).replace(char::is_control, "");
            write(stderr(), &typed);
            line += &typed;
        }
        write(stderr(), "\n");
        Some(line)
    }
}

pub async fn interrupt(_on_terminate: bool) {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending::<()>().await;
    }
}
