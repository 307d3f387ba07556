//! Attention, with one query in each lane of a vector.
//!
//! A task is the queries that share a key head, for a few tokens. Each key and value is loaded and widened once for all of
//! them, and the softmax needs no sum across lanes. Cells that the mask hides from all of them, as those of other
//! conversations, cost nothing.
#![expect(unsafe_op_in_unsafe_fn, reason = "see `Attention`")]

use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
use std::f32::consts::{LN_2, LOG2_E};
use std::ops::Range;

use crate::Team;
use crate::lanes::Lanes;

/// The cells that are scored before their values are summed.
const RUN: usize = 32;
/// With fewer queries for a key, most lanes would be idle.
const MIN_QUERIES: usize = 3;
/// Minus infinity at half precision.
const HIDDEN: u16 = 0xfc00;
const LINE_HALVES: usize = 32;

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
    /// Whether the kernel takes this shape, and has work for each of `threads`.
    pub fn is_supported(&self, threads: usize) -> bool {
        [self.key_depth, self.value_depth].iter().all(|depth| depth % 16 == 0)
            && self.heads.is_multiple_of(self.key_heads)
            && self.queries() >= MIN_QUERIES
            && self.key_heads * self.queries().div_ceil(16) >= threads
    }

    fn group(&self) -> usize {
        self.heads / self.key_heads
    }

    /// How many share one key head.
    fn queries(&self) -> usize {
        self.group() * self.tokens
    }
}

#[inline(always)]
pub(crate) unsafe fn share<V: Lanes>(all: &Attention, team: &Team, threads: usize) {
    team.meet(threads);
    let vectors = all.queries().div_ceil(V::ROWS);
    let width = (vectors * all.key_heads / threads).clamp(1, V::TILE_VECTORS);
    let pieces = vectors.div_ceil(width);
    let mut room = vec![V::splat(0); (all.key_depth + all.value_depth + RUN) * width];
    let mut widened = vec![V::splat(0); RUN * all.key_depth.max(all.value_depth) / V::ROWS];
    loop {
        let task = team.take_task();
        if task >= pieces * all.key_heads {
            return;
        }
        let first = task % pieces * width * V::ROWS;
        let task = Task { all, key_head: task / pieces, queries: first..all.queries().min(first + width * V::ROWS) };
        match task.queries.len().div_ceil(V::ROWS) {
            1 => task.run::<V, 1, 8>(&mut room, &mut widened),
            2 => task.run::<V, 2, 4>(&mut room, &mut widened),
            3 => task.run::<V, 3, 4>(&mut room, &mut widened),
            _ => task.run::<V, 4, 4>(&mut room, &mut widened),
        }
    }
}

/// Two to the power of values that are not above 0. It is exact to two parts in ten million.
#[inline(always)]
unsafe fn power_of_two<V: Lanes>(exponent: V) -> V {
    let exponent = V::of(-127.0).larger(exponent);
    let whole = exponent.nearest();
    let rest = exponent.minus(whole.float()).times(V::of(LN_2));
    let mut series = V::of(1.0 / 720.0);
    for factor in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = V::of(factor).plus_product(series, rest);
    }
    series.times(whole.plus_integer(127).left(23))
}

/// Adds `scalars[step * strides[0] + column * strides[1]] * vectors[step]` to `sums[column]`, for each step.
///
/// It fetches the next lines of `ahead` on the way. Their rows lie too far apart for the CPU to foresee them.
#[inline(always)]
unsafe fn add_products<V: Lanes, const WIDTH: usize, const COLUMNS: usize>(
    sums: &mut [[V; WIDTH]; COLUMNS],
    vectors: &[[V; WIDTH]],
    scalars: *const f32,
    strides: [usize; 2],
    ahead: &mut std::slice::Iter<*const u16>,
) {
    for (four, vectors) in vectors.as_chunks::<4>().0.iter().enumerate() {
        if let Some(line) = ahead.next() {
            _mm_prefetch(line.cast(), _MM_HINT_T1);
        }
        for step in 0..4 {
            for column in 0..COLUMNS {
                let scalar = V::of(*scalars.add((4 * four + step) * strides[0] + column * strides[1]));
                for at in 0..WIDTH {
                    sums[column][at] = sums[column][at].plus_product(scalar, vectors[step][at]);
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn lane<V, const WIDTH: usize>(vectors: &mut [V; WIDTH], lane: usize) -> &mut f32 {
    &mut *vectors.as_mut_ptr().cast::<f32>().add(lane)
}

/// `masks` has each lane's row.
#[inline(always)]
unsafe fn biases<V: Lanes, const WIDTH: usize>(masks: &[*const u16], cell: usize) -> [V; WIDTH] {
    let mut halves = [[0; 16]; WIDTH];
    for (index, mask) in masks.iter().enumerate() {
        halves[index / V::ROWS][index % V::ROWS] = *mask.add(cell);
    }
    let mut biases = [V::splat(0); WIDTH];
    for at in 0..WIDTH {
        biases[at] = V::halves(halves[at].as_ptr()).times(V::of(LOG2_E));
    }
    biases
}

struct Task<'a> {
    all: &'a Attention,
    key_head: usize,
    /// Among those of its key head, which go token by token.
    queries: Range<usize>,
}

impl Task<'_> {
    /// The token and the head of each lane.
    #[inline(always)]
    fn lanes(&self) -> impl Iterator<Item = (usize, (usize, usize))> {
        let group = self.all.group();
        self.queries.clone().map(move |query| (query / group, self.key_head * group + query % group)).enumerate()
    }

    /// The cells that any of its tokens sees, each with whether all of them see it with no bias.
    #[inline(always)]
    unsafe fn seen(&self) -> Vec<(usize, bool)> {
        let (all, group) = (self.all, self.all.group());
        let mut bits = vec![(0, 0); all.cells];
        for token in self.queries.start / group..self.queries.end.div_ceil(group) {
            let mask = std::slice::from_raw_parts(all.mask.row(token, 0), all.cells);
            for ((shown, biased), bias) in bits.iter_mut().zip(mask) {
                *shown |= bias ^ HIDDEN;
                *biased |= bias;
            }
        }
        let shown = bits.into_iter().enumerate().filter(|(_, (shown, _))| *shown != 0);
        shown.map(|(cell, (_, biased))| (cell, biased == 0)).collect()
    }

    #[inline(always)]
    unsafe fn widen<V: Lanes>(&self, rows: &Strided<u16>, depth: usize, cells: &[(usize, bool)], widened: &mut [V]) {
        // The last cell stands in for those that fill up the last four, and that weigh nothing.
        for (index, widened) in
            widened.chunks_exact_mut(depth / V::ROWS).take(cells.len().next_multiple_of(4)).enumerate()
        {
            let row = rows.row(cells[index.min(cells.len() - 1)].0, self.key_head);
            for (at, vector) in widened.iter_mut().enumerate() {
                *vector = V::halves(row.add(at * V::ROWS));
            }
        }
    }

    /// Lists the cache lines that the keys and values of `cells` are in.
    #[inline(always)]
    unsafe fn list_lines(&self, cells: &[(usize, bool)], lines: &mut Vec<*const u16>) {
        lines.clear();
        for (rows, depth) in [(self.all.keys, self.all.key_depth), (self.all.values, self.all.value_depth)] {
            for (cell, _) in cells {
                let row = rows.row(*cell, self.key_head);
                lines.extend((0..depth.div_ceil(LINE_HALVES)).map(|line| row.add(LINE_HALVES * line)));
            }
        }
    }

    /// Scores are exponents of two. `sums` and `total` are relative to the highest score so far.
    #[inline(always)]
    unsafe fn run<V: Lanes, const WIDTH: usize, const COLUMNS: usize>(&self, room: &mut [V], widened: &mut [V]) {
        let Attention { keys, values, key_depth, value_depth, scale, .. } = *self.all;
        let zeros = [V::splat(0); WIDTH];
        room.fill(V::splat(0));
        let (queries, rest) = room.as_chunks_mut::<WIDTH>().0.split_at_mut(key_depth);
        let (sums, weights) = rest.split_at_mut(value_depth);
        for (index, (token, head)) in self.lanes() {
            for (step, vectors) in queries.iter_mut().enumerate() {
                *lane(vectors, index) = *self.all.queries.row(token, head).add(step) * scale * LOG2_E;
            }
        }
        let (mut highest, mut total) = ([V::of(f32::MIN); WIDTH], zeros);
        let masks: Vec<_> = self.lanes().map(|(_, (token, _))| self.all.mask.row(token, 0)).collect();
        let (seen, mut lines) = (self.seen(), Vec::new());
        for (index, cells) in seen.chunks(RUN).enumerate() {
            self.list_lines(seen.chunks(RUN).nth(index + 1).unwrap_or_default(), &mut lines);
            let ahead = &mut lines.iter();
            self.widen(&keys, key_depth, cells, widened);
            for part in 0..cells.len().div_ceil(COLUMNS) {
                let mut scores = [zeros; COLUMNS];
                let scalars = widened.as_ptr().cast::<f32>().add(part * COLUMNS * key_depth);
                add_products(&mut scores, queries, scalars, [1, key_depth], ahead);
                weights[part * COLUMNS..][..COLUMNS].copy_from_slice(&scores);
            }
            let weights = &mut weights[..cells.len().next_multiple_of(4)];
            weights[cells.len()..].fill([V::of(f32::NEG_INFINITY); WIDTH]);
            let mut shrink = highest;
            for (scores, (cell, is_plain)) in weights.iter_mut().zip(cells) {
                let biases = if *is_plain { zeros } else { biases(&masks, *cell) };
                for at in 0..WIDTH {
                    scores[at] = scores[at].plus(biases[at]);
                    highest[at] = highest[at].larger(scores[at]);
                }
            }
            for at in 0..WIDTH {
                shrink[at] = power_of_two(shrink[at].minus(highest[at]));
                total[at] = total[at].times(shrink[at]);
                for scores in weights.iter_mut() {
                    scores[at] = power_of_two(scores[at].minus(highest[at]));
                    total[at] = total[at].plus(scores[at]);
                }
            }
            self.widen(&values, value_depth, cells, widened);
            for (part, kept) in sums.as_chunks_mut::<COLUMNS>().0.iter_mut().enumerate() {
                let mut sums = *kept;
                for column in 0..COLUMNS {
                    for at in 0..WIDTH {
                        sums[column][at] = sums[column][at].times(shrink[at]);
                    }
                }
                let scalars = widened.as_ptr().cast::<f32>().add(part * COLUMNS);
                add_products(&mut sums, weights, scalars, [value_depth, 1], ahead);
                *kept = sums;
            }
        }
        for (index, (token, head)) in self.lanes() {
            let total = *lane(&mut total, index);
            let inverse = if total == 0.0 { 0.0 } else { total.recip() };
            let output = self.all.outputs.add((token * self.all.heads + head) * value_depth);
            for (step, vectors) in sums.iter_mut().enumerate() {
                *output.add(step) = *lane(vectors, index) * inverse;
            }
        }
    }
}
