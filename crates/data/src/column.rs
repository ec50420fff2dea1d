//! A column: one fixed-width slot a row, an optional validity mask, and a shared heap that the slots point into.
//!
//! Since every type has fixed-width slots, slicing, filtering and gathering depend on the width alone.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use crate::{Buf, Buffer, DType, Dictionary, Result, Text, TextHeap};

/// One list's items.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(8))]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

/// What a column's slots mean. Slots under nulls hold any value, but are still valid views, codes and spans.
#[derive(Clone, Debug)]
pub enum Heap {
    /// The slots are the values.
    None,
    /// The slots are [`View`](crate::View)s.
    Text(Arc<TextHeap>),
    /// The slots are codes of 1, 2 or 4 bytes.
    Dictionary(Arc<Dictionary>),
    /// The slots are [`Span`]s of these items.
    Items(Arc<Column>),
    /// The slots are `u32` row numbers of these struct fields.
    Fields(Arc<[Column]>),
}

impl Heap {
    /// Whether slots mean the same in both.
    pub fn is_same(&self, other: &Heap) -> bool {
        match (self, other) {
            (Heap::None, Heap::None) => true,
            (Heap::Text(a), Heap::Text(b)) => Arc::ptr_eq(a, b) || (a.buffers.is_empty() && b.buffers.is_empty()),
            (Heap::Dictionary(a), Heap::Dictionary(b)) => Arc::ptr_eq(a, b),
            (Heap::Items(a), Heap::Items(b)) => Arc::ptr_eq(a, b),
            (Heap::Fields(a), Heap::Fields(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Column {
    dtype: DType,
    width: u32,
    len: u32,
    slots: Buffer,
    /// One byte a row: 1 for a value, 0 for null.
    validity: Option<Buffer>,
    heap: Heap,
}

impl Column {
    /// A column whose slots are its values. A vector column takes all its floats, flat.
    #[inline]
    pub fn new<T: Pod + Send + Sync>(dtype: DType, values: Buf<T>) -> Column {
        let width = if let DType::Vector(_) = dtype { dtype.width() } else { size_of::<T>() };
        Column::from_parts(dtype, width, values.into(), Heap::None)
    }

    /// Slots of type `T` that point into `heap`.
    #[inline]
    pub fn with_heap<T: Pod + Send + Sync>(dtype: DType, slots: Buf<T>, heap: Heap) -> Column {
        Column::from_parts(dtype, size_of::<T>(), slots.into(), heap)
    }

    #[inline]
    pub fn from_parts(dtype: DType, width: usize, slots: Buffer, heap: Heap) -> Column {
        let len = u32::try_from(slots.len() / width).expect("builders refuse more than MAX_ROWS");
        Column { dtype, width: width as u32, len, slots, validity: None, heap }
    }

    /// Dictionary-coded text, with the codes narrowed to the width that the dictionary needs.
    pub fn coded(dtype: DType, codes: Buf<u32>, dictionary: Arc<Dictionary>) -> Result<Column> {
        let width = Dictionary::code_width(dictionary.labels.len());
        let slots = Dictionary::narrow(codes, width)?;
        Ok(Column::from_parts(dtype, width, slots, Heap::Dictionary(dictionary)))
    }

    /// A struct column of `len` rows whose fields are in row order.
    pub fn from_fields(dtype: DType, len: usize, fields: Vec<Column>) -> Result<Column> {
        Ok(Column::with_heap(dtype, Buf::collect(0..len as u32)?, Heap::Fields(fields.into())))
    }

    pub fn nulls(dtype: &DType, len: usize) -> Result<Column> {
        let heap = match dtype {
            DType::String | DType::Binary => Heap::Text(Arc::default()),
            DType::List(item) => Heap::Items(Arc::new(Column::nulls(item, 0)?)),
            DType::Struct(fields) => {
                Heap::Fields(fields.iter().map(|f| Column::nulls(&f.dtype, 1)).collect::<Result<_>>()?)
            }
            _ => Heap::None,
        };
        let bytes = len * dtype.width();
        let zeros = Buffer::from_words(Buf::filled(bytes.div_ceil(16), 0)?, bytes);
        let validity = (len > 0).then(|| Buf::filled(len, 0_u8)).transpose()?.map(Buffer::from);
        Ok(Column::from_parts(dtype.clone(), dtype.width(), zeros, heap).with_validity(validity))
    }

    #[inline]
    pub fn with_validity(mut self, validity: Option<Buffer>) -> Column {
        debug_assert!(validity.as_ref().is_none_or(|validity| validity.len() == self.len()));
        self.validity = validity;
        self
    }

    /// The same slots, read as another type.
    #[inline]
    pub fn with_dtype(mut self, dtype: DType) -> Column {
        self.dtype = dtype;
        self
    }

    /// Other slots of the same width, into the same heap.
    #[inline]
    pub fn with_slots(&self, slots: Buffer, validity: Option<Buffer>) -> Column {
        Column::from_parts(self.dtype.clone(), self.width(), slots, self.heap.clone()).with_validity(validity)
    }

    #[inline(always)]
    pub fn dtype(&self) -> &DType {
        &self.dtype
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Bytes in one slot.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width as usize
    }

    #[inline(always)]
    pub fn slots(&self) -> &Buffer {
        &self.slots
    }

    #[inline(always)]
    pub fn values<T: Pod>(&self) -> &[T] {
        debug_assert!(size_of::<T>() == self.width() || matches!(self.dtype, DType::Vector(_)), "{}", self.dtype);
        self.slots.typed()
    }

    #[inline(always)]
    pub fn heap(&self) -> &Heap {
        &self.heap
    }

    /// `None` means no nulls, but a mask need not contain one.
    #[inline(always)]
    pub fn validity(&self) -> Option<&Buffer> {
        self.validity.as_ref()
    }

    #[inline(always)]
    pub fn is_valid(&self, row: usize) -> bool {
        self.validity.as_ref().is_none_or(|validity| validity[row] != 0)
    }

    pub fn null_count(&self) -> usize {
        self.validity.as_ref().map_or(0, |validity| validity.iter().filter(|&&valid| valid == 0).count())
    }

    #[inline(always)]
    pub fn dictionary(&self) -> Option<&Arc<Dictionary>> {
        if let Heap::Dictionary(dictionary) = &self.heap { Some(dictionary) } else { None }
    }

    /// The dictionary code of one row.
    #[inline]
    pub fn code(&self, row: usize) -> usize {
        match self.width {
            1 => self.values::<u8>()[row].into(),
            2 => self.values::<u16>()[row].into(),
            _ => self.values::<u32>()[row] as usize,
        }
    }

    /// Panics unless the column holds views: decode a dictionary first.
    #[inline(always)]
    pub fn text(&self) -> Text<'_> {
        let Heap::Text(heap) = &self.heap else { panic!("a column of {} does not hold views", self.dtype) };
        Text { views: self.values(), buffers: &heap.buffers }
    }

    /// One text or binary value, whatever its encoding.
    #[inline]
    pub fn bytes_at(&self, row: usize) -> &[u8] {
        match self.dictionary() {
            Some(dictionary) => dictionary.labels.text().get(self.code(row)),
            None => self.text().get(row),
        }
    }

    #[inline]
    pub fn slice(&self, rows: Range<usize>) -> Column {
        Column {
            dtype: self.dtype.clone(),
            width: self.width,
            len: rows.len() as u32,
            slots: self.slots.slice(rows.start * self.width()..rows.end * self.width()),
            validity: self.validity.as_ref().map(|validity| validity.slice(rows)),
            heap: self.heap.clone(),
        }
    }

    /// Charges every buffer to the running job's budget. Whoever holds a column beyond one block calls this.
    pub fn keep(&self) -> Result<()> {
        self.slots.keep()?;
        self.validity.iter().try_for_each(Buffer::keep)?;
        match &self.heap {
            Heap::None => Ok(()),
            Heap::Text(heap) => heap.buffers.iter().try_for_each(Buffer::keep),
            Heap::Dictionary(dictionary) => dictionary.labels.keep(),
            Heap::Items(items) => items.keep(),
            Heap::Fields(fields) => fields.iter().try_for_each(Column::keep),
        }
    }
}
