//! The keyboard, the console's settings and signals, which differ between operating systems.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use system::Console;
pub(super) use system::{Keyboard, interrupt};
