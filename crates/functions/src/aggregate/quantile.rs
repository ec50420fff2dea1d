//! `median` and the quantiles.

use std::sync::Arc;

use pilaster_data::function::{Argument, Bind, BoundAggregate, Function};
use pilaster_data::{Buf, Column, DType, Interval, Native, Result, Scalar, Span, bail, with_native};

use super::bags::{Bagged, Bags, list_type, lists};
use super::binding::{lengths, null_below, plain};
use super::selection::{self, Ranks};

pub const MEDIAN: Function = Function {
    name: "median",
    sql_names: &["median"],
    parameters: &["value"],
    summary: "The middle value, or the mean of the two middle ones. Of types without a mean, the lower.",
    bind: Bind::Aggregate(|arguments| {
        let between = interpolated_type(arguments[0].dtype);
        Ok(bind("median", arguments, Quantiles { fractions: [0.5].into(), as_list: false, between }))
    }),
};

pub const QUANTILE: Function = Function {
    name: "quantile",
    sql_names: &["quantile_cont"],
    parameters: &["value", "fraction"],
    summary: "The quantile at a fraction from 0 to 1, interpolated between values. A list of fractions gives a list.",
    bind: Bind::Aggregate(|arguments| {
        let Some(between) = interpolated_type(arguments[0].dtype) else {
            bail!(Type, "quantile cannot interpolate between values of {}; use quantileDisc", arguments[0].dtype);
        };
        Ok(bind("quantile", arguments, Quantiles::at(&arguments[1], Some(between))?))
    }),
};

pub const QUANTILE_DISC: Function = Function {
    name: "quantileDisc",
    sql_names: &["quantile_disc", "quantile"],
    parameters: &["value", "fraction"],
    summary: "The least value that at least this fraction of the values do not exceed. Takes a list too.",
    bind: Bind::Aggregate(|arguments| Ok(bind("quantileDisc", arguments, Quantiles::at(&arguments[1], None)?))),
};

fn interpolated_type(dtype: &DType) -> Option<DType> {
    match dtype {
        DType::F32 | DType::Decimal { .. } | DType::Timestamp(_) | DType::Time | DType::Interval => Some(dtype.clone()),
        DType::Date => Some(DType::TIMESTAMP),
        _ => (dtype.is_numeric() || *dtype == DType::Null).then_some(DType::F64),
    }
}

fn bind(name: &'static str, arguments: &[Argument], quantiles: Quantiles) -> BoundAggregate {
    let mut inputs: Vec<DType> = arguments.iter().map(|argument| argument.dtype.clone()).collect();
    if let (DType::Date | DType::Null, Some(between)) = (&inputs[0], &quantiles.between) {
        inputs[0] = between.clone();
    }
    let value = inputs[0].clone();
    let item = quantiles.between.as_ref().unwrap_or(&value);
    let (output, state) = (if quantiles.as_list { list_type(item) } else { item.clone() }, vec![list_type(&value)]);
    let for_frames = quantiles.clone();
    let create = move || {
        let (quantiles, value) = (quantiles.clone(), value.clone());
        Bagged::new(vec![value.clone()], move |bags: &mut Bags, groups: &[u32], counts: &[i64]| {
            quantiles.compute(counts, &mut |ranks| selection::of_groups(&value, bags, groups, ranks))
        })
    };
    let over_frames = move |arguments: &[Column], frames: &[Span]| {
        for_frames.compute(&lengths(frames)?, &mut |ranks| selection::of_frames(&arguments[0], frames, ranks))
    };
    BoundAggregate { reads: 1, holistic: true, ..plain(name, inputs, output, state, create, over_frames) }
}

#[derive(Clone)]
struct Quantiles {
    fractions: Arc<[f64]>,
    as_list: bool,
    /// The type of a value between two others, if they are interpolated.
    between: Option<DType>,
}

impl Quantiles {
    fn at(argument: &Argument, between: Option<DType>) -> Result<Quantiles> {
        let (dtype, values, as_list) = match (argument.dtype, argument.literal) {
            (DType::List(item), Some(Scalar::List(items))) => (&**item, &items[..], true),
            (dtype, Some(value)) => (dtype, std::slice::from_ref(value), false),
            _ => bail!(Type, "the fraction of a quantile must be a constant, such as 0.9"),
        };
        let fraction = |value: &Scalar| {
            let fraction = match (value, dtype) {
                (Scalar::Float(float), _) => *float,
                (Scalar::Int(digits), DType::Decimal { scale, .. }) => *digits as f64 / 10_f64.powi((*scale).into()),
                (Scalar::Int(integer), _) if dtype.is_integer() => *integer as f64,
                _ => bail!(Type, "the fraction of a quantile must be a number from 0 to 1"),
            };
            if !(0.0..=1.0).contains(&fraction) {
                bail!(BadInput, "the fraction of a quantile must be from 0 to 1, not {fraction}");
            }
            Ok(fraction)
        };
        Ok(Quantiles { fractions: values.iter().map(fraction).collect::<Result<_>>()?, as_list, between })
    }

    /// The results for sets of these sizes, whose values at given ranks `select` finds.
    fn compute(&self, counts: &[i64], select: &mut dyn FnMut(&Ranks) -> Result<Column>) -> Result<Column> {
        let each = self.fractions.len();
        let (mut ranks, mut weights) = (Buf::default(), Buf::default());
        for count in counts.iter().map(|&count| count.max(1) as f64) {
            for fraction in self.fractions.iter() {
                if self.between.is_some() {
                    let place = (count - 1.0) * fraction;
                    let weight = place - f64::from(place as u32);
                    ranks.extend_from_slice(&[place as u32, place as u32 + u32::from(weight > 0.0)])?;
                    weights.push(weight)?;
                } else {
                    // 0.07 * 100 comes out a little above 7, which must not count as a larger share.
                    ranks.push(((count * fraction * (1.0 - 2.0 * f64::EPSILON)).ceil() as u32).saturating_sub(1))?;
                }
            }
        }
        let found = select(&Ranks { ranks, each: if self.between.is_some() { 2 * each } else { each } })?;
        let mut values = match &self.between {
            Some(between) => interpolate(&found, &weights, between.clone())?,
            None => found,
        };
        if self.as_list {
            let span = |index: usize| Span { start: (index * each) as u32, len: each as u32 };
            values = lists(values, &Buf::collect((0..counts.len()).map(span))?)?;
        }
        null_below(1, counts, values)
    }
}

/// The value `weights[i]` of the way from row `2i` to row `2i + 1`.
fn interpolate(pairs: &Column, weights: &[f64], output: DType) -> Result<Column> {
    let Some(physical) = pairs.dtype().physical() else { bail!(Internal, "cannot interpolate {}", pairs.dtype()) };
    if output.is_float() {
        let ends = with_native!(physical, T => Buf::collect(pairs.values::<T>().iter().map(|value| value.to_f64()))?);
        let values = ends.as_chunks().0.iter().zip(weights).map(|(&[low, high], &weight)| match high - low {
            _ if low == high => low,
            gap if gap.is_finite() => low + gap * weight,
            _ => low * (1.0 - weight) + high * weight,
        });
        return Ok(match output {
            DType::F32 => Column::new(output, Buf::collect(values.map(|value| value as f32))?),
            _ => Column::new(output, Buf::collect(values)?),
        });
    }
    let ends = with_native!(physical, T => Buf::collect(pairs.values::<T>().iter().map(|value| value.to_i128()))?);
    let ends = ends.as_chunks().0.iter().zip(weights);
    let step = |low: i128, high: i128, weight: f64| high.abs_diff(low) as f64 * weight;
    let nearest =
        |low: i128, high: i128, weight: f64| low.saturating_add(step(low, high, weight).round() as i128).min(high);
    let values = match output {
        DType::Interval => Buf::try_collect(ends.map(|(&[low, high], &weight)| {
            let length = nearest(low >> 64, high >> 64, weight) as i64;
            let (days, micros) = ((length / Interval::MICROS_PER_DAY) as i32, length % Interval::MICROS_PER_DAY);
            if low == high { Ok(low) } else { Interval { months: 0, days, micros }.pack() }
        }))?,
        // A decimal is cut off toward zero.
        DType::Decimal { .. } => Buf::collect(ends.map(|(&[low, high], &weight)| {
            let step = step(low, high, weight);
            let whole = if (step - step.round()).abs() < 1e-9 { step.round() } else { step.floor() };
            let below = low.saturating_add(whole as i128).min(high);
            below + i128::from(below < 0 && below < high && step - whole >= 1e-9)
        }))?,
        _ => Buf::collect(ends.map(|(&[low, high], &weight)| nearest(low, high, weight)))?,
    };
    with_native!(physical, T => Ok(Column::new(output, Buf::collect(values.iter().map(|&value| T::from_i128(value)))?)))
}
