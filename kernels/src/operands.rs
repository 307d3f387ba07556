//! What a product works on.

use crate::Format;

/// `outputs[token][row]` becomes the dot product of `weights[row]` and `inputs[token]`. All three are contiguous.
#[derive(Debug, Clone, Copy)]
#[expect(missing_docs, reason = "the formula names them")]
pub struct Product {
    pub format: Format,
    pub weights: *const u8,
    pub inputs: *const f32,
    pub outputs: *mut f32,
    /// A multiple of [`PANEL`](crate::PANEL).
    pub rows: usize,
    /// The length of a row, which is a multiple of [`BLOCK`](crate::BLOCK).
    pub depth: usize,
    pub tokens: usize,
}
