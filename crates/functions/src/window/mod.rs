//! Window functions.

mod navigation;
mod ranking;

use std::ops::Range;

use pilaster_data::function::{Argument, BoundWindow, Function, WindowRows};
use pilaster_data::{Column, DType, Result, bail};

pub static FUNCTIONS: &[Function] = &[
    ranking::ROW_NUMBER,
    ranking::RANK,
    ranking::DENSE_RANK,
    ranking::PERCENT_RANK,
    ranking::CUME_DIST,
    ranking::NTILE,
    navigation::LAG,
    navigation::LEAD,
    navigation::FIRST_VALUE,
    navigation::LAST_VALUE,
    navigation::NTH_VALUE,
];

/// A function that needs nothing but its partitions.
fn plain(
    name: &'static str,
    inputs: Vec<DType>,
    output: DType,
    kernel: impl Fn(&WindowRows) -> Result<Column> + Send + Sync + 'static,
) -> BoundWindow {
    BoundWindow {
        name,
        inputs,
        output,
        needs_peers: false,
        needs_frames: false,
        ranking: None,
        kernel: Box::new(kernel),
    }
}

fn expect_integer(name: &str, parameter: &str, argument: &Argument) -> Result<DType> {
    if !argument.dtype.is_integer() && *argument.dtype != DType::Null {
        bail!(Type, "the {parameter} of {name} must be an integer, not {}", argument.dtype);
    }
    Ok(DType::I64)
}

/// The rows between each start and the next.
fn ranges(starts: &[u32]) -> impl Iterator<Item = Range<u32>> {
    starts.windows(2).map(|ends| ends[0]..ends[1])
}

fn row_count(rows: &WindowRows) -> usize {
    rows.partitions.last().map_or(0, |&len| len as usize)
}
