//! `countDistinct`: a bitmap while the values are integers in a narrow range, and otherwise a table of pairs.

use pilaster_compute::bounds;
use pilaster_data::function::{Accumulator, Argument, Bind, BoundAggregate, Function, Groups};
use pilaster_data::{Buf, Column, DType, Result, Scalar, Span, Zone};

use super::bags::{flattened, item_groups, list_type, lists};
use super::binding::{lengths, plain};
use super::bitmap::{Bitmap, Words};
use super::frames::{Tally, sweep};
use super::pairs::{Pairs, number_values};

pub const COUNT_DISTINCT: Function = Function {
    name: "countDistinct",
    sql_names: &["count_distinct"],
    parameters: &["value"],
    summary: "The exact number of different values that are not null.",
    bind: Bind::Aggregate(bind),
};

fn bind(arguments: &[Argument]) -> Result<BoundAggregate> {
    let dtype = arguments[0].dtype.clone();
    let (inputs, state) = (vec![dtype.clone()], vec![list_type(&dtype)]);
    let create = move || Distinct {
        dtype: dtype.clone(),
        set: Set::Bits(Bitmap::default()),
        groups: 0,
        range: None,
        rows: 0,
        rows_at_switch: 0,
    };
    Ok(BoundAggregate {
        ignores_repeats: true,
        once_distinct: Some("count"),
        holistic: true,
        empty: Scalar::Int(0),
        ..plain("countDistinct", inputs, DType::I64, state, create, count_in_frames)
    })
}

enum Set {
    Bits(Bitmap),
    Pairs(Box<Pairs>),
}

struct Distinct {
    dtype: DType,
    set: Set,
    groups: usize,
    /// Of the values so far, if they are integers.
    range: Option<Zone>,
    rows: usize,
    rows_at_switch: usize,
}

impl Distinct {
    /// Whether a bitmap is no larger than a table of the rows so far could be.
    fn affords(&self, words: Words) -> bool {
        const FREE_WORDS: usize = 1 << 14;
        const MAX_WORDS: usize = 1 << 23;
        words.len.saturating_mul(self.groups) <= (FREE_WORDS + self.rows).min(MAX_WORDS)
    }

    /// Chooses a set that can take values in `range`.
    fn fit(&mut self, range: Option<Zone>) -> Result<()> {
        let held = if let Set::Bits(bitmap) = &self.set { bitmap.words() } else { Words::default() };
        let words = range.map(|range| held.grown(Words::covering(range))).filter(|&words| self.affords(words));
        match (&mut self.set, words) {
            (Set::Bits(bitmap), Some(words)) => bitmap.grow(self.groups, words)?,
            (Set::Bits(bitmap), None) => {
                let mut pairs = Pairs::new(&self.dtype);
                if bitmap.groups() > 0 {
                    let groups = Buf::collect(0..bitmap.groups() as u32)?;
                    let members = bitmap.members(&groups, &self.dtype)?;
                    pairs.number(Groups::Each(&item_groups(&groups, &members)?), &flattened(&members)?)?;
                }
                (self.set, self.rows_at_switch) = (Set::Pairs(Box::new(pairs)), self.rows);
            }
            // Waiting for the rows to double bounds the cost of switching back and forth.
            (Set::Pairs(pairs), Some(words)) if self.rows >= 2 * self.rows_at_switch => {
                let (mut bitmap, pairs) = (Bitmap::default(), pairs.all()?);
                bitmap.grow(self.groups, words)?;
                bitmap.insert(Groups::Each(pairs[0].values()), &pairs[1]);
                self.set = Set::Bits(bitmap);
            }
            (Set::Pairs(_), _) => {}
        }
        Ok(())
    }
}

impl Accumulator for Distinct {
    fn resize(&mut self, groups: usize) -> Result<()> {
        self.groups = groups;
        Ok(())
    }

    fn update(&mut self, groups: Groups, arguments: &[Column]) -> Result<()> {
        let values = &arguments[0].clone().with_validity(None);
        if values.is_empty() {
            return Ok(());
        }
        self.rows += values.len();
        if bounds::has_bounds(values) {
            let ranges = self.range.into_iter().chain(bounds::exact(values));
            self.range = ranges.reduce(|a, b| Zone { min: a.min.min(b.min), max: a.max.max(b.max) });
        }
        self.fit(self.range)?;
        match &mut self.set {
            Set::Bits(bitmap) => bitmap.insert(groups, values),
            Set::Pairs(pairs) => _ = pairs.number(groups, values)?,
        }
        Ok(())
    }

    fn export(&mut self, groups: &[u32]) -> Result<Vec<Column>> {
        Ok(vec![match &mut self.set {
            Set::Bits(_) if self.rows == 0 => {
                lists(Column::nulls(&self.dtype, 0)?, &Buf::filled(groups.len(), Span::default())?)?
            }
            Set::Bits(bitmap) => bitmap.members(groups, &self.dtype)?,
            Set::Pairs(pairs) => {
                let by_group = pairs.by_group()?;
                lists(by_group.values.clone(), &by_group.spans(groups)?)?
            }
        }])
    }

    fn merge(&mut self, groups: &[u32], state: &[Column]) -> Result<()> {
        self.update(Groups::Each(&item_groups(groups, &state[0])?), &[flattened(&state[0])?])
    }

    fn finish(&mut self, groups: &[u32], _: &[i64]) -> Result<Column> {
        let counts = match &mut self.set {
            Set::Bits(bitmap) => bitmap.counts(groups)?,
            Set::Pairs(pairs) => lengths(&pairs.by_group()?.spans(groups)?)?,
        };
        Ok(Column::new(DType::I64, counts))
    }
}

pub fn count_in_frames(arguments: &[Column], frames: &[Span]) -> Result<Column> {
    let (values, count) = number_values(&arguments[0])?;
    let mut results = Buf::with_capacity(frames.len())?;
    let tally = Repeats { values, repeats: Buf::filled(count, 0)?, distinct: 0 };
    sweep(frames, tally, |tally, _| results.push(tally.distinct))?;
    Ok(Column::new(DType::I64, results))
}

struct Repeats {
    values: Buf<u32>,
    repeats: Buf<u32>,
    distinct: i64,
}

impl Tally for Repeats {
    fn add(&mut self, row: usize) {
        let repeats = &mut self.repeats[self.values[row] as usize];
        self.distinct += i64::from(*repeats == 0);
        *repeats += 1;
    }

    fn remove(&mut self, row: usize) {
        let repeats = &mut self.repeats[self.values[row] as usize];
        *repeats -= 1;
        self.distinct -= i64::from(*repeats == 0);
    }
}
