//! Merges the heaps of a column's pieces. Text stays or becomes dictionary-coded for as long as it repeats.

use std::sync::Arc;

use hashbrown::HashMap;
use parking_lot::Mutex;
use pilaster_data::{Buf, Buffer, Column, DType, Dictionary, Heap, Result, Span, Table, TextHeap, View};

use super::compact::long_bytes;
use super::{Piece, concat};
use crate::labels::{Interner, Labels, PerDictionary};
use crate::select::{codes, decode, gather};

pub fn is_transient(column: &Column) -> bool {
    matches!(column.heap(), Heap::Text(heap) if heap.transient)
}

/// Whether the views use most of their heap, as in a Parquet page, so that copying them out would free little.
fn fills_heap(column: &Column) -> bool {
    let text = column.text();
    long_bytes(text.views) * 4 > text.buffers.iter().map(|buffer| buffer.len()).sum::<usize>() * 3
}

fn address(heap: &Heap) -> usize {
    match heap {
        Heap::None => 0,
        Heap::Text(heap) => Arc::as_ptr(heap).addr(),
        Heap::Dictionary(dictionary) => Arc::as_ptr(dictionary).addr(),
        Heap::Items(items) => Arc::as_ptr(items).addr(),
        Heap::Fields(fields) => Arc::as_ptr(fields).addr(),
    }
}

/// Heaps laid end to end.
#[derive(Default)]
struct Heaps {
    heaps: Vec<Heap>,
    /// By address: the buffers, items or rows that come before that heap's.
    bases: HashMap<usize, u32>,
    len: usize,
}

impl Heaps {
    fn base_of(&mut self, heap: &Heap) -> Result<u32> {
        if let Some(&base) = self.bases.get(&address(heap)) {
            return Ok(base);
        }
        let base = self.len as u32;
        self.len += match heap {
            Heap::Text(text) if text.buffers.is_empty() => return Ok(0),
            Heap::Text(text) => text.buffers.iter().try_for_each(Buffer::keep).map(|()| text.buffers.len())?,
            Heap::Items(items) => items.keep().map(|()| items.len())?,
            Heap::Fields(fields) => {
                fields.iter().try_for_each(Column::keep).map(|()| fields.first().map_or(0, Column::len))?
            }
            Heap::None | Heap::Dictionary(_) => 0,
        };
        Table::check_size(self.len, 1)?;
        self.bases.insert(address(heap), base);
        self.heaps.push(heap.clone());
        Ok(base)
    }
}

#[derive(Default)]
struct Merged {
    heaps: Heaps,
    labels: Labels,
    rows_coded: usize,
    /// The labels as views into `heaps`, once text has stopped being coded.
    retired: Option<Buffer>,
}

impl Merged {
    /// Gives up on codes if the labels hardly repeat, and says whether they are still in use.
    fn keeps_coding(&mut self) -> Result<bool> {
        let (labels, rows) = (self.labels.hashed(), self.rows_coded);
        // At each of these sizes, a column of 250,000 evenly used labels stays under the share.
        let unique = [(1 << 14, 98), (1 << 15, 95), (1 << 17, 85), (1 << 20, 50)]
            .into_iter()
            .any(|(seen, percent)| rows > seen && labels * 100 > rows * percent);
        if unique && self.retired.is_none() {
            self.retire()?;
        }
        Ok(self.retired.is_none())
    }

    fn retire(&mut self) -> Result<()> {
        let labels = &self.labels.dictionary()?.labels;
        self.retired = Some(rebased(labels, self.heaps.base_of(labels.heap())?)?);
        self.labels = Labels::default();
        Ok(())
    }
}

/// One thread's shortcuts, which keep it off the merger's lock while it hashes.
#[derive(Default)]
pub struct HeapStager {
    remaps: PerDictionary<Buf<u32>>,
    own_labels: Interner,
    /// The merged code of each of `own_labels`.
    own_codes: Buf<u32>,
}

pub struct HeapMerger {
    dtype: DType,
    merged: Mutex<Merged>,
}

impl HeapMerger {
    pub fn new(dtype: DType) -> HeapMerger {
        HeapMerger { dtype, merged: Mutex::default() }
    }

    pub fn dtype(&self) -> &DType {
        &self.dtype
    }

    pub fn retired_labels(&self) -> Buffer {
        self.merged.lock().retired.clone().expect("views are staged only after the labels retire")
    }

    pub fn stage(&self, stager: &mut HeapStager, column: &Column) -> Result<Piece> {
        let piece = |slots, width, coded| Piece { slots, width, coded, ..Piece::of(column) };
        if let Heap::None = column.heap() {
            return Ok(Piece::of(column));
        }
        if self.dtype.is_bytes()
            && let Some((slots, width)) = self.code(stager, column)?
        {
            return Ok(piece(slots, width, true));
        }
        let column = if is_transient(column) && !fills_heap(column) { copied_out(column)? } else { decode(column)? };
        let base = self.merged.lock().heaps.base_of(column.heap())?;
        Ok(piece(rebased(&column, base)?, column.width(), false))
    }

    /// The column as merged codes and their width, or `None` if text is not being coded.
    fn code(&self, stager: &mut HeapStager, column: &Column) -> Result<Option<(Buffer, usize)>> {
        let mut merged = self.merged.lock();
        // Stored views have had their chance to be coded, and sharing them costs nothing.
        if merged.retired.is_none()
            && merged.labels.is_empty()
            && column.dictionary().is_none()
            && !is_transient(column)
        {
            merged.retire()?;
        }
        if !merged.keeps_coding()? {
            *stager = HeapStager::default();
            return Ok(None);
        }
        if merged.labels.adopt(column) {
            merged.rows_coded += column.len();
            return Ok(Some((column.slots().clone(), column.width())));
        }
        let remap =
            stager.remaps.get(column, |dictionary| merged.labels.interner()?.intern(dictionary.labels.text()))?;
        let merged_codes = match remap {
            Some(remap) => {
                merged.rows_coded += column.len();
                drop(merged);
                gather(remap, codes(column)?.typed())?
            }
            None => {
                drop(merged);
                let own = stager.own_labels.intern(decode(column)?.text())?;
                let new_labels = stager.own_labels.values_from(stager.own_codes.len())?;
                let mut merged = self.merged.lock();
                if merged.retired.is_some() {
                    return Ok(None);
                }
                stager.own_codes.extend_from_slice(&merged.labels.interner()?.intern(new_labels.text())?)?;
                merged.rows_coded += column.len();
                drop(merged);
                gather(&stager.own_codes, &own)?
            }
        };
        let width = Dictionary::code_width(merged_codes.iter().fold(0, |all, &code| all | code) as usize + 1);
        Ok(Some((Dictionary::narrow(merged_codes, width)?, width)))
    }

    pub fn finish(self, piece: Piece) -> Result<Column> {
        let Merged { heaps: Heaps { mut heaps, .. }, mut labels, retired, .. } = self.merged.into_inner();
        let (mut slots, mut width) = (piece.slots, piece.width);
        if let Some(retired) = retired.as_ref().filter(|_| piece.coded) {
            slots = gather::<View>(retired.typed(), &crate::select::widen_codes(&slots, width)?)?.into();
            width = size_of::<View>();
        }
        let heap = match &self.dtype {
            _ if piece.coded && retired.is_none() => Heap::Dictionary(labels.dictionary()?),
            _ if heaps.len() == 1 && !matches!(&heaps[0], Heap::Text(text) if text.transient) => heaps.remove(0),
            DType::String | DType::Binary => {
                let buffers =
                    heaps.iter().flat_map(|heap| if let Heap::Text(text) = heap { &text.buffers[..] } else { &[] });
                Heap::Text(Arc::new(TextHeap { buffers: buffers.cloned().collect(), transient: false }))
            }
            DType::List(_) => Heap::Items(Arc::new(concat_children(&heaps, 0)?)),
            DType::Struct(fields) => {
                Heap::Fields((0..fields.len()).map(|field| concat_children(&heaps, field)).collect::<Result<_>>()?)
            }
            _ => Heap::None,
        };
        Ok(Column::from_parts(self.dtype, width, slots, heap).with_validity(piece.validity))
    }
}

fn concat_children(heaps: &[Heap], field: usize) -> Result<Column> {
    let child = |heap: &Heap| match heap {
        Heap::Items(items) => Some(Column::clone(items)),
        Heap::Fields(fields) => Some(fields[field].clone()),
        _ => None,
    };
    concat(&heaps.iter().filter_map(child).collect::<Vec<_>>())
}

/// The column's slots, for a heap that has `base` buffers, items or rows put before it.
fn rebased(column: &Column, base: u32) -> Result<Buffer> {
    Ok(match column.heap() {
        _ if base == 0 => column.slots().clone(),
        Heap::Items(_) => {
            Buf::collect(column.values::<Span>().iter().map(|span| Span { start: span.start + base, ..*span }))?.into()
        }
        Heap::Fields(_) => Buf::collect(column.values::<u32>().iter().map(|row| row + base))?.into(),
        _ => {
            let shifted = |view: &View| View(view.0 + (u128::from(if view.is_inline() { 0 } else { base }) << 64));
            Buf::collect(column.values::<View>().iter().map(shifted))?.into()
        }
    })
}

/// Views with a heap of their own, which holds their bytes and nothing else.
pub fn copied_out(column: &Column) -> Result<Column> {
    let text = column.text();
    let mut remaining = if text.buffers.is_empty() { 0 } else { long_bytes(text.views) };
    if remaining == 0 && column.slots().allocated_bytes() <= 2 * column.slots().len() {
        let (dtype, views) = (column.dtype().clone(), column.slots().clone());
        let inline = Column::from_parts(dtype, size_of::<View>(), views, Heap::Text(Arc::default()));
        return Ok(inline.with_validity(column.validity().cloned()));
    }
    let mut buffers: Vec<Buf<u8>> = Vec::new();
    let mut views = Buf::copied(text.views)?;
    for view in views.iter_mut().filter(|view| !view.is_inline()) {
        if buffers.last().is_none_or(|buffer| buffer.capacity() - buffer.len() < view.len()) {
            buffers.push(Buf::with_capacity(remaining.min(1 << 30).max(view.len()))?);
        }
        let number = buffers.len() - 1;
        let offset = buffers[number].len();
        buffers[number].extend_from_slice(view.bytes(text.buffers))?;
        *view = view.moved(number as u32, offset as u32);
        remaining -= view.len();
    }
    let heap = TextHeap { buffers: buffers.into_iter().map(Buffer::from).collect(), transient: false };
    Ok(Column::with_heap(column.dtype().clone(), views, Heap::Text(Arc::new(heap)))
        .with_validity(column.validity().cloned()))
}
