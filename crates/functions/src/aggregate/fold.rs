//! Aggregates whose state is one number a group, and the loops that add a block of rows to such a state.

use std::marker::PhantomData;

use pilaster_compute::select::gather;
use pilaster_compute::simd::vectorized;
use pilaster_data::function::{Accumulator, BoundAggregate, Groups};
use pilaster_data::{Buf, Column, DType, Native, Physical, Result, Span};

use super::binding::{lengths, null_below, plain};
use super::frames::slide;

/// An operation that may be applied in any order.
pub trait Fold: Send + 'static {
    type Value: Native;
    type Total: Native;
    const IDENTITY: Self::Total;

    fn lift(value: Self::Value) -> Self::Total;
    fn combine(a: Self::Total, b: Self::Total) -> Self::Total;
}

const FEW_GROUPS: usize = 64;
const RUN_ROWS: usize = 32;

/// A block in which rows of one group come so close together that each would wait for the store of the one before.
#[derive(Clone, Copy)]
pub enum Crowd<'a> {
    One(usize),
    Runs(&'a [u32]),
    Few { groups: &'a [u32], domain: usize },
}

impl Crowd<'_> {
    /// Judges a block whose groups are all below `domain`.
    pub fn of(groups: Groups<'_>, domain: usize) -> Option<Crowd<'_>> {
        let groups = match groups {
            Groups::One { group, .. } => return Some(Crowd::One(group as usize)),
            Groups::Each(groups) if groups.len() < 8 * RUN_ROWS => return None,
            Groups::Each(groups) => groups,
        };
        let runs = groups.as_chunks().0;
        if (0..4).filter(|sample| is_run(&runs[sample * runs.len() / 4])).count() >= 3 {
            return Some(Crowd::Runs(groups));
        }
        (domain <= FEW_GROUPS).then_some(Crowd::Few { groups, domain })
    }

    /// Calls `apply(group, total)` with totals that cover each value once.
    pub fn fold<F: Fold>(self, values: &[F::Value], mut apply: impl FnMut(usize, F::Total)) {
        match self {
            Crowd::One(group) => apply(group, reduce::<F>(values)),
            Crowd::Runs(groups) => {
                let mut start = 0;
                while start < groups.len() {
                    let group = groups[start];
                    let whole = groups[start..].as_chunks().0.iter().take_while(|run| run[0] == group && is_run(run));
                    match whole.count() * RUN_ROWS {
                        0 => {
                            let mixed = groups[start..].iter().zip(&values[start..]).take(RUN_ROWS);
                            mixed.for_each(|(&group, &value)| apply(group as usize, F::lift(value)));
                            start += RUN_ROWS;
                        }
                        len => {
                            apply(group as usize, reduce::<F>(&values[start..start + len]));
                            start += len;
                        }
                    }
                }
            }
            Crowd::Few { groups, domain } => {
                // Consecutive rows go to different copies of the state.
                const COPIES: usize = 4;
                let mut copies = [[F::IDENTITY; FEW_GROUPS]; COPIES];
                let mut add = |copy: usize, group: u32, value| {
                    let total = &mut copies[copy][group as usize % FEW_GROUPS];
                    *total = F::combine(*total, F::lift(value));
                };
                let (groups, last_groups) = groups.as_chunks::<COPIES>();
                let (values, last_values) = values.as_chunks::<COPIES>();
                for (groups, values) in groups.iter().zip(values) {
                    (0..COPIES).for_each(|copy| add(copy, groups[copy], values[copy]));
                }
                last_groups.iter().zip(last_values).for_each(|(&group, &value)| add(0, group, value));
                for group in 0..domain {
                    apply(group, copies.iter().fold(F::IDENTITY, |total, copy| F::combine(total, copy[group])));
                }
            }
        }
    }
}

#[inline(always)]
fn is_run(groups: &[u32; RUN_ROWS]) -> bool {
    groups.iter().fold(0, |different, group| different | (group ^ groups[0])) == 0
}

/// The number of partial totals is fixed, so a float result is the same at every SIMD level.
#[inline(never)]
fn reduce<F: Fold>(values: &[F::Value]) -> F::Total {
    const LANES: usize = 16;
    vectorized(
        #[inline(always)]
        || {
            let (chunks, rest) = values.as_chunks::<LANES>();
            let mut lanes = [F::IDENTITY; LANES];
            for chunk in chunks {
                for lane in 0..LANES {
                    lanes[lane] = F::combine(lanes[lane], F::lift(chunk[lane]));
                }
            }
            lanes.into_iter().chain(rest.iter().map(|&value| F::lift(value))).fold(F::IDENTITY, F::combine)
        },
    )
}

/// Calls `apply(group, value)` for each row, unrolled.
#[inline(always)]
pub fn scatter<T: Copy>(groups: Groups, values: &[T], mut apply: impl FnMut(usize, T)) {
    let Groups::Each(groups) = groups else { return groups.for_each(|row, group| apply(group, values[row])) };
    let (groups, last_groups) = groups.as_chunks::<4>();
    let (values, last_values) = values.as_chunks::<4>();
    for (groups, values) in groups.iter().zip(values) {
        for row in 0..4 {
            apply(groups[row] as usize, values[row]);
        }
    }
    last_groups.iter().zip(last_values).for_each(|(&group, &value)| apply(group as usize, value));
}

pub fn fold_frames<F: Fold>(values: &[F::Value], frames: &[Span]) -> Result<Buf<F::Total>> {
    slide(frames, F::IDENTITY, |row| F::lift(values[row]), F::combine, |total| total)
}

/// Turns totals, and the numbers of rows behind them, into results of the given type.
type Finish<T> = fn(Buf<T>, &[i64], DType) -> Result<Column>;

pub fn bind_fold<F: Fold>(name: &'static str, dtype: &DType, finish: Finish<F::Total>) -> BoundAggregate {
    let (for_groups, for_frames) = (dtype.clone(), dtype.clone());
    plain(
        name,
        vec![dtype.clone()],
        dtype.clone(),
        vec![state_type::<F>()],
        move || Folded::<F> { totals: Buf::default(), output: for_groups.clone(), finish, fold: PhantomData },
        move |arguments, frames| {
            let (totals, counts) = (fold_frames::<F>(arguments[0].values(), frames)?, lengths(frames)?);
            null_below(1, &counts, finish(totals, &counts, for_frames.clone())?)
        },
    )
}

fn state_type<F: Fold>() -> DType {
    match F::Total::PHYSICAL {
        Physical::I8 => DType::I8,
        Physical::I16 => DType::I16,
        Physical::I32 => DType::I32,
        Physical::I64 => DType::I64,
        Physical::I128 => DType::Decimal { precision: 38, scale: 0 },
        Physical::U8 => DType::U8,
        Physical::U16 => DType::U16,
        Physical::U32 => DType::U32,
        Physical::U64 => DType::U64,
        Physical::F32 => DType::F32,
        Physical::F64 => DType::F64,
    }
}

struct Folded<F: Fold> {
    totals: Buf<F::Total>,
    output: DType,
    finish: Finish<F::Total>,
    fold: PhantomData<F>,
}

impl<F: Fold> Accumulator for Folded<F> {
    fn resize(&mut self, groups: usize) -> Result<()> {
        self.totals.resize(groups, F::IDENTITY)
    }

    fn update(&mut self, groups: Groups, arguments: &[Column]) -> Result<()> {
        let (totals, values) = (&mut self.totals[..], arguments[0].values());
        match Crowd::of(groups, totals.len()) {
            Some(crowd) => crowd.fold::<F>(values, |group, total| totals[group] = F::combine(totals[group], total)),
            None => scatter(groups, values, |group, value| totals[group] = F::combine(totals[group], F::lift(value))),
        }
        Ok(())
    }

    fn export(&mut self, groups: &[u32]) -> Result<Vec<Column>> {
        Ok(vec![Column::new(state_type::<F>(), gather(&self.totals, groups)?)])
    }

    fn merge(&mut self, groups: &[u32], state: &[Column]) -> Result<()> {
        let totals = &mut self.totals[..];
        for (&group, &total) in groups.iter().zip(state[0].values()) {
            totals[group as usize] = F::combine(totals[group as usize], total);
        }
        Ok(())
    }

    fn finish(&mut self, groups: &[u32], counts: &[i64]) -> Result<Column> {
        null_below(1, counts, (self.finish)(gather(&self.totals, groups)?, counts, self.output.clone())?)
    }
}
