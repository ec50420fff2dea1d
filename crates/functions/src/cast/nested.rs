//! Casts of lists, vectors and structs, item by item.

use std::sync::Arc;

use pilaster_compute::select::field;
use pilaster_data::function::BoundScalar;
use pilaster_data::{Buf, Column, DType, Heap, Result, Schema, Span, bail};

use super::converter;
use crate::binding::Properties;
use crate::call;
use crate::kernel::mask_if_needed;
use crate::scalar::nested::{item_type, own_items};

pub fn bind(from: &DType, to: &DType, null_on_failure: bool) -> Result<BoundScalar> {
    if let (DType::Struct(source), DType::Struct(target)) = (from, to) {
        return between_structs(source, target, null_on_failure);
    }
    if let (DType::Vector(_), DType::Vector(_)) = (from, to) {
        bail!(Type, "{from} and {to} differ in their dimensions");
    }
    let item = super::bind(&item_type(from)?, &item_type(to)?, null_on_failure)?;
    let can_fail = item.can_fail || matches!(to, DType::Vector(_));
    converter(from, to, move |column, to| {
        let (spans, items) = own_items(column)?;
        let items = call(&item, &[&items], items.len())?;
        match *to {
            DType::Vector(size) => to_vectors(&spans, &items, size),
            _ => Ok(Column::with_heap(to.clone(), spans, Heap::Items(Arc::new(items)))),
        }
    })
    .fails_if(can_fail)
}

fn to_vectors(spans: &[Span], items: &Column, size: u32) -> Result<Column> {
    let is_whole = |span: &Span| span.len == size && span.range().all(|at| items.is_valid(at));
    let validity = Buf::collect(spans.iter().map(|span| u8::from(is_whole(span))))?;
    let mut floats = Buf::filled(spans.len() * size as usize, 0_f32)?;
    for ((vector, span), &whole) in floats.chunks_exact_mut(size as usize).zip(spans).zip(validity.iter()) {
        if whole != 0 {
            vector.copy_from_slice(&items.values()[span.range()]);
        }
    }
    Ok(Column::new(DType::Vector(size), floats).with_validity(mask_if_needed(validity)))
}

/// Fields pair up by name, and one that the source lacks is null. If no name is shared, they pair up by position.
fn between_structs(source: &Schema, target: &Schema, null_on_failure: bool) -> Result<BoundScalar> {
    let place = |name: &str| {
        let exact = source.iter().position(|field| *field.name == *name);
        exact.or_else(|| source.iter().position(|field| field.name.eq_ignore_ascii_case(name)))
    };
    let by_position = target.iter().all(|field| place(&field.name).is_none());
    if by_position && source.len() != target.len() {
        bail!(Type, "cannot cast a struct of {} fields to one of {} with other names", source.len(), target.len());
    }
    let mut fields = Vec::new();
    for (position, wanted) in target.iter().enumerate() {
        let index = if by_position { Some(position) } else { place(&wanted.name) };
        let from = index.map_or(&DType::Null, |index| &source[index].dtype);
        fields.push((index, super::bind(from, &wanted.dtype, null_on_failure)?));
    }
    let can_fail = fields.iter().any(|(_, cast)| cast.can_fail);
    converter(&DType::Struct(source.clone()), &DType::Struct(target.clone()), move |column, to| {
        let convert = |(index, cast): &(Option<usize>, BoundScalar)| match index {
            Some(index) => call(cast, &[&field(column, *index)?], column.len()),
            None => Column::nulls(&cast.output, column.len()),
        };
        Column::from_fields(to.clone(), column.len(), fields.iter().map(convert).collect::<Result<_>>()?)
    })
    .fails_if(can_fail)
}
