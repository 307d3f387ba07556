//! Attention for heads that share their keys and values.
//!
//! A task is one token and four such heads, so that each key and value is loaded and widened once for the four. Cells
//! that the mask hides, as those of other conversations, cost nothing. The work is in floats, where AVX2 is as fast as
//! AVX-512 on most CPUs.
#![expect(unsafe_op_in_unsafe_fn, reason = "see `Attention`")]

use std::arch::x86_64::*;

use crate::{Kernel, Team};

const HEADS: usize = 4;
/// The cells that are scored before their values are summed.
const RUN: usize = 64;
const MAX_DEPTH: usize = 512;
/// Minus infinity at half precision.
const HIDDEN: u16 = 0xfc00;

/// Rows of contiguous numbers, for each head. A `u16` is a float at half precision.
#[derive(Debug, Clone, Copy)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Strided<T> {
    pub first: *const T,
    pub row_bytes: usize,
    pub head_bytes: usize,
}

impl<T> Strided<T> {
    #[inline(always)]
    unsafe fn row(&self, row: usize, head: usize) -> *const T {
        self.first.byte_add(row * self.row_bytes + head * self.head_bytes)
    }
}

/// `outputs[token][head]` becomes the sum over cells of `values[cell]`, weighted by the softmax of
/// `scale * queries[token] · keys[cell] + mask[token][cell]`.
#[derive(Debug, Clone, Copy)]
#[expect(missing_docs, reason = "the formula names them")]
pub struct Attention {
    pub queries: Strided<f32>,
    pub keys: Strided<u16>,
    pub values: Strided<u16>,
    pub mask: Strided<u16>,
    pub outputs: *mut f32,
    pub scale: f32,
    pub tokens: usize,
    pub cells: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub key_depth: usize,
    pub value_depth: usize,
}

impl Attention {
    /// Whether the kernel takes this shape. With fewer than three heads for a key, most of its work would be idle.
    pub fn is_supported(&self) -> bool {
        [self.key_depth, self.value_depth].iter().all(|depth| depth % 16 == 0 && *depth <= MAX_DEPTH)
            && self.heads.is_multiple_of(self.key_heads)
            && self.heads >= 3 * self.key_heads
    }

    /// The number of pieces that threads can share.
    pub fn tasks(&self) -> usize {
        self.key_heads * (self.heads / self.key_heads).div_ceil(HEADS) * self.tokens
    }
}

impl Kernel {
    /// Does one thread's share.
    ///
    /// # Safety
    /// As for [`Self::run`], and the shape must be supported.
    pub unsafe fn attend(self, attention: &Attention, team: &Team, threads: usize) {
        team.meet(threads);
        let group = attention.heads / attention.key_heads;
        let pieces = group.div_ceil(HEADS);
        loop {
            let task = team.take_task();
            if task >= attention.tasks() {
                return;
            }
            let key_head = task / attention.tokens / pieces;
            let first = key_head * group + task / attention.tokens % pieces * HEADS;
            one_task(attention, task % attention.tokens, key_head, first..(first + HEADS).min((key_head + 1) * group));
        }
    }
}

/// For values that are not above 0. It is exact to two parts in ten million.
#[target_feature(enable = "avx2,fma")]
fn exp(x: __m256) -> __m256 {
    let splat = _mm256_set1_ps;
    let twos = _mm256_max_ps(splat(-127.0), _mm256_mul_ps(x, splat(std::f32::consts::LOG2_E)));
    let whole = _mm256_cvtps_epi32(twos);
    let rest = _mm256_mul_ps(_mm256_sub_ps(twos, _mm256_cvtepi32_ps(whole)), splat(std::f32::consts::LN_2));
    let mut series = splat(1.0 / 720.0);
    for factor in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = _mm256_fmadd_ps(series, rest, splat(factor));
    }
    _mm256_mul_ps(series, _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_add_epi32(whole, _mm256_set1_epi32(127)), 23)))
}

#[inline]
#[target_feature(enable = "avx2,f16c")]
unsafe fn widened(halves: *const u16) -> __m256 {
    _mm256_cvtph_ps(_mm_loadu_si128(halves.cast()))
}

/// The four heads' products with the first key, and then with the second.
#[inline]
#[target_feature(enable = "avx2,fma,f16c")]
unsafe fn scores(queries: &[*const f32; HEADS], keys: [*const u16; 2], depth: usize) -> __m256 {
    let mut sums = [[_mm256_setzero_ps(); HEADS]; 2];
    for step in 0..depth / 8 {
        let keys = [widened(keys[0].add(8 * step)), widened(keys[1].add(8 * step))];
        for head in 0..HEADS {
            let query = _mm256_loadu_ps(queries[head].add(8 * step));
            for side in 0..2 {
                sums[side][head] = _mm256_fmadd_ps(query, keys[side], sums[side][head]);
            }
        }
    }
    let [a, b] = sums;
    let a = _mm256_hadd_ps(_mm256_hadd_ps(a[0], a[1]), _mm256_hadd_ps(a[2], a[3]));
    let b = _mm256_hadd_ps(_mm256_hadd_ps(b[0], b[1]), _mm256_hadd_ps(b[2], b[3]));
    _mm256_add_ps(_mm256_permute2f128_ps(a, b, 0x20), _mm256_permute2f128_ps(a, b, 0x31))
}

/// A vector of scores or weights holds the four heads' for one cell, and then for the next.
#[target_feature(enable = "avx2,fma,f16c")]
unsafe fn one_task(all: &Attention, token: usize, key_head: usize, heads: std::ops::Range<usize>) {
    let queries = std::array::from_fn(|head| all.queries.row(token, (heads.start + head).min(heads.end - 1)));
    let mask = std::slice::from_raw_parts(all.mask.row(token, 0), all.cells);
    let mut seen = (0..all.cells).filter(|cell| mask[*cell] != HIDDEN);
    let mut sums = [[_mm256_setzero_ps(); HEADS]; MAX_DEPTH / 8];
    let mut highest = _mm256_set1_ps(f32::MIN);
    let mut total = _mm256_setzero_ps();
    let mut cells = [0; RUN];
    let mut weights = [_mm256_setzero_ps(); RUN / 2];
    let mut values = [std::ptr::null(); RUN];
    loop {
        let count = cells.iter_mut().zip(&mut seen).map(|(place, cell)| *place = cell).count();
        if count == 0 {
            break;
        }
        let before = highest;
        for pair in 0..count.div_ceil(2) {
            let second = (2 * pair + 1).min(count - 1);
            let two = [cells[2 * pair], cells[second]];
            for side in 0..2 {
                values[2 * pair + side] = all.values.row(two[side], key_head);
                // The rows lie too far apart for the CPU to foresee them.
                let later = all.keys.row(two[side], key_head).wrapping_byte_add(8 * all.keys.row_bytes);
                for line in 0..all.key_depth.div_ceil(32) {
                    _mm_prefetch(later.wrapping_add(32 * line).cast(), _MM_HINT_T0);
                    _mm_prefetch(values[2 * pair + side].wrapping_add(32 * line).cast(), _MM_HINT_T1);
                }
            }
            let biases = [mask[two[0]], if second == 2 * pair { HIDDEN } else { mask[two[1]] }];
            let biases = _mm_unpacklo_epi64(_mm_set1_epi16(biases[0] as i16), _mm_set1_epi16(biases[1] as i16));
            let products =
                scores(&queries, [all.keys.row(two[0], key_head), all.keys.row(two[1], key_head)], all.key_depth);
            weights[pair] = _mm256_fmadd_ps(products, _mm256_set1_ps(all.scale), _mm256_cvtph_ps(biases));
            highest = _mm256_max_ps(highest, weights[pair]);
        }
        highest = _mm256_max_ps(highest, _mm256_permute2f128_ps(highest, highest, 1));
        let shrink = exp(_mm256_sub_ps(before, highest));
        total = _mm256_mul_ps(total, shrink);
        for weight in &mut weights[..count.div_ceil(2)] {
            *weight = exp(_mm256_sub_ps(*weight, highest));
            total = _mm256_add_ps(total, *weight);
        }
        let shrink: [f32; 8] = std::mem::transmute(shrink);
        let weights = weights.as_ptr().cast::<f32>();
        for step in 0..all.value_depth / 16 {
            let mut two = [sums[2 * step], sums[2 * step + 1]];
            for head in 0..HEADS {
                for side in 0..2 {
                    two[side][head] = _mm256_mul_ps(two[side][head], _mm256_set1_ps(shrink[head]));
                }
            }
            for (cell, value) in values[..count].iter().enumerate() {
                let value = [widened(value.add(16 * step)), widened(value.add(16 * step + 8))];
                for head in 0..HEADS {
                    let weight = _mm256_set1_ps(*weights.add(HEADS * cell + head));
                    for side in 0..2 {
                        two[side][head] = _mm256_fmadd_ps(weight, value[side], two[side][head]);
                    }
                }
            }
            sums[2 * step..][..2].copy_from_slice(&two);
        }
    }
    let total: [f32; 8] = std::mem::transmute(total);
    for (index, head) in heads.enumerate() {
        let total = total[index] + total[HEADS + index];
        let inverse = _mm256_set1_ps(if total == 0.0 { 0.0 } else { total.recip() });
        let output = all.outputs.add((token * all.heads + head) * all.value_depth);
        for step in 0..all.value_depth / 8 {
            _mm256_storeu_ps(output.add(8 * step), _mm256_mul_ps(sums[step][index], inverse));
        }
    }
}
