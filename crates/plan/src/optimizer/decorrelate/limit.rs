//! A limit that applies to each group of rows.

use pilaster_data::function::{Comparison, Library};
use pilaster_data::{DType, Result, Scalar};

use crate::builder::Builder;
use crate::optimizer::calls;
use crate::{Expr, Frame, FrameBound, Plan, Var, WindowCall};

/// Rewrites a `Limit` or a top-k as a filter on row numbers.
pub(super) fn per_group(plan: &mut Plan, group: &[Var], library: &dyn Library) -> Result<()> {
    let (input, order, offset, limit) = match plan.take() {
        Plan::Limit { input, offset, limit } => (input, Vec::new(), offset, limit),
        Plan::Sort { input, keys, limit } => (input, keys, 0, limit),
        _ => unreachable!("only these nodes have a limit"),
    };
    let number = Var::new("row_number", DType::I64);
    let (function, _) = Builder::new(library).window("rowNumber", &[])?;
    let frame = Frame { start: FrameBound::Unbounded, end: FrameBound::Peers };
    let calls = vec![(number.clone(), WindowCall { function, arguments: Vec::new(), filter: None, frame })];
    let numbered = Plan::Window { input, partition: group.to_vec(), order: order.clone(), calls, ordered: true };
    let bounds = [
        limit.map(|limit| (Comparison::Le, offset.saturating_add(limit))),
        (offset > 0).then_some((Comparison::Gt, offset)),
    ];
    let tests = bounds.into_iter().flatten().map(|(comparison, rows)| {
        let rows = Expr::literal(DType::I64, Scalar::Int((rows as i128).min(i64::MAX.into())));
        calls::compare(library, comparison, (&number).into(), rows)
    });
    *plan = numbered.filtered(tests.collect::<Result<_>>()?);
    if !order.is_empty() {
        *plan = Plan::Sort { input: Box::new(plan.take()), keys: order, limit: None };
    }
    Ok(())
}
