//! Groups and their accumulators. Exported, they are ordinary columns that any other such state can merge.

use std::sync::Arc;

use pilaster_compute::filter::Selection;
use pilaster_compute::groups::{Grouper, Renumbering};
use pilaster_compute::select::{and_validity, count_set, true_mask};
use pilaster_compute::sums::{is_worth_summing_together, sum_together};
use pilaster_data::function::{Accumulator, BoundAggregate, Groups};
use pilaster_data::{Batch, Buf, Buffer, Column, DType, Result};

use super::tally::Tally;

/// One aggregate, and where a block holds what it reads.
pub struct Call {
    pub function: Arc<BoundAggregate>,
    pub arguments: Vec<usize>,
    pub filter: Option<usize>,
}

impl Call {
    /// The column, if all that the aggregate does with the block is to add it up.
    fn summand(&self, block: &Batch) -> Option<usize> {
        let summand = self.arguments.first().filter(|_| self.function.takes_totals && self.filter.is_none());
        summand.copied().filter(|&index| block.columns[index].validity().is_none())
    }
}

/// What an aggregation computes. A block's first columns are the keys.
pub struct Shape {
    pub keys: Vec<DType>,
    pub calls: Vec<Call>,
    /// The column of positions, if an aggregate depends on order.
    pub position: Option<usize>,
    pub takes: Form,
    pub gives: Form,
}

/// What an aggregation takes or gives: plain rows or results, or else exported states.
#[derive(Clone, Copy)]
pub enum Form {
    Values,
    States,
}

struct Running {
    accumulator: Box<dyn Accumulator>,
    /// The rows that it has taken, once those differ from the group's.
    taken: Option<Tally>,
}

pub struct GroupStates {
    shape: Arc<Shape>,
    /// `None` without keys, when there is one group.
    grouper: Option<Grouper>,
    rows: Tally,
    running: Vec<Running>,
    size: usize,
    /// Until a block turns out not to allow it.
    sums_together: bool,
}

impl GroupStates {
    pub fn new(shape: &Arc<Shape>, expected_rows: usize) -> Result<GroupStates> {
        let grouper =
            (!shape.keys.is_empty()).then(|| Grouper::new(shape.keys.iter().cloned()).expecting(expected_rows));
        let mut states = GroupStates {
            shape: shape.clone(),
            grouper,
            rows: tally(shape),
            running: fresh(shape),
            size: 0,
            sums_together: true,
        };
        states.resize()?;
        Ok(states)
    }

    /// Entries in the largest hash table.
    pub fn hashed(&self) -> usize {
        self.grouper.as_ref().map_or(0, Grouper::hashed)
    }

    /// A bound on the number of groups.
    pub fn size(&self) -> usize {
        self.size
    }

    fn resize(&mut self) -> Result<()> {
        let size = self.grouper.as_ref().map_or(1, Grouper::len);
        if std::mem::replace(&mut self.size, size) != size {
            self.rows.resize(size)?;
            for running in &mut self.running {
                running.accumulator.resize(size)?;
                running.taken.iter_mut().try_for_each(|taken| taken.resize(size))?;
            }
        }
        Ok(())
    }

    /// Each row's group, or `None` without keys.
    fn assign(&mut self, rows: &Batch) -> Result<Option<Buf<u32>>> {
        let Some(grouper) = &mut self.grouper else { return Ok(None) };
        let (groups, renumbering) =
            grouper.assign_sparse(&rows.columns[..self.shape.keys.len()], &|| self.rows.occupied())?;
        let moved = match renumbering {
            Some(Renumbering { old, new }) => Some((self.export_state(&old)?, new)),
            None => None,
        };
        // Numbers also change, with no renumbering to report, while none is in use.
        if moved.is_some() || self.grouper.as_ref().is_some_and(|grouper| grouper.len() < self.size) {
            (self.rows, self.running, self.size) = (tally(&self.shape), fresh(&self.shape), 0);
        }
        self.resize()?;
        moved.iter().try_for_each(|(state, groups)| self.merge_state(groups, state))?;
        Ok(Some(groups))
    }

    pub fn take(&mut self, block: &Batch) -> Result<()> {
        match self.shape.takes {
            Form::Values => self.update(block),
            Form::States => self.merge(block),
        }
    }

    pub fn give(&mut self, groups: &[u32]) -> Result<Batch> {
        match self.shape.gives {
            Form::Values => self.finish(groups),
            Form::States => self.export(groups),
        }
    }

    fn update(&mut self, block: &Batch) -> Result<()> {
        let assigned = self.assign(block)?.map(|groups| Column::new(DType::U32, groups));
        let summed = assigned.as_ref().map_or(Ok(None), |groups| self.add_totals(block, groups.values()))?;
        for (call, running) in self.shape.calls.iter().zip(&mut self.running) {
            if summed.is_some() && call.summand(block).is_some() {
                continue;
            }
            let position = self.shape.position.filter(|_| call.function.ordered);
            let arguments = call.arguments.iter().chain(&position).map(|&index| &block.columns[index]);
            let without_nulls =
                |column: Column| if call.function.skips_nulls { column.with_validity(None) } else { column };
            let Some(mask) = taken_rows(call, block)?.filter(|mask| count_set(mask) < block.len) else {
                let arguments = arguments.map(|column| without_nulls(column.clone())).collect::<Vec<_>>();
                running.update(groups(&assigned, block.len), &arguments)?;
                continue;
            };
            if running.taken.is_none() {
                running.taken = Some(self.rows.copy()?);
            }
            let kept = Selection::new(mask);
            if kept.count() > 0 {
                let arguments =
                    arguments.map(|column| kept.filter(&without_nulls(column.clone()))).collect::<Result<Vec<_>>>()?;
                let assigned = assigned.as_ref().map(|assigned| kept.filter(assigned)).transpose()?;
                running.update(groups(&assigned, kept.count()), &arguments)?;
            }
        }
        match summed {
            Some(counts) => self.rows.add(&Buf::collect(0..self.size as u32)?, counts.values()),
            None => self.rows.count(groups(&assigned, block.len)),
        }
    }

    /// Updates all the sums and means in one pass, in which those of one column share a total, and gives each group's
    /// rows. `None` if that would not pay, and nothing is updated.
    fn add_totals(&mut self, block: &Batch, groups: &[u32]) -> Result<Option<Column>> {
        if !self.sums_together || !is_worth_summing_together(groups, self.size) {
            return Ok(None);
        }
        let mut summands: Vec<usize> = self.shape.calls.iter().filter_map(|call| call.summand(block)).collect();
        if summands.len() < 2 {
            return Ok(None);
        }
        summands.sort_unstable();
        summands.dedup();
        let columns: Vec<&Column> = summands.iter().map(|&index| &block.columns[index]).collect();
        let Some(mut totals) = sum_together(groups, self.size, &columns)? else {
            self.sums_together = false;
            return Ok(None);
        };
        let (all, counts) = (Buf::collect(0..self.size as u32)?, totals.remove(columns.len()));
        for (call, running) in self.shape.calls.iter().zip(&mut self.running) {
            if let Some(Ok(at)) = call.summand(block).map(|summand| summands.binary_search(&summand)) {
                running.taken.iter_mut().try_for_each(|taken| taken.add(&all, counts.values()))?;
                running.accumulator.update(Groups::Each(&all), &totals[at..=at])?;
            }
        }
        Ok(Some(counts))
    }

    /// The groups that exist, by ascending number.
    pub fn groups(&self) -> Result<Buf<u32>> {
        if self.grouper.is_some() { self.rows.occupied() } else { Buf::filled(1, 0) }
    }

    fn keys(&mut self, groups: &[u32]) -> Result<Vec<Column>> {
        self.grouper.as_mut().map_or(Ok(Vec::new()), |grouper| grouper.keys(groups))
    }

    /// The keys, the rows, and then each aggregate's count and state.
    pub fn export(&mut self, groups: &[u32]) -> Result<Batch> {
        Ok(Batch::new([self.keys(groups)?, self.export_state(groups)?].concat(), groups.len()))
    }

    fn export_state(&mut self, groups: &[u32]) -> Result<Vec<Column>> {
        let rows = Column::new(DType::I64, self.rows.counts(groups)?);
        let mut state = vec![rows.clone()];
        for running in &mut self.running {
            state.push(match &running.taken {
                Some(taken) => Column::new(DType::I64, taken.counts(groups)?),
                None => rows.clone(),
            });
            state.extend(running.accumulator.export(groups)?);
        }
        Ok(state)
    }

    pub fn merge(&mut self, exported: &Batch) -> Result<()> {
        let groups = self.assign(exported)?.map_or_else(|| Buf::filled(exported.len, 0), Ok)?;
        self.merge_state(&groups, &exported.columns[self.shape.keys.len()..])
    }

    fn merge_state(&mut self, groups: &[u32], state: &[Column]) -> Result<()> {
        let (rows, mut rest) = (state[0].values::<i64>(), &state[1..]);
        for (call, running) in self.shape.calls.iter().zip(&mut self.running) {
            let (own, later) = rest.split_at(1 + call.function.state.len());
            let taken = own[0].values::<i64>();
            if running.taken.is_none() && !std::ptr::eq(taken, rows) && taken != rows {
                running.taken = Some(self.rows.copy()?);
            }
            running.taken.iter_mut().try_for_each(|tally| tally.add(groups, taken))?;
            running.accumulator.merge(groups, &own[1..])?;
            rest = later;
        }
        self.rows.add(groups, rows)
    }

    /// The keys, and then the results.
    fn finish(&mut self, groups: &[u32]) -> Result<Batch> {
        let mut columns = self.keys(groups)?;
        let rows = self.rows.counts(groups)?;
        for running in &mut self.running {
            let taken = running.taken.as_ref().map(|taken| taken.counts(groups)).transpose()?;
            columns.push(running.accumulator.finish(groups, taken.as_ref().unwrap_or(&rows))?);
        }
        Ok(Batch::new(columns, groups.len()))
    }
}

impl Running {
    fn update(&mut self, groups: Groups, arguments: &[Column]) -> Result<()> {
        self.taken.iter_mut().try_for_each(|taken| taken.count(groups))?;
        self.accumulator.update(groups, arguments)
    }
}

fn tally(shape: &Shape) -> Tally {
    Tally::new(shape.calls.iter().any(|call| call.function.needs_counts))
}

fn fresh(shape: &Shape) -> Vec<Running> {
    shape.calls.iter().map(|call| Running { accumulator: (call.function.create)(), taken: None }).collect()
}

fn groups(assigned: &Option<Column>, len: usize) -> Groups<'_> {
    assigned.as_ref().map_or(Groups::One { group: 0, len }, |groups| Groups::Each(groups.values()))
}

/// A mask of the rows that an aggregate takes, or `None` for all.
fn taken_rows(call: &Call, block: &Batch) -> Result<Option<Buffer>> {
    let mut mask = call.filter.map(|filter| true_mask(&block.columns[filter])).transpose()?;
    for &argument in call.arguments.iter().filter(|_| call.function.skips_nulls) {
        mask = and_validity(mask.as_ref(), block.columns[argument].validity())?;
    }
    Ok(mask)
}
