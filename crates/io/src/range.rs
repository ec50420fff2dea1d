//! Whether a file or row group can hold rows that a scan wants.

use std::cmp::Ordering;
use std::ops::Bound;

use pilaster_data::Scalar;
use pilaster_data::source::ColumnRange;

/// False only if no value from `min` to `max` is in the range.
pub(crate) fn overlaps(range: &ColumnRange, min: &Scalar, max: &Scalar) -> bool {
    let beyond = |value: &Scalar, bound: &Bound<Scalar>, side: Ordering| match bound {
        Bound::Included(bound) => compare(value, bound) == Some(side),
        Bound::Excluded(bound) => compare(value, bound).is_some_and(|order| order != side.reverse()),
        Bound::Unbounded => false,
    };
    !beyond(max, &range.low, Ordering::Less) && !beyond(min, &range.high, Ordering::Greater)
}

fn compare(a: &Scalar, b: &Scalar) -> Option<Ordering> {
    match (a, b) {
        (Scalar::Bool(a), Scalar::Bool(b)) => Some(a.cmp(b)),
        (Scalar::Int(a), Scalar::Int(b)) => Some(a.cmp(b)),
        (Scalar::Float(a), Scalar::Float(b)) => a.partial_cmp(b),
        (Scalar::Text(a), Scalar::Text(b)) => Some(a.cmp(b)),
        (Scalar::Bytes(a), Scalar::Bytes(b)) => Some(a.cmp(b)),
        _ => None,
    }
}
