//! Exponentials, logarithms and trigonometry without branches or tables, so that loops over them vectorise.
//!
//! Each reduces its argument and sums a Taylor series. It gives NaN for an argument that it does not cover, which the
//! caller then passes to the maths library. No multiply-add is fused, so every CPU gives the same result.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, LOG2_E, SQRT_2};
use std::hint::select_unpredictable as select;

use crate::division::WHOLE_BASE;

/// A constant as a part with a short mantissa, whose products with other short numbers are exact, and the rest.
type Split = (f64, f64);

const LN_2: Split = (0.6931471803691238, 1.9082149292705877e-10);
const QUARTER_PI: Split = (0.7853981633974456, 2.6951514290790595e-15);
const HALF_PI: [f64; 3] = [1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21];
const SIGN: u64 = 1 << 63;

/// The logarithms of 2 and of e, to some base.
pub struct Base(Split, Split);

pub const BASE_E: Base = Base(LN_2, (1.0, 0.0));
pub const BASE_2: Base = Base((1.0, 0.0), (1.442695040255785, 6.331784189566044e-10));
pub const BASE_10: Base =
    Base((0.3010299955494702, 1.1451100898021838e-10), (0.43429448176175356, 1.414982685385801e-10));

/// The reciprocals of `first`, `first + step` and so on, or of their factorials.
const fn reciprocals<const N: usize>(first: u64, step: u64, of_factorials: bool) -> [f64; N] {
    let (mut terms, mut at) = ([0.0; N], 0);
    while at < N {
        let mut factor = first + at as u64 * step;
        let mut product = factor;
        while of_factorials && factor > 1 {
            factor -= 1;
            product *= factor;
        }
        terms[at] = 1.0 / product as f64;
        at += 1;
    }
    terms
}

/// The sum of `terms[i] * x^i`, for an even number of terms. Two chains halve the wait for each step.
#[inline(always)]
fn series<const N: usize>(x: f64, terms: [f64; N]) -> f64 {
    let (square, mut even, mut odd) = (x * x, terms[N - 2], terms[N - 1]);
    for pair in (0..N / 2 - 1).rev() {
        (even, odd) = (even * square + terms[2 * pair], odd * square + terms[2 * pair + 1]);
    }
    even + odd * x
}

#[inline(always)]
fn only_if(covered: bool, value: f64) -> f64 {
    select(covered, value, f64::NAN)
}

/// The nearest whole number, and bits that end in it.
#[inline(always)]
fn nearest(x: f64) -> (f64, u64) {
    (x + WHOLE_BASE - WHOLE_BASE, (x + WHOLE_BASE).to_bits())
}

#[inline(always)]
fn leading_bits(x: f64, bits: u32) -> f64 {
    f64::from_bits(x.to_bits() & u64::MAX << (53 - bits))
}

#[inline(always)]
fn flip_sign(x: f64, sign: u64) -> f64 {
    f64::from_bits(x.to_bits() ^ (sign & SIGN))
}

/// A power of two and a small number, such that e^x is `power * (1 + small)`.
#[inline(always)]
fn exp_parts(x: f64) -> (f64, f64) {
    let (twos, bits) = nearest(x * LOG2_E);
    let (high, low) = (x - twos * LN_2.0, twos * LN_2.1);
    let rest = high - low;
    let small = high + (rest * rest * series(rest, const { reciprocals::<12>(2, 1, true) }) - low);
    (only_if(x.abs() < 708.0, f64::from_bits(bits.wrapping_add(1023) << 52)), small)
}

#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let (power, small) = exp_parts(x);
    power * (1.0 + small)
}

#[inline(always)]
fn exp_minus_one(x: f64) -> f64 {
    let (power, small) = exp_parts(x);
    power * small + (power - 1.0)
}

#[inline(always)]
pub fn sinh(x: f64) -> f64 {
    let grown = exp_minus_one(x.abs());
    (0.5 * (grown + grown / (grown + 1.0))).copysign(x)
}

#[inline(always)]
pub fn cosh(x: f64) -> f64 {
    let power = exp(x.abs());
    0.5 * power + 0.5 / power
}

#[inline(always)]
pub fn tanh(x: f64) -> f64 {
    let grown = exp_minus_one(select(x.abs() > 20.0, 40.0, 2.0 * x.abs()));
    (grown / (grown + 2.0)).copysign(x)
}

/// Carried in two floats up to the last addition, so that a power of the base gives a whole number.
#[inline(always)]
pub fn log(x: f64, Base(of_two, of_e): Base) -> f64 {
    // x is 2^twos times a number from √½ to √2.
    let exponent = x.to_bits().wrapping_add(1_f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let twos = f64::from_bits(WHOLE_BASE.to_bits() + exponent) - (WHOLE_BASE + 1023.0);
    let step = f64::from_bits(x.to_bits().wrapping_sub(exponent.wrapping_sub(1023) << 52)) - 1.0;
    // The logarithm of 1 + step is twice the inverse hyperbolic tangent of this ratio.
    let (ratio, half_square) = (step / (2.0 + step), 0.5 * step * step);
    let tail = 2.0 * ratio * ratio * series(ratio * ratio, const { reciprocals::<10>(3, 2, false) });
    let high = leading_bits(step - half_square, 21);
    let low = step - high - half_square + ratio * (half_square + tail);
    let (whole, part) = (twos * of_two.0, high * of_e.0);
    let sum = whole + part;
    let lost = twos * of_two.1 + (high + low) * of_e.1 + low * of_e.0 + (whole - sum + part);
    only_if((f64::MIN_POSITIVE..=f64::MAX).contains(&x), sum + lost)
}

#[inline(always)]
fn ln_one_plus(x: f64) -> f64 {
    let sum = 1.0 + x;
    log(sum, BASE_E) + (x - (sum - 1.0)) / sum
}

#[inline(always)]
pub fn asinh(x: f64) -> f64 {
    ln_one_plus(x.abs() + x * x / (1.0 + (1.0 + x * x).sqrt())).copysign(x)
}

#[inline(always)]
pub fn acosh(x: f64) -> f64 {
    only_if(x >= 1.0, ln_one_plus((x - 1.0) + ((x - 1.0) * (x + 1.0)).sqrt()))
}

#[inline(always)]
pub fn atanh(x: f64) -> f64 {
    (0.5 * ln_one_plus(2.0 * x.abs() / (1.0 - x.abs()))).copysign(x)
}

/// Corrects an estimate so short that its cube is exact, which makes the root of a cube exact too.
#[inline(always)]
pub fn cbrt(x: f64) -> f64 {
    // A third of a float's bits, with the exponent's bias put back, is within 6% of its cube root.
    let (size, upper) = (x.abs(), (x.abs().to_bits() >> 32) as u32);
    let mut root = f64::from_bits(u64::from(upper / 3 + (682 << 20)) << 32);
    for _ in 0..2 {
        let cube = root * root * root;
        root *= (cube + 2.0 * size) / (2.0 * cube + size);
    }
    let root = leading_bits(root, 17);
    let excess = (size - root * root * root) / (root * root * root);
    let growth = excess * series(excess, [1.0 / 3.0, -1.0 / 9.0, 5.0 / 81.0, -10.0 / 243.0]);
    only_if((size > 1e-290) & (size < 1e290), (root + root * growth).copysign(x))
}

#[inline(always)]
pub fn sin_cos(x: f64) -> (f64, f64) {
    let (turns, quadrant) = nearest(x.abs() * FRAC_2_PI);
    let (near, step) = (only_if(x.abs() < 1e5, x.abs()) - turns * HALF_PI[0], turns * HALF_PI[1]);
    let tail = near - (near - step) - step - turns * HALF_PI[2];
    let angle = near - step + tail;
    let (lost, square) = (near - step - angle + tail, angle * angle);
    let rough_cos = 1.0 - 0.5 * square;
    let sin = angle + (lost * rough_cos - angle * square * series(-square, const { reciprocals::<8>(3, 2, true) }));
    let cos_tail = square * square * series(-square, const { reciprocals::<8>(4, 2, true) }) - angle * lost;
    let cos = rough_cos + (1.0 - rough_cos - 0.5 * square + cos_tail);
    let swapped = quadrant & 1 == 1;
    (
        flip_sign(select(swapped, cos, sin), quadrant << 62 ^ x.to_bits()),
        flip_sign(select(swapped, sin, cos), quadrant.wrapping_add(1) << 62),
    )
}

#[inline(always)]
pub fn atan2(y: f64, x: f64) -> f64 {
    let steep = y.abs() > x.abs();
    let (short, long) = (select(steep, x.abs(), y.abs()), select(steep, y.abs(), x.abs()));
    // The angle is measured from the nearest multiple of π/4, and then reflected into its octant.
    let diagonal = short > (SQRT_2 - 1.0) * long;
    let slope = select(diagonal, short - long, short) / select(diagonal, short + long, long);
    let tail = slope * slope * slope * series(-slope * slope, const { reciprocals::<20>(3, 2, false) });
    let mut eighths = select(diagonal, 1.0, 0.0);
    eighths = select(steep, 2.0 - eighths, eighths);
    eighths = select(x < 0.0, 4.0 - eighths, eighths);
    let sign = select(steep != (x < 0.0), SIGN, 0);
    let angle = (eighths * QUARTER_PI.0 + flip_sign(slope, sign)) + (eighths * QUARTER_PI.1 - flip_sign(tail, sign));
    only_if(long < 1e300, angle.copysign(y))
}

/// The cosine of the angle whose sine is `x`, and the reverse.
#[inline(always)]
pub fn other_leg(x: f64) -> f64 {
    ((1.0 - x) * (1.0 + x)).sqrt()
}
