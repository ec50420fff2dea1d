//! Removes the columns that nothing reads, and the nodes that only add such columns.

use hashbrown::HashMap;
use pilaster_data::Result;
use pilaster_data::function::Library;

use super::columns::Columns;
use super::relax_joins::matches_at_most_once;
use crate::{JoinKind, Plan, SharedId, Var};

pub(super) fn apply(plan: &mut Plan, _: &dyn Library) -> Result<()> {
    Pruner { needed: Columns::of(plan), read: HashMap::new() }.prune(plan);
    Ok(())
}

struct Pruner {
    /// What the nodes visited so far read. They include all that are above the current one.
    needed: Columns,
    /// The positions that are read of each shared plan.
    read: HashMap<SharedId, Vec<usize>>,
}

fn pick<T: Clone>(items: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&at| items[at].clone()).collect()
}

impl Pruner {
    fn prune(&mut self, plan: &mut Plan) {
        while let Some(rest) = self.drop_outputs(plan) {
            *plan = rest;
        }
        plan.for_each_var_read(&mut |var| _ = self.needed.insert(var));
        match plan {
            Plan::Read { id, columns } => self.read.entry(*id).or_default().extend(columns.iter().map(|(_, at)| at)),
            Plan::Union { inputs, columns } => {
                let positions = self.needed_positions(columns);
                *columns = pick(columns, &positions);
                inputs.iter_mut().for_each(|input| self.prune_to(input, &pick(&input.output(), &positions)));
            }
            Plan::With { id, value, body } => {
                self.prune(body);
                let Some(mut positions) = self.read.remove(id) else { return *plan = body.take() };
                positions.sort_unstable();
                positions.dedup();
                self.prune_to(value, &pick(&value.output(), &positions));
                body.walk_up(&mut |node| match node {
                    Plan::Read { id: read, columns } if read == id => {
                        columns.iter_mut().for_each(|(_, at)| *at = positions.partition_point(|kept| kept < at));
                    }
                    _ => {}
                });
            }
            Plan::Recursive { .. } | Plan::Graph(_) => {
                plan.inputs_mut().for_each(|input| self.prune_to(input, &input.output()))
            }
            _ => plan.inputs_mut().for_each(|input| self.prune(input)),
        }
    }

    fn prune_to(&mut self, plan: &mut Plan, output: &[Var]) {
        output.iter().for_each(|var| _ = self.needed.insert(var));
        self.prune(plan);
        *plan = plan.take().narrowed(output);
    }

    fn needed_positions(&self, columns: &[Var]) -> Vec<usize> {
        (0..columns.len()).filter(|&at| self.needed.has(&columns[at])).collect()
    }

    /// Drops the node's own unread columns. Gives its replacement, if that leaves it nothing to do.
    fn drop_outputs(&self, plan: &mut Plan) -> Option<Plan> {
        let needed = &self.needed;
        match plan {
            Plan::Scan { columns, .. } | Plan::Read { columns, .. } => columns.retain(|(var, _)| needed.has(var)),
            Plan::Project { columns, .. } => columns.retain(|(var, _)| needed.has(var)),
            Plan::Values { columns, rows } if !columns.iter().all(|var| needed.has(var)) => {
                let positions = self.needed_positions(columns);
                *columns = pick(columns, &positions);
                rows.iter_mut().for_each(|row| *row = pick(row, &positions));
            }
            Plan::Aggregate { keys, aggregates, .. } => {
                aggregates.retain(|(var, _)| needed.has(var));
                if keys.is_empty() && aggregates.is_empty() {
                    return Some(Plan::Values { columns: Vec::new(), rows: vec![Vec::new()] });
                }
            }
            Plan::Window { input, calls, .. } => {
                calls.retain(|(var, _)| needed.has(var));
                return calls.is_empty().then(|| input.take());
            }
            Plan::Position { input, row } if !needed.has(row) => return Some(input.take()),
            Plan::Join(join) if !join.is_validated() => {
                let adds_nothing = match &join.kind {
                    JoinKind::Mark { mark, .. } => !needed.has(mark),
                    JoinKind::Left => matches_at_most_once(join) && !join.right.output().iter().any(|v| needed.has(v)),
                    _ => false,
                };
                return adds_nothing.then(|| join.left.take());
            }
            _ => {}
        }
        None
    }
}
