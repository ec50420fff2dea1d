//! Moves limits down, and makes a sort under one a top-k.

use pilaster_data::Result;
use pilaster_data::function::Library;

use crate::{JoinKind, Plan};

pub(super) fn apply(plan: &mut Plan, _: &dyn Library) -> Result<()> {
    plan.walk_down(&mut |node| {
        while let Plan::Limit { input, offset, limit } = node {
            let (offset, limit) = (*offset, *limit);
            let end = limit.map(|limit| limit.saturating_add(offset));
            match &mut **input {
                _ if limit == Some(0) => *node = Plan::empty(input.output()),
                _ if limit.is_none() && offset == 0 => *node = input.take(),
                Plan::Project { input, columns } => {
                    *node =
                        Plan::Limit { input: Box::new(input.take()), offset, limit }.projected(std::mem::take(columns));
                }
                Plan::Limit { input, offset: skipped, limit: kept } => {
                    let limit = least(limit, kept.map(|kept| kept.saturating_sub(offset)));
                    *node =
                        Plan::Limit { input: Box::new(input.take()), offset: offset.saturating_add(*skipped), limit };
                }
                Plan::Sort { limit: kept, .. } => {
                    *kept = least(*kept, end);
                    if offset > 0 {
                        return;
                    }
                    *node = input.take();
                }
                Plan::Union { inputs, .. } => return inputs.iter_mut().for_each(|input| cap(input, end)),
                Plan::Join(join)
                    if matches!(join.kind, JoinKind::Left | JoinKind::Mark { .. }) && !join.is_validated() =>
                {
                    return cap(&mut join.left, end);
                }
                _ => return,
            }
        }
    });
    Ok(())
}

fn least(a: Option<usize>, b: Option<usize>) -> Option<usize> {
    a.into_iter().chain(b).min()
}

fn cap(plan: &mut Plan, limit: Option<usize>) {
    *plan = Plan::Limit { input: Box::new(plan.take()), offset: 0, limit };
}
