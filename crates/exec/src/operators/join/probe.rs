//! The streaming half of a join: finds each left block's matches and assembles the rows that its kind calls for.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pilaster_compute::filter::{Filtering, Selection};
use pilaster_compute::groups::Finder;
use pilaster_compute::select::{
    NO_ROW, broadcast, gather, invert_mask, null_where_absent, present_rows, set_rows, take, take_or_null,
};
use pilaster_data::{Batch, Buf, Column, DType, Result, bail};
use pilaster_plan::JoinKind;

use super::Side;
use super::index::{Candidates, KeyIndex};
use super::membership::Membership;
use super::outputs::Outputs;
use super::pairs::{PairTest, passing};
use crate::operators::spans::{Pairs, SpanCursor};
use crate::pipeline::{Operator, Step};
use crate::program::PassRunner;

pub struct Probe {
    pub kind: JoinKind,
    pub ordered: bool,
    pub block_rows: usize,
    pub(super) left: Side,
    pub(super) right: Side,
    pub build: Batch,
    pub right_outputs: Outputs,
    pub index: KeyIndex,
    /// `None` when a probe row's group says all there is to know, so that no pairs need listing.
    pub candidates: Option<Candidates>,
    /// Whether a left block may meet the build rows one at a time, which needs no pairs listed.
    pub crosses: bool,
    pub pair_test: Option<PairTest>,
    pub membership: Option<Membership>,
    /// For kinds that yield build rows alone: whether each row, or without `candidates` each group, has matched.
    pub matched: Buf<AtomicBool>,
}

impl Operator for Probe {
    fn step(&self) -> Box<dyn Step + '_> {
        let test = self.pair_test.as_ref().map(PairTest::runner);
        Box::new(Prober {
            probe: self,
            finder: Finder::default(),
            value_finder: Finder::default(),
            test,
            listing: None,
            crossing: None,
        })
    }
}

impl Probe {
    fn keeps_unmatched_left(&self) -> bool {
        matches!(self.kind, JoinKind::Left | JoinKind::Full | JoinKind::Single)
    }

    /// Whether a left row needs to know only if it has a match.
    fn marks_left(&self) -> bool {
        super::marks_left(&self.kind)
    }

    fn note_matches(&self, flags: &[u32]) {
        // Reading first keeps a flag's cache line shared between threads once it is set.
        let unset = flags.iter().filter_map(|&flag| self.matched.get(flag as usize)).filter(|flag| !flag.load(Relaxed));
        if !self.matched.is_empty() {
            unset.for_each(|flag| flag.store(true, Relaxed));
        }
    }

    fn left_outputs(&self, block: &Batch, rows: impl Fn(&Column) -> Result<Column>) -> Result<Vec<Column>> {
        self.left.parts(block).outputs.iter().map(rows).collect()
    }

    /// Puts the build side's rows `right` beside the left rows that `left` picks.
    fn assemble(&self, block: &Batch, left: impl Fn(&Column) -> Result<Column>, right: &[u32]) -> Result<Batch> {
        let mut columns = self.left_outputs(block, left)?;
        columns.extend(self.right_rows(right)?);
        Ok(Batch::new(columns, right.len()))
    }

    fn right_rows(&self, rows: &[u32]) -> Result<Vec<Column>> {
        match self.keeps_unmatched_left() {
            true if self.build.len == 0 => {
                self.right_outputs.columns.iter().map(|column| take_or_null(column, rows)).collect()
            }
            true => null_where_absent(self.right_outputs.take(rows)?, rows),
            false => self.right_outputs.take(rows),
        }
    }

    /// The output of a semi, anti or mark join, given whether each left row has a match.
    fn by_marks(&self, block: &Batch, marks: Column) -> Result<Batch> {
        let kept = Selection::new(match self.kind {
            JoinKind::Semi => marks.slots().clone(),
            JoinKind::Anti => invert_mask(marks.slots())?,
            _ => return Ok(Batch::new([self.left.parts(block).outputs, &[marks]].concat(), block.len)),
        });
        Ok(Batch::new(self.left_outputs(block, |column| kept.filter(column))?, kept.count()))
    }
}

/// A left block whose pairs are being listed.
struct Listing {
    block: Batch,
    cursor: SpanCursor,
    /// See [`Candidates::rows_at`].
    sorted: Buf<u32>,
    matched: Buf<u8>,
    /// Rows whose mark is null unless it becomes true.
    unknown: Buf<u8>,
    /// Rows before this one have come out, with nulls if they had no match.
    settled: usize,
}

struct Prober<'a> {
    probe: &'a Probe,
    finder: Finder,
    value_finder: Finder,
    test: Option<PassRunner<'a>>,
    listing: Option<Listing>,
    /// A left block, and the next build row that it meets.
    crossing: Option<(Batch, usize)>,
}

impl Prober<'_> {
    /// The matches of a left block with one build row.
    fn cross(&mut self, block: &Batch, row: usize) -> Result<Batch> {
        let (left, right) = (self.probe.left.parts(block), self.probe.right.parts(&self.probe.build));
        let repeated = |column: &Column, len| broadcast(&column.slice(row..row + 1), len);
        let (mut columns, mut len) = (left.outputs.to_vec(), block.len);
        if let Some(test) = &mut self.test {
            let sides = left.tested.iter().cloned().map(Ok).chain(right.tested.iter().map(|it| repeated(it, len)));
            let places = passing(test, sides.collect::<Result<_>>()?, len)?.0;
            columns = columns.iter().map(|column| take(column, places.values())).collect::<Result<_>>()?;
            len = places.len();
        }
        right.outputs.iter().try_for_each(|column| repeated(column, len).map(|column| columns.push(column)))?;
        Ok(Batch::new(columns, len))
    }

    /// Where each left row has one candidate at most, strikes out those that fail the test.
    fn strike_failures(&mut self, block: &Batch, candidates: &mut [u32]) -> Result<()> {
        let Some(test) = &mut self.test else { return Ok(()) };
        let left = set_rows(&present_rows(candidates)?)?;
        let pairs = Pairs { right: gather(candidates, &left)?, left };
        let (left, right) = (self.probe.left.parts(block), self.probe.right.parts(&self.probe.build));
        let (pairs, _) = pairs.tested(test, left.tested, right.tested)?;
        candidates.fill(NO_ROW);
        pairs.left.iter().zip(pairs.right.iter()).for_each(|(&left, &right)| candidates[left as usize] = right);
        Ok(())
    }
}

impl Step for Prober<'_> {
    fn apply(&mut self, block: Batch) -> Result<Batch> {
        self.apply_for(block, Filtering::Now)
    }

    fn apply_for(&mut self, block: Batch, filtering: Filtering) -> Result<Batch> {
        const WORTH_A_BLOCK: usize = 128;
        let probe = self.probe;
        if probe.crosses && block.len >= probe.build.len.min(WORTH_A_BLOCK) {
            self.crossing = Some((block, 0));
            return Ok(self.more()?.unwrap_or_default());
        }
        let parts = probe.left.parts(&block);
        let mut groups = probe.index.find(parts.keys, block.len, &mut self.finder)?;
        if let Some(candidates) = &probe.candidates {
            let spans = candidates.spans(&groups, parts.operands)?;
            let cursor = if probe.marks_left() { SpanCursor::in_rounds(spans) } else { SpanCursor::new(spans) };
            let (matched, unknown) = (Buf::filled(block.len, 0)?, Buf::filled(block.len, 0)?);
            self.listing = Some(Listing { block, cursor, sorted: Buf::default(), matched, unknown, settled: 0 });
            return Ok(self.more()?.unwrap_or_default());
        }
        if let Some(membership) = &probe.membership {
            return probe
                .by_marks(&block, membership.marks(&groups, parts.keys, &parts.operands[0], &mut self.value_finder)?);
        }
        self.strike_failures(&block, &mut groups)?;
        probe.note_matches(&groups);
        let found = || present_rows(&groups);
        match probe.kind {
            JoinKind::RightSemi | JoinKind::RightAnti => Ok(Batch::default()),
            JoinKind::Semi | JoinKind::Anti | JoinKind::Mark { .. } => {
                probe.by_marks(&block, Column::new(DType::Bool, found()?))
            }
            JoinKind::Left | JoinKind::Full | JoinKind::Single => {
                probe.assemble(&block, |all| Ok(all.clone()), &groups)
            }
            JoinKind::Inner | JoinKind::Right => {
                let kept = Selection::new(found()?.into());
                let right = kept.filter(&Column::new(DType::U32, groups))?;
                kept.batch(parts.outputs, probe.right_rows(right.values())?, filtering)
            }
        }
    }

    fn more(&mut self) -> Result<Option<Batch>> {
        let probe = self.probe;
        if let Some((block, row)) = self.crossing.take().filter(|(_, row)| *row < probe.build.len) {
            let output = self.cross(&block, row);
            self.crossing = Some((block, row + 1));
            return output.map(Some);
        }
        let (Some(mut listing), Some(candidates)) = (self.listing.take(), &probe.candidates) else { return Ok(None) };
        let mut pairs = listing.cursor.next(probe.block_rows)?;
        let sorted = (probe.ordered && !probe.marks_left()).then_some(&mut listing.sorted);
        pairs.right = candidates.rows_at(&pairs, &listing.cursor, sorted)?;
        let mut marks = None;
        if let Some(test) = &mut self.test {
            (pairs, marks) =
                pairs.tested(test, probe.left.parts(&listing.block).tested, probe.right.parts(&probe.build).tested)?;
        }
        probe.note_matches(&pairs.right);
        let output = match probe.kind {
            JoinKind::RightSemi | JoinKind::RightAnti => Batch::default(),
            JoinKind::Inner | JoinKind::Right => {
                probe.assemble(&listing.block, |column| take(column, &pairs.left), &pairs.right)?
            }
            JoinKind::Left | JoinKind::Full | JoinKind::Single => {
                let pairs = listing.with_unmatched(pairs, probe.kind == JoinKind::Single)?;
                probe.assemble(&listing.block, |column| take(column, &pairs.left), &pairs.right)?
            }
            JoinKind::Semi | JoinKind::Anti | JoinKind::Mark { .. } => {
                listing.mark(&pairs, marks.as_ref());
                if listing.cursor.is_done() && !listing.cursor.next_round(&listing.matched) {
                    return probe.by_marks(&listing.block, listing.marks()?).map(Some);
                }
                Batch::default()
            }
        };
        self.listing = Some(listing).filter(|listing| !listing.cursor.is_done());
        Ok(Some(output))
    }
}

impl Listing {
    /// Adds, in their places, the rows whose candidates are exhausted without a match.
    fn with_unmatched(&mut self, pairs: Pairs, at_most_one: bool) -> Result<Pairs> {
        let mut all = Pairs::default();
        let matches = pairs.left.iter().zip(pairs.right.iter()).map(|(&left, &right)| (left as usize, right));
        for (left, right) in matches.chain([(self.cursor.row, NO_ROW)]) {
            for row in (self.settled..left).filter(|&row| self.matched[row] == 0) {
                all.left.push(row as u32)?;
                all.right.push(NO_ROW)?;
            }
            self.settled = left;
            if right != NO_ROW {
                if std::mem::replace(&mut self.matched[left], 1) == 1 && at_most_one {
                    bail!(
                        BadInput,
                        "a subquery that is used as a value returned more than one row; aggregate it or add LIMIT 1"
                    );
                }
                all.left.push(left as u32)?;
                all.right.push(right)?;
            }
        }
        Ok(all)
    }

    fn mark(&mut self, pairs: &Pairs, tests: Option<&Column>) {
        for (pair, &row) in pairs.left.iter().enumerate() {
            match tests {
                Some(tests) if !tests.is_valid(pair) => self.unknown[row as usize] = 1,
                Some(tests) => self.matched[row as usize] |= tests.values::<u8>()[pair],
                None => self.matched[row as usize] = 1,
            }
        }
    }

    fn marks(&self) -> Result<Column> {
        let validity = Buf::collect(
            self.matched.iter().zip(self.unknown.iter()).map(|(matched, unknown)| matched | (unknown ^ 1)),
        )?;
        Ok(Column::new(DType::Bool, Buf::copied(&self.matched)?)
            .with_validity(validity.contains(&0).then(|| validity.into())))
    }
}
