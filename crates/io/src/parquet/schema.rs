//! Parquet's types as ours, and ours as Parquet's.
//!
//! The library's Arrow layer drops the months of an interval, so it is shown intervals as twelve plain bytes.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Schema as ArrowSchema, TimeUnit};
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::{ConvertedType, LogicalType, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{ColumnDescPtr, SchemaDescPtr, SchemaDescriptor, Type, TypePtr};
use pilaster_data::{DType, Field};

use crate::Input;
use crate::arrow::import;
use crate::typed::Columns;

type Leaves<'a> = std::slice::Iter<'a, ColumnDescPtr>;

/// A file's metadata and columns.
pub(super) fn load(input: &Input) -> Result<(ArrowReaderMetadata, Columns)> {
    let mut metadata = ArrowReaderMetadata::load(input, ArrowReaderOptions::new())?;
    let leaves = metadata.parquet_schema().columns().to_vec();
    if leaves.iter().any(|leaf| leaf.converted_type() == ConvertedType::INTERVAL) {
        let plain = relabel(metadata.parquet_schema(), ConvertedType::INTERVAL, ConvertedType::NONE)?;
        metadata = ArrowReaderMetadata::load(input, ArrowReaderOptions::new().with_parquet_schema(plain))?;
    }
    let mut rest = leaves.iter();
    let fields: Vec<FieldRef> = metadata.schema().fields().iter().map(|field| preferred(field, &mut rest)).collect();
    if fields[..] != metadata.schema().fields()[..] {
        let options = ArrowReaderOptions::new().with_schema(Arc::new(ArrowSchema::new(fields.clone())));
        metadata = ArrowReaderMetadata::try_new(metadata.metadata().clone(), options)?;
    }
    let starts = first_leaves(metadata.parquet_schema());
    let columns = fields.iter().zip(starts).map(|(field, start)| {
        let dtype = import::dtype(field.data_type()).map(|dtype| refined(&dtype, &mut leaves[start..].iter()));
        (field.name().as_str(), dtype)
    });
    Ok((metadata, Columns::new(columns)))
}

/// The number of each top-level column's first leaf.
pub(super) fn first_leaves(schema: &SchemaDescriptor) -> Vec<usize> {
    let roots: Vec<usize> = (0..schema.num_columns()).map(|leaf| schema.get_column_root_idx(leaf)).collect();
    (0..schema.root_schema().get_fields().len()).map(|root| roots.partition_point(|&other| other < root)).collect()
}

/// The Arrow type to ask the library for.
fn preferred(field: &FieldRef, leaves: &mut Leaves) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(|field| preferred(field, leaves)).collect()),
        DataType::List(item) => DataType::List(preferred(item, leaves)),
        DataType::LargeList(item) => DataType::LargeList(preferred(item, leaves)),
        DataType::ListView(item) => DataType::ListView(preferred(item, leaves)),
        DataType::LargeListView(item) => DataType::LargeListView(preferred(item, leaves)),
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(preferred(item, leaves), *size),
        DataType::Map(entries, sorted) => DataType::Map(preferred(entries, leaves), *sorted),
        plain => match leaves.next() {
            // Nanoseconds would wrap around outside the years 1677 to 2262.
            Some(leaf) if leaf.physical_type() == Physical::INT96 => DataType::Timestamp(TimeUnit::Microsecond, None),
            Some(leaf) if leaf.converted_type() == ConvertedType::ENUM => DataType::Utf8,
            _ => plain.clone(),
        },
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// Gives the bytes that are intervals and UUIDs their types.
fn refined(dtype: &DType, leaves: &mut Leaves) -> DType {
    match dtype {
        DType::List(item) => DType::List(refined(item, leaves).into()),
        DType::Struct(fields) => {
            DType::Struct(fields.iter().map(|f| Field::new(f.name.clone(), refined(&f.dtype, leaves))).collect())
        }
        _ => match leaves.next() {
            Some(leaf) if leaf.converted_type() == ConvertedType::INTERVAL => DType::Interval,
            Some(leaf) if leaf.logical_type_ref() == Some(&LogicalType::Uuid) => DType::String,
            _ => dtype.clone(),
        },
    }
}

/// The schema to write for columns exported to Parquet.
pub(super) fn describe(schema: &ArrowSchema) -> Result<SchemaDescPtr> {
    let plain = ArrowSchemaConverter::new().schema_root("schema").convert(schema)?;
    relabel(&plain, ConvertedType::NONE, ConvertedType::INTERVAL)
}

/// Changes what leaves of twelve bytes are called.
fn relabel(schema: &SchemaDescriptor, from: ConvertedType, to: ConvertedType) -> Result<SchemaDescPtr> {
    fn visit(node: &TypePtr, from: ConvertedType, to: ConvertedType) -> Result<TypePtr> {
        Ok(Arc::new(match &**node {
            Type::GroupType { basic_info, fields } => {
                let fields = fields.iter().map(|field| visit(field, from, to)).collect::<Result<_>>()?;
                Type::GroupType { basic_info: basic_info.clone(), fields }
            }
            Type::PrimitiveType { basic_info, type_length: 12, .. } if basic_info.converted_type() == from => {
                let leaf = Type::primitive_type_builder(basic_info.name(), Physical::FIXED_LEN_BYTE_ARRAY);
                leaf.with_repetition(basic_info.repetition()).with_length(12).with_converted_type(to).build()?
            }
            _ => return Ok(node.clone()),
        }))
    }
    Ok(Arc::new(SchemaDescriptor::new(visit(&schema.root_schema_ptr(), from, to)?)))
}
