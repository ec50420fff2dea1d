//! Integer division without the division instruction.

use pilaster_data::{Buf, Result};

/// A positive divisor with its reciprocal, so that a quotient costs one multiplication.
#[derive(Clone, Copy)]
pub struct Divisor {
    pub size: i64,
    reciprocal: u64,
    shift: u32,
}

impl Divisor {
    pub fn new(size: i64) -> Divisor {
        assert!(size > 0);
        let shift = i64::BITS - (size - 1).leading_zeros();
        Divisor { size, reciprocal: ((1_u128 << (63 + shift)) / size as u128) as u64 + 1, shift }
    }

    /// The quotient, rounded down.
    #[inline(always)]
    pub fn floor(self, value: i64) -> i64 {
        let sign = value >> 63;
        let product = u128::from(((value ^ sign) as u64) << 1) * u128::from(self.reciprocal);
        ((product >> 64) as u64 >> self.shift) as i64 ^ sign
    }

    /// The quotient of [`Divisor::floor`], and the remainder, which is never negative.
    #[inline(always)]
    pub fn split(self, value: i64) -> (i64, i64) {
        let quotient = self.floor(value);
        (quotient, value.wrapping_sub(quotient.wrapping_mul(self.size)))
    }

    /// Each value's quotient.
    pub fn divide(self, values: &[i64], rounding: Rounding) -> Result<Buf<i64>> {
        // A quotient goes up if its remainder is over a limit, which depends on the sign or on being odd.
        let (never, half, below_half) = (self.size, self.size / 2, (self.size - 1) / 2);
        let (limit, when_negative, when_odd) = match rounding {
            Rounding::Down => return Buf::collect(values.iter().map(|&value| self.floor(value))),
            Rounding::Up => (0, 0, 0),
            Rounding::TowardZero => (never, -never, 0),
            Rounding::HalfAway => (below_half, half - below_half, 0),
            Rounding::HalfEven => (half, 0, below_half - half),
        };
        Buf::collect(values.iter().map(|&value| {
            let (quotient, rest) = self.split(value);
            quotient + i64::from(rest > limit + (when_negative & value >> 63) + (when_odd & -(quotient & 1)))
        }))
    }
}

#[derive(Clone, Copy)]
pub enum Rounding {
    Down,
    Up,
    TowardZero,
    HalfAway,
    HalfEven,
}

impl Rounding {
    /// `value / step`, where the step is positive.
    pub fn divide_wide(self, value: i128, step: i128) -> i128 {
        let (quotient, rest) = (value.div_euclid(step), value.rem_euclid(step));
        let past_half = |on_tie: bool| rest > step - rest || (on_tie && rest == step - rest);
        let goes_up = match self {
            Rounding::Down => false,
            Rounding::Up => rest > 0,
            Rounding::TowardZero => rest > 0 && value < 0,
            Rounding::HalfAway => past_half(value > 0),
            Rounding::HalfEven => past_half(quotient & 1 == 1),
        };
        quotient + i128::from(goes_up)
    }
}

/// AVX2 cannot convert 64-bit integers, but one within ±2^51 can be added into the mantissa of this float.
pub const WHOLE_BASE: f64 = (3_u64 << 51) as f64;

/// Notes in `outside` a value beyond ±2^51, for which the result is junk. See [`all_small`].
#[inline(always)]
pub fn small_to_f64(outside: &mut u64, value: i64) -> f64 {
    *outside |= (value as u64).wrapping_add(1 << 51);
    f64::from_bits(WHOLE_BASE.to_bits().wrapping_add(value as u64)) - WHOLE_BASE
}

pub fn all_small(outside: u64) -> bool {
    outside >> 52 == 0
}

/// The nearest integer, or the even one of two, to a float within ±2^51.
#[inline(always)]
pub fn small_to_i64(value: f64) -> i64 {
    (value + WHOLE_BASE).to_bits().wrapping_sub(WHOLE_BASE.to_bits()) as i64
}
