//! The loops of the product.
#![expect(unsafe_op_in_unsafe_fn, reason = "see `Lanes`")]

use std::arch::x86_64::{__m256i, __m512i, _MM_HINT_T1, _mm_prefetch};

use crate::lanes::Lanes;
use crate::tokens::Rounded;
use crate::weights::{Unpacked, block_bytes, groups};
use crate::{BLOCK, Format, Product, Team};

/// The most tokens in one task. Their values and sums then stay in the second-level cache.
const RUN: usize = 256;

#[derive(Debug, Clone, Copy)]
enum Instructions {
    Avx512Vnni,
    Avx2,
}

/// The product, in instructions that this CPU has.
#[derive(Debug, Clone, Copy)]
pub struct Kernel(Instructions);

impl Kernel {
    /// Those that this CPU can run, the fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let avx2 =
            is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c");
        let avx512 = is_x86_feature_detected!("avx512vnni")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512vl");
        [avx512.then_some(Instructions::Avx512Vnni), avx2.then_some(Instructions::Avx2)].into_iter().flatten().map(Self)
    }

    /// Does one thread's share.
    ///
    /// # Safety
    /// The pointers and sizes must be as [`Product`] says. Each `thread` below `threads` must call this at the same time with
    /// the same product, and nothing else may use `team` or the outputs until all have returned.
    ///
    /// # Panics
    /// If `team` has no room for the inputs.
    pub unsafe fn run(self, product: &Product, team: &Team, thread: usize, threads: usize) {
        match self.0 {
            Instructions::Avx512Vnni => with_avx512(product, team, thread, threads),
            Instructions::Avx2 => with_avx2(product, team, thread, threads),
        }
    }
}

#[target_feature(enable = "avx512vnni,avx512bw,avx512vl")]
unsafe fn with_avx512(product: &Product, team: &Team, thread: usize, threads: usize) {
    share::<__m512i>(product, team, thread, threads);
}

#[target_feature(enable = "avx2,fma,f16c")]
unsafe fn with_avx2(product: &Product, team: &Team, thread: usize, threads: usize) {
    share::<__m256i>(product, team, thread, threads);
}

#[inline(always)]
unsafe fn share<V: Lanes>(product: &Product, team: &Team, thread: usize, threads: usize) {
    let blocks = product.depth / BLOCK;
    let count = blocks * product.tokens;
    let rounded = team.rounded(count);
    for index in count * thread / threads..count * (thread + 1) / threads {
        let place = index % blocks * product.tokens + index / blocks;
        (*rounded.add(place)).set(&*product.inputs.add(index * BLOCK).cast());
    }
    team.meet(threads);
    match product.format {
        Format::Q4 => tasks::<V, 4>(product, team, rounded),
        Format::Q5 => tasks::<V, 5>(product, team, rounded),
        Format::Q6 => tasks::<V, 6>(product, team, rounded),
    }
}

/// A task is two vectors of rows, for a run of tokens.
#[inline(always)]
unsafe fn tasks<V: Lanes, const BITS: usize>(product: &Product, team: &Team, rounded: *const Rounded) {
    if product.tokens == 1 {
        return crate::single::tasks::<BITS>(product, team, rounded);
    }
    let blocks = product.depth / BLOCK;
    let stride = blocks * block_bytes(BITS);
    let height = 2 * V::ROWS;
    let panels = product.rows / height;
    let runs = product.tokens.div_ceil(RUN);
    let run_length = product.tokens.div_ceil(runs.max(1));
    let mut weights = [Unpacked::<V>::zero(); 2];
    let mut sums = [const { std::mem::MaybeUninit::<[V; 2]>::uninit() }; RUN];
    let mut task = team.take_task();
    while task < panels * runs {
        let next = team.take_task();
        let first_row = task % panels * height;
        let first_token = task / panels * run_length;
        let tokens = run_length.min(product.tokens - first_token);
        let sums = sums.as_mut_ptr().cast::<[V; 2]>();
        sums.write_bytes(0, tokens);
        // The rows are read across, which the CPU does not foresee, so the next task's are fetched along the way.
        let mut ahead = product.weights.add(next % panels * height * stride);
        for block in 0..blocks {
            for side in 0..2 {
                let share = V::ROWS * block_bytes(BITS);
                for line in 0..share.div_ceil(64) {
                    _mm_prefetch(ahead.wrapping_add(64 * line).cast(), _MM_HINT_T1);
                }
                ahead = ahead.add(share);
                let first = product.weights.add((first_row + side * V::ROWS) * stride + block * block_bytes(BITS));
                weights[side].read::<BITS>(first, stride);
            }
            let values = rounded.add(block * product.tokens + first_token);
            let mut done = 0;
            while done + 4 <= tokens {
                tile::<V, BITS, 4>(&weights, values.add(done), sums.add(done));
                done += 4;
            }
            match tokens - done {
                3 => tile::<V, BITS, 3>(&weights, values.add(done), sums.add(done)),
                2 => tile::<V, BITS, 2>(&weights, values.add(done), sums.add(done)),
                1 => tile::<V, BITS, 1>(&weights, values.add(done), sums.add(done)),
                _ => {}
            }
        }
        for token in 0..tokens {
            let output = product.outputs.add((first_token + token) * product.rows + first_row);
            output.cast::<[V; 2]>().write_unaligned(*sums.add(token));
        }
        task = next;
    }
}

#[inline(always)]
unsafe fn word<V: Lanes, T>(of: &[T], index: usize) -> V {
    V::splat(of.as_ptr().cast::<i32>().add(index).read())
}

/// Adds one block's products for `TOKENS` tokens.
#[inline(always)]
unsafe fn tile<V: Lanes, const BITS: usize, const TOKENS: usize>(
    weights: &[Unpacked<V>; 2],
    values: *const Rounded,
    sums: *mut [V; 2],
) {
    let values = &*values.cast::<[Rounded; TOKENS]>();
    let group_steps = 64 / groups(BITS);
    // Two products of 127 and a quant are added at each step.
    let steps = if V::NARROW { 128 >> BITS } else { group_steps };
    let zeros = [[V::splat(0); 2]; TOKENS];
    let mut totals = zeros;
    for stretch in 0..64 / steps {
        let mut dots = zeros;
        for step in 0..steps {
            let step = stretch * steps + step;
            for token in 0..TOKENS {
                let four = word::<V, _>(&values[token].values, step);
                for side in 0..2 {
                    dots[token][side] = dots[token][side].dot(weights[side].quants[step], four);
                }
            }
        }
        for token in 0..TOKENS {
            for side in 0..2 {
                let scale = weights[side].scales[stretch * steps / group_steps];
                totals[token][side] = totals[token][side].plus_scaled(dots[token][side], scale);
            }
        }
    }
    for token in 0..TOKENS {
        let values = &values[token];
        let group_sums: &[i16] = if BITS == 6 { &values.sums_of_16 } else { &values.sums_of_32 };
        for side in 0..2 {
            let weights = &weights[side];
            let mut offsets = V::splat(0);
            for pair in 0..groups(BITS) / 2 {
                offsets = offsets.plus_pairs(weights.offsets[pair], word(group_sums, pair));
            }
            let sum = totals[token][side].total().times(weights.scale).plus_product(offsets.float(), weights.offset);
            let output = &mut (*sums.add(token))[side];
            *output = output.plus_product(sum, V::splat(values.scale.to_bits().cast_signed()));
        }
    }
}
