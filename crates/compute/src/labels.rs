//! Numbers for distinct text values, and work done once for each dictionary.

use std::sync::Arc;

use pilaster_data::{Buf, Buffer, Column, DType, Dictionary, Result, Text};

pub use crate::interner::Interner;
use crate::select::{codes, decode, gather};

/// A value computed over a dictionary's labels, once enough rows have used that dictionary to pay for it.
pub struct PerDictionary<T> {
    recent: Vec<(Arc<Dictionary>, usize, Option<T>)>,
}

impl<T> Default for PerDictionary<T> {
    fn default() -> Self {
        PerDictionary { recent: Vec::new() }
    }
}

impl<T> PerDictionary<T> {
    const REMEMBERED: usize = 4;

    /// `None` if the column is not dictionary-coded, or if working row by row is still cheaper.
    pub fn get(&mut self, column: &Column, build: impl FnOnce(&Arc<Dictionary>) -> Result<T>) -> Result<Option<&T>> {
        let Some(dictionary) = column.dictionary() else { return Ok(None) };
        let known = self.recent.iter().position(|(known, ..)| Arc::ptr_eq(known, dictionary));
        if known.is_none() {
            self.recent.truncate(Self::REMEMBERED - 1);
            self.recent.insert(0, (dictionary.clone(), 0, None));
        }
        let (_, rows, value) = &mut self.recent[known.unwrap_or(0)];
        *rows += column.len();
        if value.is_none() && *rows * 8 >= dictionary.labels.len() {
            *value = Some(build(dictionary)?);
        }
        Ok(value.as_ref())
    }
}

/// Numbers the values of text columns in any encoding. The codes of the first dictionary are taken as they are, so a
/// column with one dictionary is never hashed.
#[derive(Default)]
pub struct Labels {
    /// Its codes are the first numbers. The interner is filled from it only when other text arrives.
    adopted: Option<Arc<Dictionary>>,
    interner: Interner,
    remaps: PerDictionary<Buf<u32>>,
    snapshot: Option<Arc<Dictionary>>,
}

impl Labels {
    pub fn len(&self) -> usize {
        self.adopted.as_ref().map_or(0, |adopted| adopted.labels.len()).max(self.interner.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many values are in the hash table.
    pub fn hashed(&self) -> usize {
        self.interner.len()
    }

    /// Whether the column's codes are its numbers.
    pub fn has_adopted(&self, column: &Column) -> bool {
        self.adopted.as_ref().zip(column.dictionary()).is_some_and(|(ours, theirs)| Arc::ptr_eq(ours, theirs))
    }

    /// As [`Labels::has_adopted`], adopting the column's dictionary if it comes first.
    pub fn adopt(&mut self, column: &Column) -> bool {
        if self.is_empty() {
            self.adopted = column.dictionary().filter(|dictionary| dictionary.distinct).cloned();
        }
        self.has_adopted(column)
    }

    /// The interner, holding every label so far.
    pub fn interner(&mut self) -> Result<&mut Interner> {
        if let Some(adopted) = self.adopted.as_ref().filter(|_| self.interner.is_empty()) {
            self.interner.intern(adopted.labels.text())?;
        }
        Ok(&mut self.interner)
    }

    /// Each row's number, as a column of `u8`, `u16` or `u32` with the same nulls.
    pub fn number(&mut self, column: &Column) -> Result<Column> {
        if self.adopt(column) {
            return Ok(as_numbers(column, column.slots().clone(), column.width()));
        }
        self.interner()?;
        translate(column, &mut self.remaps, |text| self.interner.intern(text))
    }

    /// As [`Labels::number`], with [`NO_ROW`](crate::select::NO_ROW) for a value that has none. Unless the column's dictionary is the adopted
    /// one, [`Labels::interner`] has been called.
    pub fn find(&self, column: &Column, remaps: &mut PerDictionary<Buf<u32>>) -> Result<Column> {
        if self.has_adopted(column) {
            return Ok(as_numbers(column, column.slots().clone(), column.width()));
        }
        translate(column, remaps, |text| self.interner.find(text))
    }

    /// A dictionary whose codes are the numbers so far.
    pub fn dictionary(&mut self) -> Result<Arc<Dictionary>> {
        let len = self.len().max(1);
        if let Some(current) = self.adopted.iter().chain(&self.snapshot).find(|known| known.labels.len() == len) {
            return Ok(current.clone());
        }
        if self.is_empty() {
            return Ok(Dictionary::new(Column::nulls(&DType::String, 1)?, true));
        }
        Ok(self.snapshot.insert(Dictionary::new(self.interner.values_from(0)?, true)).clone())
    }
}

fn translate(
    column: &Column,
    remaps: &mut PerDictionary<Buf<u32>>,
    mut number: impl FnMut(Text) -> Result<Buf<u32>>,
) -> Result<Column> {
    let numbers = match remaps.get(column, |dictionary| number(dictionary.labels.text()))? {
        Some(remap) => gather(remap, codes(column)?.typed())?,
        None => number(decode(column)?.text())?,
    };
    Ok(as_numbers(column, numbers.into(), 4))
}

fn as_numbers(column: &Column, slots: Buffer, width: usize) -> Column {
    let dtype = match width {
        1 => DType::U8,
        2 => DType::U16,
        _ => DType::U32,
    };
    Column::from_parts(dtype, width, slots, pilaster_data::Heap::None).with_validity(column.validity().cloned())
}
