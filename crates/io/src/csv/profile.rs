//! What a column's cells have shown about its type. Profiles of separate chunks merge, in any order.

use std::ops::Range;

use pilaster_compute::simd::vectorized;
use pilaster_compute::value::parse_bool;
use pilaster_data::{DType, Result, TimeUnit};

use super::date;
use super::evidence::{Dates, First, Numbers, Place, hardier};
use super::number::Shape;
use super::options::Spelling;
use super::quick;
use super::rows::{Cells, Rows};
use super::short::{self, RUN};

/// How a column is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    pub dtype: DType,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    /// No cell has a value.
    Missing,
    /// Text, unless a later cell removes the doubt.
    Unsure(Doubt),
    /// In this one of the spelling's notations.
    Number(usize),
    /// In this one of the orders of day and month.
    Moment(usize),
    /// A type with just one spelling.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    DecimalMark,
    Codes,
    DayOrMonth,
    ShortYear,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Profile {
    /// Whether any cell has text, be it a word for null.
    pub is_filled: bool,
    has_value: bool,
    has_non_bool: bool,
    numbers: [Numbers; 2],
    /// Numbers with a comma, and with a point, that both notations can read.
    comma: First,
    pub point: First,
    dates: Dates,
    /// Cells that are numbers in some notation or amounts; those of them that are codes; and all other values.
    numeric: u64,
    codes: u64,
    words: u64,
}

/// What it takes to examine one column's cells.
#[derive(Clone, Copy)]
pub struct Lens<'a> {
    pub spelling: &'a Spelling,
    /// The type that the caller gave.
    pub given: Option<&'a DType>,
    pub file: usize,
}

impl Profile {
    pub fn merge(&mut self, other: &Profile) {
        self.is_filled |= other.is_filled;
        self.has_value |= other.has_value;
        self.has_non_bool |= other.has_non_bool;
        (0..2).for_each(|notation| self.numbers[notation].merge(&other.numbers[notation]));
        self.comma.note(other.comma.0);
        self.point.note(other.point.0);
        self.dates.merge(&other.dates);
        self.numeric += other.numeric;
        self.codes += other.codes;
        self.words += other.words;
    }

    fn fits_numbers(&self) -> [bool; 2] {
        self.numbers.each_ref().map(|numbers| numbers.misfit.is_none())
    }

    /// Whether it is text beyond doubt, and far from numeric.
    pub fn is_prose(&self) -> bool {
        self.words >= 64 + self.numeric && self.has_non_bool && self.dates.has_non_date
    }

    pub fn add_column(&mut self, rows: &Rows, column: usize, lens: Lens) -> Result<()> {
        let (cells, bytes, mut scratch) = (rows.cells(column)?, &rows.bytes[..], Vec::new());
        for run in (0..rows.len).step_by(RUN).map(|first| first..rows.len.min(first + RUN)) {
            if lens.spelling.null_values.is_none() && self.add_short_integers(bytes, &cells, run.clone()) {
                continue;
            }
            for (row, (start, end)) in run.clone().zip(cells.bounds_of(run)) {
                self.is_filled |= start < end;
                let is_done = lens.spelling.is_missing(&bytes[start..end])
                    || self.add_usual_number(bytes, start, end)
                    || lens.spelling.date_format.is_none() && self.is_usual_date(bytes, start, end);
                if !is_done {
                    self.add(&bytes[start..end], rows.offset(row), lens, &mut scratch);
                }
            }
            if self.is_prose() {
                break;
            }
        }
        Ok(())
    }

    /// Adds the whole run or nothing, in a column of small integers so far.
    fn add_short_integers(&mut self, bytes: &[u8], cells: &Cells, run: Range<usize>) -> bool {
        let [point, _] = self.numbers;
        if !point.has_non_code || !point.misfit.is_none() || point.has_fraction || point.bits > 32 {
            return false;
        }
        let largest = vectorized(
            #[inline(always)]
            || {
                let mut values = [0; RUN];
                let is_read = short::integers(bytes, cells.bounds_of(run), &mut values);
                (is_read == [1; RUN]).then(|| values.iter().fold(0, |largest, value| value.abs().max(largest)))
            },
        );
        let Some(largest) = largest.filter(|_| self.dates.has_non_date) else { return false };
        for numbers in &mut self.numbers {
            numbers.add_whole(largest.into(), largest.max(1).ilog10() as usize + 1);
            numbers.has_non_code = true;
        }
        self.numeric += RUN as u64;
        true
    }

    /// A short cut for a column that is known to hold neither booleans nor dates.
    #[inline(always)]
    fn add_usual_number(&mut self, bytes: &[u8], start: usize, end: usize) -> bool {
        if !(self.has_non_bool && self.dates.has_non_date) {
            return false;
        }
        let [point, comma] = &mut self.numbers;
        let len = end - start - usize::from(bytes[start] == b'-');
        if let Some(value) = quick::integer(bytes, start, end) {
            for numbers in [point, comma] {
                numbers.add_whole(value.into(), len);
                numbers.has_non_code = true;
            }
        } else if point.has_fraction
            && !comma.misfit.is_none()
            && let Some(decimal) = quick::decimal(bytes, start, end, b'.')
        {
            point.whole_digits = point.whole_digits.max(len - decimal.scale - 1);
            point.scale = point.scale.max(decimal.scale);
        } else {
            return false;
        }
        self.numeric += 1;
        true
    }

    /// Whether the cell is an ISO date that can tell nothing new, in a column of dates so far.
    #[inline(always)]
    fn is_usual_date(&self, bytes: &[u8], start: usize, end: usize) -> bool {
        let is_dates = !self.dates.has_non_date && self.fits_numbers() == [false; 2];
        let is_near = matches!(bytes[start..end], [b'1', b'7'..=b'9', ..] | [b'2', b'0' | b'1', ..]);
        let is_timestamp =
            || self.dates.has_time && quick::timestamp(bytes, start, end, TimeUnit::Micro, true).is_some();
        is_dates && is_near && (quick::date(bytes, start, end).is_some() || is_timestamp())
    }

    /// Adds a cell that is not missing, from the row at `offset`.
    pub fn add(&mut self, cell: &[u8], offset: u64, lens: Lens, scratch: &mut Vec<u8>) {
        let place = Place { file: lens.file, offset };
        (self.is_filled, self.has_value) = (true, true);
        self.has_non_bool = self.has_non_bool || parse_bool(cell).is_none();
        if !self.dates.has_non_date {
            match date::read(cell, lens.spelling.date_format.as_deref()) {
                Some(readings) => self.dates.add(readings, place),
                None => self.dates.has_non_date = true,
            }
        }
        if !self.dates.has_non_date && self.fits_numbers() == [false; 2] {
            return self.words += 1;
        }
        let (mut fits, mut is_numeric, mut is_code) = ([false; 2], false, false);
        for (index, notation) in lens.spelling.notations.iter().enumerate() {
            let shape = notation.and_then(|notation| match lens.given {
                Some(_) => notation.respell_amount(cell, scratch).map(|shape| Shape { is_code: false, ..shape }),
                None => notation.respell(cell, scratch),
            });
            is_numeric |= shape.is_some();
            is_code |= shape.is_some_and(|shape| shape.is_code);
            fits[index] = shape.is_some_and(|shape| !shape.is_code && self.numbers[index].add(shape, scratch));
            self.numbers[index].misfit.note((!fits[index]).then_some(place));
        }
        if fits == [true; 2] {
            self.comma.note(cell.contains(&b',').then_some(place));
            self.point.note(cell.contains(&b'.').then_some(place));
        }
        if is_numeric || lens.spelling.notations.iter().flatten().any(|notation| notation.is_amount(cell, scratch)) {
            self.numeric += 1;
            self.codes += u64::from(is_code);
        } else {
            self.words += 1;
        }
    }

    /// The narrowest reading that holds every cell so far.
    pub fn reading(&self, lens: Lens) -> Reading {
        let text = |kind| Reading { dtype: DType::String, kind };
        if let Some(dtype) = lens.given {
            return self.given_reading(dtype, lens.spelling);
        }
        if !self.has_value {
            return text(Kind::Missing);
        }
        if !self.has_non_bool {
            return Reading { dtype: DType::Bool, kind: Kind::Other };
        }
        let dates = &self.dates;
        if !dates.has_non_date {
            let dtype = match dates.kind() {
                Kind::Moment(order) if !dates.misfits[order].is_none() => return text(Kind::Text),
                Kind::Moment(_) if dates.has_nanos && dates.has_distant => return text(Kind::Text),
                Kind::Moment(_) if dates.has_nanos => DType::Timestamp(TimeUnit::Nano),
                Kind::Moment(_) if dates.has_time => DType::TIMESTAMP,
                Kind::Moment(_) => DType::Date,
                _ => DType::String,
            };
            return Reading { dtype, kind: dates.kind() };
        }
        let notation = match self.fits_numbers() {
            [false, false] => return text(Kind::Text),
            [true, true] if !self.comma.is_none() => return text(Kind::Unsure(Doubt::DecimalMark)),
            [fits_point, _] => usize::from(!fits_point),
        };
        match self.numbers[notation].dtype() {
            Some(_) if !self.numbers[notation].has_non_code => text(Kind::Unsure(Doubt::Codes)),
            Some(dtype) => Reading { dtype, kind: Kind::Number(notation) },
            None => text(Kind::Text),
        }
    }

    /// The type is given, but the cells still decide their notation or order.
    fn given_reading(&self, dtype: &DType, spelling: &Spelling) -> Reading {
        let kind = match dtype {
            DType::String | DType::Binary => Kind::Text,
            DType::Date | DType::Timestamp(_) => self.dates.kind(),
            _ if !dtype.is_numeric() => Kind::Other,
            _ if spelling.notations.iter().any(Option::is_none) => Kind::Number(spelling.notations[0].is_none().into()),
            _ if self.fits_numbers() == [true; 2] && !self.comma.is_none() && !dtype.is_integer() => {
                Kind::Unsure(Doubt::DecimalMark)
            }
            _ => Kind::Number(hardier(self.numbers.map(|numbers| numbers.misfit))),
        };
        // The name `timestamp` stands for every unit.
        let is_finer = *dtype == DType::TIMESTAMP && self.dates.has_nanos;
        Reading { dtype: if is_finer { DType::Timestamp(TimeUnit::Nano) } else { dtype.clone() }, kind }
    }

    /// The first row that raised a doubt.
    pub fn doubtful(&self, doubt: Doubt) -> Option<Place> {
        match doubt {
            Doubt::DecimalMark => self.comma.0,
            Doubt::Codes => None,
            Doubt::DayOrMonth => self.dates.two_way.0,
            Doubt::ShortYear => self.dates.short_year.0,
        }
    }

    /// In a text column of nearly nothing but numbers, or of dates in both orders: the first row that did not fit,
    /// and whether they are dates.
    pub fn spoiler(&self) -> Option<(Place, bool)> {
        if !self.dates.has_non_date {
            return Some((self.dates.misfits[1].0?.max(self.dates.misfits[0].0?), true));
        }
        let is_nearly = self.codes == 0 && (self.words * 4 <= self.numeric || self.words == 1 && self.numeric > 1);
        is_nearly.then_some((self.numbers[0].misfit.0?.max(self.numbers[1].misfit.0?), false))
    }

    pub fn may_have_thousands_points(&self) -> bool {
        self.fits_numbers() == [true; 2] && !self.point.is_none()
    }
}
