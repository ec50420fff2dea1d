//! Puts a shared plan that is read only once in its reader's place, where other rules can reach it.

use pilaster_data::Result;
use pilaster_data::function::Library;

use crate::{Plan, SharedId};

pub(super) fn apply(plan: &mut Plan, _: &dyn Library) -> Result<()> {
    plan.walk_up(&mut |node| {
        let Plan::With { id, value, body } = node else { return };
        if runs(body, *id) > 1 {
            return;
        }
        body.walk_up(&mut |reader| match reader {
            Plan::Read { id: read, columns } if read == id => {
                let output = value.output();
                *reader =
                    value.take().projected(columns.drain(..).map(|(var, at)| (var, (&output[at]).into())).collect());
            }
            _ => {}
        });
        *node = body.take();
    });
    Ok(())
}

/// How often the plan reads the shared one, counting a recursive step twice.
fn runs(plan: &Plan, shared: SharedId) -> usize {
    match plan {
        Plan::Read { id, .. } => usize::from(*id == shared),
        Plan::Recursive { seed, step, .. } => runs(seed, shared).saturating_add(runs(step, shared).saturating_mul(2)),
        _ => plan.inputs().into_iter().map(|input| runs(input, shared)).fold(0, usize::saturating_add),
    }
}
