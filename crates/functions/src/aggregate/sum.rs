//! `sum`, `mean`, `prod` and `countIf`.

use pilaster_data::function::{Argument, Bind, BoundAggregate, Function};
use pilaster_data::{Buf, Column, DType, Result, Scalar};

use super::binding::{expect_boolean, expect_numbers};
use super::exact_sum::{Outcome, bind_exact};
use super::fold::{Fold, bind_fold};
use super::interval_sum::bind_intervals;

pub const SUM: Function = Function {
    name: "sum",
    sql_names: &["sum"],
    parameters: &["value"],
    summary: "The total, which is exact for integers and decimals.",
    bind: Bind::Aggregate(bind_sum),
};

pub const MEAN: Function = Function {
    name: "mean",
    sql_names: &["avg", "mean"],
    parameters: &["value"],
    summary: "The arithmetic mean of numbers, times or intervals.",
    bind: Bind::Aggregate(bind_mean),
};

pub const PROD: Function = Function {
    name: "prod",
    sql_names: &["product"],
    parameters: &["value"],
    summary: "The product, as a float.",
    bind: Bind::Aggregate(|arguments| {
        expect_numbers("prod", arguments)?;
        Ok(bind_fold::<Product>("prod", &DType::F64, totals))
    }),
};

pub const COUNT_IF: Function = Function {
    name: "countIf",
    sql_names: &["count_if", "countif"],
    parameters: &["condition"],
    summary: "The number of rows where the condition holds.",
    bind: Bind::Aggregate(|arguments| {
        expect_boolean("countIf", &arguments[0])?;
        let count = bind_exact("countIf", DType::Bool, DType::I64, Outcome::Count);
        Ok(BoundAggregate { empty: Scalar::Int(0), rolls_up_with: Some("sum"), ..count })
    }),
};

fn bind_sum(arguments: &[Argument]) -> Result<BoundAggregate> {
    let sum = match exact_input(arguments[0].dtype) {
        Some(input @ DType::Decimal { scale, .. }) => {
            bind_exact("sum", input, DType::Decimal { precision: 38, scale }, Outcome::Sum)
        }
        Some(input) => bind_exact("sum", input, DType::I64, Outcome::Sum),
        None if *arguments[0].dtype == DType::Interval => bind_intervals("sum", Outcome::Sum),
        None => {
            expect_numbers("sum", arguments)?;
            BoundAggregate { takes_totals: true, ..bind_fold::<FloatSum>("sum", &DType::F64, totals) }
        }
    };
    Ok(BoundAggregate { rolls_up_with: Some("sum"), needs_counts: false, ..sum })
}

fn bind_mean(arguments: &[Argument]) -> Result<BoundAggregate> {
    Ok(match (exact_input(arguments[0].dtype), arguments[0].dtype) {
        (Some(input), _) => bind_exact("mean", input, DType::F64, Outcome::Mean),
        (_, DType::Date) => bind_exact("mean", DType::TIMESTAMP, DType::TIMESTAMP, Outcome::Mean),
        (_, time @ (DType::Timestamp(_) | DType::Time)) => {
            bind_exact("mean", time.clone(), time.clone(), Outcome::Mean)
        }
        (_, DType::Interval) => bind_intervals("mean", Outcome::Mean),
        _ => {
            expect_numbers("mean", arguments)?;
            let mean = bind_fold::<FloatSum>("mean", &DType::F64, |mut sums, counts, dtype| {
                sums.iter_mut().zip(counts).for_each(|(sum, &count)| *sum /= count as f64);
                Ok(Column::new(dtype, sums))
            });
            BoundAggregate { takes_totals: true, ..mean }
        }
    })
}

/// The type in which a number that is summed exactly is read.
fn exact_input(dtype: &DType) -> Option<DType> {
    match dtype {
        DType::Null | DType::I8 | DType::I16 | DType::I32 | DType::U8 | DType::U16 => Some(DType::I32),
        DType::I64 | DType::U32 => Some(DType::I64),
        DType::U64 => Some(DType::Decimal { precision: 20, scale: 0 }),
        DType::Bool | DType::Decimal { .. } => Some(dtype.clone()),
        _ => None,
    }
}

fn totals(totals: Buf<f64>, _: &[i64], dtype: DType) -> Result<Column> {
    Ok(Column::new(dtype, totals))
}

struct FloatSum;

impl Fold for FloatSum {
    type Value = f64;
    type Total = f64;
    const IDENTITY: f64 = 0.0;

    #[inline(always)]
    fn lift(value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn combine(a: f64, b: f64) -> f64 {
        a + b
    }
}

struct Product;

impl Fold for Product {
    type Value = f64;
    type Total = f64;
    const IDENTITY: f64 = 1.0;

    #[inline(always)]
    fn lift(value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn combine(a: f64, b: f64) -> f64 {
        a * b
    }
}
