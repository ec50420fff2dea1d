//! The parts of a profile: what a column's cells show when they are read as numbers, and as dates.

use pilaster_compute::value::{parse_f64, parse_i128};
use pilaster_data::DType;

use super::date;
use super::number::{Shape, is_in_range};
use super::profile::{Doubt, Kind};

/// A row, ordered as the files are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: usize,
    pub offset: u64,
}

/// The first of the rows that had some trait.
#[derive(Clone, Copy, Debug, Default)]
pub struct First(pub Option<Place>);

impl First {
    pub fn note(&mut self, place: Option<Place>) {
        self.0 = self.0.into_iter().chain(place).min();
    }

    pub fn is_none(self) -> bool {
        self.0.is_none()
    }
}

/// Which of two readings held out longer; the first, if neither failed.
pub fn hardier(misfits: [First; 2]) -> usize {
    usize::from(matches!(misfits, [First(Some(a)), First(b)] if b.is_none_or(|b| b > a)))
}

/// The column's numbers, in one notation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Numbers {
    pub misfit: First,
    /// The most bits that a whole number needs, with its sign.
    pub bits: u32,
    pub whole_digits: usize,
    pub scale: usize,
    pub has_fraction: bool,
    pub has_scientific: bool,
    /// A whole number that a float would round.
    pub has_inexact: bool,
    pub has_non_code: bool,
}

impl Numbers {
    pub fn merge(&mut self, other: &Numbers) {
        self.misfit.note(other.misfit.0);
        self.bits = self.bits.max(other.bits);
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        self.scale = self.scale.max(other.scale);
        self.has_fraction |= other.has_fraction;
        self.has_scientific |= other.has_scientific;
        self.has_inexact |= other.has_inexact;
        self.has_non_code |= other.has_non_code;
    }

    #[inline]
    pub fn add_whole(&mut self, value: i128, digits: usize) {
        let magnitude = value.unsigned_abs();
        self.bits = self.bits.max(129 - (value ^ value >> 127).leading_zeros());
        self.whole_digits = self.whole_digits.max(digits);
        self.has_inexact |= magnitude.leading_zeros() + magnitude.trailing_zeros() < 128 - f64::MANTISSA_DIGITS;
    }

    /// Whether some type can hold the number.
    pub fn add(&mut self, shape: Shape, plain: &[u8]) -> bool {
        self.has_non_code |= !shape.may_be_code;
        if !shape.has_mark && !shape.is_scientific {
            return parse_i128(plain).map(|value| self.add_whole(value, shape.whole_digits)).is_some();
        }
        self.has_fraction = true;
        self.has_scientific |= shape.is_scientific;
        self.whole_digits = self.whole_digits.max(shape.whole_digits);
        self.scale = self.scale.max(shape.scale);
        parse_f64(plain).is_some_and(|value| is_in_range(plain, value))
    }

    pub fn dtype(&self) -> Option<DType> {
        match self.bits {
            _ if self.has_fraction && !self.has_inexact => Some(DType::F64),
            ..=32 if !self.has_fraction => Some(DType::I32),
            ..=64 if !self.has_fraction => Some(DType::I64),
            _ if self.has_scientific || self.whole_digits + self.scale > 38 => None,
            _ => Some(DType::Decimal { precision: 38, scale: self.scale as u8 }),
        }
    }
}

/// The column's dates.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dates {
    pub has_non_date: bool,
    /// For each order of day and month.
    pub misfits: [First; 2],
    /// A date that the two orders read differently.
    pub two_way: First,
    pub short_year: First,
    pub has_time: bool,
    pub has_nanos: bool,
    /// A moment that nanoseconds since 1970 cannot hold.
    pub has_distant: bool,
}

impl Dates {
    pub fn merge(&mut self, other: &Dates) {
        self.has_non_date |= other.has_non_date;
        (0..2).for_each(|order| self.misfits[order].note(other.misfits[order].0));
        self.two_way.note(other.two_way.0);
        self.short_year.note(other.short_year.0);
        self.has_time |= other.has_time;
        self.has_nanos |= other.has_nanos;
        self.has_distant |= other.has_distant;
    }

    pub fn add(&mut self, readings: date::Readings, place: Place) {
        const NANOSECOND_DAYS: i32 = (i64::MAX / 86_400_000_000_000) as i32 - 2;
        if readings.is_short_year {
            return self.short_year.note(Some(place));
        }
        self.two_way.note(matches!(readings.moments, [Some(a), Some(b)] if a != b).then_some(place));
        for (moment, misfit) in readings.moments.iter().zip(&mut self.misfits) {
            misfit.note(moment.is_none().then_some(place));
            self.has_time |= moment.is_some_and(|moment| moment.time.is_some());
            self.has_nanos |= moment.is_some_and(|moment| moment.time.unwrap_or(0) % 1000 != 0);
            self.has_distant |= moment.is_some_and(|moment| moment.days.abs() > NANOSECOND_DAYS);
        }
    }

    pub fn kind(&self) -> Kind {
        match self.misfits.map(First::is_none) {
            _ if !self.short_year.is_none() => Kind::Unsure(Doubt::ShortYear),
            [true, true] if !self.two_way.is_none() => Kind::Unsure(Doubt::DayOrMonth),
            _ => Kind::Moment(hardier(self.misfits)),
        }
    }
}
