//! Who is calling.

/// Who is calling. It is looked up again for each request, so changes reach open connections.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Caller {
    Key {
        hash: String,
    },
    /// `values` are those of the token's claim that gives the tier.
    SignedIn {
        subject: String,
        basis: [String; 3],
        values: std::collections::BTreeSet<String>,
    },
    Keyless {
        user: &'static str,
        tier: String,
    },
}
