//! Who is calling.

/// Who is calling. It is looked up again for each request, so changes reach open connections.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Caller {
    Key { hash: String },
    Keyless { user: &'static str, tier: String },
}
