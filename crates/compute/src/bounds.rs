//! The least and greatest of stored integers.

use pilaster_data::{Column, Native, Summary, Zone, with_native};

use crate::simd::vectorized;

/// With no values, `min` is above `max`.
pub fn measure<T: Native>(values: &[T], validity: Option<&[u8]>) -> Zone {
    let widen =
        |(min, max): (T, T), low: T, high: T| (if low < min { low } else { min }, if high > max { high } else { max });
    let (min, max) = vectorized(
        #[inline(always)]
        || {
            let mut bounds = (T::MAX, T::MIN);
            match validity {
                None => values.iter().for_each(|&value| bounds = widen(bounds, value, value)),
                Some(validity) => values.iter().zip(validity).for_each(|(&value, &valid)| {
                    let (low, high) = if valid != 0 { (value, value) } else { (T::MAX, T::MIN) };
                    bounds = widen(bounds, low, high);
                }),
            }
            bounds
        },
    );
    Zone { min: min.to_i64(), max: max.to_i64() }
}

/// Whether the slots are integers that an `i64` holds.
pub fn has_bounds(column: &Column) -> bool {
    use pilaster_data::Physical::*;
    matches!(column.dtype().physical(), Some(I8 | I16 | I32 | I64 | U8 | U16 | U32))
}

/// Exact bounds of the values that are not null, if there are any. The column [`has_bounds`].
pub fn exact(column: &Column) -> Option<Zone> {
    let validity = column.validity().map(|validity| &validity[..]);
    let zone = with_native!(column.dtype().physical()?, T => measure::<T>(column.values(), validity));
    (zone.min <= zone.max).then_some(zone)
}

/// Bounds that may be loose, but cost nothing after the first time that the stored column is asked.
pub fn cached(column: &Column) -> Option<Zone> {
    summary(column).map(|summary| summary.bounds)
}

/// Whether a stored column is known to be integers in ascending order, without nulls.
pub fn is_ascending(column: &Column) -> bool {
    // Most columns are ruled out by their first rows, before the rest is measured.
    let ascends = |column: &Column| summary(column).is_some_and(|summary| summary.ascending);
    column.validity().is_none() && ascends(&column.slice(0..column.len().min(1))) && ascends(column)
}

fn ascends<T: Native>(values: &[T]) -> bool {
    const RUN: usize = 256;
    vectorized(
        #[inline(always)]
        || {
            let mut runs = values.chunks(RUN).zip(values[1..].chunks(RUN));
            runs.all(
                #[inline(always)]
                |(run, later)| run.iter().zip(later).fold(true, |all, (a, b)| all & (a <= b)),
            )
        },
    )
}

fn summary(column: &Column) -> Option<Summary> {
    let physical = column.dtype().physical().filter(|_| has_bounds(column))?;
    with_native!(physical, T => column.slots().cached_summary::<T>(|values| match values {
        [first, .., last] if ascends(values) => Summary { bounds: Zone { min: first.to_i64(), max: last.to_i64() }, ascending: true },
        _ => Summary { bounds: measure(values, None), ascending: values.len() < 2 },
    }))
}
