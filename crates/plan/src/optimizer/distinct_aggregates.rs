//! Computes aggregates of distinct values in two levels: the first finds each group's values, the second is plain.
//!
//! One table of pairs is far cheaper than a set for every group.

use pilaster_data::Result;
use pilaster_data::function::Library;

use crate::builder::Builder;
use crate::{AggregateCall, Expr, Plan};

pub(super) fn apply(plan: &mut Plan, library: &dyn Library) -> Result<()> {
    plan.try_walk_up(&mut |node| {
        let Plan::Aggregate { input, keys, aggregates, .. } = node else { return Ok(()) };
        let Some((_, costly)) = aggregates.iter().find(|(_, call)| call.function.once_distinct.is_some()) else {
            return Ok(());
        };
        let [argument] = &costly.arguments[..] else { return Ok(()) };
        let fits = |call: &AggregateCall| {
            call.function.ignores_repeats
                && !call.function.ordered
                && call.filter.is_none()
                && call.arguments == costly.arguments
        };
        if !aggregates.iter().all(|(_, call)| fits(call)) {
            return Ok(());
        }
        let value = argument.to_var("value");
        let mut pair_keys = Vec::with_capacity(keys.len() + 1);
        for (var, expr) in keys {
            let inner = var.renewed();
            pair_keys.push((inner.clone(), std::mem::replace(expr, Expr::Column(inner))));
        }
        pair_keys.push((value.clone(), argument.clone()));
        for (_, call) in aggregates {
            match call.function.once_distinct {
                Some(plain) => *call = Builder::new(library).aggregate(plain, vec![(&value).into()])?,
                None => call.arguments = vec![(&value).into()],
            }
        }
        **input =
            Plan::Aggregate { input: Box::new(input.take()), keys: pair_keys, aggregates: Vec::new(), ordered: false };
        Ok(())
    })
}
