//! Tokens' values, rounded to eight bits.

use crate::BLOCK;

/// One block of one token.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Rounded {
    pub values: [i8; BLOCK],
    pub sums_of_16: [i16; 16],
    pub sums_of_32: [i16; 8],
    pub scale: f32,
}

impl Rounded {
    pub const ZERO: Self = Self { values: [0; BLOCK], sums_of_16: [0; 16], sums_of_32: [0; 8], scale: 0.0 };

    #[inline(always)]
    pub fn set(&mut self, values: &[f32; BLOCK]) {
        /// Adding this leaves the nearest integer in a float's low bits.
        const ROUNDER: f32 = 12_582_912.0;
        let mut largest = 0;
        for value in values {
            largest = largest.max(value.abs().to_bits());
        }
        let largest = f32::from_bits(largest);
        let inverse = if largest > 1e-30 { 127.0 / largest } else { 0.0 };
        self.scale = largest / 127.0;
        for index in 0..BLOCK {
            self.values[index] = (values[index] * inverse + ROUNDER).to_bits() as i8;
        }
        for group in 0..16 {
            let mut sum = 0;
            for index in 0..16 {
                sum += i16::from(self.values[group * 16 + index]);
            }
            self.sums_of_16[group] = sum;
        }
        for group in 0..8 {
            self.sums_of_32[group] = self.sums_of_16[2 * group] + self.sums_of_16[2 * group + 1];
        }
    }
}
