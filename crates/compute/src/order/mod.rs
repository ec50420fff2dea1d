//! Row order: nulls first or last, NaN above every number, text by code point, lists item by item.

mod boundaries;
mod sort;
mod words;

use std::cmp::Ordering;

use pilaster_data::{Buf, Column, DType, Heap, Native, Result, Span, with_native};

pub use boundaries::Boundaries;
pub use sort::{counting_sort, sort_rows};
pub use words::{leading_words, may_reach, rank_labels, ranked, words_decide};

/// A column to order rows by.
#[derive(Clone, Debug)]
pub struct OrderKey {
    pub column: Column,
    pub descending: bool,
    pub nulls_first: bool,
}

impl OrderKey {
    pub fn ascending(column: Column) -> OrderKey {
        OrderKey { column, descending: false, nulls_first: false }
    }

    /// Compares this key's row `a` with row `b` of `other`, a column of the same type.
    #[inline]
    pub fn compare(&self, a: usize, other: &Column, b: usize) -> Ordering {
        match (self.column.is_valid(a), other.is_valid(b)) {
            (true, true) if self.descending => compare_values(other, b, &self.column, a),
            (true, true) => compare_values(&self.column, a, other, b),
            (a, b) if self.nulls_first => a.cmp(&b),
            (a, b) => b.cmp(&a),
        }
    }
}

#[inline]
pub fn compare_rows(keys: &[OrderKey], a: usize, b: usize) -> Ordering {
    keys.iter().map(|key| key.compare(a, &key.column, b)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// Compares two values of one type, neither of them null.
pub fn compare_values(left: &Column, a: usize, right: &Column, b: usize) -> Ordering {
    match (left.heap(), right.heap(), left.dtype().physical()) {
        _ if *left.dtype() == DType::Interval => {
            (left.values::<i128>()[a] >> 64).cmp(&(right.values::<i128>()[b] >> 64))
        }
        (_, _, Some(physical)) => {
            with_native!(physical, T => compare_natives(left.values::<T>()[a], right.values::<T>()[b]))
        }
        (Heap::Text(_), Heap::Text(_), _) => left.text().compare(a, &right.text(), b),
        (Heap::Items(lefts), Heap::Items(rights), _) => {
            let (a, b) = (left.values::<Span>()[a], right.values::<Span>()[b]);
            let items = a.range().zip(b.range()).map(|(a, b)| compare_nullable(lefts, a, rights, b));
            first_difference(items).then(a.len.cmp(&b.len))
        }
        (Heap::Fields(lefts), Heap::Fields(rights), _) => {
            let (a, b) = (left.values::<u32>()[a] as usize, right.values::<u32>()[b] as usize);
            first_difference(lefts.iter().zip(rights.iter()).map(|(left, right)| compare_nullable(left, a, right, b)))
        }
        (Heap::None, ..) => {
            let size = left.width() / 4;
            let (a, b) = (&left.values::<f32>()[a * size..][..size], &right.values::<f32>()[b * size..][..size]);
            first_difference(a.iter().zip(b).map(|(&a, &b)| compare_natives(a, b)))
        }
        _ => left.bytes_at(a).cmp(right.bytes_at(b)),
    }
}

fn compare_nullable(left: &Column, a: usize, right: &Column, b: usize) -> Ordering {
    match (left.is_valid(a), right.is_valid(b)) {
        (true, true) => compare_values(left, a, right, b),
        (a, b) => b.cmp(&a),
    }
}

fn first_difference(mut orders: impl Iterator<Item = Ordering>) -> Ordering {
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

#[inline(always)]
fn compare_natives<T: Native>(a: T, b: T) -> Ordering {
    b.before(a).cmp(&a.before(b))
}

/// The row numbers `0..len` in the keys' order. Ties keep their order.
pub fn sorted_rows(keys: &[OrderKey], len: usize) -> Result<Buf<u32>> {
    let mut rows = Buf::collect(0..len as u32)?;
    sort_rows(keys, &mut rows)?;
    Ok(rows)
}

/// Whether the rows from each start to the next are in order.
pub fn is_sorted_between(keys: &[OrderKey], starts: &[u32]) -> Result<bool> {
    let Some(first) = keys.first() else { return Ok(true) };
    let first = &OrderKey { column: ranked(first.column.clone())?, ..*first };
    let (words, decisive) = (leading_words(first)?, keys.len() == 1 && words_decide(&first.column));
    Ok(starts.windows(2).map(|ends| ends[0] as usize..ends[1] as usize).all(|rows| {
        let tie_in_order = |row: usize| words[row - 1] < words[row] || compare_rows(keys, row - 1, row).is_le();
        words[rows.clone()].is_sorted() && (decisive || rows.skip(1).all(tie_in_order))
    }))
}

/// A mask of the rows that differ from the row before in some column. The first row is set.
pub fn run_starts(columns: &[Column], len: usize) -> Result<Buf<u8>> {
    let mut starts = Buf::filled(len, 0_u8)?;
    let Some((first, later)) = starts.split_first_mut() else { return Ok(starts) };
    *first = 1;
    for column in columns {
        let column = &ranked(column.clone())?;
        match column.dtype().physical().filter(|_| *column.dtype() != DType::Interval) {
            Some(physical) => {
                let mut changes = with_native!(physical, T => {
                    let pairs = column.values::<T>().iter().zip(&column.values::<T>()[1..]);
                    Buf::collect(pairs.map(|(a, b)| u8::from(!a.same(*b))))?
                });
                if let Some(validity) = column.validity() {
                    let pairs = validity.iter().zip(&validity[1..]);
                    changes.iter_mut().zip(pairs).for_each(|(change, (a, b))| *change = *change & a | a ^ b);
                }
                later.iter_mut().zip(changes.iter()).for_each(|(start, change)| *start |= change);
            }
            None => {
                for (row, start) in later.iter_mut().enumerate().filter(|(_, start)| **start == 0) {
                    *start = u8::from(compare_nullable(column, row, column, row + 1).is_ne());
                }
            }
        }
    }
    Ok(starts)
}
