//! JSON's syntax: a place in a chunk, and the steps that move it on.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16};
use pilaster_data::{Buf, Code, Error};

use crate::literal::hex_byte;

/// Zero bytes after a chunk's text. They end every token, and let loads run past the last one.
pub(super) const PADDING: usize = 64;
const MAX_NESTING: usize = 128;

pub(super) enum Fault {
    /// The record is wrong at this byte.
    Bad {
        code: Code,
        at: usize,
        why: String,
    },
    /// The value is not of the kind that its column was given.
    Surprise,
    Failed(Error),
}

pub(super) type Parsed<T = ()> = Result<T, Box<Fault>>;

impl From<Error> for Box<Fault> {
    fn from(error: Error) -> Box<Fault> {
        Box::new(Fault::Failed(error))
    }
}

#[cold]
pub(super) fn bad(code: Code, at: usize, why: impl Into<String>) -> Box<Fault> {
    Box::new(Fault::Bad { code, at, why: why.into() })
}

/// What lies between a string's quotes.
#[derive(Clone, Copy)]
pub(super) struct Quoted<'a> {
    pub raw: &'a [u8],
    pub start: usize,
    pub has_escapes: bool,
}

impl<'a> Quoted<'a> {
    /// Appends the text, whose escapes were checked when it was found.
    pub fn unescape(self, out: &mut Buf<u8>) -> Parsed {
        let mut rest = self.raw;
        while let Some(at) = memchr::memchr(b'\\', rest) {
            let (character, len) = escape(&rest[at..]).unwrap_or(('\\', 1));
            out.extend_from_slice(&rest[..at])?;
            out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes())?;
            rest = &rest[at + len..];
        }
        Ok(out.extend_from_slice(rest)?)
    }

    /// The text, in `scratch` if it has escapes.
    #[inline(always)]
    pub fn text(self, scratch: &'a mut Buf<u8>) -> Parsed<&'a [u8]> {
        if !self.has_escapes {
            return Ok(self.raw);
        }
        scratch.clear();
        self.unescape(scratch)?;
        Ok(scratch)
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| match *text.get(at..at + 6)? {
        [b'\\', b'u', a, b, c, d] => Some(u16::from_be_bytes([hex_byte(a, b)?, hex_byte(c, d)?])),
        _ => None,
    };
    let character = match *text.get(1)? {
        byte @ (b'"' | b'\\' | b'/') => byte.into(),
        b'b' => '\x08',
        b'f' => '\x0c',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => {
            let character = char::decode_utf16([unit(0)?, unit(6).unwrap_or(0)]).next()?.ok()?;
            return Some((character, 6 * character.len_utf16()));
        }
    };
    Some((character, 2))
}

#[derive(Clone)]
pub(super) struct Cursor<'a> {
    /// Valid UTF-8, then [`PADDING`].
    pub bytes: &'a [u8],
    pub at: usize,
    /// Whether a line break ends a record, rather than being white space.
    pub by_lines: bool,
}

impl<'a> Cursor<'a> {
    pub fn is_done(&self) -> bool {
        self.at + PADDING >= self.bytes.len()
    }

    /// The next `N` bytes from `at`, for an `N` within the padding.
    #[inline(always)]
    pub fn window<const N: usize>(&self, at: usize) -> &'a [u8; N] {
        self.bytes[at..at + N].try_into().expect("the slice has that length")
    }

    /// Moves past white space, and shows the byte after it.
    #[inline(always)]
    pub fn peek(&mut self) -> u8 {
        loop {
            let byte = self.bytes[self.at];
            if byte > b' ' || !(matches!(byte, b' ' | b'\t' | b'\r') || (byte == b'\n' && !self.by_lines)) {
                return byte;
            }
            self.at += 1;
        }
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Box<Fault> {
        let shown = String::from_utf8_lossy(self.window::<4>(self.at)).chars().next().unwrap_or_default();
        let found = match shown {
            _ if self.is_done() => "the end of the text".into(),
            '\n' | '\r' => "the end of the line".into(),
            _ => format!("{shown:?}"),
        };
        bad(Code::BadInput, self.at, format!("expected {what}, but found {found}"))
    }

    #[inline(always)]
    pub fn word<const N: usize>(&mut self, word: &[u8; N]) -> Parsed {
        if self.window::<N>(self.at) != word {
            return Err(self.expected("a value"));
        }
        self.at += N;
        Ok(())
    }

    /// At `t` or `f`.
    #[inline(always)]
    pub fn boolean(&mut self) -> Parsed<bool> {
        if self.bytes[self.at] == b't' {
            self.word(b"true").map(|()| true)
        } else {
            self.word(b"false").map(|()| false)
        }
    }

    /// At a quote.
    #[inline(always)]
    pub fn string(&mut self) -> Parsed<Quoted<'a>> {
        let (start, mut has_escapes) = (self.at + 1, false);
        let mut end = self.next_special(start);
        while self.bytes[end] != b'"' {
            has_escapes = true;
            end = self.next_special(self.past_escape(end)?);
        }
        self.at = end + 1;
        Ok(Quoted { raw: &self.bytes[start..end], start, has_escapes })
    }

    /// The next quote, backslash or control character.
    #[inline(always)]
    fn next_special(&self, mut at: usize) -> usize {
        dispatch!(Level::baseline(), simd => loop {
            let block = u8x16::from_slice(simd, self.window::<16>(at));
            let ends = block.simd_eq(u8x16::splat(simd, b'"')) | block.simd_eq(u8x16::splat(simd, b'\\'));
            let found = (ends | block.simd_le(u8x16::splat(simd, 0x1f))).to_bitmask();
            if found != 0 {
                break at + found.trailing_zeros() as usize;
            }
            at += 16;
        })
    }

    fn past_escape(&self, at: usize) -> Parsed<usize> {
        if self.bytes[at] != b'\\' {
            return Err(Cursor { at, ..*self }.expected("a closing quote, or an escape for a control character"));
        }
        let why = "this escape is not JSON's, or is half of a surrogate pair";
        escape(&self.bytes[at..]).map(|(_, len)| at + len).ok_or_else(|| bad(Code::BadInput, at, why))
    }

    /// A key and its colon.
    #[inline(always)]
    pub fn key(&mut self) -> Parsed<Quoted<'a>> {
        if self.peek() != b'"' {
            return Err(self.expected("a key in double quotes"));
        }
        let key = self.string()?;
        if self.peek() != b':' {
            return Err(self.expected("a colon"));
        }
        self.at += 1;
        Ok(key)
    }

    /// At the bracket that opens an array or object inside `depth` others. Whether it has an item.
    #[inline(always)]
    pub fn open(&mut self, close: u8, depth: usize) -> Parsed<bool> {
        if depth >= MAX_NESTING {
            return Err(bad(Code::Limit, self.at, "values are nested more than 128 deep"));
        }
        self.at += 1;
        let is_empty = self.peek() == close;
        self.at += usize::from(is_empty);
        Ok(!is_empty)
    }

    /// After an item. Whether another follows.
    #[inline(always)]
    pub fn more(&mut self, close: u8) -> Parsed<bool> {
        let byte = self.peek();
        if byte != b',' && byte != close {
            return Err(self.expected(if close == b'}' { "a comma or }" } else { "a comma or ]" }));
        }
        self.at += 1;
        Ok(byte == b',')
    }

    /// Checks a value inside `depth` arrays and objects, and moves past it.
    pub fn skip(&mut self, depth: usize) -> Parsed {
        match self.peek() {
            b'"' => self.string().map(drop),
            b'n' => self.word(b"null"),
            b't' | b'f' => self.boolean().map(drop),
            open @ (b'[' | b'{') => {
                let close = if open == b'[' { b']' } else { b'}' };
                let mut more = self.open(close, depth)?;
                while more {
                    if open == b'{' {
                        self.key()?;
                    }
                    self.skip(depth + 1)?;
                    more = self.more(close)?;
                }
                Ok(())
            }
            _ => self.number().map(drop),
        }
    }

    #[inline(always)]
    pub fn end_record(&mut self) -> Parsed {
        if self.by_lines && self.peek() != b'\n' && !self.is_done() {
            return Err(self.expected("the end of the line"));
        }
        Ok(())
    }
}
