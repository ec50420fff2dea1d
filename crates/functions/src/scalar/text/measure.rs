//! Numbers and booleans about text.

use memchr::memmem;
use pilaster_data::function::{Argument, Arguments, BoundScalar};
use pilaster_data::{Buf, Column, DType, Result, Span, View};

use super::distance::Editor;
use super::like::Pattern;
use super::{TEXTS, char_count, code_points, is_ascii};
use crate::binding::{Properties, bound, functions, signature, text_literal, types_of};
use crate::kernel::{check_if_long, rows, texts, unary};
use crate::scalar::nested;

functions! {
    "length" ("x") ["length", "len", "char_length", "character_length", "array_length"]
        "The number of characters in text, bytes in a binary value, or items in a list." => length;
    "byteLength" ("text") ["strlen", "octet_length"] "The number of bytes, in UTF-8." => byte_length;
    "strpos" ("text", "search") ["strpos", "instr", "position"] "The position of `search` in the text, or 0."
        => position;
    "startsWith" ("text", "prefix") ["starts_with", "prefix"] "Whether the text starts with `prefix`."
        => |a| test(a, false, true, <[u8]>::starts_with);
    "endsWith" ("text", "suffix") ["ends_with", "suffix"] "Whether the text ends with `suffix`."
        => |a| test(a, true, false, <[u8]>::ends_with);
    "contains" ("text", "search") ["contains"] "Whether `search` is in the text, or is an item of a list." => |a| {
        if nested::is_list(a[0].dtype) { return nested::contains(a) }
        test(a, true, true, |text, search| memmem::find(text, search).is_some())
    };
    "ascii" ("text") ["ascii"] "The first character's code point, or 0 for empty text." => |a| code_point(a, 0);
    "unicode" ("text") ["unicode", "ord"] "The first character's code point, or -1 for empty text."
        => |a| code_point(a, -1);
    "levenshtein" ("a", "b") ["levenshtein", "editdist3"]
        "The fewest insertions, deletions and replacements of characters that turn `a` into `b`." => levenshtein;
}

fn length(arguments: &[Argument]) -> Result<BoundScalar> {
    match *arguments[0].dtype {
        DType::Binary => byte_length(arguments),
        DType::List(_) => {
            bound(types_of(arguments), DType::I64, |call| unary(call, &DType::I64, |list: Span| i64::from(list.len)))
                .cheap()
        }
        DType::Vector(size) => bound(types_of(arguments), DType::I64, move |call| {
            Ok(Column::new(DType::I64, Buf::filled(call.len, i64::from(size))?))
        }),
        _ => bound(signature(arguments, TEXTS)?, DType::I64, |call| {
            if is_ascii(call.columns[0].text()) {
                return byte_lengths(call);
            }
            let text = texts(call, 0);
            rows(call, &DType::I64, |row| Ok(char_count(text.at(row)) as i64))
        }),
    }
}

fn byte_length(arguments: &[Argument]) -> Result<BoundScalar> {
    let inputs = if *arguments[0].dtype == DType::Binary { types_of(arguments) } else { signature(arguments, TEXTS)? };
    bound(inputs, DType::I64, byte_lengths).cheap()
}

fn byte_lengths(call: &Arguments) -> Result<Column> {
    unary(call, &DType::I64, |view: View| view.len() as i64)
}

fn position(arguments: &[Argument]) -> Result<BoundScalar> {
    let finder = text_literal(&arguments[1]).map(|search| memmem::Finder::new(search).into_owned());
    bound(signature(arguments, TEXTS)?, DType::I64, move |call| {
        let (text, search) = (texts(call, 0), texts(call, 1));
        rows(call, &DType::I64, |row| {
            let text = text.at(row);
            let found = finder.as_ref().map_or_else(|| memmem::find(text, search.at(row)), |finder| finder.find(text));
            Ok(found.map_or(0, |at| char_count(&text[..at]) as i64 + 1))
        })
    })
}

/// A constant search is a `like` pattern, which is open at its start or end.
fn test(
    arguments: &[Argument],
    open_start: bool,
    open_end: bool,
    holds: fn(&[u8], &[u8]) -> bool,
) -> Result<BoundScalar> {
    let inputs = signature(arguments, TEXTS)?;
    if let Some(search) = text_literal(&arguments[1]) {
        let pattern = Pattern::literal(search.as_bytes(), open_start, open_end);
        return bound(inputs, DType::Bool, move |call| pattern.test(call));
    }
    bound(inputs, DType::Bool, move |call| {
        let (text, search) = (texts(call, 0), texts(call, 1));
        rows(call, &DType::Bool, |row| Ok(u8::from(holds(text.at(row), search.at(row)))))
    })
}

fn code_point(arguments: &[Argument], empty: i32) -> Result<BoundScalar> {
    bound(signature(arguments, TEXTS)?, DType::I32, move |call| {
        // A view holds its value's first four bytes.
        unary(call, &DType::I32, |view: View| {
            let start = ((view.head() >> 32) as u32).to_le_bytes();
            code_points(&start[..view.len().min(4)]).next().map_or(empty, |(code, _)| code as i32)
        })
    })
}

fn levenshtein(arguments: &[Argument]) -> Result<BoundScalar> {
    bound(signature(arguments, TEXTS)?, DType::I64, |call| {
        let (left, right, mut editor) = (texts(call, 0), texts(call, 1), Editor::new());
        rows(call, &DType::I64, |row| {
            check_if_long(right.at(row))?;
            editor.distance(left.at(row), right.at(row))
        })
    })
}
