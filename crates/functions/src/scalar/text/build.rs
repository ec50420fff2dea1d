//! Functions that make new text.

use pilaster_compute::value::{Formatter, Style};
use pilaster_data::function::{Argument, Arguments, BoundScalar};
use pilaster_data::{Buf, Column, DType, Result, TextBuilder, bail, error};

use super::slice::Searcher;
use super::{TEXTS, byte_offset, char_count, characters};
use crate::binding::{Properties, accept, bound, functions, signature, text_literal, types_of};
use crate::kernel::{as_str, build_text, row_mask, texts, values};
use crate::scalar::nested;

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

fn write_char(out: &mut Buf<u8>, character: char) -> Result<()> {
    out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes())
}

/// Maps one character to one, so that lengths do not change.
#[inline]
fn write_upper(text: &[u8], out: &mut Buf<u8>) -> Result<()> {
    if text.is_ascii() {
        return out.extend(text.iter().map(u8::to_ascii_uppercase));
    }
    as_str(text).chars().try_for_each(|c| {
        let mut upper = c.to_uppercase();
        let single = if upper.len() == 1 { upper.next() } else { (c == 'ß').then_some('ẞ') };
        write_char(out, single.unwrap_or(c))
    })
}

#[inline]
pub fn write_lower(text: &[u8], out: &mut Buf<u8>) -> Result<()> {
    if text.is_ascii() {
        return out.extend(text.iter().map(u8::to_ascii_lowercase));
    }
    as_str(text).chars().try_for_each(|c| write_char(out, c.to_lowercase().next().unwrap_or(c)))
}

fn write_reversed(text: &[u8], out: &mut Buf<u8>) -> Result<()> {
    static CLUSTER: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        let joined = r"\p{gcb=Extend}|\p{gcb=SpacingMark}|\p{gcb=ZWJ}\p{Extended_Pictographic}?";
        regex::Regex::new(&format!(r"(?s)\r\n|(?:\p{{gcb=RI}}{{2}}|.)(?:{joined})*")).expect("the pattern is valid")
    });
    if text.is_ascii() {
        return out.extend(text.iter().rev().copied());
    }
    out.resize(text.len(), 0)?;
    for cluster in CLUSTER.find_iter(as_str(text)) {
        out[text.len() - cluster.end()..][..cluster.len()].copy_from_slice(cluster.as_str().as_bytes());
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
    let parts: Vec<_> = (first..call.columns.len()).map(|index| (call.columns[index], texts(call, index))).collect();
    let separator = (first > 0).then(|| texts(call, 0));
    build_text(call, |row, out| {
        let present = parts.iter().filter(|(column, _)| column.is_valid(row & row_mask(column)));
        for (index, (_, text)) in present.enumerate() {
            if let (1.., Some(separator)) = (index, separator) {
                out.extend_from_slice(separator.at(row))?;
            }
            out.extend_from_slice(text.at(row))?;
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
                out.extend_from_slice(if part.start > 0 { replacement.at(row) } else { b"" })?;
                out.extend_from_slice(&text[part])
            })
        })
    })
}

fn translate(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, TEXTS)?, DType::String, |call| {
        let (text, from, to) = (texts(call, 0), texts(call, 1), texts(call, 2));
        build_text(call, |row, out| {
            characters(text.at(row)).try_for_each(|character| {
                let place = characters(from.at(row)).position(|other| other == character);
                out.extend_from_slice(place.map_or(character, |place| characters(to.at(row)).nth(place).unwrap_or(b"")))
            })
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

fn hex(arguments: &[Argument]) -> Result<BoundScalar> {
    let digit = |value: u8| b"0123456789ABCDEF"[usize::from(value & 15)];
    if arguments[0].dtype.is_bytes() {
        return bound(types_of(arguments), DType::String, move |call| {
            let bytes = texts(call, 0);
            build_text(call, |row, out| {
                bytes.at(row).iter().try_for_each(|&byte| out.extend_from_slice(&[digit(byte >> 4), digit(byte)]))
            })
        });
    }
    let input = if *arguments[0].dtype == DType::U64 { DType::U64 } else { accept(&arguments[0], &DType::I64)? };
    bound([input], DType::String, move |call| {
        let x = values::<u64>(call, 0);
        build_text(call, |row, out| {
            out.extend((0..x.at(row).max(1).ilog2() / 4 + 1).rev().map(|place| digit((x.at(row) >> (4 * place)) as u8)))
        })
    })
}

fn decode(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, &[DType::Binary])?, DType::String, |call| {
        let (column, bytes) = (call.columns[0], texts(call, 0));
        build_text(call, |row, out| {
            if str::from_utf8(bytes.at(row)).is_err() {
                let shown = crate::cast::shortened(&Formatter::new(column, Style::Sql).to_text(row & row_mask(column)));
                bail!(BadInput, "\"{shown}\" is not UTF-8; a cast to string escapes such bytes");
            }
            out.extend_from_slice(bytes.at(row))
        })
    })
    .fallible()
}
