//! Exact sums of integers, decimals and times, which overflow only if the final result does.

use std::marker::PhantomData;

use pilaster_compute::select::gather;
use pilaster_compute::simd::vectorized;
use pilaster_data::function::{Accumulator, BoundAggregate, Groups};
use pilaster_data::{Buf, Column, DType, Native, Result, Span, bail, error};

use super::binding::{lengths, null_below, plain};
use super::fold::{Crowd, Fold, fold_frames, scatter};
use super::frames::slide;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Sum,
    Mean,
    /// A sum that is zero for no rows.
    Count,
}

/// `input` has slots of `u8`, `i32`, `i64` or `i128`.
pub fn bind_exact(name: &'static str, input: DType, output: DType, outcome: Outcome) -> BoundAggregate {
    let scale = if let DType::Decimal { scale, .. } = input { scale } else { 0 };
    let finish = Finish { outcome, output: output.clone(), scale };
    let for_frames = finish.clone();
    let carry_type = if input.width() == 16 { DType::Decimal { precision: 38, scale: 0 } } else { DType::I64 };
    let takes_totals = input.is_numeric() || input == DType::Bool;
    let bound = plain(
        name,
        vec![input],
        output,
        vec![DType::I64, carry_type.clone()],
        move || ExactSum { sums: Sums::default(), carry_type: carry_type.clone(), finish: finish.clone() },
        move |arguments, frames| for_frames.apply(Sums::of_frames(&arguments[0], frames)?, &lengths(frames)?),
    );
    BoundAggregate { takes_narrow_decimals: true, takes_totals, ..bound }
}

/// Wrapping addition of values widened to `Total`.
struct Add<Value, Total>(PhantomData<(Value, Total)>);

impl<Value: Native> Fold for Add<Value, i64> {
    type Value = Value;
    type Total = i64;
    const IDENTITY: i64 = 0;

    #[inline(always)]
    fn lift(value: Value) -> i64 {
        value.to_i64()
    }

    #[inline(always)]
    fn combine(a: i64, b: i64) -> i64 {
        a.wrapping_add(b)
    }
}

impl Fold for Add<i64, i128> {
    type Value = i64;
    type Total = i128;
    const IDENTITY: i128 = 0;

    #[inline(always)]
    fn lift(value: i64) -> i128 {
        value.into()
    }

    #[inline(always)]
    fn combine(a: i128, b: i128) -> i128 {
        a.wrapping_add(b)
    }
}

/// Whether every sum of some of the values fits an `i64`.
fn sums_fit(values: &[i64]) -> bool {
    let magnitude = vectorized(
        #[inline(always)]
        || values.iter().fold(0, |bits, value| bits | (value ^ (value >> 63))),
    );
    (i128::from(magnitude) + 1) * (values.len() as i128) <= i64::MAX.into()
}

/// The `low` and `carry` for which `value == low + (carry << 64)`.
#[inline(always)]
fn split(value: i128) -> (i64, i128) {
    (value as i64, (value >> 64) + i128::from((value as i64) < 0))
}

/// Sum `i` is `lows[i] + (carries[i] << 64)`. There are no carries until one is needed.
#[derive(Default)]
pub struct Sums {
    lows: Buf<i64>,
    carries: Buf<i128>,
    /// While fewer than 2^32 rows of at most 32 bits have been added, and nothing else, no low can wrap.
    small_rows: u64,
}

impl Sums {
    pub fn resize(&mut self, groups: usize) -> Result<()> {
        if !self.carries.is_empty() {
            self.carries.resize(groups, 0)?;
        }
        self.lows.resize(groups, 0)
    }

    pub fn add(&mut self, groups: Groups, column: &Column) -> Result<()> {
        match column.width() {
            1 => self.add_small::<u8>(groups, column.values()),
            4 => self.add_small::<i32>(groups, column.values()),
            8 => self.add_longs(groups, column.values()),
            _ => {
                self.add_checked(|adder| scatter(groups, column.values(), |group, value| adder.add_wide(group, value)))
            }
        }
    }

    fn add_small<T: Native>(&mut self, groups: Groups, values: &[T]) -> Result<()> {
        self.small_rows = self.small_rows.saturating_add(values.len() as u64);
        if self.small_rows > u32::MAX.into() {
            return self.add_longs(groups, &Buf::collect(values.iter().map(|value| value.to_i64()))?);
        }
        let lows = &mut self.lows[..];
        match Crowd::of(groups, lows.len()) {
            Some(crowd) => crowd.fold::<Add<T, i64>>(values, |group, total| lows[group] += total),
            None => scatter(groups, values, |group, value| lows[group] += value.to_i64()),
        }
        Ok(())
    }

    fn add_longs(&mut self, groups: Groups, values: &[i64]) -> Result<()> {
        match Crowd::of(groups, self.lows.len()) {
            Some(crowd) if sums_fit(values) => {
                self.add_checked(|adder| crowd.fold::<Add<i64, i64>>(values, |group, total| adder.add(group, total)))
            }
            Some(crowd) => self
                .add_checked(|adder| crowd.fold::<Add<i64, i128>>(values, |group, total| adder.add_wide(group, total))),
            None => self.add_checked(|adder| scatter(groups, values, |group, value| adder.add(group, value))),
        }
    }

    #[inline(always)]
    fn add_checked(&mut self, work: impl FnOnce(&mut Adder)) -> Result<()> {
        self.small_rows = u64::MAX;
        let mut spill = Spill { groups: self.lows.len(), carries: &mut self.carries, outcome: Ok(()) };
        work(&mut Adder { lows: &mut self.lows, spill: &mut spill });
        spill.outcome
    }

    pub fn select(&self, groups: &[u32]) -> Result<Sums> {
        let carries = if self.carries.is_empty() { Buf::default() } else { gather(&self.carries, groups)? };
        Ok(Sums { lows: gather(&self.lows, groups)?, carries, ..Sums::default() })
    }

    pub fn export(&self, groups: &[u32], carry_type: &DType) -> Result<Vec<Column>> {
        let Sums { lows, mut carries, .. } = self.select(groups)?;
        let carries = if carry_type.width() == 16 {
            carries.resize(groups.len(), 0)?;
            Column::new(carry_type.clone(), carries)
        } else {
            let mut carries = Buf::collect(carries.iter().map(|&carry| carry as i64))?;
            carries.resize(groups.len(), 0)?;
            Column::new(carry_type.clone(), carries)
        };
        Ok(vec![Column::new(DType::I64, lows), carries])
    }

    pub fn merge(&mut self, groups: &[u32], state: &[Column]) -> Result<()> {
        self.add_longs(Groups::Each(groups), state[0].values())?;
        let carries = &state[1];
        if carries.slots().iter().fold(0, |bits, byte| bits | byte) == 0 {
            return Ok(());
        }
        self.carries.resize(self.lows.len(), 0)?;
        for (row, &group) in groups.iter().enumerate() {
            self.carries[group as usize] +=
                if carries.width() == 16 { carries.values::<i128>()[row] } else { carries.values::<i64>()[row].into() };
        }
        Ok(())
    }

    pub fn of_frames(column: &Column, frames: &[Span]) -> Result<Sums> {
        let lows = match column.width() {
            1 => fold_frames::<Add<u8, i64>>(column.values(), frames)?,
            4 => fold_frames::<Add<i32, i64>>(column.values(), frames)?,
            8 if sums_fit(column.values()) => fold_frames::<Add<i64, i64>>(column.values(), frames)?,
            8 => return Sums::of_wide_frames(column.values::<i64>(), frames),
            _ => return Sums::of_wide_frames(column.values::<i128>(), frames),
        };
        Ok(Sums { lows, ..Sums::default() })
    }

    fn of_wide_frames<T: Native>(values: &[T], frames: &[Span]) -> Result<Sums> {
        let lift = |row: usize| {
            let (low, carry) = split(values[row].to_i128());
            [low.into(), carry]
        };
        let totals = slide(frames, [0_i128; 2], lift, |a, b| [a[0] + b[0], a[1] + b[1]], |total| total)?;
        Ok(Sums {
            lows: Buf::collect(totals.iter().map(|[low, _]| *low as i64))?,
            carries: Buf::collect(totals.iter().map(|[low, carry]| carry + split(*low).1))?,
            ..Sums::default()
        })
    }

    /// `None` if the sum does not fit.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<i128> {
        let (low, carry) = (self.lows[index], self.carries.get(index).copied().unwrap_or(0));
        (i128::from(i64::try_from(carry).ok()?) << 64).checked_add(low.into())
    }

    fn get_float(&self, index: usize) -> f64 {
        self.get(index).map_or_else(|| self.carries[index] as f64 * 2_f64.powi(64), |sum| sum as f64)
    }
}

struct Adder<'a, 'b> {
    lows: &'a mut [i64],
    spill: &'a mut Spill<'b>,
}

/// The rarely needed half of an [`Adder`], apart so that the other half stays in registers.
struct Spill<'a> {
    groups: usize,
    carries: &'a mut Buf<i128>,
    outcome: Result<()>,
}

impl Adder<'_, '_> {
    #[inline(always)]
    fn add(&mut self, group: usize, value: i64) {
        let wrapped;
        (self.lows[group], wrapped) = self.lows[group].overflowing_add(value);
        if wrapped {
            self.spill.carry(group, value.signum().into());
        }
    }

    #[inline(always)]
    fn add_wide(&mut self, group: usize, value: i128) {
        let (low, carry) = split(value);
        self.add(group, low);
        if carry != 0 {
            self.spill.carry(group, carry);
        }
    }
}

impl Spill<'_> {
    #[cold]
    #[inline(never)]
    fn carry(&mut self, group: usize, carry: i128) {
        match self.carries.resize(self.groups, 0) {
            Ok(()) => self.carries[group] += carry,
            failure => self.outcome = failure,
        }
    }
}

#[derive(Clone)]
struct Finish {
    outcome: Outcome,
    output: DType,
    scale: u8,
}

impl Finish {
    fn apply(&self, sums: Sums, counts: &[i64]) -> Result<Column> {
        let (output, all) = (self.output.clone(), 0..counts.len());
        let narrow = sums.carries.iter().all(|&carry| carry == 0);
        let column = match (self.outcome, &output) {
            (Outcome::Mean, DType::F64) => {
                let unit = 10_f64.powi(self.scale.into());
                let mut means = match narrow {
                    true => Buf::collect(sums.lows.iter().map(|&low| low as f64))?,
                    false => Buf::collect(all.map(|index| sums.get_float(index)))?,
                };
                means.iter_mut().zip(counts).for_each(|(mean, &count)| *mean /= count as f64 * unit);
                Column::new(output, means)
            }
            (Outcome::Mean, _) => {
                // The nearest instant, and the earlier of two.
                let mean = |sum: i128, count: i128| (sum + (count - 1) / 2).div_euclid(count) as i64;
                let means = all.map(|index| mean(sums.get(index).unwrap_or(0), counts[index].max(1).into()));
                Column::new(output, Buf::collect(means)?)
            }
            (_, DType::I64) if narrow => Column::new(output, sums.lows),
            (_, DType::I64) => bail!(Overflow, "a sum does not fit in i64; cast the values to f64 or decimal(38,0)"),
            _ if narrow => Column::new(output, Buf::collect(sums.lows.iter().map(|&low| i128::from(low)))?),
            _ => {
                let fitting = |index| sums.get(index).filter(|sum| sum.unsigned_abs() < 10_u128.pow(38));
                let too_large = || error!(Overflow, "a sum has over 38 digits; cast the values to f64");
                Column::new(output, Buf::try_collect(all.map(|index| fitting(index).ok_or_else(too_large)))?)
            }
        };
        null_below((self.outcome != Outcome::Count).into(), counts, column)
    }
}

struct ExactSum {
    sums: Sums,
    carry_type: DType,
    finish: Finish,
}

impl Accumulator for ExactSum {
    fn resize(&mut self, groups: usize) -> Result<()> {
        self.sums.resize(groups)
    }

    fn update(&mut self, groups: Groups, arguments: &[Column]) -> Result<()> {
        self.sums.add(groups, &arguments[0])
    }

    fn export(&mut self, groups: &[u32]) -> Result<Vec<Column>> {
        self.sums.export(groups, &self.carry_type)
    }

    fn merge(&mut self, groups: &[u32], state: &[Column]) -> Result<()> {
        self.sums.merge(groups, state)
    }

    fn finish(&mut self, groups: &[u32], counts: &[i64]) -> Result<Column> {
        self.finish.apply(self.sums.select(groups)?, counts)
    }
}
