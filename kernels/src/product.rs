//! The loops of the product.
#![expect(unsafe_op_in_unsafe_fn, reason = "see `Lanes`")]

use crate::ahead::Ahead;
use crate::few;
use crate::lanes::{Lanes, word};
use crate::tokens::Rounded;
use crate::weights::{Unpacked, block_bytes, groups};
use crate::{BLOCK, Format, Product, Team};

/// The most tokens in one task. Their values and sums then stay in the second-level cache.
const RUN: usize = 256;

#[inline(always)]
pub(crate) unsafe fn share<V: Lanes>(product: &Product, team: &Team, thread: usize, threads: usize) {
    match product.format {
        Format::Q4 => share_of::<V, 4>(product, team, thread, threads),
        Format::Q5 => share_of::<V, 5>(product, team, thread, threads),
        Format::Q6 => share_of::<V, 6>(product, team, thread, threads),
    }
}

#[inline(always)]
unsafe fn share_of<V: Lanes, const BITS: usize>(product: &Product, team: &Team, thread: usize, threads: usize) {
    let is_few = product.tokens <= V::FEW_TOKENS;
    let blocks = product.depth / BLOCK;
    let count = blocks * product.tokens;
    let rounded = team.rounded(count);
    for index in count * thread / threads..count * (thread + 1) / threads {
        let place = rounded.add(index % blocks * product.tokens + index / blocks);
        (*place).set(&*product.inputs.add(index * BLOCK).cast());
        if is_few {
            few::interleave::<BITS>(&mut *place);
        }
    }
    team.meet(threads);
    if is_few { few::tasks::<BITS>(product, team, rounded) } else { tasks::<V, BITS>(product, team, rounded) }
}

/// A task is two vectors of rows, for a run of tokens.
#[inline(always)]
unsafe fn tasks<V: Lanes, const BITS: usize>(product: &Product, team: &Team, rounded: *const Rounded) {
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
        // Each side's unpacking and each of the first two tiles fetch eight times.
        let fetches = Ahead::fetches(BITS) * 8 * (2 + tokens.div_ceil(4).min(2));
        let share = height * block_bytes(BITS);
        for block in 0..blocks {
            let next = product.weights.add(next % panels * height * stride + block * share);
            let ahead = &mut Ahead { next, step: share.div_ceil(fetches) };
            for side in 0..2 {
                let first = product.weights.add((first_row + side * V::ROWS) * stride + block * block_bytes(BITS));
                weights[side].read::<BITS>(first, stride, ahead);
            }
            let values = rounded.add(block * product.tokens + first_token);
            let mut done = 0;
            while done + 4 <= tokens {
                tile::<V, BITS, 4>(&weights, values.add(done), sums.add(done), (done < 8).then_some(&mut *ahead));
                done += 4;
            }
            let ahead = (done < 8).then_some(ahead);
            match tokens - done {
                3 => tile::<V, BITS, 3>(&weights, values.add(done), sums.add(done), ahead),
                2 => tile::<V, BITS, 2>(&weights, values.add(done), sums.add(done), ahead),
                1 => tile::<V, BITS, 1>(&weights, values.add(done), sums.add(done), ahead),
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

/// Adds the products of four values of each token.
#[inline(always)]
unsafe fn add_step<V: Lanes, const TOKENS: usize>(
    dots: &mut [[V; 2]; TOKENS],
    weights: &[Unpacked<V>; 2],
    values: &[Rounded; TOKENS],
    step: usize,
    is_first: bool,
) {
    let quants = [weights[0].quants[step], weights[1].quants[step]];
    for token in 0..TOKENS {
        let four = word::<V, _>(&values[token].values, step);
        for side in 0..2 {
            let dot = &mut dots[token][side];
            *dot = if is_first { V::dot(quants[side], four) } else { dot.plus_dot(quants[side], four) };
        }
    }
}

/// Adds one block's products for `TOKENS` tokens.
#[inline(always)]
unsafe fn tile<V: Lanes, const BITS: usize, const TOKENS: usize>(
    weights: &[Unpacked<V>; 2],
    values: *const Rounded,
    sums: *mut [V; 2],
    mut ahead: Option<&mut Ahead>,
) {
    let values = &*values.cast::<[Rounded; TOKENS]>();
    let group_steps = 64 / groups(BITS);
    // Two products of 127 and a quant are added at each step.
    let steps = if V::NARROW { 128 >> BITS } else { group_steps };
    let zeros = [[V::splat(0); 2]; TOKENS];
    let mut totals = zeros;
    for stretch in 0..64 / steps {
        if let Some(ahead) = ahead.as_mut().filter(|_| stretch * steps % 8 == 0) {
            ahead.fetch::<BITS>();
        }
        let mut dots = zeros;
        // As a loop, this is left rolled up.
        macro_rules! add_steps {
            ($($step:literal)*) => {$(
                if $step < steps {
                    add_step::<V, TOKENS>(&mut dots, weights, values, stretch * steps + $step, $step == 0);
                }
            )*};
        }
        add_steps!(0 1 2 3 4 5 6 7);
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
