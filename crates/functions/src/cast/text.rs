//! Casts to and from text.

use std::sync::Arc;

use pilaster_compute::value::calendar::NANOS_PER_DAY;
use pilaster_compute::value::{self, Formatter, Style, Zone};
use pilaster_data::function::{Arguments, BoundScalar};
use pilaster_data::{Buf, Column, DType, Heap, Native, Result, Span, TextBuilder, TimeUnit, View, with_native};

use super::converter;
use crate::binding::{Properties, bound};
use crate::call;
use crate::coerce::{scale_of, stored_range};
use crate::kernel::{full, live_rows, mask_if_needed, optional_rows, texts};
use crate::scalar::time::clock::from_wall_clock;
use crate::text_kernel::format_text;

pub fn to_text(from: &DType) -> Result<BoundScalar> {
    if *from == DType::Bool {
        let words = [&b"false"[..], b"true"].map(|word| View::new(word, 0, 0));
        return converter(from, &DType::String, move |column, to| {
            let views = Buf::collect(column.values::<u8>().iter().map(|&flag| words[usize::from(flag != 0)]))?;
            Ok(Column::with_heap(to.clone(), views, Heap::Text(Arc::default())))
        });
    }
    bound([from.clone()], DType::String, |call| {
        let column = full(call, 0)?;
        let formatter = Formatter::new(&column, Style::Sql);
        format_text(call, |row, out| formatter.write(out, row))
    })
    .takes_narrow_decimals()
}

pub fn from_text(to: &DType, null_on_failure: bool) -> Result<BoundScalar> {
    let target = to.clone();
    if let DType::List(_) | DType::Vector(_) = to {
        let items = super::bind(&DType::List(Arc::new(DType::String)), to, null_on_failure)?;
        return bound([DType::String], target, move |text| call(&items, &[&split_lists(text)?], text.len)).fallible();
    }
    bound([DType::String], to.clone(), move |call| parse(call, &target)).fallible()
}

#[inline(always)]
fn each<T: Native>(call: &Arguments, to: &DType, parse: impl Fn(&[u8]) -> Option<T>) -> Result<Column> {
    let text = texts(call, 0);
    optional_rows(call, to, |row| {
        let text = text.at(row).trim_ascii();
        Ok(parse(text).or_else(|| parse(&ungrouped(text).filter(|_| to.is_numeric())?)))
    })
}

/// `1_000` as `1000`.
#[cold]
fn ungrouped(text: &[u8]) -> Option<Vec<u8>> {
    let is_digit = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_digit);
    let between_digits = |at: usize| is_digit(text[..at].last()) && is_digit(text.get(at + 1));
    (text.contains(&b'_') && memchr::memchr_iter(b'_', text).all(between_digits))
        .then(|| text.iter().copied().filter(|&byte| byte != b'_').collect())
}

fn parse(call: &Arguments, to: &DType) -> Result<Column> {
    match *to {
        DType::Bool => each(call, to, |text| parse_boolean(text).map(u8::from)),
        DType::F32 => each(call, to, value::parse_f32),
        DType::F64 => each(call, to, value::parse_f64),
        DType::Date => each(call, to, |text| Some(value::parse_moment(text)?.days)),
        DType::Timestamp(unit) => {
            each(call, to, |text| value::parse_timestamp(text, unit).or_else(|| parse_in_named_zone(text, unit)))
        }
        DType::Time => each(call, to, |text| {
            value::parse_time(text).or_else(|| Some(value::parse_moment(text)?.time.unwrap_or(0) % NANOS_PER_DAY))
        }),
        DType::Interval => each(call, to, |text| value::parse_interval(text)?.pack().ok()),
        DType::Binary => parse_binary(call),
        _ => {
            let ((least, most), scale) = (stored_range(to), scale_of(to));
            let number = |text: &[u8]| parse_exact(text, scale).filter(|value| (least..=most).contains(value));
            with_native!(to.physical().expect("only numbers are left"), T => {
                each(call, to, |text| number(text).map(T::from_i128))
            })
        }
    }
}

/// `2024-03-01 10:00 Europe/Oslo`.
#[cold]
fn parse_in_named_zone(text: &[u8], unit: TimeUnit) -> Option<i64> {
    let (local, name) = str::from_utf8(text).ok()?.rsplit_once(' ')?;
    let local = value::parse_moment(local.as_bytes()).filter(|moment| moment.offset.is_none())?.timestamp(unit)?;
    Some(from_wall_clock(local, unit, &mut Zone::find(name)?))
}

fn parse_boolean(text: &[u8]) -> Option<bool> {
    let is_one_of = |words: [&[u8]; 4]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
    let yes = is_one_of([b"t", b"1", b"y", b"yes"]);
    value::parse_bool(text).or((yes || is_one_of([b"f", b"0", b"n", b"no"])).then_some(yes))
}

fn parse_exact(text: &[u8], scale: u8) -> Option<i128> {
    let in_radix = |digits: &[u8], radix| u64::from_str_radix(str::from_utf8(digits).ok()?, radix).ok().map(i128::from);
    match text {
        _ if scale == 0
            && let Some(whole) = value::parse_i64(text) =>
        {
            Some(whole.into())
        }
        [b'0', b'x' | b'X', digits @ ..] if scale == 0 => in_radix(digits, 16),
        [b'0', b'b' | b'B', digits @ ..] if scale == 0 => in_radix(digits, 2),
        _ => Some(value::parse_decimal(text, 38, scale)?.0),
    }
}

/// The text's bytes, with `\xHH` for any byte.
fn parse_binary(call: &Arguments) -> Result<Column> {
    let (text, mut bytes) = (texts(call, 0), Buf::default());
    if call.columns[0].text().iter().all(|value| memchr::memchr(b'\\', value).is_none()) {
        return Ok(full(call, 0)?.with_dtype(DType::Binary));
    }
    let (mut binary, mut validity) = (TextBuilder::with_capacity(call.len)?, Buf::filled(call.len, 1_u8)?);
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    for row in 0..call.len {
        bytes.clear();
        let mut pieces = text.at(row).split(|&byte| byte == b'\\');
        bytes.extend_from_slice(pieces.next().unwrap_or_default())?;
        for piece in pieces {
            match piece {
                [b'x', high, low, rest @ ..] if let (Some(high), Some(low)) = (digit(high), digit(low)) => {
                    bytes.push((high * 16 + low) as u8)?;
                    bytes.extend_from_slice(rest)?;
                }
                _ => validity[row] = 0,
            }
        }
        binary.push(&bytes)?;
    }
    Ok(binary.finish(DType::Binary).with_validity(mask_if_needed(validity)))
}

/// Reads `[a, 'b, c', NULL, [d]]` as lists of text.
fn split_lists(call: &Arguments) -> Result<Column> {
    let (text, mut items, mut present) = (texts(call, 0), TextBuilder::default(), Buf::default());
    let mut validity = Buf::filled(call.len, 0_u8)?;
    let spans = live_rows(call, Span::default(), |row| {
        let start = present.len() as u32;
        validity[row] = u8::from(split_list(text.at(row).trim_ascii(), &mut |item| {
            present.push(u8::from(!item.eq_ignore_ascii_case(b"null")))?;
            match item {
                [open @ (b'\'' | b'"'), inner @ .., close] if open == close => items.push(&unescaped(inner)),
                _ => items.push(item),
            }
        })?);
        Ok(Span { start, len: present.len() as u32 - start })
    })?;
    let items = Heap::Items(Arc::new(items.finish(DType::String).with_validity(mask_if_needed(present))));
    Ok(Column::with_heap(DType::List(Arc::new(DType::String)), spans, items).with_validity(mask_if_needed(validity)))
}

/// Whether the text is a list.
fn split_list(text: &[u8], visit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<bool> {
    let [b'[', inner @ .., b']'] = text else { return Ok(false) };
    let (mut start, mut depth, mut quote, mut escaped, mut previous) = (0, 0, None, false, b',');
    for (at, &byte) in inner.iter().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if quote.is_some() => escaped = true,
            _ if quote.is_some() => quote = quote.filter(|&quote| quote != byte),
            b'\'' | b'"' if b",[{:".contains(&previous) => quote = Some(byte),
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth == 0 => return Ok(false),
            b']' | b'}' => depth -= 1,
            b',' if depth == 0 => {
                visit(inner[start..at].trim_ascii())?;
                start = at + 1;
            }
            _ => {}
        }
        previous = if byte.is_ascii_whitespace() { previous } else { byte };
    }
    if start > 0 || !inner.trim_ascii().is_empty() {
        visit(inner[start..].trim_ascii())?;
    }
    Ok(depth == 0 && quote.is_none())
}

fn unescaped(text: &[u8]) -> Vec<u8> {
    let mut escaped = false;
    let keep = |byte: &u8| {
        escaped = !escaped && *byte == b'\\';
        !escaped
    };
    text.iter().copied().filter(keep).collect()
}
