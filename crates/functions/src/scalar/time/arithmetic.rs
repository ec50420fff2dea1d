//! The arithmetic operators on dates, times, timestamps and intervals.

use pilaster_compute::value::calendar::{NANOS_PER_DAY, add_interval, add_months, date_from_days};
use pilaster_data::function::{Argument, BoundScalar};
use pilaster_data::{Buf, DType, Interval, Result, Scalar, TimeUnit};

use super::clock::{per_day, units_per_day};
use super::{fine_unit, out_of_range};
use crate::binding::{Properties, accept, bound, is_text_literal};
use crate::kernel::{binary, finish, rows, values, zip_folding};
use crate::scalar::arithmetic::{Operator, division_by_zero};
use crate::scalar::exact::add_flagging;

/// `None` if the operator does not apply to these types.
pub fn bind(operator: Operator, arguments: &[Argument]) -> Option<Result<BoundScalar>> {
    let resolved = |index: usize| resolve(operator, &arguments[index], &arguments[1 - index]);
    let (a, b) = (resolved(0), resolved(1));
    let (a_argument, b_argument) = (Argument { dtype: &a, ..arguments[0] }, Argument { dtype: &b, ..arguments[1] });
    in_order(operator, [a_argument, b_argument], [0, 1]).or_else(|| {
        let commutes = matches!(operator, Operator::Add | Operator::Mul);
        let swapped = commutes.then(|| in_order(operator, [b_argument, a_argument], [1, 0]))??;
        Some(swapped.with(|function| function.inputs.reverse()))
    })
}

/// Gives a null or a text literal the type that its partner suggests.
fn resolve(operator: Operator, argument: &Argument, partner: &Argument) -> DType {
    if *argument.dtype != DType::Null && !is_text_literal(argument) {
        return argument.dtype.clone();
    }
    let is_instant = is_text_literal(argument) && super::is_time(argument);
    match partner.dtype {
        DType::Interval if matches!(operator, Operator::Mul | Operator::Div) && !is_text_literal(argument) => {
            DType::F64
        }
        DType::Date if is_instant => crate::coerce::common_type(&[*partner, *argument]).unwrap_or(DType::Date),
        DType::Timestamp(_) | DType::Interval if is_instant => DType::TIMESTAMP,
        DType::Date | DType::Timestamp(_) | DType::Time | DType::Interval => DType::Interval,
        _ => argument.dtype.clone(),
    }
}

/// `places` says where in the call each operand is.
fn in_order(operator: Operator, [a, b]: [Argument; 2], places: [usize; 2]) -> Option<Result<BoundScalar>> {
    use DType::{Date, Time, Timestamp};
    use Operator::{Add, Div, Mul, Sub};
    let sign = if operator == Sub { -1 } else { 1 };
    let is_whole = b.dtype.is_numeric() && accept(&b, &DType::I64).is_ok();
    Some(match (a.dtype, operator, b.dtype) {
        (Date, Add | Sub, _) if is_whole => checked([Date, DType::I64], Date, places, move |date: i32, days: i64| {
            date_from_days(i64::from(date).checked_add(days.checked_mul(sign)?)?)
        }),
        (Date, Sub, Date) => bound([Date, Date], DType::I64, |call| {
            binary(call, &DType::I64, |a: i32, b: i32| i64::from(a) - i64::from(b))
        })
        .cheap(),
        (Date, Add, Time) => checked([DType::TIMESTAMP, Time], DType::TIMESTAMP, places, |day: i64, nanos: i64| {
            day.checked_add(nanos / 1000)
        }),
        (Date | Timestamp(_), Add | Sub, DType::Interval) => shift(fine_unit(&a).ok()?, &b, sign, places),
        (Date | Timestamp(_), Sub, Date | Timestamp(_)) => elapsed::<1>(DType::TIMESTAMP),
        (Time, Sub, Time) => elapsed::<1000>(Time),
        (Time, Add | Sub, DType::Interval) => {
            checked([Time, DType::Interval], Time, places, move |time: i64, packed| {
                let nanos = Interval::unpack(packed).micros % Interval::MICROS_PER_DAY * 1000;
                Some(time.wrapping_add(sign * nanos).rem_euclid(NANOS_PER_DAY))
            })
            .fails_if(false)
        }
        (DType::Interval, Add | Sub, DType::Interval) => intervals(DType::Interval, places, move |a, packed| {
            let b = times(Interval::unpack(packed), sign)?;
            let (months, days) = (a.months.checked_add(b.months)?, a.days.checked_add(b.days)?);
            Some(Interval { months, days, micros: a.micros.checked_add(b.micros)? })
        }),
        (DType::Interval, Mul, _) if is_whole => intervals(DType::I64, places, times),
        (DType::Interval, Mul, _) if b.dtype.is_numeric() => {
            intervals(DType::F64, places, |interval, factor: f64| scaled(interval, |part| part * factor))
        }
        (DType::Interval, Div, _) if b.dtype.is_numeric() => {
            bound([DType::Interval, DType::F64], DType::Interval, |call| {
                let (interval, divisor) = (values::<i128>(call, 0), values::<f64>(call, 1));
                rows(call, &DType::Interval, |row| match divisor.at(row) {
                    0.0 => Err(division_by_zero()),
                    divisor => pack(scaled(Interval::unpack(interval.at(row)), |part| part / divisor)),
                })
            })
            .fallible()
        }
        _ => return None,
    })
}

fn checked<A: bytemuck::Pod, B: bytemuck::Pod, O: pilaster_data::Native>(
    inputs: [DType; 2],
    output: DType,
    [first, second]: [usize; 2],
    compute: impl Fn(A, B) -> Option<O> + Send + Sync + 'static,
) -> Result<BoundScalar> {
    bound(inputs, output.clone(), move |call| {
        let (a, b) = (values::<A>(call, first), values::<B>(call, second));
        rows(call, &output, |row| compute(a.at(row), b.at(row)).ok_or_else(|| out_of_range(&output)))
    })
    .fallible()
}

#[inline]
pub fn pack(interval: Option<Interval>) -> Result<i128> {
    interval.ok_or_else(|| out_of_range(&DType::Interval))?.pack()
}

fn intervals<B: bytemuck::Pod>(
    other: DType,
    places: [usize; 2],
    compute: impl Fn(Interval, B) -> Option<Interval> + Send + Sync + 'static,
) -> Result<BoundScalar> {
    checked([DType::Interval, other], DType::Interval, places, move |a, b| compute(Interval::unpack(a), b)?.pack().ok())
}

#[inline]
pub fn times(interval: Interval, factor: i64) -> Option<Interval> {
    let part = |part: i32| i32::try_from(i64::from(part).checked_mul(factor)?).ok();
    Some(Interval {
        months: part(interval.months)?,
        days: part(interval.days)?,
        micros: interval.micros.checked_mul(factor)?,
    })
}

/// A fraction of a month spills into days, at 30 a month, and a fraction of a day into hours.
pub fn scaled(interval: Interval, scale: impl Fn(f64) -> f64) -> Option<Interval> {
    let (months, days) = (scale(interval.months.into()), scale(interval.days.into()));
    // Rounding keeps 0.7 months from becoming 20 days and almost 24 hours.
    let month_rest = (months.fract() * 30.0 * 1e6).round() / 1e6;
    let day_rest = days.fract() + month_rest.fract();
    let days = days.trunc() + month_rest.trunc() + day_rest.trunc();
    let micros = (scale(interval.micros as f64) + day_rest.fract() * Interval::MICROS_PER_DAY as f64).round_ties_even();
    let fits = months.abs() <= i32::MAX.into() && days.abs() <= i32::MAX.into() && micros.abs() < i64::MAX as f64;
    fits.then_some(Interval { months: months as i32, days: days as i32, micros: micros as i64 })
}

pub fn negate() -> Result<BoundScalar> {
    bound([DType::Interval], DType::Interval, |call| {
        let interval = values::<i128>(call, 0);
        rows(call, &DType::Interval, |row| pack(times(Interval::unpack(interval.at(row)), -1)))
    })
    .fallible()
}

fn shift(unit: TimeUnit, interval: &Argument, sign: i64, places: [usize; 2]) -> Result<BoundScalar> {
    let dtype = DType::Timestamp(unit);
    let general = checked([dtype.clone(), DType::Interval], dtype.clone(), places, move |time, packed| {
        add_interval(time, unit, times(Interval::unpack(packed), sign)?)
    })?;
    let constant = interval.literal.and_then(Scalar::as_int).and_then(|packed| times(Interval::unpack(packed), sign));
    let fixed = constant.and_then(|it| Some((it.months, add_interval(0, unit, Interval { months: 0, ..it })?)));
    let Some((months, units)) = fixed else { return Ok(general) };
    let (exact, day) = (general.kernel, units_per_day(&dtype));
    bound(general.inputs, general.output, move |call| {
        // A constant moves all the times of one day equally far. The least number stands for too far.
        let distance = |&from: &i32| {
            let days = add_months(from, months.into()).map(|to| i64::from(to) - i64::from(from));
            days.and_then(|days| days.checked_mul(day)?.checked_add(units)).unwrap_or(i64::MIN)
        };
        let times = call.columns[places[0]];
        let distances = match months {
            0 => Buf::filled(1, units)?,
            _ => per_day(times, |days| Buf::collect(days.iter().map(distance)))?,
        };
        let (sums, overflow) = zip_folding(times.values(), &distances, |flag: &mut i64, time, distance| {
            *flag |= -i64::from(distance == i64::MIN);
            add_flagging(flag, time, distance)
        })?;
        if overflow < 0 { exact(call) } else { finish(call, &dtype, sums) }
    })
    .fallible()
    .with(|function| function.cheap = months == 0)
}

fn elapsed<const UNITS_PER_MICRO: i64>(dtype: DType) -> Result<BoundScalar> {
    checked([dtype.clone(), dtype], DType::Interval, [0, 1], move |end: i64, start: i64| {
        let micros = end.checked_sub(start)? / UNITS_PER_MICRO;
        let (days, micros) = (micros / Interval::MICROS_PER_DAY, micros % Interval::MICROS_PER_DAY);
        Interval { months: 0, days: days as i32, micros }.pack().ok()
    })
}
