//! From validated Arrow arrays to columns. Values are shared where the layouts agree.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, GenericByteArray, GenericByteViewArray, OffsetSizeTrait};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{self as types, ByteArrayType, ByteViewType, DataType, IntervalUnit};
use bytemuck::Pod;
use pilaster_compute::select::{take, with_nulls};
use pilaster_compute::simd::vectorized;
use pilaster_compute::value::calendar::NANOS_PER_DAY;
use pilaster_data::{
    Buf, Buffer, Column, DType, Dictionary, Field, Heap, Interval, Native, Result, Span, Table, TextBuilder, TextHeap,
    TimeUnit, View, bail, error,
};

fn time_unit(unit: &types::TimeUnit) -> TimeUnit {
    match unit {
        types::TimeUnit::Second => TimeUnit::Second,
        types::TimeUnit::Millisecond => TimeUnit::Milli,
        types::TimeUnit::Microsecond => TimeUnit::Micro,
        types::TimeUnit::Nanosecond => TimeUnit::Nano,
    }
}

/// The type that holds every value of an Arrow type.
pub fn dtype(data_type: &DataType) -> Result<DType> {
    use DataType::*;
    Ok(match data_type {
        Null => DType::Null,
        Boolean => DType::Bool,
        Int8 => DType::I8,
        Int16 => DType::I16,
        Int32 => DType::I32,
        Int64 => DType::I64,
        UInt8 => DType::U8,
        UInt16 => DType::U16,
        UInt32 => DType::U32,
        UInt64 => DType::U64,
        Float16 | Float32 => DType::F32,
        Float64 => DType::F64,
        Decimal32(p, s @ 0..) | Decimal64(p, s @ 0..) | Decimal128(p, s @ 0..) | Decimal256(p, s @ 0..) => {
            DType::decimal((*p).into(), *s as u64)?
        }
        Utf8 | LargeUtf8 | Utf8View => DType::String,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => DType::Binary,
        Date32 => DType::Date,
        // Writers put times of day in it, whatever the specification says.
        Date64 => DType::Timestamp(TimeUnit::Milli),
        Timestamp(unit, _) => DType::Timestamp(time_unit(unit)),
        Time32(_) | Time64(_) => DType::Time,
        Duration(_) | Interval(_) => DType::Interval,
        FixedSizeList(item, size @ 1..=65_536) if item.data_type() == &Float32 => DType::Vector(*size as u32),
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _) | Map(item, _) => {
            DType::List(dtype(item.data_type())?.into())
        }
        Struct(fields) => {
            let fields = fields.iter().map(|field| Ok(Field::new(field.name().as_str(), dtype(field.data_type())?)));
            DType::Struct(fields.collect::<Result<_>>()?)
        }
        Dictionary(_, values) => dtype(values)?,
        RunEndEncoded(_, values) => dtype(values.data_type())?,
        other => bail!(Unsupported, "there is no type for Arrow's {other}"),
    })
}

/// `dtype` is the array's [`dtype`], except that Parquet's fixed-size bytes may be intervals, or UUIDs wanted as text.
pub fn column(array: &dyn Array, dtype: &DType) -> Result<Column> {
    Table::check_size(array.len(), 1)?;
    if array.is_empty() || array.data_type() == &DataType::Null {
        return Column::nulls(dtype, array.len());
    }
    let validity = array.nulls().filter(|nulls| nulls.null_count() > 0).map(|nulls| bytes_of_bits(nulls.inner()));
    let column = with_nulls(values(array, dtype)?, validity.transpose()?.as_ref())?;
    check_range(&column)?;
    Ok(column)
}

pub(super) fn bytes_of_bits(bits: &BooleanBuffer) -> Result<Buffer> {
    // Copies each bit to every byte, keeps bit `n` in byte `n`, and carries it to that byte's top.
    let spread = |bits: &u8| {
        let kept = (u64::from(*bits) * 0x0101_0101_0101_0101) & 0x8040_2010_0804_0201;
        (kept + 0x7f7f_7f7f_7f7f_7f7f) >> 7 & 0x0101_0101_0101_0101
    };
    Ok(Buffer::from(Buf::collect(bits.sliced().iter().map(spread))?).slice(0..bits.len()))
}

pub(crate) fn cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    let strict = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(array, to, &strict).map_err(|cause| error!(BadInput, "{cause}"))
}

fn values(array: &dyn Array, dtype: &DType) -> Result<Column> {
    use DataType::*;
    let via = |to: &DataType| column(&cast(array, to)?, dtype);
    let fixed = |slots: Buffer| Ok(Column::from_parts(dtype.clone(), dtype.width(), slots, Heap::None));
    match (array.data_type(), dtype) {
        (Boolean, _) => fixed(bytes_of_bits(array.as_boolean().values())?),
        (Float16, _) => via(&Float32),
        (Decimal32(..) | Decimal64(..) | Decimal256(..), &DType::Decimal { precision, scale }) => {
            via(&Decimal128(precision, scale as i8))
        }
        (Decimal128(..), DType::Decimal { precision: ..=18, .. }) => {
            // What does not fit is left out of range, for `check_range` to refuse.
            let narrow = |&wide: &i128| i64::try_from(wide).unwrap_or(i64::MAX);
            fixed(Buf::collect(array.as_primitive::<types::Decimal128Type>().values().iter().map(narrow))?.into())
        }
        (Time32(unit) | Time64(unit), _) => {
            let nanos = TimeUnit::Nano.per_second() / time_unit(unit).per_second();
            fixed(match array.data_type() {
                Time32(_) => converted(array, |units: i32| Ok(i64::from(units) * nanos))?,
                _ => converted(array, |units: i64| Ok(units.saturating_mul(nanos)))?,
            })
        }
        (Duration(unit), _) => {
            let nanos = TimeUnit::Nano.per_second() / time_unit(unit).per_second();
            fixed(converted(array, |units: i64| interval(0, 0, i128::from(units) * i128::from(nanos)))?)
        }
        (Interval(IntervalUnit::YearMonth), _) => fixed(converted(array, |months| interval(months, 0, 0))?),
        (Interval(IntervalUnit::DayTime), _) => {
            fixed(converted(array, |[days, millis]: [i32; 2]| interval(0, days, i128::from(millis) * 1_000_000))?)
        }
        (Interval(IntervalUnit::MonthDayNano), _) => {
            fixed(converted(array, |[both, nanos]: [i64; 2]| interval(both as i32, (both >> 32) as i32, nanos.into()))?)
        }
        (FixedSizeBinary(12), DType::Interval) => fixed(converted(array, |[months, days, millis]: [u32; 3]| {
            interval(months as i32, days as i32, i128::from(millis) * 1_000_000)
        })?),
        (FixedSizeBinary(16), DType::String) => uuids(array.as_fixed_size_binary()),
        (FixedSizeBinary(_), _) => via(&LargeBinary),
        (Utf8, _) => offset_text(array.as_string::<i32>(), dtype),
        (LargeUtf8, _) => offset_text(array.as_string::<i64>(), dtype),
        (Binary, _) => offset_text(array.as_binary::<i32>(), dtype),
        (LargeBinary, _) => offset_text(array.as_binary::<i64>(), dtype),
        (Utf8View, _) => view_text(array.as_string_view(), dtype),
        (BinaryView, _) => view_text(array.as_binary_view(), dtype),
        (Dictionary(..), _) => coded(array, &labels(array, dtype)?),
        (RunEndEncoded(_, values), _) => via(values.data_type()),
        (FixedSizeList(..), DType::Vector(_)) => vectors(array, dtype),
        (Struct(_), DType::Struct(fields)) => {
            let columns = array.as_struct().columns().iter().zip(fields.iter());
            let columns = columns.map(|(array, field)| column(array, &field.dtype));
            Column::from_fields(dtype.clone(), array.len(), columns.collect::<Result<_>>()?)
        }
        (List(_), DType::List(item)) => lists(array.as_list::<i32>().offsets(), array.as_list::<i32>().values(), item),
        (LargeList(_), DType::List(item)) => {
            lists(array.as_list::<i64>().offsets(), array.as_list::<i64>().values(), item)
        }
        (Map(..), DType::List(item)) => lists(array.as_map().offsets(), array.as_map().entries(), item),
        (ListView(item) | LargeListView(item) | FixedSizeList(item, _), _) => via(&LargeList(item.clone())),
        (other, _) if other.primitive_width() == Some(dtype.width()) => fixed(slots(array, dtype.width()).into()),
        (other, _) => bail!(Unsupported, "cannot read Arrow's {other} as {dtype}"),
    }
}

fn slots(array: &dyn Array, width: usize) -> arrow::buffer::Buffer {
    let data = array.to_data();
    data.buffers()[0].slice_with_length(data.offset() * width, array.len() * width)
}

/// Converts the slots that are not null.
fn converted<S: Pod, T: Pod + Send + Sync>(array: &dyn Array, convert: impl Fn(S) -> Result<T>) -> Result<Buffer> {
    let (slots, nulls) = (slots(array, size_of::<S>()), array.nulls());
    let values = slots.chunks_exact(size_of::<S>()).enumerate().map(|(row, slot)| match nulls {
        Some(nulls) if nulls.is_null(row) => Ok(T::zeroed()),
        _ => convert(bytemuck::pod_read_unaligned(slot)),
    });
    Ok(Buf::try_collect(values)?.into())
}

fn interval(months: i32, days: i32, nanos: i128) -> Result<i128> {
    match i64::try_from(nanos / 1000) {
        Ok(micros) if nanos % 1000 == 0 => Interval { months, days, micros }.pack(),
        _ => bail!(Overflow, "an interval holds whole microseconds, which {nanos} nanoseconds do not fit"),
    }
}

/// Kernels rely on a decimal's precision, and on a time being within a day.
pub(crate) fn check_range(column: &Column) -> Result<()> {
    fn within<T: Native>(column: &Column, low: T, high: T) -> bool {
        let (values, fits) = (column.values::<T>(), |value: &T| (low <= *value) & (*value <= high));
        vectorized(
            #[inline(always)]
            || values.iter().fold(true, |all, value| all & fits(value)),
        ) || values.iter().enumerate().all(|(row, value)| fits(value) || !column.is_valid(row))
    }
    let fits = match *column.dtype() {
        DType::Time => within(column, 0, NANOS_PER_DAY),
        DType::Decimal { precision, .. } => match 10_i128.pow(precision.into()) - 1 {
            most if precision <= 18 => within(column, -most as i64, most as i64),
            most => within(column, -most, most),
        },
        _ => true,
    };
    if fits { Ok(()) } else { Err(error!(BadInput, "a value is outside the range of {}", column.dtype())) }
}

fn uuids(array: &arrow::array::FixedSizeBinaryArray) -> Result<Column> {
    let mut text = TextBuilder::with_capacity(array.len())?;
    for uuid in array.value_data().as_chunks::<16>().0.iter().take(array.len()) {
        let mut written = [b'-'; 36];
        for (byte, at) in uuid.iter().zip([0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34]) {
            written[at..at + 2].copy_from_slice(&[byte >> 4, byte & 15].map(|n| b"0123456789abcdef"[usize::from(n)]));
        }
        text.push(&written)?;
    }
    Ok(text.finish(DType::String))
}

fn text(dtype: &DType, views: Buf<View>, buffers: Vec<Buffer>) -> Column {
    Column::with_heap(dtype.clone(), views, Heap::Text(Arc::new(TextHeap { buffers, transient: true })))
}

fn offset_text<T: ByteArrayType>(array: &GenericByteArray<T>, dtype: &DType) -> Result<Column> {
    use arrow::datatypes::ArrowNativeType;
    let offsets = array.value_offsets();
    let (first, last) = (offsets[0].as_usize(), offsets[array.len()].as_usize());
    let ranges = offsets.windows(2).map(|pair| pair[0].as_usize() - first..pair[1].as_usize() - first);
    let bytes = array.values().slice_with_length(first, last - first);
    if bytes.len() > TextBuilder::MAX_VALUE_BYTES {
        let mut copy = TextBuilder::with_capacity(array.len())?;
        ranges.into_iter().try_for_each(|range| copy.push(&bytes[range]))?;
        return Ok(copy.finish(dtype.clone()));
    }
    let views = Buf::collect(ranges.map(|range| View::new(&bytes[range.clone()], 0, range.start as u32)))?;
    Ok(text(dtype, views, vec![bytes.into()]))
}

fn view_text<T: ByteViewType>(array: &GenericByteViewArray<T>, dtype: &DType) -> Result<Column> {
    // Arrow lets a null's view hold anything.
    let views = array.views().iter().enumerate().map(|(row, &view)| View(if array.is_null(row) { 0 } else { view }));
    Ok(text(dtype, Buf::collect(views)?, array.data_buffers().iter().cloned().map(Buffer::from).collect()))
}

/// The values of a dictionary array, converted once for all its slices.
pub(super) struct Labels {
    values: Column,
    dictionary: Option<Arc<Dictionary>>,
}

pub(super) fn labels(array: &dyn Array, dtype: &DType) -> Result<Labels> {
    let values = array.as_any_dictionary().values();
    let values = if values.is_empty() { Column::nulls(dtype, 1)? } else { column(values, dtype)? };
    let dictionary = matches!(values.heap(), Heap::Text(_)).then(|| Dictionary::new(values.clone(), false));
    Ok(Labels { values, dictionary })
}

/// A dictionary array, with text kept as codes.
pub(super) fn coded(array: &dyn Array, Labels { values, dictionary }: &Labels) -> Result<Column> {
    let keys = column(&cast(array.as_any_dictionary().keys(), &DataType::UInt32)?, &DType::U32)?;
    // A null's key may be anything.
    let codes = Buf::collect(keys.values::<u32>().iter().map(|&key| key.min(values.len() as u32 - 1)))?;
    let Some(dictionary) = dictionary else { return with_nulls(take(values, &codes)?, keys.validity()) };
    let validity = values.validity().map(|valid| pilaster_compute::select::gather::<u8>(valid, &codes)).transpose()?;
    let coded = Column::coded(values.dtype().clone(), codes, dictionary.clone())?;
    with_nulls(coded.with_validity(validity.map(Buffer::from)), keys.validity())
}

fn vectors(array: &dyn Array, dtype: &DType) -> Result<Column> {
    let (floats, size) =
        (array.as_fixed_size_list().values().slice(0, array.len() * dtype.width() / 4), dtype.width() / 4);
    if floats.null_count() > 0 && (0..floats.len()).any(|at| floats.is_null(at) && array.is_valid(at / size)) {
        bail!(Unsupported, "a {dtype} cannot have null among its numbers");
    }
    Ok(Column::from_parts(dtype.clone(), dtype.width(), slots(&floats, 4).into(), Heap::None))
}

fn lists<O: OffsetSizeTrait>(offsets: &[O], items: &dyn Array, item: &Arc<DType>) -> Result<Column> {
    let first = offsets[0].as_usize();
    let items = column(&items.slice(first, offsets[offsets.len() - 1].as_usize() - first), item)?;
    let span =
        |pair: &[O]| Span { start: (pair[0].as_usize() - first) as u32, len: (pair[1] - pair[0]).as_usize() as u32 };
    let spans = Buf::collect(offsets.windows(2).map(span))?;
    Ok(Column::with_heap(DType::List(item.clone()), spans, Heap::Items(Arc::new(items))))
}
