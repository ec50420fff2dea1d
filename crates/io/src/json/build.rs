//! Parses records straight into columns. Every slot starts out null, so a missing key costs nothing.

use std::sync::Arc;

use bytemuck::Pod;
use hashbrown::HashMap;
use pilaster_compute::value::write_json_string;
use pilaster_data::{
    Batch, Buf, Buffer, Code, Column, DType, Heap, Native, Result, Scalar, Span, TextHeap, TimeUnit, View, with_native,
};

use super::cursor::{Cursor, Fault, Parsed, Quoted, bad};
use super::shape::{Kind, iso_moment, whole_decimal};
use crate::csv::quick;
use crate::literal;

/// How to read one key's values. It is made once a scan.
pub(super) struct Plan {
    step: Step,
    dtype: DType,
    keys: Keys,
    /// The items of a list.
    items: Option<Box<Plan>>,
}

/// A [`Kind`] without its contents, to switch on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Step {
    Unwanted,
    Empty,
    Bool,
    I32,
    I64,
    Decimal,
    F64,
    Date,
    Micros,
    Nanos,
    Text,
    Any,
    Given,
    List,
    Struct,
}

#[derive(Default)]
struct Keys {
    fields: Vec<(Spelling, Plan)>,
    numbers: HashMap<Box<[u8]>, usize>,
    /// Whether other keys are passed over, rather than being a surprise.
    is_open: bool,
}

/// A key with its quotes and colon, as most writers spell it.
struct Spelling {
    name: Arc<str>,
    text: Vec<u8>,
    head: u128,
    mask: u128,
}

impl Spelling {
    fn new(name: &Arc<str>) -> Spelling {
        let mut text = Vec::new();
        write_json_string(&mut text, name.as_bytes());
        text.push(b':');
        let head = u128::from_le_bytes(std::array::from_fn(|at| text.get(at).copied().unwrap_or(0)));
        Spelling { name: name.clone(), head, mask: u128::MAX >> (128 - 8 * text.len().min(16)), text }
    }

    #[inline(always)]
    fn is_at(&self, cursor: &Cursor) -> bool {
        u128::from_le_bytes(*cursor.window(cursor.at)) & self.mask == self.head
            && (self.text.len() <= 16 || cursor.bytes[cursor.at..].starts_with(&self.text))
    }
}

impl Plan {
    fn new(kind: &Kind) -> Plan {
        let mut plan = Plan { dtype: kind.dtype(), ..Plan::unwanted() };
        plan.step = match kind {
            Kind::Empty => Step::Empty,
            Kind::Bool => Step::Bool,
            Kind::I32 => Step::I32,
            Kind::I64 => Step::I64,
            Kind::Decimal => Step::Decimal,
            Kind::F64 => Step::F64,
            Kind::Date => Step::Date,
            Kind::Timestamp(TimeUnit::Nano) => Step::Nanos,
            Kind::Timestamp(_) => Step::Micros,
            Kind::Text => Step::Text,
            Kind::Any | Kind::Given(DType::String) => Step::Any,
            Kind::Given(_) => Step::Given,
            Kind::List(item) => {
                plan.items = Some(Plan::new(item).into());
                Step::List
            }
            Kind::Struct(fields) => return Plan { dtype: plan.dtype, ..Plan::record(fields, |_| true, false) },
        };
        plan
    }

    fn unwanted() -> Plan {
        Plan { step: Step::Unwanted, dtype: DType::Null, keys: Keys::default(), items: None }
    }

    /// For objects with these fields, of which some are `wanted`. If `is_open`, they may have others.
    pub fn record(fields: &[(Arc<str>, Kind)], wanted: impl Fn(usize) -> bool, is_open: bool) -> Plan {
        let plan = |at: usize| if wanted(at) { Plan::new(&fields[at].1) } else { Plan::unwanted() };
        let keys = Keys {
            fields: fields.iter().enumerate().map(|(at, (name, _))| (Spelling::new(name), plan(at))).collect(),
            numbers: fields.iter().enumerate().map(|(at, (name, _))| (name.as_bytes().into(), at)).collect(),
            is_open,
        };
        Plan { step: Step::Struct, keys, ..Plan::unwanted() }
    }
}

/// One column of one chunk.
struct Node<'p> {
    plan: &'p Plan,
    step: Step,
    slots: Buf<u128>,
    /// As long as there are slots.
    validity: Buf<u8>,
    /// Text that differs from its bytes in the chunk, or scratch space.
    rewritten: Buf<u8>,
    /// A struct's fields, or a list's items.
    children: Vec<Node<'p>>,
    item_count: usize,
    /// For a struct, the field that came first last time. For its fields, the one that came next.
    first: usize,
    next: usize,
}

#[cold]
fn surprise() -> Box<Fault> {
    Box::new(Fault::Surprise)
}

impl<'p> Node<'p> {
    fn new(plan: &'p Plan, next: usize) -> Node<'p> {
        let fields = plan.keys.fields.iter().enumerate().map(|(at, (_, field))| Node::new(field, at + 1));
        let children = fields.chain(plan.items.iter().map(|items| Node::new(items, 0))).collect();
        let (slots, validity, rewritten) = Default::default();
        Node { plan, step: plan.step, slots, validity, rewritten, children, item_count: 0, first: 0, next }
    }

    #[inline(never)]
    fn grow(&mut self, rows: usize) -> Result<()> {
        if rows > self.validity.len() && self.step != Step::Unwanted {
            self.slots.resize((rows * self.plan.dtype.width()).div_ceil(16), 0)?;
            self.validity.resize(rows, 0)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn set_valid(&mut self, row: usize) -> Parsed {
        if row >= self.validity.len() {
            self.grow(row * 2 + 16)?;
        }
        self.validity[row] = 1;
        Ok(())
    }

    #[inline(always)]
    fn set<T: Pod>(&mut self, row: usize, value: Option<T>) -> Parsed {
        let value = value.ok_or_else(surprise)?;
        self.set_valid(row)?;
        bytemuck::cast_slice_mut(&mut self.slots)[row] = value;
        Ok(())
    }

    /// Forgets a row: it was bad, or its key has come again.
    fn clear(&mut self, row: usize) {
        if self.validity.get_mut(row).is_some_and(|valid| std::mem::take(valid) == 1) && self.step == Step::Struct {
            self.children.iter_mut().for_each(|field| field.clear(row));
        }
    }

    #[inline(always)]
    fn set_text(&mut self, row: usize, text: Quoted, chunk: &[u8]) -> Parsed {
        if !text.has_escapes {
            // At least `{"":` comes before a value, and padding after it.
            return self.set(row, Some(quick::view(chunk, text.start, text.start + text.raw.len())));
        }
        let start = self.rewritten.len();
        text.unescape(&mut self.rewritten)?;
        self.set(row, Some(View::new(&self.rewritten[start..], 1, start as u32)))
    }

    /// Reads a value that is inside `depth` arrays and objects.
    #[inline(always)]
    fn value(&mut self, cursor: &mut Cursor, row: usize, depth: usize) -> Parsed {
        let first = cursor.peek();
        if first == b'n' {
            self.clear(row);
            return cursor.word(b"null");
        }
        let is_number = !matches!(first, b'"' | b't' | b'f' | b'[' | b'{');
        match self.step {
            Step::Text | Step::Any if first == b'"' => self.set_text(row, cursor.string()?, cursor.bytes),
            Step::I32 | Step::I64 | Step::F64 if is_number => {
                let number = cursor.number()?;
                match self.step {
                    Step::I32 => self.set(row, number.to_i64().and_then(|whole| i32::try_from(whole).ok())),
                    Step::I64 => self.set(row, number.to_i64()),
                    _ => self.set(row, number.to_f64()),
                }
            }
            Step::Unwanted if first == b'"' => cursor.string().map(drop),
            Step::Unwanted => cursor.skip(depth),
            Step::Date | Step::Micros | Step::Nanos if first == b'"' => self.moment(cursor, row),
            Step::Bool if matches!(first, b't' | b'f') => self.set(row, Some(u8::from(cursor.boolean()?))),
            Step::Decimal if is_number => self.set(row, whole_decimal(cursor.number()?)),
            Step::List if first == b'[' => self.list(cursor, row, depth),
            Step::Struct if first == b'{' => self.object(cursor, row, depth),
            Step::Any => self.set_text(row, raw(cursor, depth)?, cursor.bytes),
            Step::Given => self.given(cursor, row, depth),
            _ => Err(surprise()),
        }
    }

    #[inline(never)]
    fn moment(&mut self, cursor: &mut Cursor, row: usize) -> Parsed {
        let moment = iso_moment(cursor.string()?.text(&mut self.rewritten)?).ok_or_else(surprise)?;
        match (self.step, moment.time) {
            (Step::Date, None) => self.set(row, Some(moment.days)),
            (Step::Micros, time) if time.unwrap_or(0) % 1000 == 0 => self.set(row, moment.timestamp(TimeUnit::Micro)),
            (Step::Nanos, _) => self.set(row, moment.timestamp(TimeUnit::Nano)),
            _ => Err(surprise()),
        }
    }

    #[inline(never)]
    fn list(&mut self, cursor: &mut Cursor, row: usize, depth: usize) -> Parsed {
        let (start, mut more) = (self.item_count, cursor.open(b']', depth)?);
        while more {
            self.item_count += 1;
            self.children[0].value(cursor, self.item_count - 1, depth + 1)?;
            more = cursor.more(b']')?;
        }
        self.set(row, Some(Span { start: start as u32, len: (self.item_count - start) as u32 }))
    }

    #[inline(never)]
    fn object(&mut self, cursor: &mut Cursor, row: usize, depth: usize) -> Parsed {
        self.clear(row);
        self.set_valid(row)?;
        let fields = &self.plan.keys.fields[..];
        let (mut more, mut expected, mut previous) = (cursor.open(b'}', depth)?, self.first, None);
        while more {
            cursor.peek();
            let found = match fields.get(expected) {
                Some((spelling, _)) if spelling.is_at(cursor) => {
                    cursor.at += spelling.text.len();
                    Some(expected)
                }
                _ => self.look_up(cursor, previous)?,
            };
            match found {
                Some(at) => {
                    let field = &mut self.children[at];
                    field.value(cursor, row, depth + 1).map_err(|fault| naming(&fields[at].0.name, fault))?;
                    (expected, previous) = (field.next, found);
                }
                None => cursor.skip(depth + 1)?,
            }
            more = cursor.more(b'}')?;
        }
        Ok(())
    }

    /// Reads a key that was not the one expected, and expects it after `previous` next time.
    #[inline(never)]
    fn look_up(&mut self, cursor: &mut Cursor, previous: Option<usize>) -> Parsed<Option<usize>> {
        match self.plan.keys.numbers.get(cursor.key()?.text(&mut self.rewritten)?) {
            Some(&found) => {
                *previous.map_or(&mut self.first, |previous| &mut self.children[previous].next) = found;
                Ok(Some(found))
            }
            None if self.plan.keys.is_open => Ok(None),
            None => Err(surprise()),
        }
    }

    /// Reads a value, with or without quotes, as the type that the caller chose.
    #[inline(never)]
    fn given(&mut self, cursor: &mut Cursor, row: usize, depth: usize) -> Parsed {
        let (dtype, at, mut scratch) = (&self.plan.dtype, cursor.at, Buf::default());
        let text = if cursor.peek() == b'"' { cursor.string()? } else { raw(cursor, depth)? }.text(&mut scratch)?;
        let refused = || {
            let shown: String = String::from_utf8_lossy(text).chars().take(40).collect();
            bad(Code::Type, at, format!("{shown:?} is not a value of type {dtype}"))
        };
        if let &DType::Vector(size) = dtype {
            let items = text.strip_prefix(b"[").and_then(|rest| rest.strip_suffix(b"]")).ok_or_else(refused)?;
            let mut items = items.split(|&byte| byte == b',').map(<[u8]>::trim_ascii);
            self.set_valid(row)?;
            for slot in &mut bytemuck::cast_slice_mut::<_, f32>(&mut self.slots)[row * size as usize..][..size as usize]
            {
                *slot = items.next().and_then(pilaster_compute::value::parse_f32).ok_or_else(refused)?;
            }
            return items.next().map_or(Ok(()), |_| Err(refused()));
        }
        match (literal::parse(text, dtype).ok_or_else(refused)?, dtype.physical()) {
            (Scalar::Bool(value), _) => self.set(row, Some(u8::from(value))),
            (Scalar::Int(value), Some(physical)) => {
                with_native!(physical, T => self.set(row, Some(T::from_i128(value))))
            }
            (Scalar::Float(value), Some(physical)) => {
                with_native!(physical, T => self.set(row, Some(T::from_f64(value))))
            }
            (Scalar::Bytes(bytes), _) => {
                let view = View::new(&bytes, 1, self.rewritten.len() as u32);
                self.rewritten.extend_from_slice(&bytes)?;
                self.set(row, Some(view))
            }
            _ => Err(refused()),
        }
    }

    fn finish(mut self, rows: usize, chunk: &Buffer) -> Result<Column> {
        self.grow(rows)?;
        self.validity.truncate(rows);
        let dtype = &self.plan.dtype;
        let mut children = self.children.into_iter();
        let heap = match dtype {
            DType::String | DType::Binary => {
                Heap::Text(Arc::new(TextHeap { buffers: vec![chunk.clone(), self.rewritten.into()], transient: true }))
            }
            DType::List(_) => {
                Heap::Items(Arc::new(children.next().expect("a list has items").finish(self.item_count, chunk)?))
            }
            DType::Struct(_) => {
                bytemuck::cast_slice_mut(&mut self.slots)
                    .iter_mut()
                    .zip(0..rows as u32)
                    .for_each(|(slot, row)| *slot = row);
                Heap::Fields(children.map(|field| field.finish(rows, chunk)).collect::<Result<_>>()?)
            }
            _ => Heap::None,
        };
        let slots = Buffer::from_words(self.slots, rows * dtype.width());
        let validity = self.validity.contains(&0).then(|| self.validity.into());
        Ok(Column::from_parts(dtype.clone(), dtype.width(), slots, heap).with_validity(validity))
    }
}

/// A value's JSON, as text.
fn raw<'a>(cursor: &mut Cursor<'a>, depth: usize) -> Parsed<Quoted<'a>> {
    let start = cursor.at;
    cursor.skip(depth)?;
    Ok(Quoted { raw: &cursor.bytes[start..cursor.at], start, has_escapes: false })
}

/// Says which key had a value that does not fit its given type.
#[cold]
fn naming(key: &str, mut fault: Box<Fault>) -> Box<Fault> {
    if let Fault::Bad { code: Code::Type, why, .. } = &mut *fault {
        *why = format!("under \"{key}\", {why}");
    }
    fault
}

/// The records of one chunk.
pub(super) struct Rows<'p> {
    root: Node<'p>,
    len: usize,
}

impl<'p> Rows<'p> {
    pub fn new(plan: &'p Plan, expected_rows: usize) -> Result<Rows<'p>> {
        let mut root = Node::new(plan, 0);
        root.children.iter_mut().try_for_each(|column| column.grow(expected_rows))?;
        Ok(Rows { root, len: 0 })
    }

    /// Reads a record, and keeps nothing of one that fails.
    #[inline(always)]
    pub fn push(&mut self, cursor: &mut Cursor) -> Parsed {
        let outcome = self.root.object(cursor, self.len, 0).and_then(|()| cursor.end_record());
        match outcome {
            Ok(()) => self.len += 1,
            Err(_) => self.root.clear(self.len),
        }
        outcome
    }

    /// The wanted columns, in the order of the plan's fields.
    pub fn finish(self, chunk: &Buffer) -> Result<Batch> {
        let wanted = self.root.children.into_iter().filter(|column| column.step != Step::Unwanted);
        Ok(Batch::new(wanted.map(|column| column.finish(self.len, chunk)).collect::<Result<_>>()?, self.len))
    }
}
