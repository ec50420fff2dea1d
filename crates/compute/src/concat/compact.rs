//! Keeps a small result from holding on to the large memory that it was cut from.

use std::sync::Arc;

use pilaster_data::{Buf, Buffer, Column, DType, Dictionary, Heap, Result, Span, View};

use super::heap::copied_out;
use crate::groups::Grouper;
use crate::select::{codes, fill_slots, take};

/// Memory is shared unless it is this many times what the column needs.
const WASTE: usize = 8;

pub(super) fn long_bytes(views: &[View]) -> usize {
    views.iter().map(|view| if view.is_inline() { 0 } else { view.len() }).sum()
}

/// The same values, in memory not far larger than they need.
pub fn compact(column: &Column) -> Result<Column> {
    let own = |buffer: &Buffer| match buffer.allocated_bytes() > WASTE * buffer.len() + 64 {
        true => fill_slots(buffer.len(), |target| target.copy_from_slice(buffer)),
        false => Ok(buffer.clone()),
    };
    let (dtype, rows) = (column.dtype().clone(), column.len());
    let compacted = match column.heap() {
        _ if rows == 0 => return Column::nulls(&dtype, 0),
        Heap::Dictionary(dictionary) if dictionary.labels.len() > WASTE * rows => {
            let mut used = Grouper::new([DType::U32]);
            let codes = used.assign(&[Column::from_parts(DType::U32, 4, codes(column)?, Heap::None)])?;
            let used = used.keys(&Buf::collect(0..used.len() as u32)?)?;
            let labels = copied_out(&take(&dictionary.labels, used[0].values())?)?;
            Column::coded(dtype, codes, Dictionary::new(labels, dictionary.distinct))?
        }
        Heap::Text(heap) if is_wasteful(&heap.buffers, column.values()) => copied_out(column)?,
        Heap::Items(items)
            if items.len() > WASTE * column.values::<Span>().iter().map(|span| span.len as usize).sum::<usize>() =>
        {
            let mut used = Buf::default();
            let spans = Buf::try_collect(column.values::<Span>().iter().map(|span| {
                let start = used.len() as u32;
                used.extend(span.start..span.start + span.len).map(|()| Span { start, len: span.len })
            }))?;
            Column::with_heap(dtype, spans, Heap::Items(Arc::new(compact(&take(items, &used)?)?)))
        }
        Heap::Fields(fields) if fields.first().is_some_and(|field| field.len() > WASTE * rows) => {
            let fields = fields.iter().map(|field| compact(&take(field, column.values())?));
            Column::from_fields(dtype, rows, fields.collect::<Result<_>>()?)?
        }
        _ => column.with_slots(own(column.slots())?, None),
    };
    Ok(compacted.with_validity(column.validity().map(own).transpose()?))
}

fn is_wasteful(buffers: &[Buffer], views: &[View]) -> bool {
    const TINY_BUFFER: usize = 1024;
    let held: usize = buffers.iter().map(|buffer| buffer.len()).sum();
    // Measuring is a pass over the views, which is skipped while the heap is no burden beside them.
    let oversized = held > WASTE * size_of_val(views) && held > WASTE * long_bytes(views);
    oversized || (buffers.len() > 16 && held < buffers.len() * TINY_BUFFER)
}
