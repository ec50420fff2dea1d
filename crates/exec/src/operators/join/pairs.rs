//! Tests a join's condition on pairs of rows.

use pilaster_compute::select::{gather, take};
use pilaster_data::{Batch, Buf, Column, DType, Result};
use pilaster_plan::{Expr, Var};

use crate::operators::spans::Pairs;
use crate::program::{Pass, PassBuilder, PassRunner};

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
        if self.left.is_empty() {
            return Ok((self, None));
        }
        let left = left.iter().map(|column| take(column, &self.left));
        let sides = left.chain(right.iter().map(|column| take(column, &self.right)));
        let (places, marks) = passing(test, sides.collect::<Result<_>>()?, self.left.len())?;
        let places = places.values();
        Ok((Pairs { left: gather(&self.left, places)?, right: gather(&self.right, places)? }, marks))
    }
}

/// The places of those of `len` pairs that match, given the tested columns of both sides, and the mark's test of each.
pub fn passing(test: &mut PassRunner, mut sides: Vec<Column>, len: usize) -> Result<(Column, Option<Column>)> {
    sides.push(Column::new(DType::U32, Buf::collect(0..len as u32)?));
    let mut passed = test.run(&Batch::new(sides, len))?.columns.into_iter();
    Ok((passed.next().map_or_else(|| Column::nulls(&DType::U32, 0), Ok)?, passed.next()))
}
