//! The product for one token, which waits for the memory and not for the processor.
//!
//! Unpacking a panel would not pay, so each row is multiplied as it lies, while later bytes are fetched.
#![expect(unsafe_op_in_unsafe_fn, reason = "see `Product`")]

use std::arch::x86_64::*;

use crate::tokens::Rounded;
use crate::weights::block_bytes;
use crate::{BLOCK, PANEL, Product, Team};

/// How far ahead the weights are fetched. The CPU's own prefetcher stops at each page.
const AHEAD: usize = 2048;
const TASK_ROWS: usize = 4 * PANEL;

#[target_feature(enable = "avx2,fma,f16c")]
pub(crate) unsafe fn tasks<const BITS: usize>(product: &Product, team: &Team, rounded: *const Rounded) {
    let token = std::slice::from_raw_parts(rounded, product.depth / BLOCK);
    loop {
        let first = team.take_task() * TASK_ROWS;
        if first >= product.rows {
            return;
        }
        let mut block = product.weights.add(first * token.len() * block_bytes(BITS));
        for row in first..product.rows.min(first + TASK_ROWS) {
            let mut sum = _mm256_setzero_ps();
            for values in token {
                for line in 0..block_bytes(BITS).div_ceil(64) {
                    _mm_prefetch(block.wrapping_add(AHEAD + 64 * line).cast(), _MM_HINT_T0);
                }
                let products = if BITS == 6 { six_bits(block, values) } else { four_or_five::<BITS>(block, values) };
                sum = _mm256_fmadd_ps(products, _mm256_set1_ps(values.scale), sum);
                block = block.add(block_bytes(BITS));
            }
            let sum = _mm_add_ps(_mm256_castps256_ps128(sum), _mm256_extractf128_ps(sum, 1));
            let sum = _mm_hadd_ps(sum, sum);
            *product.outputs.add(row) = _mm_cvtss_f32(_mm_hadd_ps(sum, sum));
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
unsafe fn load<T>(bytes: *const T) -> __m256i {
    _mm256_loadu_si256(bytes.cast())
}

#[inline]
#[target_feature(enable = "avx2,f16c")]
unsafe fn half(bytes: *const u8) -> __m256 {
    _mm256_cvtph_ps(_mm_set1_epi16(bytes.cast::<i16>().read_unaligned()))
}

/// The bits of `mask` in each byte, after a shift to the right.
#[inline]
#[target_feature(enable = "avx2")]
fn bits(bytes: __m256i, right: i32, mask: i8) -> __m256i {
    let shifted = match right {
        0.. => _mm256_srl_epi16(bytes, _mm_cvtsi32_si128(right)),
        _ => _mm256_sll_epi16(bytes, _mm_cvtsi32_si128(-right)),
    };
    _mm256_and_si256(shifted, _mm256_set1_epi8(mask))
}

/// Adds the products of 32 quants. Each half of the vector is scaled by the one of its eight `scales` that `which` names.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn plus(total: __m256i, quants: __m256i, values: &[i8], scales: __m256i, which: [usize; 2]) -> __m256i {
    let [low, high] = [which[0] as i16 * 0x0202 + 0x0100, which[1] as i16 * 0x0202 + 0x0100];
    let scale = _mm256_shuffle_epi8(scales, _mm256_set_m128i(_mm_set1_epi16(high), _mm_set1_epi16(low)));
    _mm256_add_epi32(total, _mm256_madd_epi16(_mm256_maddubs_epi16(quants, load(values.as_ptr())), scale))
}

/// The layouts are described in `weights.rs`.
#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
unsafe fn four_or_five<const BITS: usize>(block: *const u8, token: &Rounded) -> __m256 {
    let [a, b, c] = block.add(4).cast::<[u32; 3]>().read_unaligned();
    let widened = |first: u32, nibbles: u32| {
        let second = nibbles & 0x0f0f_0f0f | first >> 2 & 0x3030_3030;
        _mm_cvtepu8_epi16(_mm_cvtsi64_si128((u64::from(first & 0x3f3f_3f3f) | u64::from(second) << 32).cast_signed()))
    };
    let scales = _mm256_broadcastsi128_si256(widened(a, c));
    let offsets = _mm_madd_epi16(widened(b, c >> 4), _mm_loadu_si128(token.sums_of_32.as_ptr().cast()));
    let mut total = _mm256_setzero_si256();
    for group in 0..8 {
        let nibbles = load(block.add(if BITS == 5 { 48 } else { 16 } + group / 2 * 32));
        let mut quants = bits(nibbles, group as i32 % 2 * 4, 0x0f);
        if BITS == 5 {
            quants = _mm256_or_si256(quants, bits(load(block.add(16)), group as i32 - 4, 0x10));
        }
        total = plus(total, quants, &token.values[32 * group..], scales, [group; 2]);
    }
    let offsets = _mm256_mul_ps(_mm256_cvtepi32_ps(_mm256_zextsi128_si256(offsets)), half(block.add(2)));
    _mm256_fmsub_ps(_mm256_cvtepi32_ps(total), half(block), offsets)
}

#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
unsafe fn six_bits(block: *const u8, token: &Rounded) -> __m256 {
    let all = _mm256_cvtepi8_epi16(_mm_loadu_si128(block.add(192).cast()));
    let scales = [_mm256_permute2x128_si256(all, all, 0x00), _mm256_permute2x128_si256(all, all, 0x11)];
    let offsets = _mm256_slli_epi32(_mm256_madd_epi16(all, load(token.sums_of_16.as_ptr())), 5);
    let mut total = _mm256_setzero_si256();
    for group in 0..8 {
        let part = group / 4;
        let quarter = group % 4;
        let low = bits(load(block.add(64 * part + quarter % 2 * 32)), quarter as i32 / 2 * 4, 0x0f);
        let high = bits(load(block.add(128 + 32 * part)), 2 * quarter as i32 - 4, 0x30);
        total = plus(
            total,
            _mm256_or_si256(low, high),
            &token.values[32 * group..],
            scales[part],
            [2 * quarter, 2 * quarter + 1],
        );
    }
    _mm256_mul_ps(_mm256_cvtepi32_ps(_mm256_sub_epi32(total, offsets)), half(block.add(208)))
}
