//! What the aggregates share when they bind to their arguments and give their results.

use pilaster_data::function::{Accumulator, Argument, BoundAggregate};
use pilaster_data::{Buf, Column, DType, Result, Scalar, Span, bail};

/// The usual aggregate: it reads all its arguments, skips nulls, ignores order, and gives null for no rows.
pub fn plain<A: Accumulator + 'static>(
    name: &'static str,
    inputs: Vec<DType>,
    output: DType,
    state: Vec<DType>,
    create: impl Fn() -> A + Send + Sync + 'static,
    over_frames: impl Fn(&[Column], &[Span]) -> Result<Column> + Send + Sync + 'static,
) -> BoundAggregate {
    BoundAggregate {
        name,
        reads: inputs.len(),
        inputs,
        output,
        state,
        skips_nulls: true,
        ordered: false,
        ignores_repeats: false,
        once_distinct: None,
        rolls_up_with: None,
        takes_totals: false,
        holistic: false,
        needs_counts: true,
        empty: Scalar::Null,
        takes_narrow_decimals: false,
        create: Box::new(move || Box::new(create())),
        over_frames: Box::new(over_frames),
    }
}

pub fn expect_numbers(name: &str, arguments: &[Argument]) -> Result<()> {
    match arguments.iter().map(|argument| argument.dtype).find(|dtype| !dtype.is_numeric() && **dtype != DType::Null) {
        Some(dtype) => bail!(Type, "{name} needs numbers, not {dtype}; cast the argument to a number first"),
        None => Ok(()),
    }
}

pub fn expect_boolean(name: &str, argument: &Argument) -> Result<()> {
    if !matches!(argument.dtype, DType::Bool | DType::Null) {
        bail!(Type, "{name} needs a condition, not {}; compare the value with something", argument.dtype);
    }
    Ok(())
}

/// The column, null wherever fewer than `least` rows were taken.
pub fn null_below(least: i64, counts: &[i64], column: Column) -> Result<Column> {
    if counts.iter().fold(true, |enough, &count| enough & (count >= least)) {
        return Ok(column);
    }
    Ok(column.with_validity(Some(Buf::collect(counts.iter().map(|&count| u8::from(count >= least)))?.into())))
}

pub fn lengths(spans: &[Span]) -> Result<Buf<i64>> {
    Buf::collect(spans.iter().map(|span| span.len.into()))
}
