//! Rows written out in the query.

use pilaster_data::{Batch, Column, Result, Scalar};
use pilaster_plan::{Expr, Var};

use crate::pipeline::{Morsels, Stream};
use crate::program::PassBuilder;
use crate::scheduler::Job;

pub fn open<'a>(job: &Job, vars: &[Var], rows: &[Vec<Expr>]) -> Result<Stream<'a>> {
    let column = |(index, var): (usize, &Var)| {
        Column::from_scalars(&var.dtype, &rows.iter().map(|row| evaluate(&row[index])).collect::<Result<Vec<_>>>()?)
    };
    let columns = vars.iter().enumerate().map(column).collect::<Result<_>>()?;
    Ok(Stream::new(Morsels::of(job, Batch::new(columns, rows.len())), vars.to_vec()))
}

fn evaluate(expr: &Expr) -> Result<Scalar> {
    if let Some(value) = expr.as_literal() {
        return Ok(value.clone());
    }
    let pass = PassBuilder::over(&[]).computing([expr])?;
    Ok(pass.runner().run(&Batch::new(Vec::new(), 1))?.columns[0].scalar_at(0))
}
