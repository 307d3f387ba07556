//! The few vector operations that the kernel needs, for each instruction set.
//!
//! Every method is inlined into a function that enables its instructions, and is unsafe only for that reason and for
//! the pointers that it is given.
#![expect(unsafe_op_in_unsafe_fn, reason = "each body is one or two intrinsics")]

use std::arch::x86_64::*;

/// A vector of 32-bit lanes, one for each row. Floats are held as their bits.
pub(crate) trait Lanes: Copy {
    const ROWS: usize;
    /// Whether [`Self::dot`] sums in 16 bits, so that it must be scaled before it overflows.
    const NARROW: bool;
    /// Four times this many sums leave enough registers for their operands.
    const TILE_VECTORS: usize;
    /// With more tokens than this, unpacking a panel pays. The product for fewer has 256-bit vectors on every CPU.
    const FEW_TOKENS: usize;

    unsafe fn splat(value: i32) -> Self;
    #[inline(always)]
    unsafe fn of(value: f32) -> Self {
        Self::splat(value.to_bits().cast_signed())
    }
    /// The floats that stand at `first` at half precision.
    unsafe fn halves(first: *const u16) -> Self;
    /// The four words at `first` in each of the rows, which are `stride` apart.
    unsafe fn columns(first: *const u8, stride: usize) -> [Self; 4];
    unsafe fn and(self, mask: u32) -> Self;
    unsafe fn or(self, other: Self) -> Self;
    unsafe fn left(self, bits: i32) -> Self;
    unsafe fn right(self, bits: i32) -> Self;
    unsafe fn right_signed(self, bits: i32) -> Self;
    /// The float that the low 16 bits hold at half precision.
    unsafe fn half(self) -> Self;
    unsafe fn float(self) -> Self;
    /// The integer that is nearest to a float.
    unsafe fn nearest(self) -> Self;
    unsafe fn plus_integer(self, value: i32) -> Self;
    unsafe fn plus(self, other: Self) -> Self;
    unsafe fn minus(self, other: Self) -> Self;
    unsafe fn larger(self, other: Self) -> Self;
    unsafe fn times(self, other: Self) -> Self;
    unsafe fn plus_product(self, a: Self, b: Self) -> Self;
    /// Adds the products of two pairs of 16-bit integers.
    unsafe fn plus_pairs(self, a: Self, b: Self) -> Self;
    /// The sum of the products of four unsigned and four signed bytes.
    unsafe fn dot(weights: Self, values: Self) -> Self;
    unsafe fn plus_dot(self, weights: Self, values: Self) -> Self;
    /// An integer in the form that [`Self::plus_scaled`] takes.
    unsafe fn as_scale(self) -> Self;
    unsafe fn plus_scaled(self, dots: Self, scale: Self) -> Self;
    /// What [`Self::plus_scaled`] has summed, as a float.
    unsafe fn total(self) -> Self;
}

/// Every lane gets the four bytes at `index`.
#[inline(always)]
pub(crate) unsafe fn word<V: Lanes, T>(of: &[T], index: usize) -> V {
    V::splat(of.as_ptr().cast::<i32>().add(index).read())
}

macro_rules! methods {
    ($($name:ident($($parameters:tt)*) $body:block)*) => {
        $(#[inline(always)] unsafe fn $name($($parameters)*) -> Self $body)*
    };
}

/// Methods that take two vectors of floats.
macro_rules! of_floats {
    ($floats:ident $bits:ident: $($name:ident $intrinsic:ident),*) => {
        methods! { $($name(self, other: Self) { $bits($intrinsic($floats(self), $floats(other))) })* }
    };
}

#[inline(always)]
unsafe fn two_rows(first: *const u8, apart: usize) -> __m256i {
    _mm256_loadu2_m128i(first.add(apart).cast(), first.cast())
}

/// Has a sum computed here. The compiler would otherwise regroup a tile's sums, and run out of registers.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn settled(mut sum: __m256i) -> __m256i {
    std::arch::asm!("/* {0} */", inout(ymm_reg) sum, options(nomem, nostack, preserves_flags));
    sum
}

impl Lanes for __m512i {
    const ROWS: usize = 16;
    const NARROW: bool = false;
    const TILE_VECTORS: usize = 4;
    const FEW_TOKENS: usize = 3;

    #[inline(always)]
    unsafe fn columns(first: *const u8, stride: usize) -> [Self; 4] {
        let mut rows = [Self::splat(0); 4];
        for row in 0..4 {
            let low = two_rows(first.add(row * stride), 4 * stride);
            let high = two_rows(first.add((row + 8) * stride), 4 * stride);
            rows[row] = _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
        }
        let a = _mm512_unpacklo_epi32(rows[0], rows[1]);
        let b = _mm512_unpacklo_epi32(rows[2], rows[3]);
        let c = _mm512_unpackhi_epi32(rows[0], rows[1]);
        let d = _mm512_unpackhi_epi32(rows[2], rows[3]);
        [
            _mm512_unpacklo_epi64(a, b),
            _mm512_unpackhi_epi64(a, b),
            _mm512_unpacklo_epi64(c, d),
            _mm512_unpackhi_epi64(c, d),
        ]
    }

    of_floats!(_mm512_castsi512_ps _mm512_castps_si512: plus _mm512_add_ps, minus _mm512_sub_ps, larger _mm512_max_ps, times _mm512_mul_ps);

    methods! {
        splat(value: i32) { _mm512_set1_epi32(value) }
        and(self, mask: u32) { _mm512_and_si512(self, Self::splat(mask.cast_signed())) }
        or(self, other: Self) { _mm512_or_si512(self, other) }
        left(self, bits: i32) { _mm512_sllv_epi32(self, Self::splat(bits)) }
        right(self, bits: i32) { _mm512_srlv_epi32(self, Self::splat(bits)) }
        right_signed(self, bits: i32) { _mm512_srav_epi32(self, Self::splat(bits)) }
        half(self) { _mm512_castps_si512(_mm512_cvtph_ps(_mm512_cvtepi32_epi16(self))) }
        float(self) { _mm512_castps_si512(_mm512_cvtepi32_ps(self)) }
        halves(first: *const u16) { _mm512_castps_si512(_mm512_cvtph_ps(_mm256_loadu_si256(first.cast()))) }
        nearest(self) { _mm512_cvtps_epi32(_mm512_castsi512_ps(self)) }
        plus_integer(self, value: i32) { _mm512_add_epi32(self, Self::splat(value)) }
        plus_product(self, a: Self, b: Self) {
            let sum = _mm512_fmadd_ps(_mm512_castsi512_ps(a), _mm512_castsi512_ps(b), _mm512_castsi512_ps(self));
            _mm512_castps_si512(sum)
        }
        plus_pairs(self, a: Self, b: Self) { _mm512_dpwssd_epi32(self, a, b) }
        dot(weights: Self, values: Self) { Self::splat(0).plus_dot(weights, values) }
        plus_dot(self, weights: Self, values: Self) { _mm512_dpbusd_epi32(self, weights, values) }
        as_scale(self) { self.float() }
        plus_scaled(self, dots: Self, scale: Self) { self.plus_product(dots.float(), scale) }
        total(self) { self }
    }
}

impl Lanes for __m256i {
    const ROWS: usize = 8;
    const NARROW: bool = true;
    const TILE_VECTORS: usize = 2;
    const FEW_TOKENS: usize = 8;

    #[inline(always)]
    unsafe fn columns(first: *const u8, stride: usize) -> [Self; 4] {
        let mut rows = [Self::splat(0); 4];
        for row in 0..4 {
            rows[row] = two_rows(first.add(row * stride), 4 * stride);
        }
        let a = _mm256_unpacklo_epi32(rows[0], rows[1]);
        let b = _mm256_unpacklo_epi32(rows[2], rows[3]);
        let c = _mm256_unpackhi_epi32(rows[0], rows[1]);
        let d = _mm256_unpackhi_epi32(rows[2], rows[3]);
        [
            _mm256_unpacklo_epi64(a, b),
            _mm256_unpackhi_epi64(a, b),
            _mm256_unpacklo_epi64(c, d),
            _mm256_unpackhi_epi64(c, d),
        ]
    }

    of_floats!(_mm256_castsi256_ps _mm256_castps_si256: plus _mm256_add_ps, minus _mm256_sub_ps, larger _mm256_max_ps, times _mm256_mul_ps);

    methods! {
        splat(value: i32) { _mm256_set1_epi32(value) }
        and(self, mask: u32) { _mm256_and_si256(self, Self::splat(mask.cast_signed())) }
        or(self, other: Self) { _mm256_or_si256(self, other) }
        left(self, bits: i32) { _mm256_sllv_epi32(self, Self::splat(bits)) }
        right(self, bits: i32) { _mm256_srlv_epi32(self, Self::splat(bits)) }
        right_signed(self, bits: i32) { _mm256_srav_epi32(self, Self::splat(bits)) }
        half(self) {
            let low = self.and(0xffff);
            let packed = _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
            _mm256_castps_si256(_mm256_cvtph_ps(packed))
        }
        float(self) { _mm256_castps_si256(_mm256_cvtepi32_ps(self)) }
        halves(first: *const u16) { _mm256_castps_si256(_mm256_cvtph_ps(_mm_loadu_si128(first.cast()))) }
        nearest(self) { _mm256_cvtps_epi32(_mm256_castsi256_ps(self)) }
        plus_integer(self, value: i32) { _mm256_add_epi32(self, Self::splat(value)) }
        plus_product(self, a: Self, b: Self) {
            let sum = _mm256_fmadd_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), _mm256_castsi256_ps(self));
            _mm256_castps_si256(sum)
        }
        plus_pairs(self, a: Self, b: Self) { _mm256_add_epi32(self, _mm256_madd_epi16(a, b)) }
        dot(weights: Self, values: Self) { settled(_mm256_maddubs_epi16(weights, values)) }
        plus_dot(self, weights: Self, values: Self) { settled(_mm256_add_epi16(self, _mm256_maddubs_epi16(weights, values))) }
        as_scale(self) { self.and(0xffff).or(self.left(16)) }
        plus_scaled(self, dots: Self, scale: Self) { settled(self.plus_pairs(dots, scale)) }
        total(self) { self.float() }
    }
}
