//! Window functions.

mod navigation;
mod ranking;

use std::ops::Range;

use pilaster_data::function::{Argument, BoundWindow, Function, WindowRows};
use pilaster_data::{Buf, Column, DType, Result, bail};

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

/// Each run of rows from one start to the next that has wanted rows: its number, all its rows, and those wanted.
fn runs<'a>(starts: &'a [u32], wanted: &Range<usize>) -> impl Iterator<Item = (usize, Range<u32>, Range<u32>)> + 'a {
    let (start, end) = (wanted.start as u32, wanted.end as u32);
    let first = starts.partition_point(|&run| run <= start).saturating_sub(1);
    let runs = (first..).zip(starts[first..].windows(2)).take_while(move |(_, run)| run[0] < end);
    runs.map(move |(number, run)| (number, run[0]..run[1], run[0].max(start)..run[1].min(end)))
}

/// A value for each wanted row, given its partition.
fn map_rows<T>(rows: &WindowRows, value: impl Fn(u32, &Range<u32>) -> T) -> Result<Buf<T>> {
    let mut values = Buf::with_capacity(rows.wanted.len())?;
    for (_, partition, wanted) in runs(rows.partitions, &rows.wanted) {
        values.extend(wanted.map(|row| value(row, &partition)))?;
    }
    Ok(values)
}
