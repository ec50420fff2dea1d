//! Lists the candidate pairs of a probe block a piece at a time, and tests them.

use pilaster_compute::select::{gather, take};
use pilaster_data::{Batch, Buf, Column, DType, Result, Span};
use pilaster_plan::{Expr, Var};

use super::index::Candidates;
use crate::program::{Pass, PassBuilder, PassRunner};

/// Rows of the probe block, ascending, and the build row of each.
#[derive(Default)]
pub struct Pairs {
    pub left: Buf<u32>,
    pub right: Buf<u32>,
}

pub struct PairCursor {
    spans: Buf<Span>,
    /// The first probe row with candidates still to list.
    pub row: usize,
    /// How many of that row's candidates are listed.
    listed: usize,
    /// That row's candidates, if they had to be put in order.
    sorted: Buf<u32>,
}

impl PairCursor {
    pub fn new(spans: Buf<Span>) -> PairCursor {
        PairCursor { spans, row: 0, listed: 0, sorted: Buf::default() }
    }

    pub fn is_done(&self) -> bool {
        self.row == self.spans.len()
    }

    /// Leaves out the current row's remaining candidates.
    pub fn skip_row(&mut self) {
        (self.row, self.listed) = (self.row + 1, 0);
    }

    /// Up to `limit` more pairs. With `sort`, each row's come in the build side's order.
    pub fn next(&mut self, candidates: &Candidates, limit: usize, sort: bool) -> Result<Pairs> {
        // Spans this short are written whole and then cut back, which spares a mispredicted loop.
        const SHORT: usize = 4;
        let (mut left, mut right) =
            (Buf::<u32>::for_overwrite(limit + SHORT)?, Buf::<u32>::for_overwrite(limit + SHORT)?);
        let mut count = 0;
        while let Some(span) = self.spans.get(self.row).filter(|_| count < limit) {
            let start = span.start as usize + self.listed;
            let remaining = span.len as usize - self.listed;
            let taken = remaining.min(limit - count);
            match candidates.rows.get(start..start + SHORT) {
                Some(rows) if taken <= SHORT && !sort => {
                    left[count..count + SHORT].fill(self.row as u32);
                    right[count..count + SHORT].copy_from_slice(rows);
                }
                _ => {
                    if sort && self.listed == 0 {
                        self.sorted = Buf::copied(&candidates.rows[span.range()])?;
                        self.sorted.sort_unstable();
                    }
                    let rows = if sort { &self.sorted[self.listed..] } else { &candidates.rows[start..] };
                    left[count..count + taken].fill(self.row as u32);
                    right[count..count + taken].copy_from_slice(&rows[..taken]);
                }
            }
            count += taken;
            if taken == remaining { self.skip_row() } else { self.listed += taken }
        }
        left.truncate(count);
        right.truncate(count);
        Ok(Pairs { left, right })
    }
}

/// A pass over the tested columns of both sides that yields the places of the pairs that match, then a mark's test.
pub struct PairTest(Pass);

impl PairTest {
    /// `None` if every pair matches and there is nothing to test.
    pub fn new(mut columns: Vec<Var>, condition: Option<&Expr>, test: Option<&Expr>) -> Result<Option<PairTest>> {
        if condition.is_none() && test.is_none() {
            return Ok(None);
        }
        let place = Var::new("", DType::U32);
        columns.push(place.clone());
        let mut pass = PassBuilder::over(&columns);
        condition.into_iter().try_for_each(|condition| pass.filter(condition))?;
        Ok(Some(PairTest(pass.computing([&Expr::Column(place)].into_iter().chain(test))?)))
    }

    pub fn runner(&self) -> PassRunner<'_> {
        self.0.runner()
    }
}

impl Pairs {
    /// The pairs that match, and the mark's test of each.
    pub fn tested(self, test: &mut PassRunner, left: &[Column], right: &[Column]) -> Result<(Pairs, Option<Column>)> {
        let len = self.left.len();
        if len == 0 {
            return Ok((self, None));
        }
        let sides = left
            .iter()
            .map(|column| take(column, &self.left))
            .chain(right.iter().map(|column| take(column, &self.right)));
        let places = Buf::collect(0..len as u32).map(|places| Column::new(DType::U32, places));
        let mut passed = test.run(&Batch::new(sides.chain([places]).collect::<Result<_>>()?, len))?.columns.into_iter();
        let Some(places) = passed.next() else { return Ok((Pairs::default(), None)) };
        Ok((
            Pairs { left: gather(&self.left, places.values())?, right: gather(&self.right, places.values())? },
            passed.next(),
        ))
    }
}
