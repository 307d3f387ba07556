//! What the routes share.

use llm_backend::{Embedded, EmbeddedEmbedder, Thinking};
use plumbing::access::Access;

pub struct App {
    pub chat: Option<(String, Embedded)>,
    pub embedder: Option<(String, EmbeddedEmbedder)>,
    pub thinking: Thinking,
    pub access: Access,
}

pub fn now() -> i64 {
    chrono::Utc::now().timestamp()
}
