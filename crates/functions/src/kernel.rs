//! The loops that scalar functions are written with. Each allows for arguments that are one-row constants.

use std::ops::Range;

use bytemuck::Pod;
use pilaster_compute::select::broadcast;
use pilaster_compute::simd::{prefetch, vectorized};
use pilaster_data::function::Arguments;
use pilaster_data::memory::check_cancelled;
use pilaster_data::{Buf, Buffer, Column, DType, Heap, Result, Text, View};

/// One vectorised pass over every slot, those under nulls too, which also folds a state such as an overflow flag.
#[inline(always)]
pub fn map_folding<A: Copy, O: Pod, S: Default>(values: &[A], f: impl Fn(&mut S, A) -> O) -> Result<(Buf<O>, S)> {
    let mut results = Buf::for_overwrite(values.len())?;
    let slots = &mut results[..];
    // Inside an iterator adapter, a large `f` would be left out of line, and so at the baseline.
    let state = vectorized(
        #[inline(always)]
        move || {
            let mut state = S::default();
            for (slot, &value) in slots.iter_mut().zip(values) {
                *slot = f(&mut state, value);
            }
            state
        },
    );
    Ok((results, state))
}

#[inline(always)]
pub fn map<A: Copy, O: Pod>(values: &[A], f: impl Fn(A) -> O) -> Result<Buf<O>> {
    Ok(map_folding(
        values,
        #[inline(always)]
        move |(), value| f(value),
    )?
    .0)
}

/// As [`map_folding`] over two operands, of which either may be one value.
#[inline(always)]
pub fn zip_folding<A: Copy, B: Copy, O, S: Default>(
    left: &[A],
    right: &[B],
    f: impl Fn(&mut S, A, B) -> O,
) -> Result<(Buf<O>, S)> {
    vectorized(
        #[inline(always)]
        move || {
            let mut state = S::default();
            let results = match (left, right) {
                (_, &[b]) => Buf::collect(left.iter().map(|&a| f(&mut state, a, b))),
                (&[a], _) => Buf::collect(right.iter().map(|&b| f(&mut state, a, b))),
                _ => Buf::collect(left.iter().zip(right).map(|(&a, &b)| f(&mut state, a, b))),
            };
            Ok((results?, state))
        },
    )
}

#[inline(always)]
pub fn zip<A: Copy, B: Copy, O>(left: &[A], right: &[B], f: impl Fn(A, B) -> O) -> Result<Buf<O>> {
    Ok(zip_folding(
        left,
        right,
        #[inline(always)]
        move |(), a, b| f(a, b),
    )?
    .0)
}

/// A mask of `test` over two operands, of which either may be one value; `invert` is 1 for its opposite. Working in
/// fixed runs lets the compiler pack several vectors of answers into one store, at nearly twice the speed.
#[inline(always)]
pub fn mask<T: Copy>(left: &[T], right: &[T], invert: u8, test: impl Fn(T, T) -> bool) -> Result<Buf<u8>> {
    const RUN: usize = 16;
    let mut mask = Buf::for_overwrite(if left.len() == 1 { right.len() } else { left.len() })?;
    let (runs, rest) = mask.as_chunks_mut::<RUN>();
    let done = runs.len() * RUN;
    for (row, set) in (done..).zip(rest) {
        *set = u8::from(test(left[row.min(left.len() - 1)], right[row.min(right.len() - 1)])) ^ invert;
    }
    vectorized(
        #[inline(always)]
        move || {
            let answer = |a, b| u8::from(test(a, b)) ^ invert;
            let (left_runs, right_runs) = (left.as_chunks::<RUN>().0, right.as_chunks::<RUN>().0);
            match (left, right) {
                (_, &[b]) => fill_runs(runs, left_runs.iter().inspect(read_ahead), |a, lane| answer(a[lane], b)),
                (&[a], _) => fill_runs(runs, right_runs.iter().inspect(read_ahead), |b, lane| answer(a, b[lane])),
                _ => fill_runs(runs, left_runs.iter().zip(right_runs), |(a, b), lane| answer(a[lane], b[lane])),
            }
        },
    );
    Ok(mask)
}

/// A test is often the first to read a stored column, and then waits for memory.
#[inline(always)]
fn read_ahead<T, const N: usize>(run: &&[T; N]) {
    for line in 0..size_of::<[T; N]>() / 64 {
        prefetch(*run, (4096 + 64 * line) / size_of::<T>());
    }
}

#[inline(always)]
fn fill_runs<const N: usize, I: Copy>(
    runs: &mut [[u8; N]],
    inputs: impl Iterator<Item = I>,
    f: impl Fn(I, usize) -> u8,
) {
    for (run, input) in runs.iter_mut().zip(inputs) {
        let mut answers = [0; N];
        for (lane, answer) in answers.iter_mut().enumerate() {
            *answer = f(input, lane);
        }
        *run = answers;
    }
}

/// The result of a call. If all its arguments were constant there is one value, which is repeated.
pub fn finish<T: Pod + Send + Sync>(call: &Arguments, dtype: &DType, values: Buf<T>) -> Result<Column> {
    let column = Column::new(dtype.clone(), values);
    if column.len() == call.len { Ok(column) } else { broadcast(&column, call.len) }
}

#[inline(always)]
pub fn unary<A: Pod, O: Pod + Send + Sync>(call: &Arguments, dtype: &DType, f: impl Fn(A) -> O) -> Result<Column> {
    finish(call, dtype, map(call.columns[0].values(), f)?)
}

#[inline(always)]
pub fn binary<A: Pod, B: Pod, O: Pod + Send + Sync>(
    call: &Arguments,
    dtype: &DType,
    f: impl Fn(A, B) -> O,
) -> Result<Column> {
    finish(call, dtype, zip(call.columns[0].values(), call.columns[1].values(), f)?)
}

/// An argument with a slot for every row.
pub fn full(call: &Arguments, index: usize) -> Result<Column> {
    broadcast(call.columns[index], call.len)
}

/// What a row number is masked with to index a column, so that a constant's one row serves for all.
#[inline(always)]
pub fn row_mask(column: &Column) -> usize {
    if column.len() == 1 { 0 } else { usize::MAX }
}

/// An argument's values, by row.
#[derive(Clone, Copy)]
pub struct Values<'a, T>(&'a [T], usize);

impl<T: Copy> Values<'_, T> {
    #[inline(always)]
    pub fn at(self, row: usize) -> T {
        self.0[row & self.1]
    }
}

pub fn values<'a, T: Pod>(call: &Arguments<'a>, index: usize) -> Values<'a, T> {
    Values(call.columns[index].values(), row_mask(call.columns[index]))
}

/// An integer argument that may have been left out.
pub fn integers_or<'a>(call: &Arguments<'a>, index: usize, default: &'a i64) -> Values<'a, i64> {
    if index < call.columns.len() { values(call, index) } else { Values(std::slice::from_ref(default), 0) }
}

/// A text argument's values, by row.
#[derive(Clone, Copy)]
pub struct Texts<'a>(Text<'a>, usize);

impl<'a> Texts<'a> {
    #[inline(always)]
    pub fn at(self, row: usize) -> &'a [u8] {
        self.0.get(row & self.1)
    }

    #[inline]
    pub fn str_at(self, row: usize) -> &'a str {
        as_str(self.at(row))
    }
}

pub fn texts<'a>(call: &Arguments<'a>, index: usize) -> Texts<'a> {
    Texts(call.columns[index].text(), row_mask(call.columns[index]))
}

/// Only a slot under a null can fail to be UTF-8.
#[inline]
pub fn as_str(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap_or_default()
}

/// Gives `f(row)` for each live row, and `dead` for the rest.
#[inline(always)]
pub fn live_rows<T: Pod>(call: &Arguments, dead: T, mut f: impl FnMut(usize) -> Result<T>) -> Result<Buf<T>> {
    let live = call.live.map(|live| &live[..]);
    let mut results = Buf::for_overwrite(call.len)?;
    for (row, result) in results.iter_mut().enumerate() {
        *result = if live.is_none_or(|live| live[row] != 0) { f(row)? } else { dead };
    }
    Ok(results)
}

/// A column of `f(row)`, which is called for live rows only.
#[inline(always)]
pub fn rows<T: Pod + Send + Sync>(
    call: &Arguments,
    dtype: &DType,
    f: impl FnMut(usize) -> Result<T>,
) -> Result<Column> {
    Ok(Column::new(dtype.clone(), live_rows(call, T::zeroed(), f)?))
}

/// As [`rows`], with null for `None`.
#[inline(always)]
pub fn optional_rows<T: Pod + Send + Sync>(
    call: &Arguments,
    dtype: &DType,
    mut f: impl FnMut(usize) -> Result<Option<T>>,
) -> Result<Column> {
    let mut validity = Buf::filled(call.len, 1_u8)?;
    let column = rows(call, dtype, |row| {
        Ok(f(row)?.unwrap_or_else(|| {
            validity[row] = 0;
            T::zeroed()
        }))
    })?;
    Ok(column.with_validity(mask_if_needed(validity)))
}

pub fn mask_if_needed(validity: Buf<u8>) -> Option<Buffer> {
    validity.contains(&0).then(|| validity.into())
}

#[inline(always)]
pub fn is_live(call: &Arguments, row: usize) -> bool {
    call.live.is_none_or(|live| live[row] != 0)
}

/// The view of part of a value, in the same heap.
#[inline(always)]
pub fn sub_view(view: View, bytes: &[u8], range: Range<usize>) -> View {
    let offset = view.offset().wrapping_add(range.start as u32);
    View::new(&bytes[range], view.buffer(), offset)
}

/// A part of each value of the first argument, uncopied.
#[inline(always)]
pub fn slice_text(call: &Arguments, mut part: impl FnMut(usize, &[u8]) -> Result<Range<usize>>) -> Result<Column> {
    let (source, Texts(text, mask)) = (call.columns[0], texts(call, 0));
    let views = live_rows(call, View::default(), |row| {
        let bytes = text.get(row & mask);
        Ok(sub_view(text.views[row & mask], bytes, part(row, bytes)?))
    })?;
    Ok(Column::with_heap(source.dtype().clone(), views, Heap::clone(source.heap())))
}

/// A block of long values takes long enough to be worth cancelling.
#[inline(always)]
pub fn check_if_long(value: &[u8]) -> Result<()> {
    if value.len() > 1024 { check_cancelled() } else { Ok(()) }
}
