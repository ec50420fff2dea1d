//! Functions that make new text.

use pilaster_compute::value::{Formatter, Style};
use pilaster_data::function::{Argument, Arguments, BoundScalar};
use pilaster_data::{Buf, Column, DType, Result, Text, TextBuilder, bail, error};

use super::case::{write_char, write_lower, write_upper};
use super::slice::Searcher;
use super::swaps::Swaps;
use super::{TEXTS, byte_offset, char_count, code_points};
use crate::binding::{Properties, accept, bound, functions, signature, text_literal, types_of};
use crate::kernel::{as_str, row_mask, slice_text, texts, values};
use crate::scalar::nested;
use crate::text_kernel::{append, build_text};

functions! {
    "upper" ("text") ["upper", "ucase"] "The text in upper case." => |a| each(a, write_upper);
    "lower" ("text") ["lower", "lcase"] "The text in lower case." => |a| each(a, write_lower);
    "concat" ("x", "...others") ["concat"] "The values as text, end to end, skipping nulls. Lists give a list."
        => |a| concat(a).sees_nulls();
    "concatStrict" ("a", "...others") [] "As `concat`, but null if any value is: SQL's `||`." => concat;
    "concatWith" ("separator", "x", "...others") ["concat_ws"] "As `concat`, with a separator between the values."
        => concat_with;
    "replace" ("text", "search", "replacement") ["replace"] "The text with every `search` replaced." => replace;
    "translate" ("text", "from", "to") ["translate"]
        "Swaps each character in `from` for the one at its place in `to`, or drops it if there is none." => translate;
    "lpad" ("text", "length", "fill?") ["lpad"] "The text cut to a length, or filled up to it on the left."
        => |a| pad(a, true);
    "rpad" ("text", "length", "fill?") ["rpad"] "The text cut to a length, or filled up to it on the right."
        => |a| pad(a, false);
    "reverse" ("text") ["reverse"] "The characters in reverse order. Accents stay with their letters."
        => |a| each(a, write_reversed);
    "repeat" ("text", "count") ["repeat"] "The text, `count` times over." => repeat;
    "chr" ("codePoint") ["chr"] "The character with a code point." => chr;
    "hex" ("x") ["hex", "to_hex"] "An integer, or the bytes of text or a binary value, in hexadecimal." => hex;
    "encode" ("text") ["encode"] "The text's bytes in UTF-8, as a binary value."
        => |a| crate::binding::unchanged(signature(a, TEXTS)?, DType::Binary);
    "decode" ("binary") ["decode"] "The text whose UTF-8 bytes these are." => decode;
}

fn each(
    arguments: &[Argument],
    write: impl Fn(&[u8], &mut Buf<u8>) -> Result<()> + Send + Sync + 'static,
) -> Result<BoundScalar> {
    bound(signature(arguments, TEXTS)?, DType::String, move |call| {
        let text = texts(call, 0);
        build_text(call, |row, out| write(text.at(row), out))
    })
}

fn write_reversed(text: &[u8], out: &mut Buf<u8>) -> Result<()> {
    static CLUSTER: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        let joined = r"\p{gcb=Extend}|\p{gcb=SpacingMark}|\p{gcb=ZWJ}\p{Extended_Pictographic}?";
        regex::Regex::new(&format!(r"(?s)\r\n|(?:\p{{gcb=RI}}{{2}}|.)(?:{joined})*")).expect("the pattern is valid")
    });
    if text.is_ascii() {
        return out.extend(text.iter().rev().copied());
    }
    out.resize_for_overwrite(out.len() + text.len())?;
    let mut end = out.len();
    let mut put = |cluster: &[u8]| {
        end -= cluster.len();
        if let &[byte] = cluster { out[end] = byte } else { out[end..][..cluster.len()].copy_from_slice(cluster) }
    };
    // Latin, Greek, Cyrillic, kana, Han and Hangul letters never join.
    let stands_alone =
        |(code, _)| matches!(code, 0x20..0x300 | 0x370..0x483 | 0x3041..0x3097 | 0x309b..0xa000 | 0xac00..0xd7a4);
    if code_points(text).all(stands_alone) {
        code_points(text).for_each(|(_, character)| put(character));
    } else {
        CLUSTER.find_iter(as_str(text)).for_each(|cluster| put(cluster.as_str().as_bytes()));
    }
    Ok(())
}

fn concat(arguments: &[Argument]) -> Result<BoundScalar> {
    if arguments.iter().any(|argument| nested::is_list(argument.dtype))
        && arguments.iter().all(|argument| nested::item_type(argument.dtype).is_ok())
    {
        return nested::concat_lists(arguments);
    }
    let all_binary = arguments.iter().all(|argument| *argument.dtype == DType::Binary);
    let dtype = if all_binary { DType::Binary } else { DType::String };
    bound(vec![dtype.clone(); arguments.len()], dtype.clone(), move |call| Ok(join(call, 0)?.with_dtype(dtype.clone())))
}

fn concat_with(arguments: &[Argument]) -> Result<BoundScalar> {
    accept(&arguments[0], &DType::String)?;
    bound(vec![DType::String; arguments.len()], DType::String, |call| {
        let separator = crate::kernel::full(call, 0)?;
        Ok(join(call, 1)?.with_validity(separator.validity().cloned()))
    })
    .sees_nulls()
}

/// Joins the arguments from number `first` on, with the one before them, if any, as the separator.
fn join(call: &Arguments, first: usize) -> Result<Column> {
    let part = |index: usize| (call.columns[index].validity().map(|valid| &valid[..]), texts(call, index));
    let parts: Vec<_> = (first..call.columns.len()).map(part).collect();
    let separator = (first > 0).then(|| texts(call, 0));
    build_text(call, |row, out| {
        let present = parts.iter().filter(|(valid, _)| valid.is_none_or(|valid| valid[row.min(valid.len() - 1)] != 0));
        for (index, (_, text)) in present.enumerate() {
            if let (1.., Some(separator)) = (index, separator) {
                append(out, separator.at(row))?;
            }
            append(out, text.at(row))?;
        }
        Ok(())
    })
}

fn replace(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, TEXTS)?, DType::String, |call| {
        let (text, search, replacement) = (texts(call, 0), texts(call, 1), texts(call, 2));
        let mut searcher = Searcher::default();
        build_text(call, |row, out| {
            let text = text.at(row);
            if search.at(row).is_empty() {
                return out.extend_from_slice(text);
            }
            searcher.parts(text, search.at(row)).try_for_each(|part| {
                append(out, if part.start > 0 { replacement.at(row) } else { b"" })?;
                append(out, &text[part])
            })
        })
    })
}

fn translate(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, TEXTS)?, DType::String, |call| {
        let (text, from, to) = (texts(call, 0), texts(call, 1), texts(call, 2));
        let mut swaps = Swaps::new(b"", b"");
        build_text(call, |row, out| {
            if swaps.given != (from.at(row), to.at(row)) {
                swaps = Swaps::new(from.at(row), to.at(row));
            }
            swaps.write(text.at(row), out)
        })
    })
}

/// Appends `count` copies, doubling what is there.
fn write_copies(out: &mut Buf<u8>, text: &[u8], count: usize) -> Result<()> {
    let (start, bytes) = (out.len(), text.len().saturating_mul(count));
    if bytes > TextBuilder::MAX_VALUE_BYTES {
        bail!(Limit, "{count} copies of {} bytes are over the limit of 2 GiB for one text value", text.len());
    }
    out.resize_for_overwrite(start + bytes)?;
    let (copies, mut done) = (&mut out[start..], text.len().min(bytes));
    copies[..done].copy_from_slice(&text[..done]);
    while done < bytes {
        let more = done.min(bytes - done);
        copies.copy_within(..more, done);
        done += more;
    }
    Ok(())
}

fn pad(arguments: &[Argument], left: bool) -> Result<BoundScalar> {
    let may_be_empty = arguments.get(2).is_some_and(|fill| text_literal(fill).is_none_or(str::is_empty));
    bound(signature(arguments, &[DType::String, DType::I64, DType::String])?, DType::String, move |call| {
        let (text, length, fill) =
            (texts(call, 0), values::<i64>(call, 1), (call.columns.len() > 2).then(|| texts(call, 2)));
        build_text(call, |row, out| {
            let (text, length) = (text.at(row), length.at(row).max(0) as usize);
            let (fill, missing) =
                (fill.map_or(&b" "[..], |fill| fill.at(row)), length.saturating_sub(char_count(text)));
            if missing == 0 {
                return out.extend_from_slice(&text[..byte_offset(text, length)]);
            } else if fill.is_empty() {
                bail!(BadInput, "cannot pad text with an empty fill; give at least one character");
            }
            out.extend_from_slice(if left { b"" } else { text })?;
            write_copies(out, fill, missing / char_count(fill))?;
            out.extend_from_slice(&fill[..byte_offset(fill, missing % char_count(fill))])?;
            out.extend_from_slice(if left { text } else { b"" })
        })
    })
    .fails_if(may_be_empty || !is_modest(&arguments[1]))
}

/// Whether a count is too small to be what takes a value over the size limit.
fn is_modest(count: &Argument) -> bool {
    crate::binding::integer_literal(count).is_some_and(|count| count <= 1024)
}

fn repeat(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, &[DType::String, DType::I64])?, DType::String, |call| {
        let (text, count) = (texts(call, 0), values::<i64>(call, 1));
        build_text(call, |row, out| write_copies(out, text.at(row), count.at(row).max(0) as usize))
    })
    .fails_if(!is_modest(&arguments[1]))
}

fn chr(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, &[DType::I64])?, DType::String, |call| {
        let code = values::<i64>(call, 0);
        build_text(call, |row, out| {
            let character = u32::try_from(code.at(row)).ok().and_then(char::from_u32);
            write_char(out, character.ok_or_else(|| error!(BadInput, "{} is not a Unicode code point", code.at(row)))?)
        })
    })
    .fallible()
}

/// Appends two digits a byte, where `ten` is the digit after 9.
#[inline(always)]
pub fn write_hex(bytes: &[u8], ten: u8, out: &mut Buf<u8>) -> Result<()> {
    let digit = |value: u8| value + if value < 10 { b'0' } else { ten - 10 };
    let start = out.len();
    out.resize_for_overwrite(start + 2 * bytes.len())?;
    let pairs = out[start..].as_chunks_mut().0.iter_mut().zip(bytes);
    pairs.for_each(|(pair, &byte)| *pair = [digit(byte >> 4), digit(byte & 15)]);
    Ok(())
}

fn hex(arguments: &[Argument]) -> Result<BoundScalar> {
    if arguments[0].dtype.is_bytes() {
        return bound(types_of(arguments), DType::String, move |call| {
            let bytes = texts(call, 0);
            build_text(call, |row, out| write_hex(bytes.at(row), b'A', out))
        });
    }
    let input = if *arguments[0].dtype == DType::U64 { DType::U64 } else { accept(&arguments[0], &DType::I64)? };
    bound([input], DType::String, move |call| {
        let x = values::<u64>(call, 0);
        build_text(call, |row, out| {
            let zeros = (x.at(row) | 1).leading_zeros() / 4;
            write_hex(&(x.at(row) << (4 * zeros)).to_be_bytes(), b'A', out)?;
            out.truncate(out.len() - zeros as usize);
            Ok(())
        })
    })
}

/// Short values are checked many at a time, with a space after each.
fn is_utf8(text: Text) -> Result<bool> {
    let mut joined = Buf::default();
    for views in text.views.chunks(64) {
        joined.clear();
        for bytes in views.iter().map(|view| view.bytes(text.buffers)) {
            append(&mut joined, bytes)?;
            joined.push(b' ')?;
        }
        if simdutf8::basic::from_utf8(&joined).is_err() {
            return Ok(false);
        }
    }
    Ok(true)
}

fn decode(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, &[DType::Binary])?, DType::String, |call| {
        let column = call.columns[0];
        if column.text().views.iter().all(|view| view.len() < 1024) && is_utf8(column.text())? {
            return Ok(crate::kernel::full(call, 0)?.with_dtype(DType::String));
        }
        slice_text(call, |row, bytes| {
            if str::from_utf8(bytes).is_err() {
                let shown = crate::cast::shortened(&Formatter::new(column, Style::Sql).to_text(row & row_mask(column)));
                bail!(BadInput, "\"{shown}\" is not UTF-8; a cast to string escapes such bytes");
            }
            Ok(0..bytes.len())
        })
        .map(|text| text.with_dtype(DType::String))
    })
    .fallible()
}
