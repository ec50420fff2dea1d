//! A fused pass: any run of filters and projections, done on each block while it is in cache.

use std::sync::Arc;

use pilaster_compute::filter::{Filtering, Selection};
use pilaster_compute::select::{and_masks, broadcast, count_set, true_mask};
use pilaster_data::{Batch, Buffer, Column, Result};
use pilaster_plan::{Expr, Var};

use super::evaluate::{Evaluator, Frame, Value};
use super::{NodeId, Op, Program};
use crate::operators::join::KeyFilter;

#[derive(Clone)]
pub enum Test {
    Predicate(NodeId),
    /// Drops rows that a join above would. It is optional.
    Key(NodeId, Arc<KeyFilter>),
}

pub struct PassBuilder {
    pub program: Program,
    pub tests: Vec<Test>,
    inputs: usize,
}

impl PassBuilder {
    pub fn over(inputs: &[Var]) -> PassBuilder {
        PassBuilder { program: Program::over(inputs), tests: Vec::new(), inputs: inputs.len() }
    }

    pub fn filter(&mut self, predicate: &Expr) -> Result<()> {
        for term in predicate.conjuncts() {
            let node = self.program.add(term)?;
            self.program.count_use(node);
            self.tests.push(Test::Predicate(node));
        }
        Ok(())
    }

    pub fn filter_keys(&mut self, var: &Var, filter: Arc<KeyFilter>) {
        self.tests.push(Test::Key(self.program.node_of(var), filter));
    }

    /// Makes each `Var` stand for its expression. Nothing is computed unless an output or a test uses it.
    pub fn project<'e>(&mut self, columns: impl IntoIterator<Item = (&'e Var, &'e Expr)>) -> Result<()> {
        let nodes: Vec<_> =
            columns.into_iter().map(|(var, expr)| Ok((var, self.program.add(expr)?))).collect::<Result<_>>()?;
        nodes.into_iter().for_each(|(var, node)| self.program.bind(var, node));
        Ok(())
    }

    /// A pass whose outputs are these expressions.
    pub fn computing<'e>(mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Pass> {
        let outputs: Vec<(Var, &Expr)> =
            exprs.into_iter().map(|expr| (Var::new("", expr.dtype().clone()), expr)).collect();
        self.project(outputs.iter().map(|(var, expr)| (var, *expr)))?;
        Ok(self.finish(&outputs.into_iter().map(|(var, _)| var).collect::<Vec<_>>(), |_| false))
    }

    /// `narrow` says which outputs may hold wide decimals in `i64` slots.
    pub fn finish(mut self, outputs: &[Var], narrow: impl Fn(usize) -> bool) -> Pass {
        let outputs: Vec<_> =
            outputs.iter().enumerate().map(|(index, var)| (self.program.node_of(var), narrow(index))).collect();
        outputs.iter().for_each(|&(node, _)| self.program.count_use(node));
        Pass { program: self.program, tests: self.tests, outputs, inputs: self.inputs }
    }
}

pub struct Pass {
    pub program: Program,
    pub tests: Vec<Test>,
    pub outputs: Vec<(NodeId, bool)>,
    inputs: usize,
}

impl Pass {
    pub fn changes_nothing(&self) -> bool {
        let in_place = |(index, &(node, _)): (usize, &(NodeId, bool))| matches!(self.program.nodes[node].op, Op::Input(input) if input == index);
        self.tests.is_empty() && self.outputs.len() == self.inputs && self.outputs.iter().enumerate().all(in_place)
    }

    /// The outputs, if all are columns of the block as they stand.
    fn inputs_as_outputs(&self, block: &Batch) -> Option<Vec<Column>> {
        let input = |&(node, _): &(NodeId, bool)| match self.program.nodes[node].op {
            Op::Input(input) => Some(block.columns[input].clone()),
            _ => None,
        };
        self.outputs.iter().map(input).collect()
    }

    pub fn runner(&self) -> PassRunner<'_> {
        let tests = self.tests.iter().map(|test| Tried { test, rows: 0, kept: 0, rests: 0 }).collect();
        PassRunner { pass: self, evaluator: Evaluator::new(&self.program), tests, blocks: 0 }
    }
}

/// A test, and how it has fared on this thread.
struct Tried<'p> {
    test: &'p Test,
    rows: usize,
    kept: usize,
    /// Blocks for which an optional test is left out, because it drops too little.
    rests: usize,
}

pub struct PassRunner<'p> {
    pass: &'p Pass,
    evaluator: Evaluator<'p>,
    tests: Vec<Tried<'p>>,
    blocks: usize,
}

impl PassRunner<'_> {
    const REORDER_EVERY: usize = 32;

    /// The outputs of the rows that pass every test. With no such rows, the batch has no columns.
    pub fn run(&mut self, block: &Batch) -> Result<Batch> {
        self.run_for(block, Filtering::Now)
    }

    pub fn run_for(&mut self, block: &Batch, filtering: Filtering) -> Result<Batch> {
        let program = &self.pass.program;
        let mut frame = Frame::new(block);
        if self.tests.len() > 1 && (self.blocks < 2 || self.blocks.is_multiple_of(Self::REORDER_EVERY)) {
            self.reorder(&frame);
        }
        self.blocks += 1;
        // Rows are compacted only when that pays; until then the tests' masks are combined.
        let (mut mask, mut live): (Option<Buffer>, usize) = (None, frame.len);
        for tried in &mut self.tests {
            if tried.rests > 0 {
                tried.rests -= 1;
                continue;
            }
            let compacts = match tried.test {
                Test::Predicate(node) => self.evaluator.skips_rows(*node, &frame, live),
                Test::Key(..) => live * 3 < frame.len * 2,
            };
            if let Some(mask) = mask.take_if(|_| compacts) {
                frame = frame.narrowed(program, Selection::counted(live, mask))?;
            }
            let passed = match tried.test {
                Test::Predicate(node) => true_mask(&full(self.evaluator.value(*node, &mut frame)?, frame.len)?)?,
                Test::Key(node, filter) => filter.may_contain(&*self.evaluator.value(*node, &mut frame)?)?,
            };
            let passed = mask.map_or_else(|| Ok(passed.clone()), |mask| and_masks(&mask, &passed))?;
            let kept = count_set(&passed);
            (tried.rows, tried.kept) = (tried.rows + live, tried.kept + kept);
            if matches!(tried.test, Test::Key(..)) && tried.rows > 16_384 && tried.kept * 10 > tried.rows * 7 {
                (tried.rows, tried.kept, tried.rests) = (0, 0, 256);
            }
            if kept == 0 {
                return Ok(Batch::default());
            }
            (mask, live) = (Some(passed).filter(|_| kept < frame.len), kept);
        }
        if let Some(mask) = mask.filter(|_| !self.pass.outputs.is_empty()) {
            let kept = Selection::counted(live, mask);
            if filtering == Filtering::WhenCopied
                && frame.len == block.len
                && let Some(inputs) = self.pass.inputs_as_outputs(block)
            {
                return kept.batch(&inputs, Vec::new(), filtering);
            }
            frame = frame.narrowed(program, kept)?;
        }
        let output = |&(node, narrow): &(NodeId, bool)| {
            let value = if narrow {
                self.evaluator.narrow_value(node, &mut frame)
            } else {
                self.evaluator.value(node, &mut frame)
            }?;
            full(value, live)
        };
        Ok(Batch::new(self.pass.outputs.iter().map(output).collect::<Result<_>>()?, live))
    }

    /// Puts first the tests that drop the most for their cost. One that can fail stays behind all that preceded it.
    fn reorder(&mut self, frame: &Frame) {
        let rank = |tried: &Tried| {
            let cost = match *tried.test {
                Test::Predicate(node) if self.pass.program.nodes[node].can_fail => return u64::MAX,
                Test::Predicate(node) if self.pass.program.nodes[node].cheap => 1.0,
                Test::Predicate(node) if self.evaluator.coded_input(node, frame).is_some() => 1.0,
                Test::Key(..) => 4.0,
                Test::Predicate(_) => 40.0,
            };
            let dropped = 1.0 - (tried.kept + 1) as f64 / (tried.rows + 2) as f64;
            (cost * 100.0 / dropped.max(0.01)) as u64
        };
        let mut tests = std::mem::take(&mut self.tests);
        tests.sort_by_cached_key(rank);
        self.tests = tests;
    }
}

fn full(value: Value, len: usize) -> Result<Column> {
    if value.len() == len { Ok(value.into_owned()) } else { broadcast(&value, len) }
}
