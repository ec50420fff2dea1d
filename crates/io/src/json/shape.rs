//! What has been seen under each key, merged across chunks in any order, and the kind of column that it calls for.

use std::sync::Arc;

use hashbrown::HashMap;
use pilaster_compute::value::{Moment, parse_moment};
use pilaster_data::{Buf, DType, Field, MAX_COLUMNS, Notice, Result, TimeUnit, bail};

use super::cursor::{Cursor, Parsed};
use super::number::Number;

const BOOL: u16 = 1;
const I32: u16 = 1 << 1;
const I64: u16 = 1 << 2;
const DECIMAL: u16 = 1 << 3;
const FLOAT: u16 = 1 << 4;
/// A whole number that a float would round.
const NO_FLOAT: u16 = 1 << 5;
/// A number that no type holds.
const HUGE: u16 = 1 << 6;
const DATE: u16 = 1 << 7;
const TIMESTAMP: u16 = 1 << 8;
const NANOS: u16 = 1 << 9;
/// A moment too far from 1970 to count in nanoseconds.
const NO_NANOS: u16 = 1 << 10;
const TEXT: u16 = 1 << 11;
const LIST: u16 = 1 << 12;
const OBJECT: u16 = 1 << 13;
/// Text that spells a date in some other way than ISO's.
const LOOSE_DATE: u16 = 1 << 14;

const NUMBERS: u16 = I32 | I64 | DECIMAL | FLOAT | NO_FLOAT | HUGE;
const STRINGS: u16 = DATE | TIMESTAMP | NANOS | NO_NANOS | TEXT | LOOSE_DATE;
const FAMILIES: [(u16, &str); 5] =
    [(BOOL, "booleans"), (NUMBERS, "numbers"), (STRINGS, "text"), (LIST, "arrays"), (OBJECT, "objects")];

/// How a column's values are read.
#[derive(Clone, Debug)]
pub(super) enum Kind {
    /// Nothing but null so far.
    Empty,
    Bool,
    I32,
    I64,
    Decimal,
    F64,
    Date,
    Timestamp(TimeUnit),
    Text,
    /// Strings as their text, and all other values as their JSON.
    Any,
    /// The caller's choice of type.
    Given(DType),
    List(Box<Kind>),
    Struct(Vec<(Arc<str>, Kind)>),
}

impl Kind {
    pub fn dtype(&self) -> DType {
        match self {
            Kind::Empty | Kind::Text | Kind::Any => DType::String,
            Kind::Bool => DType::Bool,
            Kind::I32 => DType::I32,
            Kind::I64 => DType::I64,
            Kind::Decimal => DType::Decimal { precision: 38, scale: 0 },
            Kind::F64 => DType::F64,
            Kind::Date => DType::Date,
            Kind::Timestamp(unit) => DType::Timestamp(*unit),
            Kind::Given(dtype) => dtype.clone(),
            Kind::List(item) => DType::List(item.dtype().into()),
            Kind::Struct(fields) => {
                DType::Struct(fields.iter().map(|(name, kind)| Field::new(name.clone(), kind.dtype())).collect())
            }
        }
    }
}

/// A date or timestamp in ISO form. Looser spellings may be codes, and stay text.
#[inline(always)]
pub(super) fn iso_moment(text: &[u8]) -> Option<Moment> {
    let [_, _, _, _, b'-', _, _, b'-', _, b'0'..=b'9', ..] = text else { return None };
    let has_lost_digits = || text.get(20..30).is_some_and(|fraction| fraction.iter().all(u8::is_ascii_digit));
    parse_moment(text).filter(|_| text.len() < 30 || !has_lost_digits())
}

pub(super) fn whole_decimal(number: Number) -> Option<i128> {
    let whole = pilaster_compute::value::parse_i128(number.text).filter(|_| number.is_whole);
    whole.filter(|whole| whole.unsigned_abs() < 10_u128.pow(38))
}

fn number_flags(number: Number) -> u16 {
    let fits_float = number.to_f64().is_some();
    let whole = match number.to_i64() {
        _ if !number.is_whole => return if fits_float { FLOAT } else { HUGE },
        Some(whole) if i32::try_from(whole).is_ok() => I32,
        Some(_) => I64,
        None => whole_decimal(number).map_or(HUGE, |_| DECIMAL),
    };
    whole | if fits_float { 0 } else { NO_FLOAT }
}

fn text_flags(text: &[u8]) -> u16 {
    let Some(moment) = iso_moment(text) else {
        let is_date = crate::csv::date::read(text, None).is_some_and(|readings| !readings.is_short_year);
        return if is_date { LOOSE_DATE } else { TEXT };
    };
    let kind = moment.time.map_or(DATE, |nanos| if nanos % 1000 == 0 { TIMESTAMP } else { NANOS });
    kind | moment.timestamp(TimeUnit::Nano).map_or(NO_NANOS, |_| 0)
}

/// A file's number and an offset in it.
pub(super) type Place = (usize, u64);

#[derive(Debug, Default)]
pub(super) struct Shape {
    seen: u16,
    items: Option<Box<Shape>>,
    keys: Vec<Key>,
    numbers: HashMap<Box<[u8]>, usize>,
}

#[derive(Debug)]
struct Key {
    name: Box<[u8]>,
    first_seen: Place,
    shape: Shape,
}

impl Shape {
    /// Takes in the value at the cursor, whose chunk is at `chunk`.
    pub fn observe(&mut self, cursor: &mut Cursor, depth: usize, chunk: Place, scratch: &mut Buf<u8>) -> Parsed {
        self.seen |= match cursor.peek() {
            b'n' => cursor.word(b"null").map(|()| 0)?,
            b't' | b'f' => cursor.boolean().map(|_| BOOL)?,
            b'"' if self.seen & TEXT != 0 => cursor.string().map(|_| TEXT)?,
            b'"' => text_flags(cursor.string()?.text(scratch)?),
            b'[' => {
                let mut more = cursor.open(b']', depth)?;
                while more {
                    self.items.get_or_insert_default().observe(cursor, depth + 1, chunk, scratch)?;
                    more = cursor.more(b']')?;
                }
                LIST
            }
            b'{' => {
                let (mut more, mut next) = (cursor.open(b'}', depth)?, 0);
                while more {
                    let name = cursor.key()?.text(scratch)?;
                    let is_next = self.keys.get(next).is_some_and(|key| *key.name == *name);
                    let at = if is_next { next } else { self.number(name, (chunk.0, chunk.1 + cursor.at as u64))? };
                    self.keys[at].shape.observe(cursor, depth + 1, chunk, scratch)?;
                    (more, next) = (cursor.more(b'}')?, at + 1);
                }
                OBJECT
            }
            _ => number_flags(cursor.number()?),
        };
        Ok(())
    }

    /// The key's place among the keys, to which it is added if it is new.
    fn number(&mut self, name: &[u8], seen_at: Place) -> Result<usize> {
        if let Some(&known) = self.numbers.get(name) {
            return Ok(known);
        }
        if self.keys.len() == MAX_COLUMNS {
            bail!(
                Limit,
                "JSON objects have over {MAX_COLUMNS} different keys; `types` can read a column of them as string"
            );
        }
        self.numbers.insert(name.into(), self.keys.len());
        self.keys.push(Key { name: name.into(), first_seen: seen_at, shape: Shape::default() });
        Ok(self.keys.len() - 1)
    }

    /// As [`Shape::observe`] for a record, without looking into the values whose type is `given`.
    pub fn observe_record(
        &mut self,
        cursor: &mut Cursor,
        given: &Given,
        chunk: Place,
        scratch: &mut Buf<u8>,
    ) -> Parsed {
        if given.is_empty() {
            return self.observe(cursor, 0, chunk, scratch);
        }
        let mut more = cursor.open(b'}', 0)?;
        while more {
            let name = cursor.key()?.text(scratch)?;
            let (at, is_given) = (self.number(name, (chunk.0, chunk.1 + cursor.at as u64))?, given.contains_key(name));
            if is_given {
                cursor.skip(1)?
            } else {
                self.keys[at].shape.observe(cursor, 1, chunk, scratch)?
            }
            more = cursor.more(b'}')?;
        }
        Ok(())
    }

    pub fn merge(&mut self, other: Shape) -> Result<()> {
        self.seen |= other.seen;
        if let Some(items) = other.items {
            self.items.get_or_insert_default().merge(*items)?;
        }
        for key in other.keys {
            let at = self.number(&key.name, key.first_seen)?;
            self.keys[at].first_seen = key.first_seen.min(self.keys[at].first_seen);
            self.keys[at].shape.merge(key.shape)?;
        }
        Ok(())
    }

    /// The keys in the order first seen. `path` is what leads to them, for notices.
    pub fn fields(&self, path: &[&str], notices: &mut Vec<Notice>) -> Vec<(Arc<str>, Kind)> {
        let mut keys: Vec<&Key> = self.keys.iter().collect();
        keys.sort_by_key(|key| key.first_seen);
        let field = |key: &Key| {
            let name: Arc<str> = String::from_utf8_lossy(&key.name).into();
            let kind = key.shape.kind(&[path, &[&name]].concat(), notices);
            (name, kind)
        };
        keys.into_iter().map(field).collect()
    }

    fn kind(&self, path: &[&str], notices: &mut Vec<Notice>) -> Kind {
        let has = |flags: u16| self.seen & flags != 0;
        let families: Vec<&str> = FAMILIES.iter().filter(|(flags, _)| has(*flags)).map(|&(_, name)| name).collect();
        if families.len() > 1 || has(HUGE) || (has(FLOAT) && has(NO_FLOAT)) {
            let held = if families.len() > 1 { families.join(" and ") } else { "numbers that would be rounded".into() };
            let message = format!("\"{}\" holds {held}, so it is read as text; `types` chooses a type", path.join("."));
            notices.push(Notice { code: "MIXED_TYPES", message, line: None, column: Some(path[0].into()) });
            return Kind::Any;
        }
        if has(LOOSE_DATE) && !has(TEXT) {
            let name = path.join(".");
            let message =
                format!("\"{name}\" holds dates that are not in ISO form, so it is text; strptime reads them");
            notices.push(Notice { code: "DATE_AS_TEXT", message, line: None, column: Some(path[0].into()) });
        }
        match () {
            _ if has(OBJECT) => Kind::Struct(self.fields(path, notices)),
            _ if has(LIST) => {
                Kind::List(self.items.as_ref().map_or(Kind::Empty, |items| items.kind(path, notices)).into())
            }
            _ if has(TEXT | LOOSE_DATE) || (has(NANOS) && has(NO_NANOS)) => Kind::Text,
            _ if has(NANOS) => Kind::Timestamp(TimeUnit::Nano),
            _ if has(TIMESTAMP) => Kind::Timestamp(TimeUnit::Micro),
            _ if has(DATE) => Kind::Date,
            _ if has(FLOAT) => Kind::F64,
            _ if has(DECIMAL) => Kind::Decimal,
            _ if has(I64) => Kind::I64,
            _ if has(I32) => Kind::I32,
            _ if has(BOOL) => Kind::Bool,
            _ => Kind::Empty,
        }
    }
}

/// The types that the caller chose, by key.
pub(super) type Given = HashMap<Box<[u8]>, DType>;
