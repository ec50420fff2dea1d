//! The streaming half of a join: finds each left block's matches and assembles the rows that its kind calls for.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use pilaster_compute::filter::Selection;
use pilaster_compute::groups::Finder;
use pilaster_compute::select::{NO_ROW, invert_mask, present_rows, take, take_all_or_null};
use pilaster_data::{Batch, Buf, Column, DType, Result, bail};
use pilaster_plan::JoinKind;

use super::Side;
use super::index::{Candidates, KeyIndex};
use super::membership::Membership;
use super::pairs::{PairCursor, PairTest, Pairs};
use crate::pipeline::{Operator, Step};
use crate::program::PassRunner;

pub struct Probe {
    pub kind: JoinKind,
    pub ordered: bool,
    pub block_rows: usize,
    pub(super) left: Side,
    pub(super) right: Side,
    pub build: Batch,
    pub index: KeyIndex,
    /// `None` when a probe row's group says all there is to know, so that no pairs need listing.
    pub candidates: Option<Candidates>,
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
        })
    }
}

impl Probe {
    fn keeps_unmatched_left(&self) -> bool {
        matches!(self.kind, JoinKind::Left | JoinKind::Full | JoinKind::Single)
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
        let outputs = self.right.parts(&self.build).outputs;
        match self.keeps_unmatched_left() {
            true => columns.extend(take_all_or_null(outputs, right)?),
            false => outputs.iter().try_for_each(|column| take(column, right).map(|column| columns.push(column)))?,
        }
        Ok(Batch::new(columns, right.len()))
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
    cursor: PairCursor,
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
}

impl Step for Prober<'_> {
    fn apply(&mut self, block: Batch) -> Result<Batch> {
        let probe = self.probe;
        let parts = probe.left.parts(&block);
        let groups = probe.index.find(parts.keys, block.len, &mut self.finder)?;
        if let Some(candidates) = &probe.candidates {
            let cursor = PairCursor::new(candidates.spans(&groups, parts.operands)?);
            let (matched, unknown) = (Buf::filled(block.len, 0)?, Buf::filled(block.len, 0)?);
            self.listing = Some(Listing { block, cursor, matched, unknown, settled: 0 });
            return Ok(self.more()?.unwrap_or_default());
        }
        if let Some(membership) = &probe.membership {
            return probe
                .by_marks(&block, membership.marks(&groups, parts.keys, &parts.operands[0], &mut self.value_finder)?);
        }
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
                probe.assemble(&block, |column| kept.filter(column), right.values())
            }
        }
    }

    fn more(&mut self) -> Result<Option<Batch>> {
        let probe = self.probe;
        let (Some(mut listing), Some(candidates)) = (self.listing.take(), &probe.candidates) else { return Ok(None) };
        let mut pairs =
            listing.cursor.next(candidates, probe.block_rows, probe.ordered && !candidates.are_in_order())?;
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
                if listing.cursor.is_done() {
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
        if self.matched.get(self.cursor.row) == Some(&1) {
            self.cursor.skip_row();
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
