//! The sum and mean of intervals, whose months, days and microseconds are added apart.

use pilaster_data::function::{Accumulator, BoundAggregate, Groups};
use pilaster_data::{Buf, Column, DType, Interval, Result, error};

use super::binding::{lengths, null_below, plain};
use super::exact_sum::{Outcome, Sums};

pub fn bind_intervals(name: &'static str, outcome: Outcome) -> BoundAggregate {
    plain(
        name,
        vec![DType::Interval],
        DType::Interval,
        vec![DType::I64; 6],
        move || IntervalSum { parts: Default::default(), outcome },
        move |arguments, frames| {
            let [months, days, micros] = parts(&arguments[0])?.map(|part| Sums::of_frames(&part, frames));
            finish([months?, days?, micros?], &lengths(frames)?, outcome)
        },
    )
}

fn parts(column: &Column) -> Result<[Column; 3]> {
    let part = |read: fn(Interval) -> i64| -> Result<Column> {
        let values = column.values().iter().map(|&packed| read(Interval::unpack(packed)));
        Ok(Column::new(DType::I64, Buf::collect(values)?))
    };
    Ok([part(|it| it.months.into())?, part(|it| it.days.into())?, part(|it| it.micros)?])
}

fn finish([months, days, micros]: [Sums; 3], counts: &[i64], outcome: Outcome) -> Result<Column> {
    let interval = |index: usize| {
        let divisor = if outcome == Outcome::Mean { i128::from(counts[index].max(1)) } else { 1 };
        // What a larger unit cannot share evenly passes to the next.
        let months = months.get(index)?;
        let days = days.get(index)? + months % divisor * 30;
        let micros = micros.get(index)? + days % divisor * i128::from(Interval::MICROS_PER_DAY);
        Some(Interval {
            months: (months / divisor).try_into().ok()?,
            days: (days / divisor).try_into().ok()?,
            micros: (micros / divisor).try_into().ok()?,
        })
    };
    let too_long = || error!(Overflow, "a sum of intervals is too long; sum their epoch() instead");
    let packed = Buf::try_collect((0..counts.len()).map(|index| interval(index).ok_or_else(too_long)?.pack()))?;
    null_below(1, counts, Column::new(DType::Interval, packed))
}

struct IntervalSum {
    parts: [Sums; 3],
    outcome: Outcome,
}

impl Accumulator for IntervalSum {
    fn resize(&mut self, groups: usize) -> Result<()> {
        self.parts.iter_mut().try_for_each(|sums| sums.resize(groups))
    }

    fn update(&mut self, groups: Groups, arguments: &[Column]) -> Result<()> {
        self.parts.iter_mut().zip(parts(&arguments[0])?).try_for_each(|(sums, part)| sums.add(groups, &part))
    }

    fn export(&mut self, groups: &[u32]) -> Result<Vec<Column>> {
        Ok(self.parts.iter().map(|sums| sums.export(groups, &DType::I64)).collect::<Result<Vec<_>>>()?.concat())
    }

    fn merge(&mut self, groups: &[u32], state: &[Column]) -> Result<()> {
        self.parts.iter_mut().zip(state.chunks(2)).try_for_each(|(sums, state)| sums.merge(groups, state))
    }

    fn finish(&mut self, groups: &[u32], counts: &[i64]) -> Result<Column> {
        let [months, days, micros] = self.parts.each_ref().map(|sums| sums.select(groups));
        finish([months?, days?, micros?], counts, self.outcome)
    }
}
