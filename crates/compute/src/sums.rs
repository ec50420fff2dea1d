//! Sums several columns of a block by group at once. A row's values form one vector, so it costs one addition in
//! memory rather than one for each column.

use pilaster_data::{Buf, Column, DType, Result};

/// Beyond this, the totals of four columns no longer stay in the first-level cache.
const MAX_GROUPS: usize = 512;
/// Integers are added as floats, which is exact for this many rows of 38 bits and a sign.
const MAX_ROWS: usize = 1 << 14;

/// Whether a block, whose groups are below `domain`, is long and mixed enough for [`sum_together`] to pay.
pub fn is_worth_summing_together(groups: &[u32], domain: usize) -> bool {
    let is_run = |start: usize| groups[start..].iter().take(32).all(|&group| group == groups[start]);
    domain <= MAX_GROUPS
        && ((8 * domain).max(512)..=MAX_ROWS).contains(&groups.len())
        && !(is_run(0) && is_run(groups.len() / 2))
}

/// Each group's total of each column, as `f64` or `i64`, and then its number of rows. The columns hold `f64`, `i64`,
/// `i32` or booleans, and their nulls are ignored. `None` if an integer is too large, or the CPU has no such vectors.
pub fn sum_together(groups: &[u32], domain: usize, columns: &[&Column]) -> Result<Option<Vec<Column>>> {
    let Some(mut lanes) = columns.iter().map(|column| Lane::of(column)).collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };
    lanes.push(Lane::Ones);
    // Neighbouring rows often share a group, and four copies of the totals keep them from waiting on each other.
    let (copies, apart) = if domain <= MAX_GROUPS / 4 { (4, MAX_GROUPS / 4) } else { (1, 0) };
    let mut results = Vec::with_capacity(lanes.len());
    for lanes in lanes.chunks(4) {
        let mut totals = Aligned([[0.0; 4]; MAX_GROUPS]);
        if !add_rows(groups, lanes, apart, &mut totals.0) {
            return Ok(None);
        }
        for (at, lane) in lanes.iter().enumerate() {
            let sums = (0..domain).map(|group| (0..copies).map(|copy| totals.0[group + copy * apart][at]).sum::<f64>());
            results.push(match lane {
                Lane::Floats(_) => Column::new(DType::F64, Buf::collect(sums)?),
                _ => Column::new(DType::I64, Buf::collect(sums.map(|sum| sum as i64))?),
            });
        }
    }
    Ok(Some(results))
}

type Totals = [[f64; 4]; MAX_GROUPS];

#[repr(align(32))]
struct Aligned<T>(T);

#[derive(Clone, Copy)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
enum Lane<'a> {
    Floats(&'a [f64]),
    Longs(&'a [i64]),
    Ints(&'a [i32]),
    Flags(&'a [u8]),
    Ones,
}

impl Lane<'_> {
    fn of(column: &Column) -> Option<Lane<'_>> {
        Some(match (column.dtype(), column.width()) {
            (DType::F64, _) => Lane::Floats(column.values()),
            (DType::I64 | DType::Decimal { .. }, 8) => Lane::Longs(column.values()),
            (DType::I32, _) => Lane::Ints(column.values()),
            (DType::Bool, _) => Lane::Flags(column.values()),
            _ => return None,
        })
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn add_rows(_: &[u32], _: &[Lane], _: usize, _: &mut Totals) -> bool {
    false
}

/// Whether the totals are exact. Their copies lie `apart`.
#[cfg(target_arch = "x86_64")]
fn add_rows(groups: &[u32], lanes: &[Lane], apart: usize, totals: &mut Totals) -> bool {
    crate::simd::level().as_avx2().is_some_and(|level| avx2::add_rows(level, groups, lanes, apart, totals))
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::{_mm256_add_pd, _mm256_permute2f128_pd, _mm256_unpackhi_pd, _mm256_unpacklo_pd};

    use bytemuck::cast;

    use super::{Aligned, Lane, MAX_GROUPS, Totals};
    use crate::simd::prefetch;

    /// The rows that are converted to floats at a time.
    const TILE: usize = 128;
    const INTEGER_LIMIT: u64 = 1 << 38;
    /// An integer below this can be put into its mantissa.
    const BASE: f64 = (1_u64 << 52) as f64;

    #[inline(always)]
    fn convert<T: Copy>(values: &[T], tile: &mut [f64; TILE], mut to_float: impl FnMut(T) -> f64) {
        // Memory delivers a later tile while this one is added.
        for line in 0..size_of::<[T; TILE]>() / 64 {
            prefetch(values, 2 * TILE + line * 64 / size_of::<T>());
        }
        for (float, &value) in tile.iter_mut().zip(values) {
            *float = to_float(value);
        }
    }

    fearless_simd::kernel!(
        pub fn add_rows(avx2: Avx2, groups: &[u32], lanes: &[Lane<'_>], apart: usize, totals: &mut Totals) -> bool {
            let (mut tiles, mut all_bits) = (Aligned([[1.0; TILE]; 4]), 0);
            for (start, groups) in (0..).step_by(TILE).zip(groups.chunks(TILE)) {
                for (lane, tile) in lanes.iter().zip(&mut tiles.0) {
                    match *lane {
                        Lane::Floats(values) => convert(&values[start..], tile, |value| value),
                        Lane::Longs(values) => convert(&values[start..], tile, |value| {
                            let raised = (value as u64).wrapping_add(INTEGER_LIMIT);
                            all_bits |= raised;
                            f64::from_bits(raised | BASE.to_bits()) - (BASE + INTEGER_LIMIT as f64)
                        }),
                        Lane::Ints(values) => convert(&values[start..], tile, f64::from),
                        Lane::Flags(values) => convert(&values[start..], tile, f64::from),
                        Lane::Ones => {}
                    }
                }
                let (quads, rest) = groups.as_chunks::<4>();
                for (index, quad) in quads.iter().enumerate() {
                    let four = |lane: usize| cast(tiles.0[lane].as_chunks::<4>().0[index % (TILE / 4)]);
                    let even = [_mm256_unpacklo_pd(four(0), four(1)), _mm256_unpacklo_pd(four(2), four(3))];
                    let odd = [_mm256_unpackhi_pd(four(0), four(1)), _mm256_unpackhi_pd(four(2), four(3))];
                    let rows = [
                        _mm256_permute2f128_pd::<0x20>(even[0], even[1]),
                        _mm256_permute2f128_pd::<0x20>(odd[0], odd[1]),
                        _mm256_permute2f128_pd::<0x31>(even[0], even[1]),
                        _mm256_permute2f128_pd::<0x31>(odd[0], odd[1]),
                    ];
                    for copy in 0..4 {
                        let total = &mut totals[(quad[copy] as usize + copy * apart) % MAX_GROUPS];
                        *total = cast(_mm256_add_pd(cast(*total), rows[copy]));
                    }
                }
                for (row, &group) in (4 * quads.len()..).zip(rest) {
                    (0..4).for_each(|lane| totals[group as usize][lane] += tiles.0[lane][row]);
                }
            }
            all_bits < 2 * INTEGER_LIMIT
        }
    );
}
