//! `count`, which has no state, since the operator counts the rows of every aggregate.

use pilaster_data::function::{Accumulator, Argument, Bind, BoundAggregate, Function, Groups};
use pilaster_data::{Buf, Column, DType, Result, Scalar};

use super::binding::{lengths, plain};

pub const COUNT: Function = Function {
    name: "count",
    sql_names: &["count", "count_star"],
    parameters: &["value?"],
    summary: "The number of rows, or of values that are not null.",
    bind: Bind::Aggregate(bind),
};

fn bind(arguments: &[Argument]) -> Result<BoundAggregate> {
    let inputs = arguments.iter().map(|argument| argument.dtype.clone()).collect();
    let count =
        plain("count", inputs, DType::I64, vec![], || Count, |_, frames| Ok(Column::new(DType::I64, lengths(frames)?)));
    Ok(BoundAggregate { empty: Scalar::Int(0), rolls_up_with: Some("sum"), takes_narrow_decimals: true, ..count })
}

struct Count;

impl Accumulator for Count {
    fn resize(&mut self, _: usize) -> Result<()> {
        Ok(())
    }

    fn update(&mut self, _: Groups, _: &[Column]) -> Result<()> {
        Ok(())
    }

    fn export(&mut self, _: &[u32]) -> Result<Vec<Column>> {
        Ok(Vec::new())
    }

    fn merge(&mut self, _: &[u32], _: &[Column]) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self, _: &[u32], counts: &[i64]) -> Result<Column> {
        Ok(Column::new(DType::I64, Buf::copied(counts)?))
    }
}
