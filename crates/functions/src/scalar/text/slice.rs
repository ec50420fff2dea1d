//! Parts of text, which share its bytes.

use std::ops::Range;

use memchr::memmem::Finder;
use pilaster_data::function::{Argument, Arguments, BoundScalar};
use pilaster_data::{Buf, Column, DType, Result, Span};

use super::{TEXTS, byte_offset, byte_range, char_count, characters, find_byte, first_char};
use crate::binding::{Properties, bound, functions, signature};
use crate::kernel::{
    check_if_long, full, integers_or, live_rows, mask_if_needed, row_mask, slice_text, sub_view, texts, values,
};
use crate::scalar::nested::{between, list_of, lists, span};

functions! {
    "substr" ("text", "start", "length?") ["substr", "substring"]
        "The characters from position `start`, which counts from the end if negative." => substr;
    "left" ("text", "count") ["left"] "The first characters; for a negative count, all but the last."
        => |a| edge(a, |text, count| 0..boundary(text, count.unsigned_abs(), count < 0));
    "right" ("text", "count") ["right"] "The last characters; for a negative count, all but the first."
        => |a| edge(a, |text, count| boundary(text, count.unsigned_abs(), count >= 0)..text.len());
    "trim" ("text", "characters?") ["trim", "btrim"] "The text without spaces, or the given characters, at its ends."
        => |a| trim(a, true, true);
    "ltrim" ("text", "characters?") ["ltrim"] "As `trim`, at the start only." => |a| trim(a, true, false);
    "rtrim" ("text", "characters?") ["rtrim"] "As `trim`, at the end only." => |a| trim(a, false, true);
    "splitPart" ("text", "separator", "position") ["split_part"]
        "One of the parts between separators, or empty text. A negative position counts from the end." => split_part;
    "split" ("text", "separator") ["string_split", "str_split", "split", "string_to_array"]
        "A list of the parts between separators." => split;
}

const TEXT_AND_INTEGERS: &[DType] = &[DType::String, DType::I64, DType::I64];

fn substr(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, TEXT_AND_INTEGERS)?, DType::String, |call| {
        let (start, length) = (values::<i64>(call, 1), integers_or(call, 2, &i64::MAX));
        slice_text(call, |row, text| {
            let from = match start.at(row) {
                start @ ..0 => char_count(text) as i64 + start,
                start => start - 1,
            };
            let to = from.saturating_add(length.at(row));
            Ok(byte_range(text, from.min(to).max(0) as usize..from.max(to).max(0) as usize))
        })
    })
}

/// The characters from the second argument's position to that of argument number `last`.
pub fn slice_between(inputs: Vec<DType>, last: usize) -> Result<BoundScalar> {
    bound(inputs, DType::String, move |call| {
        let (from, to) = (values::<i64>(call, 1), integers_or(call, last, &-1));
        slice_text(call, |row, text| Ok(byte_range(text, between(char_count(text), from.at(row), to.at(row)))))
    })
}

/// The byte that is `chars` characters from the start, or from the end.
#[inline]
fn boundary(text: &[u8], chars: u64, from_end: bool) -> usize {
    let chars = chars.min(text.len() as u64) as usize;
    byte_offset(text, if from_end { char_count(text).saturating_sub(chars) } else { chars })
}

fn edge(arguments: &[Argument], part: fn(&[u8], i64) -> Range<usize>) -> Result<BoundScalar> {
    bound(signature(arguments, TEXT_AND_INTEGERS)?, DType::String, move |call| {
        let count = values::<i64>(call, 1);
        slice_text(call, |row, text| Ok(part(text, count.at(row))))
    })
}

/// Unicode's space separators, which leave out tabs and line breaks.
fn is_space(character: &[u8]) -> bool {
    match character {
        [byte] => *byte == b' ',
        _ => matches!(first_char(character).0, 0xa0 | 0x1680 | 0x2000..=0x200a | 0x202f | 0x205f | 0x3000),
    }
}

fn trim(arguments: &[Argument], start: bool, end: bool) -> Result<BoundScalar> {
    bound(signature(arguments, TEXTS)?, DType::String, move |call| {
        let chosen = (call.columns.len() > 1).then(|| texts(call, 1));
        slice_text(call, |row, text| {
            if chosen.is_none() {
                let is_blank = |byte: &&u8| **byte == b' ';
                let from = if start { text.iter().take_while(is_blank).count() } else { 0 };
                let to = text.len() - if end { text[from..].iter().rev().take_while(is_blank).count() } else { 0 };
                if from == to || ((!start || text[from].is_ascii()) && (!end || text[to - 1].is_ascii())) {
                    return Ok(from..to);
                }
            }
            let goes = |character: &&[u8]| match chosen {
                Some(chosen) => characters(chosen.at(row)).any(|other| other == *character),
                None => is_space(character),
            };
            let from = if start { characters(text).take_while(goes).map(<[u8]>::len).sum() } else { 0 };
            let cut = if end { characters(&text[from..]).rev().take_while(goes).map(<[u8]>::len).sum() } else { 0 };
            Ok(from..text.len() - cut)
        })
    })
}

/// Keeps the finder for a search that is the same from row to row.
#[derive(Default)]
pub struct Searcher<'a>(Option<Finder<'a>>);

impl<'a> Searcher<'a> {
    /// The parts of `text` between separators; for an empty separator, its characters.
    #[inline]
    pub fn parts<'s>(
        &'s mut self,
        text: &'s [u8],
        separator: &'a [u8],
    ) -> impl Iterator<Item = Range<usize>> + Clone + 's {
        self.0.take_if(|finder| !std::ptr::eq(finder.needle(), separator));
        let finder: &'s Finder<'s> = self.0.get_or_insert_with(|| Finder::new(separator));
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let start = next?;
            let rest = &text[start..];
            let found = match finder.needle() {
                [] => Some(byte_offset(rest, 1)).filter(|&len| len < rest.len()),
                &[byte] => find_byte(byte, rest),
                _ => finder.find(rest),
            };
            next = found.map(|len| start + len + finder.needle().len());
            Some(start..start + found.unwrap_or(rest.len()))
        })
    }
}

fn split_part(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, &[DType::String, DType::String, DType::I64])?, DType::String, |call| {
        let (separator, position, mut searcher) = (texts(call, 1), values::<i64>(call, 2), Searcher::default());
        slice_text(call, |row, text| {
            let mut parts = searcher.parts(text, separator.at(row));
            let index = match position.at(row) {
                position @ ..0 => parts.clone().count() as i64 + position,
                position => position - 1,
            };
            Ok(usize::try_from(index).ok().and_then(|index| parts.nth(index)).unwrap_or(0..0))
        })
    })
}

/// A null separator is found nowhere.
fn split(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, TEXTS)?, list_of(DType::String), |call| {
        let (source, separators) = (full(call, 0)?, call.columns[1]);
        let (separator, mut searcher) = (texts(call, 1), Searcher::default());
        let parts = list_parts(&Arguments { live: source.validity(), ..*call }, |row, text, add| {
            if !separators.is_valid(row & row_mask(separators)) {
                return add(Some(0..text.len()));
            }
            searcher.parts(text, separator.at(row)).try_for_each(|part| add(Some(part)))
        })?;
        Ok(parts.with_validity(source.validity().cloned()))
    })
    .sees_nulls()
}

pub type AddPart<'a> = &'a mut dyn FnMut(Option<Range<usize>>) -> Result<()>;

/// For each row, a list of the parts of the first argument that `find` adds, where `None` is a null.
pub fn list_parts(call: &Arguments, mut find: impl FnMut(usize, &[u8], AddPart) -> Result<()>) -> Result<Column> {
    let (source, mut views, mut validity) = (call.columns[0], Buf::default(), Buf::default());
    let (text, mask) = (source.text(), row_mask(source));
    let spans = live_rows(call, Span::default(), |row| {
        let (start, bytes) = (views.len(), text.get(row & mask));
        check_if_long(bytes)?;
        find(row, bytes, &mut |part| {
            validity.push(u8::from(part.is_some()))?;
            views.push(sub_view(text.views[row & mask], bytes, part.unwrap_or(0..0)))
        })?;
        span(start, views.len())
    })?;
    let items = Column::with_heap(DType::String, views, source.heap().clone());
    Ok(lists(spans, items.with_validity(mask_if_needed(validity))))
}
