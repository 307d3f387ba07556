//! The product for a few tokens, as when replies are written. It mostly waits for the memory.
//!
//! Unpacking a panel would not pay. One block of one row is unpacked into registers, and multiplied by each token while
//! later bytes are fetched. Each quarter of a vector holds quants of one group, so that several vectors' products are summed
//! before they are scaled.
#![expect(unsafe_op_in_unsafe_fn, reason = "see `Product`")]

use std::arch::x86_64::*;

use crate::lanes::{Lanes, word};
use crate::tokens::Rounded;
use crate::weights::{Head, block_bytes, six_bit_scale};
use crate::{BLOCK, PANEL, Product, Team};

const MOST_TOKENS: usize = <__m256i as Lanes>::FEW_TOKENS;
const TASK_ROWS: usize = 4 * PANEL;
/// The rows whose scales are unpacked together, one in each lane.
const BAND: usize = 8;

/// Puts one block of a token's values in the order of [`Quants`].
#[inline(always)]
pub(crate) fn interleave<const BITS: usize>(token: &mut Rounded) {
    let values = token.values;
    let eights = values.as_chunks::<8>().0;
    for (place, eight) in token.values.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        let (vector, quarter) = (place / 4, place % 4);
        *eight = eights[match BITS {
            6 => vector / 2 * 8 + quarter % 2 * 4 + quarter / 2 * 2 + vector % 2,
            _ => (2 * quarter + vector / 4) * 4 + vector % 4,
        }];
    }
}

/// `tokens` go block by block, and are interleaved.
#[target_feature(enable = "avx2,fma,f16c")]
pub(crate) unsafe fn tasks<const BITS: usize>(product: &Product, team: &Team, tokens: *const Rounded) {
    // With a constant count, the loops over tokens are unrolled.
    match product.tokens {
        1 => tasks_of::<BITS>(product, team, tokens, 1),
        2 => tasks_of::<BITS>(product, team, tokens, 2),
        3 => tasks_of::<BITS>(product, team, tokens, 3),
        4 => tasks_of::<BITS>(product, team, tokens, 4),
        count => tasks_of::<BITS>(product, team, tokens, count.min(MOST_TOKENS)),
    }
}

#[inline(always)]
unsafe fn tasks_of<const BITS: usize>(product: &Product, team: &Team, tokens: *const Rounded, count: usize) {
    let blocks = product.depth / BLOCK;
    let stride = blocks * block_bytes(BITS);
    // For each token, a vector for each row, whose lanes add up to its result, and then a vector with a lane for each row.
    let mut sums = [[_mm256_setzero_ps(); BAND + 1]; MOST_TOKENS];
    let sums = &mut sums[..count];
    let mut scales = [_mm256_setzero_si256(); MOST_TOKENS];
    let mut task = team.take_task() * TASK_ROWS;
    while task < product.rows {
        let next_task = team.take_task() * TASK_ROWS;
        let end = product.rows.min(task + TASK_ROWS);
        for band in (task..end).step_by(BAND) {
            // The CPU's own prefetcher stops at each page.
            let mut ahead =
                product.weights.wrapping_add(if band + BAND < end { band + BAND } else { next_task } * stride);
            sums.fill([_mm256_setzero_ps(); BAND + 1]);
            for block in 0..blocks {
                let first = product.weights.add(band * stride + block * block_bytes(BITS));
                let tokens = std::slice::from_raw_parts(tokens.add(block * count), count);
                let heads = Heads::read::<BITS>(first, stride);
                for token in 0..count {
                    scales[token] = heads.scale.times(Lanes::of(tokens[token].scale));
                    if BITS != 6 {
                        sums[token][BAND] = heads.plus_minimums(sums[token][BAND], &tokens[token]);
                    }
                }
                for row in 0..BAND {
                    for line in 0..block_bytes(BITS).div_ceil(64) {
                        _mm_prefetch(ahead.wrapping_add(64 * line).cast(), _MM_HINT_T0);
                    }
                    ahead = ahead.wrapping_add(block_bytes(BITS));
                    let quants = Quants::read::<BITS>(first.add(row * stride), &heads, row);
                    // The compiler would load the tokens' values once for the band, and then has no registers for them.
                    let tokens = opaque(tokens.as_ptr());
                    for token in 0..count {
                        let scale = _mm256_set1_ps(*(&raw const scales[token]).cast::<f32>().add(row));
                        sums[token][row] =
                            _mm256_fmadd_ps(quants.dot::<BITS>(&*tokens.add(token)), scale, sums[token][row]);
                    }
                }
            }
            for token in 0..count {
                _mm256_storeu_ps(product.outputs.add(token * product.rows + band), totals(&sums[token]));
            }
        }
        task = next_task;
    }
}

#[inline(always)]
unsafe fn opaque<T>(mut pointer: *const T) -> *const T {
    std::arch::asm!("/* {0} */", inout(reg) pointer, options(readonly, nostack, preserves_flags));
    pointer
}

#[inline(always)]
unsafe fn totals(sums: &[__m256; BAND + 1]) -> __m256 {
    let low = _mm256_hadd_ps(_mm256_hadd_ps(sums[0], sums[1]), _mm256_hadd_ps(sums[2], sums[3]));
    let high = _mm256_hadd_ps(_mm256_hadd_ps(sums[4], sums[5]), _mm256_hadd_ps(sums[6], sums[7]));
    let rows = _mm256_add_ps(_mm256_permute2f128_ps(low, high, 0x20), _mm256_permute2f128_ps(low, high, 0x31));
    _mm256_add_ps(rows, sums[BAND])
}

/// What comes before the quants in one block of each row of a band. With six bits only `scale` is used.
struct Heads {
    scale: __m256i,
    /// A byte for each group. The rows are in the order 0, 1, 4, 5, 2, 3, 6, 7.
    scales: [i64; BAND],
    /// Two groups in each lane.
    minimums: [__m256i; 4],
    offset: __m256i,
}

impl Heads {
    #[inline(always)]
    unsafe fn read<const BITS: usize>(first: *const u8, stride: usize) -> Self {
        let head = Head::<__m256i>::read(first, stride);
        let [low, high] = head.scales;
        let scale = if BITS == 6 { six_bit_scale(first, stride) } else { head.scale };
        Self {
            scale,
            scales: std::mem::transmute::<[__m256i; 2], [i64; BAND]>([
                _mm256_unpacklo_epi32(low, high),
                _mm256_unpackhi_epi32(low, high),
            ]),
            minimums: head.minimums,
            offset: head.offset,
        }
    }

    #[inline(always)]
    unsafe fn plus_minimums(&self, sums: __m256, token: &Rounded) -> __m256 {
        let mut total = _mm256_setzero_si256();
        for pair in 0..4 {
            total = total.plus_pairs(self.minimums[pair], word(&token.sums_of_32, pair));
        }
        _mm256_castsi256_ps(
            _mm256_castps_si256(sums).plus_product(total.float(), self.offset.times(Lanes::of(token.scale))),
        )
    }
}

#[inline(always)]
unsafe fn load<T>(bytes: *const T) -> __m256i {
    _mm256_loadu_si256(bytes.cast())
}

/// The bits of `mask` in each byte, after a shift to the right.
#[inline(always)]
unsafe fn bits(bytes: __m256i, right: i32, mask: i8) -> __m256i {
    let shifted = match right {
        0.. => _mm256_srl_epi16(bytes, _mm_cvtsi32_si128(right)),
        _ => _mm256_sll_epi16(bytes, _mm_cvtsi32_si128(-right)),
    };
    _mm256_and_si256(shifted, _mm256_set1_epi8(mask))
}

/// A shuffle that fills each quarter of a vector with one 16-bit word.
#[inline(always)]
unsafe fn quarters(words: [i64; 4]) -> __m256i {
    const EACH: u64 = 0x0001_0001_0001_0001;
    let [a, b, c, d] = words;
    let each = EACH.cast_signed();
    _mm256_setr_epi64x(a.wrapping_mul(each), b.wrapping_mul(each), c.wrapping_mul(each), d.wrapping_mul(each))
}

/// One block of one row. The layouts in the file are described in `weights.rs`.
struct Quants {
    /// Four vectors share a vector of `scales`, or two with six bits.
    quants: [__m256i; 8],
    scales: [__m256i; 4],
    /// With six bits, 32 times each group's scale.
    offsets: __m256i,
}

impl Quants {
    #[inline(always)]
    unsafe fn read<const BITS: usize>(block: *const u8, heads: &Heads, row: usize) -> Self {
        if BITS == 6 {
            Self::six_bits(block)
        } else {
            Self::four_or_five::<BITS>(block, heads.scales[row & 1 | row >> 1 & 2 | row << 1 & 4])
        }
    }

    #[inline(always)]
    unsafe fn four_or_five<const BITS: usize>(block: *const u8, scales: i64) -> Self {
        let nibbles = block.add(if BITS == 5 { 48 } else { 16 });
        let mut quants = [_mm256_setzero_si256(); 8];
        for eighth in 0..4 {
            let first = nibbles.add(eighth / 2 * 16);
            let even = _mm256_loadu2_m128i(first.add(64).cast(), first.cast());
            let odd = _mm256_loadu2_m128i(first.add(96).cast(), first.add(32).cast());
            let bytes =
                if eighth % 2 == 0 { _mm256_unpacklo_epi64(even, odd) } else { _mm256_unpackhi_epi64(even, odd) };
            for side in 0..2 {
                quants[4 * side + eighth] = bits(bytes, 4 * side as i32, 0x0f);
                if BITS == 5 {
                    let fifths = _mm256_set1_epi64x(block.add(16 + 8 * eighth).cast::<i64>().read_unaligned());
                    let fifths = bits(_mm256_srlv_epi64(fifths, _mm256_setr_epi64x(0, 2, 4, 6)), side as i32 - 4, 0x10);
                    quants[4 * side + eighth] = _mm256_or_si256(quants[4 * side + eighth], fifths);
                }
            }
        }
        // In a shuffle, 0x80 gives a zero byte.
        let even = _mm256_shuffle_epi8(_mm256_set1_epi64x(scales), quarters([0x8000, 0x8002, 0x8004, 0x8006]));
        let odd = _mm256_shuffle_epi8(_mm256_set1_epi64x(scales), quarters([0x8001, 0x8003, 0x8005, 0x8007]));
        Self { quants, scales: [even, odd, even, odd], offsets: _mm256_setzero_si256() }
    }

    #[inline(always)]
    unsafe fn six_bits(block: *const u8) -> Self {
        let all = _mm256_cvtepi8_epi16(_mm_loadu_si128(block.add(192).cast()));
        let halves = [_mm256_permute2x128_si256(all, all, 0x00), _mm256_permute2x128_si256(all, all, 0x11)];
        let mut quants = [_mm256_setzero_si256(); 8];
        let mut scales = [_mm256_setzero_si256(); 4];
        for pair in 0..4 {
            let (part, side) = (pair / 2, pair as i32 % 2);
            let highs = load(block.add(128 + 32 * part));
            let even =
                _mm256_or_si256(bits(load(block.add(64 * part)), 4 * side, 0x0f), bits(highs, 4 * side - 4, 0x30));
            let odd =
                _mm256_or_si256(bits(load(block.add(64 * part + 32)), 4 * side, 0x0f), bits(highs, 4 * side - 2, 0x30));
            quants[2 * pair] = _mm256_unpacklo_epi64(even, odd);
            quants[2 * pair + 1] = _mm256_unpackhi_epi64(even, odd);
            let order = if side == 0 { [0x0100, 0x0504, 0x0302, 0x0706] } else { [0x0908, 0x0d0c, 0x0b0a, 0x0f0e] };
            scales[pair] = _mm256_shuffle_epi8(halves[part], quarters(order));
        }
        Self { quants, scales, offsets: _mm256_slli_epi16(all, 5) }
    }

    /// Parts of the product with one token, before the block's and the token's scales, and without the minimums.
    #[inline(always)]
    unsafe fn dot<const BITS: usize>(&self, token: &Rounded) -> __m256 {
        // No more products than this fit in 16 bits.
        let run = if BITS == 6 { 2 } else { 4 };
        let mut total = _mm256_setzero_si256();
        for part in 0..8 / run {
            let mut dots = _mm256_setzero_si256();
            for vector in part * run..(part + 1) * run {
                dots = _mm256_add_epi16(
                    dots,
                    _mm256_maddubs_epi16(self.quants[vector], load(&raw const token.values[32 * vector])),
                );
            }
            total = _mm256_add_epi32(total, _mm256_madd_epi16(dots, self.scales[part]));
        }
        if BITS == 6 {
            total = _mm256_sub_epi32(total, _mm256_madd_epi16(self.offsets, load(token.sums_of_16.as_ptr())));
        }
        _mm256_cvtepi32_ps(total)
    }
}
