//! `like` and `ilike`. A pattern is cut at each `%` into a prefix, a suffix and pieces that are found in order.

use memchr::memmem::Finder;
use pilaster_compute::search::rule_out_missing;
use pilaster_compute::select::set_rows;
use pilaster_data::function::{Argument, Arguments, BoundScalar};
use pilaster_data::{Buf, Column, DType, Result, View, bail};

use super::case::write_lower;
use super::{TEXTS, characters, find_byte, same_bytes, starts_char};
use crate::binding::{Properties, bound, constant_text, functions, signature, text_literal};
use crate::kernel::{check_if_long, finish, map, rows, texts, unary};

functions! {
    "like" ("text", "pattern", "escape?") ["like_escape"]
        "Whether the text matches a pattern in which `%` is any characters and `_` is any one." => |a| bind(a, false);
    "ilike" ("text", "pattern", "escape?") ["ilike_escape"] "As `like`, ignoring case." => |a| bind(a, true);
}

/// Stands for `_` in a piece, since UTF-8 never holds it.
const ANY: u8 = 0xff;

struct Piece {
    bytes: Vec<u8>,
    has_any: bool,
}

impl Piece {
    fn new(bytes: Vec<u8>) -> Piece {
        Piece { has_any: bytes.contains(&ANY), bytes }
    }

    #[inline(always)]
    fn strip_from_start<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        if !self.has_any {
            let (start, rest) = text.split_at_checked(self.bytes.len())?;
            return same_bytes(start, &self.bytes).then_some(rest);
        }
        self.bytes.iter().try_fold(text, |text, &byte| match byte {
            ANY => characters(text).next().map(|first| &text[first.len()..]),
            _ => text.strip_prefix(&[byte]),
        })
    }

    #[inline(always)]
    fn strip_from_end<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        if !self.has_any {
            let (rest, end) = text.split_at(text.len().checked_sub(self.bytes.len())?);
            return same_bytes(end, &self.bytes).then_some(rest);
        }
        self.bytes.iter().try_rfold(text, |text, &byte| match byte {
            ANY => text.iter().rposition(|&byte| starts_char(byte)).map(|last| &text[..last]),
            _ => text.strip_suffix(&[byte]),
        })
    }
}

pub struct Pattern {
    prefix: Piece,
    /// Each with a finder for its bytes before any `_`.
    middle: Vec<(Piece, Finder<'static>)>,
    /// `None` if there is no `%`.
    suffix: Option<Piece>,
    shortest: usize,
}

impl Pattern {
    fn new(mut pieces: Vec<Vec<u8>>) -> Pattern {
        let shortest = pieces.iter().map(Vec::len).sum();
        let prefix = Piece::new(pieces.remove(0));
        let suffix = pieces.pop().map(Piece::new);
        let middle = pieces.into_iter().filter(|bytes| !bytes.is_empty()).map(|bytes| {
            let finder = Finder::new(bytes.split(|&byte| byte == ANY).next().unwrap_or_default()).into_owned();
            (Piece::new(bytes), finder)
        });
        Pattern { prefix, middle: middle.collect(), suffix, shortest }
    }

    /// Plain text, with perhaps a `%` on either side.
    pub fn literal(text: &[u8], open_start: bool, open_end: bool) -> Pattern {
        let pieces = [open_start.then(Vec::new), Some(text.to_vec()), open_end.then(Vec::new)];
        Pattern::new(pieces.into_iter().flatten().collect())
    }

    fn parse(pattern: &[u8], escape: &[u8], ignore_case: bool) -> Result<Pattern> {
        let (mut pieces, mut piece, mut rest) = (Vec::new(), Buf::default(), characters(pattern));
        while let Some(mut character) = rest.next() {
            match character {
                _ if character == escape => match rest.next() {
                    Some(escaped) => character = escaped,
                    None => bail!(BadInput, "the pattern ends in its escape character; double it to match one"),
                },
                b"%" => {
                    pieces.push(std::mem::take(&mut piece).to_vec());
                    continue;
                }
                b"_" => character = &[ANY],
                _ => {}
            }
            if ignore_case && character != [ANY] {
                write_lower(character, &mut piece)
            } else {
                piece.extend_from_slice(character)
            }?;
        }
        pieces.push(piece.to_vec());
        Ok(Pattern::new(pieces))
    }

    #[inline(always)]
    fn matches(&self, text: &[u8]) -> Result<bool> {
        let Some(rest) =
            Some(text).filter(|_| text.len() >= self.shortest).and_then(|text| self.prefix.strip_from_start(text))
        else {
            return Ok(false);
        };
        let Some(suffix) = &self.suffix else { return Ok(rest.is_empty()) };
        let Some(mut rest) = suffix.strip_from_end(rest) else { return Ok(false) };
        for (piece, finder) in &self.middle {
            rest = loop {
                let found = if let &[byte] = finder.needle() { find_byte(byte, rest) } else { finder.find(rest) };
                let Some(at) = found else { return Ok(false) };
                if !piece.has_any {
                    break &rest[at + piece.bytes.len()..];
                } else if let Some(after) = piece.strip_from_start(&rest[at..]) {
                    break after;
                }
                let Some(skipped) = characters(&rest[at..]).next() else { return Ok(false) };
                rest = &rest[at + skipped.len()..];
                check_if_long(&piece.bytes)?;
            };
        }
        Ok(true)
    }

    /// Matches the first argument of a call.
    pub fn test(&self, call: &Arguments) -> Result<Column> {
        // A view holds its value's first four bytes, which often settle the matter.
        let known = self.prefix.bytes.iter().take(4).take_while(|&&byte| byte != ANY).count();
        let mask = ((1_u64 << (8 * known)) - 1) << 32;
        let (head, shortest) = (View::new(&self.prefix.bytes[..known], 0, 0).head() & mask, self.shortest);
        let may_match = move |view: View| (view.head() & mask == head) & (view.len() >= shortest);
        if known == shortest && self.suffix.is_some() {
            return unary(call, &DType::Bool, move |view| u8::from(may_match(view)));
        }
        let text = call.columns[0].text();
        let mut matched = map(text.views, move |view| u8::from(may_match(view)))?;
        if let Some(needle) = self.middle.iter().map(|(_, finder)| finder.needle()).find(|needle| needle.len() > 1) {
            rule_out_missing(text, needle, &mut matched);
        }
        for &row in set_rows(&matched)?.iter() {
            matched[row as usize] = self.matches(text.get(row as usize))?.into();
        }
        finish(call, &DType::Bool, matched)
    }

    fn matches_folded(&self, text: &[u8], lower: &mut Buf<u8>) -> Result<bool> {
        lower.clear();
        write_lower(text, lower)?;
        self.matches(lower)
    }
}

fn bind(arguments: &[Argument], ignore_case: bool) -> Result<BoundScalar> {
    let inputs = signature(arguments, TEXTS)?;
    let escape = arguments.get(2).map_or(Ok(""), |escape| constant_text(escape, "escape character"))?.to_owned();
    if escape.chars().count() > 1 {
        bail!(BadInput, "the escape must be one character, not \"{escape}\"");
    }
    if let Some(pattern) = text_literal(&arguments[1]) {
        let pattern = Pattern::parse(pattern.as_bytes(), escape.as_bytes(), ignore_case)?;
        return bound(inputs, DType::Bool, move |call| {
            if !ignore_case {
                return pattern.test(call);
            }
            let (text, mut lower) = (texts(call, 0), Buf::default());
            rows(call, &DType::Bool, |row| pattern.matches_folded(text.at(row), &mut lower).map(u8::from))
        });
    }
    let can_fail = !escape.is_empty();
    bound(inputs, DType::Bool, move |call| {
        let (text, patterns, mut lower) = (texts(call, 0), texts(call, 1), Buf::default());
        let mut last = (&b""[..], Pattern::literal(b"", false, false));
        rows(call, &DType::Bool, |row| {
            if last.0 != patterns.at(row) {
                last = (patterns.at(row), Pattern::parse(patterns.at(row), escape.as_bytes(), ignore_case)?);
            }
            if ignore_case { last.1.matches_folded(text.at(row), &mut lower) } else { last.1.matches(text.at(row)) }
                .map(u8::from)
        })
    })
    .fails_if(can_fail)
}
