//! Aggregation by a key that is stored in order. Morsels are cut between its values, so each is aggregated on its own.

use std::sync::Arc;

use pilaster_compute::bounds;
use pilaster_data::{Batch, Buf, Result};
use pilaster_plan::{Expr, Plan, Var};

use super::state::{GroupStates, Shape};
use crate::lower::ascending_source;
use crate::pipeline::{Morsels, Operator, Step};
use crate::scheduler::Job;

/// The scanned column by which morsels can be cut, if one of the keys is ascending and changes often.
pub fn cutting_key(job: &Job, input: &Plan, keys: &[(Var, Expr)]) -> Option<Var> {
    let morsel = Morsels::rows_in_one(job);
    let (var, column) = keys.iter().find_map(|(_, key)| ascending_source(input, key.as_column()?))?;
    let changes = |start: usize| {
        let ends = pilaster_compute::select::take(column, &[start as u32, (start + morsel / 4) as u32]).ok();
        ends.as_ref().and_then(bounds::exact).is_some_and(|ends| ends.min < ends.max)
    };
    (column.len() > 2 * morsel && (0..column.len() - morsel).step_by(morsel).all(changes)).then(|| var.clone())
}

pub struct ByMorsel {
    pub shape: Arc<Shape>,
    pub block_rows: usize,
}

impl Operator for ByMorsel {
    fn step(&self) -> Box<dyn Step + '_> {
        Box::new(MorselGroups { operator: self, states: None, finishing: None })
    }
}

struct MorselGroups<'a> {
    operator: &'a ByMorsel,
    states: Option<GroupStates>,
    /// The morsel's groups, and how many of them have come out.
    finishing: Option<(Buf<u32>, usize)>,
}

impl Step for MorselGroups<'_> {
    fn apply(&mut self, block: Batch) -> Result<Batch> {
        let states = match &mut self.states {
            Some(states) => states,
            None => self.states.insert(GroupStates::new(&self.operator.shape, 0)?),
        };
        states.take(&block).map(|()| Batch::default())
    }

    fn end_morsel(&mut self) -> Result<Option<Batch>> {
        let Some(states) = &mut self.states else { return Ok(None) };
        let (groups, start) = self.finishing.take().map_or_else(|| states.groups().map(|groups| (groups, 0)), Ok)?;
        let end = groups.len().min(start + self.operator.block_rows);
        let block = states.give(&groups[start..end])?;
        if end < groups.len() {
            self.finishing = Some((groups, end))
        } else {
            self.states = None
        }
        Ok(Some(block))
    }
}
