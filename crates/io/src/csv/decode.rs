//! Turns one column of a run of rows into values: a tight loop for the usual spelling, then the cells that it passed.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;
use pilaster_compute::simd::vectorized;
use pilaster_compute::value::{self, Zone};
use pilaster_data::{Buf, Buffer, Column, DType, Heap, Native, Result, Scalar, TextBuilder, TextHeap, View};

use super::date;
use super::number::is_in_range;
use super::profile::{Kind, Lens, Profile, Reading};
use super::quick::{self, POWERS};
use super::rows::{Cells, Rows};
use super::short::{self, RUN};

/// The values, or the first row that the reading does not hold.
pub type Decoded = Result<Column, usize>;

pub struct Decoder<'a> {
    pub rows: &'a Rows,
    pub column: usize,
    pub reading: &'a Reading,
    pub lens: Lens<'a>,
    /// The profile behind the reading, while that is a guess. An unusual cell may fit the reading and still change it.
    pub guess: Option<&'a Profile>,
    /// If given, the rows that the reading does not hold are listed here, and become null.
    pub misfits: Option<&'a RefCell<Vec<usize>>>,
}

impl Decoder<'_> {
    pub fn decode(&self) -> Result<Decoded> {
        let spelling = self.lens.spelling;
        let is_iso = spelling.date_format.is_none();
        let mark = if self.reading.kind == Kind::Number(1) { b',' } else { b'.' };
        match self.reading.dtype {
            DType::String => self.text(),
            DType::Binary => self.text()?.map_or_else(|misfit| Ok(Err(misfit)), |text| binary(&text).map(Ok)),
            DType::I32 => self.in_runs(
                #[inline(always)]
                |bytes, cells, rows, values| short::integers(bytes, cells.bounds_of(rows), values),
                #[inline(always)]
                |bytes, start, end| i32::try_from(quick::integer(bytes, start, end)?).ok(),
            ),
            #[expect(
                clippy::redundant_closure,
                reason = "a function item is called through a shim that is not inlined"
            )]
            DType::I64 => self.fixed(
                #[inline(always)]
                |bytes, start, end| quick::integer(bytes, start, end),
            ),
            DType::F64 => self.in_runs(
                #[inline(always)]
                |bytes, cells, rows, values| short::floats(bytes, cells.bounds_of(rows), values, mark),
                #[inline(always)]
                |bytes, start, end| quick::float(bytes, start, end, mark),
            ),
            DType::Decimal { precision: precision @ ..=18, scale } => self.fixed(|bytes, start, end| {
                let decimal = quick::decimal(bytes, start, end, mark)?;
                let scaled = decimal.digits.checked_mul(POWERS[usize::from(scale).checked_sub(decimal.scale)?])?;
                let sign = if decimal.negative { -1 } else { 1 };
                (scaled < POWERS[usize::from(precision)]).then(|| sign * scaled as i64)
            }),
            DType::Bool => self.fixed(quick::boolean),
            DType::Date if is_iso => self.fixed(quick::date),
            DType::Timestamp(unit) if is_iso => {
                let is_utc = spelling.zone.is_none();
                self.fixed(
                    #[inline(always)]
                    |bytes, start, end| quick::timestamp(bytes, start, end, unit, is_utc),
                )
            }
            _ => self.one_by_one(),
        }
    }

    fn fixed<T: Native>(&self, parse: impl Fn(&[u8], usize, usize) -> Option<T>) -> Result<Decoded> {
        let (cells, bytes) = (self.rows.cells(self.column)?, &self.rows.bytes[..]);
        let mut values = Buf::<T>::for_overwrite(self.rows.len)?;
        let mut passed = Buf::<u32>::for_overwrite(self.rows.len)?;
        let count = vectorized(
            #[inline(always)]
            || parse_usual(bytes, cells.bounds(), &mut values, &mut passed, parse),
        );
        passed.truncate(count);
        self.complete(values, passed)
    }

    /// As [`Decoder::fixed`], with a first try at whole runs of cells for as long as that reads most of them.
    fn in_runs<T: Native>(
        &self,
        parse_run: impl Fn(&[u8], &Cells, Range<usize>, &mut [T; RUN]) -> [u32; RUN],
        parse: impl Fn(&[u8], usize, usize) -> Option<T>,
    ) -> Result<Decoded> {
        let (cells, bytes, len) = (self.rows.cells(self.column)?, &self.rows.bytes[..], self.rows.len);
        let mut values = Buf::<T>::for_overwrite(len.next_multiple_of(RUN))?;
        let mut passed = Buf::<u32>::for_overwrite(len + 1)?;
        let count = vectorized(
            #[inline(always)]
            || {
                let (mut count, mut left) = (0, 0);
                for (first, run) in (0..).step_by(RUN).zip(values.as_chunks_mut().0) {
                    let rows = first..len.min(first + RUN);
                    let is_worth = left <= first / 2;
                    let is_read = if is_worth { parse_run(bytes, &cells, rows.clone(), run) } else { [0; RUN] };
                    let mut unread = (0..RUN).fold(0_u64, |bits, at| bits | u64::from(is_read[at] ^ 1) << at);
                    unread &= u64::MAX >> (RUN - rows.len());
                    left += unread.count_ones() as usize;
                    while unread != 0 {
                        let at = unread.trailing_zeros() as usize;
                        let (start, end) = cells.get(first + at);
                        let value = if start < end { parse(bytes, start, end) } else { None };
                        (run[at], passed[count]) = (value.unwrap_or_default(), (first + at) as u32);
                        count += usize::from(value.is_none());
                        unread &= unread - 1;
                    }
                }
                count
            },
        );
        values.truncate(len);
        passed.truncate(count);
        self.complete(values, passed)
    }

    /// Fills in the rows that the fast parsers have passed.
    fn complete<T: Native>(&self, mut values: Buf<T>, mut passed: Buf<u32>) -> Result<Decoded> {
        if self.lens.spelling.null_values.is_some() {
            // A given word for null may also be a value, as -999 is.
            let is_missing = |row: &u32| self.lens.spelling.is_missing(self.rows.cell(*row as usize, self.column));
            (0..self.rows.len as u32).filter(is_missing).try_for_each(|row| passed.push(row))?;
        }
        let mut validity = Validity::new(self.rows.len);
        let misfit = self.parse_unusual(&passed, &mut |row, value| {
            values[row] = match value {
                Scalar::Int(value) => T::from_i128(value),
                Scalar::Float(value) => T::from_f64(value),
                Scalar::Bool(value) => T::from_i64(value.into()),
                _ => validity.unset(row).map(|()| T::default())?,
            };
            Ok(())
        })?;
        let column = Column::new(self.reading.dtype.clone(), values).with_validity(validity.finish());
        Ok(misfit.map_or(Ok(column), Err))
    }

    /// For the rarer types.
    fn one_by_one(&self) -> Result<Decoded> {
        let mut values = Buf::with_capacity(self.rows.len)?;
        match self.parse_unusual(&Buf::collect(0..self.rows.len as u32)?, &mut |_, value| values.push(value))? {
            Some(misfit) => Ok(Err(misfit)),
            None => Column::from_scalars(&self.reading.dtype, &values).map(Ok),
        }
    }

    /// Hands each of these rows' values to `store`, up to the first misfit.
    fn parse_unusual(&self, rows: &[u32], store: &mut dyn FnMut(usize, Scalar) -> Result<()>) -> Result<Option<usize>> {
        let (mut scratch, mut zone) = (Vec::new(), self.lens.spelling.zone.clone());
        let (mut profile, mut first_change) = (self.guess.copied(), None);
        for row in rows.iter().map(|&row| row as usize) {
            let cell = self.rows.cell(row, self.column);
            if self.lens.spelling.is_missing(cell) {
                store(row, Scalar::Null)?;
                continue;
            }
            let Some(value) = self.value(cell, &mut scratch, zone.as_mut()) else {
                let Some(misfits) = self.misfits else { return Ok(Some(row)) };
                misfits.borrow_mut().push(row);
                store(row, Scalar::Null)?;
                continue;
            };
            store(row, value)?;
            if let Some(profile) = &mut profile {
                profile.add(cell, self.rows.offset(row), self.lens, &mut scratch);
                let is_changed = profile.reading(self.lens) != *self.reading;
                first_change = first_change.or(Some(row)).filter(|_| is_changed);
            }
        }
        Ok(first_change)
    }

    /// The exact value of a cell, if the column's type has it.
    fn value(&self, cell: &[u8], plain: &mut Vec<u8>, zone: Option<&mut Zone>) -> Option<Scalar> {
        let (spelling, dtype) = (self.lens.spelling, &self.reading.dtype);
        match self.reading.kind {
            Kind::Number(notation) => {
                let notation = spelling.notations[notation]?;
                match self.lens.given {
                    Some(_) => notation.respell_amount(cell, plain)?,
                    None => notation.respell(cell, plain).filter(|shape| !shape.is_code)?,
                };
                number(plain, dtype)
            }
            Kind::Moment(order) => {
                let readings = date::read(cell, spelling.date_format.as_deref())?;
                let mut moment = readings.moments[order].filter(|_| !readings.is_short_year)?;
                let DType::Timestamp(unit) = *dtype else {
                    return (moment.time.unwrap_or(0) == 0).then_some(Scalar::Int(moment.days.into()));
                };
                if let (None, Some(zone)) = (moment.offset, zone) {
                    let local = moment.timestamp(pilaster_data::TimeUnit::Second)?;
                    moment.offset = Some(zone.offset_of_local(local) as i32);
                }
                let is_exact = moment.time.unwrap_or(0) % (1_000_000_000 / unit.per_second()) == 0;
                moment.timestamp(unit).filter(|_| is_exact).map(|value| Scalar::Int(value.into()))
            }
            Kind::Other => other(cell, dtype, self.lens.given.is_some()),
            _ => None,
        }
    }

    fn text(&self) -> Result<Decoded> {
        let (rows, spelling) = (self.rows, self.lens.spelling);
        if let (Some(guess), Kind::Missing | Kind::Unsure(_)) = (self.guess, self.reading.kind) {
            let mut profile = *guess;
            profile.add_column(rows, self.column, self.lens)?;
            if profile.reading(self.lens) != *self.reading {
                return Ok(Err(0));
            }
        }
        let (cells, bytes) = (rows.cells(self.column)?, &rows.bytes[..]);
        let mut views = Buf::<View>::for_overwrite(rows.len)?;
        let (shortest, longest) = vectorized(
            #[inline(always)]
            || make_views(bytes, cells.bounds(), &mut views),
        );

        let mut validity = Validity::new(rows.len);
        if spelling.null_values.is_some() || self.reading.kind == Kind::Missing {
            for row in 0..rows.len {
                let (cell, is_quoted) = rows.bounds(row, self.column);
                if if cell.is_empty() { !is_quoted } else { spelling.is_missing(&bytes[cell]) } {
                    validity.unset(row)?;
                }
            }
        } else if shortest == 0 {
            // Only an empty cell in quotes has a quote just before it.
            let is_valid =
                |(start, end): (usize, usize)| (start < end) | (Some(bytes[start - 1]) == rows.dialect.quote);
            validity.mask = Some(Buf::collect(cells.bounds().map(|cell| u8::from(is_valid(cell))))?);
        }

        let mut buffers = Vec::new();
        if longest > View::MAX_INLINE {
            buffers.push(rows.bytes.clone());
        }
        if let Some(quote) = rows.dialect.quote.filter(|_| rows.has_escapes) {
            let unescaped = self.unescape(&mut views, quote)?;
            buffers.extend((longest > View::MAX_INLINE && !unescaped.is_empty()).then(|| unescaped.into()));
        }
        let heap = Heap::Text(Arc::new(TextHeap { transient: true, buffers }));
        Ok(Ok(Column::with_heap(DType::String, views, heap).with_validity(validity.finish())))
    }

    /// Points the views of cells with doubled quotes into a second buffer, which has them single.
    fn unescape(&self, views: &mut [View], quote: u8) -> Result<Buf<u8>> {
        let mut unescaped = Buf::default();
        for (row, view) in views.iter_mut().enumerate() {
            let (cell, is_quoted) = self.rows.bounds(row, self.column);
            let (mut rest, start) = (&self.rows.bytes[cell], unescaped.len());
            while is_quoted && let Some(at) = memchr::memchr(quote, rest) {
                unescaped.extend_from_slice(&rest[..=at])?;
                rest = &rest[at + 2..];
            }
            if unescaped.len() > start {
                unescaped.extend_from_slice(rest)?;
                *view = View::new(&unescaped[start..], 1, start as u32);
            }
        }
        Ok(unescaped)
    }
}

/// Lists the rows that `parse` leaves in `passed`, and counts them.
#[inline(always)]
fn parse_usual<T: Pod>(
    bytes: &[u8],
    cells: impl Iterator<Item = (usize, usize)>,
    values: &mut [T],
    passed: &mut [u32],
    parse: impl Fn(&[u8], usize, usize) -> Option<T>,
) -> usize {
    let mut count = 0;
    for (row, (slot, (start, end))) in values.iter_mut().zip(cells).enumerate() {
        if let Some(value) = parse(bytes, start, end) {
            *slot = value;
        } else {
            passed[count] = row as u32;
            count += 1;
        }
    }
    count
}

/// Returns the least and greatest length.
#[inline(always)]
fn make_views(bytes: &[u8], cells: impl Iterator<Item = (usize, usize)>, views: &mut [View]) -> (usize, usize) {
    let (mut shortest, mut longest) = (usize::MAX, 0);
    for (view, (start, end)) in views.iter_mut().zip(cells) {
        *view = quick::view(bytes, start, end);
        (shortest, longest) = (shortest.min(end - start), longest.max(end - start));
    }
    (shortest, longest)
}

/// A mask that exists only once there is a null.
struct Validity {
    len: usize,
    mask: Option<Buf<u8>>,
}

impl Validity {
    fn new(len: usize) -> Validity {
        Validity { len, mask: None }
    }

    #[inline]
    fn unset(&mut self, row: usize) -> Result<()> {
        match &mut self.mask {
            Some(mask) => mask[row] = 0,
            None => self.mask.insert(Buf::filled(self.len, 1)?)[row] = 0,
        }
        Ok(())
    }

    fn finish(self) -> Option<Buffer> {
        self.mask.map(Buffer::from)
    }
}

fn number(plain: &[u8], dtype: &DType) -> Option<Scalar> {
    let exact = |precision, scale| value::parse_decimal(plain, precision, scale).filter(|&(_, exact)| exact);
    let float = |value: f64| is_in_range(plain, value).then_some(Scalar::Float(value));
    match *dtype {
        DType::F64 => float(value::parse_f64(plain)?),
        DType::F32 => float(value::parse_f32(plain)?.into()),
        DType::Decimal { precision, scale } => Some(Scalar::Int(exact(precision, scale)?.0)),
        _ => {
            let (whole, _) = exact(38, 0)?;
            let fits = pilaster_data::with_native!(dtype.physical()?, T => T::from_i128(whole).to_i128() == whole);
            fits.then_some(Scalar::Int(whole))
        }
    }
}

fn other(cell: &[u8], dtype: &DType, is_given: bool) -> Option<Scalar> {
    let is_any = |words: [&str; 4]| is_given && words.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()));
    Some(match dtype {
        DType::Bool if is_any(["1", "t", "y", "yes"]) => Scalar::Bool(true),
        DType::Bool if is_any(["0", "f", "n", "no"]) => Scalar::Bool(false),
        DType::Bool => Scalar::Bool(value::parse_bool(cell)?),
        DType::Time => Scalar::Int(value::parse_time(cell)?.into()),
        DType::Interval => Scalar::Int(value::parse_interval(cell)?.pack().ok()?),
        DType::Vector(dimensions) => {
            let items = cell.strip_prefix(b"[")?.strip_suffix(b"]")?.split(|&byte| byte == b',');
            let floats = items.map(|item| number(item.trim_ascii(), &DType::F32)).collect::<Option<Arc<[_]>>>()?;
            (floats.len() == *dimensions as usize).then_some(Scalar::List(floats))?
        }
        _ => return None,
    })
}

/// Reads `\xHH` as one byte, as the writer spells it.
fn binary(text: &Column) -> Result<Column> {
    let (mut values, mut bytes) = (TextBuilder::with_capacity(text.len())?, Buf::default());
    for mut rest in text.text().iter() {
        bytes.clear();
        while let [first, after @ ..] = rest {
            let digit = |at: usize| char::from(*rest.get(at)?).to_digit(16);
            let escaped = rest.starts_with(b"\\x").then(|| Some((digit(2)? * 16 + digit(3)?) as u8)).flatten();
            bytes.push(escaped.unwrap_or(*first))?;
            rest = if escaped.is_some() { &rest[4..] } else { after };
        }
        values.push(&bytes)?;
    }
    Ok(values.finish(DType::Binary).with_validity(text.validity().cloned()))
}
