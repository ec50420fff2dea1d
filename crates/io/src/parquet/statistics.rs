//! The least and greatest value of a column chunk, as read and as written.

use parquet::data_type::ByteArray;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use pilaster_compute::simd::vectorized;
use pilaster_data::{Column, DType, Native, Physical, Scalar};

/// Longer text is not worth its place in the footer.
const LONGEST_BOUND: usize = 64;

/// Bounds on a flat chunk's values, if it has any that can be trusted.
pub(super) fn bounds(chunk: &ColumnChunkMetaData, dtype: &DType) -> Option<(Scalar, Scalar)> {
    fn both<T>(min: Option<T>, max: Option<T>, scalar: impl Fn(T) -> Option<Scalar>) -> Option<(Scalar, Scalar)> {
        Some((scalar(min?)?, scalar(max?)?))
    }
    let statistics = chunk.statistics()?;
    // Old writers compared everything as signed.
    let is_modern = !statistics.is_min_max_deprecated();
    let is_unsigned = matches!(dtype, DType::U8 | DType::U16 | DType::U32 | DType::U64);
    let is_signed = dtype.is_integer() || matches!(dtype, DType::Decimal { .. } | DType::Date | DType::Timestamp(_));
    let int = |signed: i64, unsigned: u64| match is_unsigned {
        true => is_modern.then_some(Scalar::Int(unsigned.into())),
        false => is_signed.then_some(Scalar::Int(signed.into())),
    };
    let floats = |min: Option<f64>, max: Option<f64>| {
        // NaN is above every number, and writers leave it out of their bounds.
        let max = max.map(|max| if statistics.nan_count_opt() == Some(0) { max } else { f64::NAN });
        both(min, max, |value| dtype.is_float().then_some(Scalar::Float(value)))
    };
    match statistics {
        Statistics::Int32(of) => both(of.min_opt(), of.max_opt(), |&value| int(value.into(), (value as u32).into())),
        Statistics::Int64(of) => both(of.min_opt(), of.max_opt(), |&value| int(value, value as u64)),
        Statistics::Float(of) => floats(of.min_opt().map(|&min| min.into()), of.max_opt().map(|&max| max.into())),
        Statistics::Double(of) => floats(of.min_opt().copied(), of.max_opt().copied()),
        Statistics::ByteArray(of) if is_modern && dtype == &DType::String => {
            both(of.min_opt(), of.max_opt(), |text| Some(Scalar::Text(text.as_utf8().ok()?.into())))
        }
        _ => None,
    }
}

/// The statistics of flat `values`, none of which is null.
pub(super) fn measure(values: &[Column], dtype: &DType, nulls: usize) -> Statistics {
    fn of<T: Native, S>(values: &[Column], store: impl Fn(T) -> S) -> (Option<S>, Option<S>) {
        extremes::<T>(values).map(|(min, max)| (store(min), store(max))).unzip()
    }
    let nulls = Some(nulls as u64);
    // A zero stands for both zeros.
    let signed_zeros =
        |(min, max): (f64, f64)| (if min == 0.0 { -0.0 } else { min }, if max == 0.0 { 0.0 } else { max });
    match dtype.physical() {
        Some(physical @ (Physical::I32 | Physical::U32)) => {
            let (min, max) =
                if physical == Physical::I32 { of(values, |n: i32| n) } else { of(values, |n: u32| n as i32) };
            Statistics::int32(min, max, None, nulls, false)
        }
        Some(Physical::F32) => {
            let bounds = extremes::<f32>(values).map(|(min, max)| signed_zeros((min.into(), max.into())));
            let (min, max) = bounds.map(|(min, max)| (min as f32, max as f32)).unzip();
            let statistics = parquet::file::statistics::ValueStatistics::new(min, max, None, nulls, false);
            Statistics::Float(statistics.with_nan_count(min.map(|_| 0)))
        }
        Some(Physical::F64) => {
            let (min, max) = extremes::<f64>(values).map(signed_zeros).unzip();
            let statistics = parquet::file::statistics::ValueStatistics::new(min, max, None, nulls, false);
            Statistics::Double(statistics.with_nan_count(min.map(|_| 0)))
        }
        Some(physical) => {
            let (min, max) =
                if physical == Physical::I64 { of(values, |n: i64| n) } else { of(values, |n: u64| n as i64) };
            Statistics::int64(min, max, None, nulls, false)
        }
        None => {
            let (min, max) = text_extremes(values).unzip();
            Statistics::byte_array(min, max, None, nulls, false)
        }
    }
}

/// `None` if there is no value, or a NaN.
fn extremes<T: Native>(columns: &[Column]) -> Option<(T, T)> {
    const LANES: usize = 16;
    let first = *columns.iter().find_map(|column| column.values::<T>().first())?;
    let (mut min, mut max, mut has_nan) = ([first; LANES], [first; LANES], false);
    vectorized(
        #[inline(always)]
        || {
            for values in columns.iter().map(Column::values::<T>) {
                has_nan |= T::IS_FLOAT && values.iter().fold(false, |any, value| any | value.is_nan());
                let (runs, rest) = values.as_chunks::<LANES>();
                let rest: [T; LANES] = std::array::from_fn(|lane| rest.get(lane).copied().unwrap_or(first));
                for run in runs.iter().chain([&rest]) {
                    for lane in 0..LANES {
                        min[lane] = if run[lane] < min[lane] { run[lane] } else { min[lane] };
                        max[lane] = if run[lane] > max[lane] { run[lane] } else { max[lane] };
                    }
                }
            }
        },
    );
    let min = min.into_iter().fold(first, |a, b| if b < a { b } else { a });
    (!has_nan).then(|| (min, max.into_iter().fold(first, |a, b| if b > a { b } else { a })))
}

fn text_extremes(columns: &[Column]) -> Option<(ByteArray, ByteArray)> {
    let first = columns.iter().find(|column| !column.is_empty())?.text();
    let (mut min, mut max) = ((first, 0), (first, 0));
    for text in columns.iter().map(Column::text) {
        for row in 0..text.views.len() {
            if text.compare(row, &min.0, min.1).is_lt() {
                min = (text, row);
            } else if text.compare(row, &max.0, max.1).is_gt() {
                max = (text, row);
            }
        }
    }
    let (min, max) = (min.0.get(min.1), max.0.get(max.1));
    (min.len().max(max.len()) <= LONGEST_BOUND).then(|| (min.to_vec().into(), max.to_vec().into()))
}
