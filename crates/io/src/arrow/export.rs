//! From columns to Arrow arrays, in the layouts that every Arrow library reads. Values are shared where those agree.

use std::sync::Arc;

use arrow::array::{ArrayData, ArrayRef, RecordBatch, RecordBatchOptions, make_array};
use arrow::datatypes::{self as types, DataType, IntervalUnit, SchemaRef};
use bytemuck::Pod;
use pilaster_compute::select::{decode, field, take};
use pilaster_data::{Batch, Buf, Buffer, Column, DType, Field, Heap, Interval, Result, Span, TimeUnit, bail, error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Arrow,
    /// Seconds become milliseconds, and intervals Parquet's twelve bytes.
    Parquet,
}

pub fn schema(fields: &[Field], target: Target) -> SchemaRef {
    Arc::new(types::Schema::new(arrow_fields(fields, target)))
}

fn arrow_fields(fields: &[Field], target: Target) -> types::Fields {
    fields.iter().map(|field| types::Field::new(&*field.name, data_type(&field.dtype, target), true)).collect()
}

pub fn data_type(dtype: &DType, target: Target) -> DataType {
    let item_name = if target == Target::Parquet { "element" } else { "item" };
    let item = |dtype: &DType| Arc::new(types::Field::new(item_name, data_type(dtype, target), true));
    let timestamp = |unit| DataType::Timestamp(unit, None);
    match dtype {
        DType::Null => DataType::Null,
        DType::Bool => DataType::Boolean,
        DType::I8 => DataType::Int8,
        DType::I16 => DataType::Int16,
        DType::I32 => DataType::Int32,
        DType::I64 => DataType::Int64,
        DType::U8 => DataType::UInt8,
        DType::U16 => DataType::UInt16,
        DType::U32 => DataType::UInt32,
        DType::U64 => DataType::UInt64,
        DType::F32 => DataType::Float32,
        DType::F64 => DataType::Float64,
        &DType::Decimal { precision, scale } => DataType::Decimal128(precision, scale as i8),
        DType::String => DataType::Utf8,
        DType::Binary => DataType::Binary,
        DType::Date => DataType::Date32,
        DType::Timestamp(TimeUnit::Second) if target == Target::Arrow => timestamp(types::TimeUnit::Second),
        DType::Timestamp(TimeUnit::Second | TimeUnit::Milli) => timestamp(types::TimeUnit::Millisecond),
        DType::Timestamp(TimeUnit::Micro) => timestamp(types::TimeUnit::Microsecond),
        DType::Timestamp(TimeUnit::Nano) => timestamp(types::TimeUnit::Nanosecond),
        DType::Time => DataType::Time64(types::TimeUnit::Nanosecond),
        DType::Interval if target == Target::Parquet => DataType::FixedSizeBinary(12),
        DType::Interval => DataType::Interval(IntervalUnit::MonthDayNano),
        DType::Vector(size) => DataType::FixedSizeList(item(&DType::F32), *size as i32),
        DType::List(items) => DataType::List(item(items)),
        DType::Struct(fields) => DataType::Struct(arrow_fields(fields, target)),
    }
}

pub fn record_batch(batch: &Batch, schema: &SchemaRef, target: Target) -> Result<RecordBatch> {
    let columns = batch.columns.iter().map(|column| array(column, target)).collect::<Result<_>>()?;
    let options = RecordBatchOptions::new().with_row_count(Some(batch.len));
    RecordBatch::try_new_with_options(schema.clone(), columns, &options).map_err(|cause| error!(Internal, "{cause}"))
}

/// Fails with `LIMIT` past Arrow's 2 GiB of text, or 2^31 list items, in one array.
pub fn array(column: &Column, target: Target) -> Result<ArrayRef> {
    Ok(make_array(array_data(column, target)?))
}

fn array_data(column: &Column, target: Target) -> Result<ArrayData> {
    let builder = ArrayData::builder(data_type(column.dtype(), target)).len(column.len());
    let (buffers, children) = match (column.dtype(), column.heap()) {
        (DType::Null, _) => return Ok(ArrayData::new_null(&DataType::Null, column.len())),
        (DType::Bool, _) => (vec![bits_of_bytes(column.slots())?], vec![]),
        (DType::Decimal { .. }, _) if column.width() == 8 => {
            (vec![converted(column, |narrow: i64| Some(i128::from(narrow)))?], vec![])
        }
        (DType::Timestamp(TimeUnit::Second), _) if target == Target::Parquet => {
            (vec![converted(column, |seconds: i64| seconds.checked_mul(1000))?], vec![])
        }
        (DType::Interval, _) if target == Target::Parquet => (vec![converted(column, parquet_interval)?], vec![]),
        (DType::Interval, _) => (vec![converted(column, arrow_interval)?], vec![]),
        (DType::String | DType::Binary, _) => (text(&decode(column)?)?, vec![]),
        (DType::Vector(_), _) => {
            (vec![], vec![Column::from_parts(DType::F32, size_of::<f32>(), column.slots().clone(), Heap::None)])
        }
        (_, Heap::Items(items)) => {
            let spans = column.values::<Span>();
            let offsets = offsets(column, |row| spans[row].len as usize)?;
            let mut rows = Buf::with_capacity(offsets[column.len()] as usize)?;
            for (_, span) in spans.iter().enumerate().filter(|&(row, _)| column.is_valid(row)) {
                rows.extend(span.start..span.start + span.len)?;
            }
            (vec![offsets.into()], vec![take(items, &rows)?])
        }
        (_, Heap::Fields(fields)) => (vec![], (0..fields.len()).map(|at| field(column, at)).collect::<Result<_>>()?),
        _ => (vec![column.slots().clone()], vec![]),
    };
    let nulls = column.validity().map(|validity| bits_of_bytes(validity)).transpose()?;
    builder
        .buffers(buffers.iter().map(Buffer::to_arrow).collect())
        .child_data(children.iter().map(|child| array_data(child, target)).collect::<Result<_>>()?)
        .null_bit_buffer(nulls.as_ref().map(Buffer::to_arrow))
        .align_buffers(true)
        .build()
        .map_err(|cause| error!(Internal, "{cause}"))
}

/// A mask of one byte a row as bits, lowest first.
pub(crate) fn bits_of_bytes(mask: &[u8]) -> Result<Buffer> {
    // The product collects the low bit of each byte in its top byte.
    let pack = |bytes: &[u8; 8]| (u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
    let (whole, rest) = mask.as_chunks::<8>();
    let mut bits = Buf::with_capacity(mask.len().div_ceil(8))?;
    bits.extend(whole.iter().map(pack))?;
    if !rest.is_empty() {
        bits.push(rest.iter().rev().fold(0, |bits, set| bits << 1 | set))?;
    }
    Ok(bits.into())
}

fn converted<S: Pod, T: Pod + Send + Sync>(column: &Column, convert: impl Fn(S) -> Option<T>) -> Result<Buffer> {
    let values = column.values::<S>().iter().enumerate().map(|(row, &value)| match convert(value) {
        None if column.is_valid(row) => {
            bail!(Overflow, "a value of type {} is too large for the format", column.dtype())
        }
        value => Ok(value.unwrap_or(T::zeroed())),
    });
    Ok(Buf::try_collect(values)?.into())
}

fn arrow_interval(packed: i128) -> Option<[i64; 2]> {
    let Interval { months, days, micros } = Interval::unpack(packed);
    Some([i64::from(days) << 32 | i64::from(months as u32), micros.checked_mul(1000)?])
}

/// Months, days and unsigned milliseconds. A time that does not fit borrows from the days, or carries into them.
fn parquet_interval(packed: i128) -> Option<[u32; 3]> {
    let Interval { months, days, micros } = Interval::unpack(packed);
    let carried =
        if u32::try_from(micros.div_euclid(1000)).is_ok() { 0 } else { micros.div_euclid(Interval::MICROS_PER_DAY) };
    let millis = (i128::from(micros) - i128::from(carried) * i128::from(Interval::MICROS_PER_DAY)) / 1000;
    Some([months as u32, days.checked_add(carried.try_into().ok()?)? as u32, millis as u32])
}

fn offsets(column: &Column, len: impl Fn(usize) -> usize) -> Result<Buf<i32>> {
    let mut total = 0;
    let offsets = Buf::collect((0..column.len() + 1).map(|row| {
        total += if row > 0 && column.is_valid(row - 1) { len(row - 1) } else { 0 };
        total as i32
    }))?;
    if total > i32::MAX as usize {
        bail!(Limit, "{} values of type {} are too large for one Arrow array", column.len(), column.dtype());
    }
    Ok(offsets)
}

fn text(column: &Column) -> Result<Vec<Buffer>> {
    let text = column.text();
    let offsets = offsets(column, |row| text.views[row].len())?;
    let mut bytes = Buf::with_capacity(offsets[column.len()] as usize)?;
    for row in (0..column.len()).filter(|&row| column.is_valid(row)) {
        bytes.extend_from_slice(text.get(row))?;
    }
    Ok(vec![offsets.into(), bytes.into()])
}
