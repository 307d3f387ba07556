//! The host's own tools for work on many or long files: `for_each_file`, `find_passages` and `read_in_pieces`.
//!
//! They are here, and not in a server, because they need a model. They reach files only through a server's tools, by the
//! roles that those declare.

mod dispatch;
pub(crate) mod each;
pub(crate) mod passages;
pub(crate) mod pieces;
pub(crate) mod server;
pub(crate) mod text;
mod work;

pub(crate) use dispatch::{run, tools};
use work::AT_ONCE;
pub(crate) use work::{FIND_PASSAGES, FOR_EACH_FILE, Halt, NAMES, READ_IN_PIECES, Worked};
