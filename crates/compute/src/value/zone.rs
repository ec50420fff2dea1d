//! IANA time zones, from the bundled database, so that the host's never matters.

use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use pilaster_data::{Error, Result};

use super::calendar::SECONDS_PER_DAY;
use super::parse_offset;

/// A zone that remembers the last stretch of time with one offset, so neighbouring rows need no look-up. Cheap to
/// clone. All times are seconds since 1970.
#[derive(Clone, Debug)]
pub struct Zone {
    rules: TimeZone,
    stretch: Range<i64>,
    offset: i64,
}

impl Zone {
    /// Takes an IANA name in any case, or an offset such as `+05:30`.
    pub fn find(name: &str) -> Option<Zone> {
        let fixed = parse_offset(name.as_bytes()).and_then(|seconds| Offset::from_seconds(seconds).ok());
        let rules = fixed.map(TimeZone::fixed).or_else(|| TimeZone::get(name).ok())?;
        Some(Zone { rules, stretch: 0..0, offset: 0 })
    }

    /// As [`Zone::find`], with an error that suggests the nearest name.
    pub fn get(name: &str) -> Result<Zone> {
        Zone::find(name).ok_or_else(|| {
            let known: Vec<String> = jiff::tz::db().available().map(|name| name.to_string()).collect();
            Error::unknown("time zone", name, known.iter().map(String::as_str))
        })
    }

    /// Seconds east of UTC at an instant.
    #[inline]
    pub fn offset_at(&mut self, utc: i64) -> i64 {
        if !self.stretch.contains(&utc) {
            self.look_up(utc);
        }
        self.offset
    }

    /// The offset of a wall-clock time. One that a change skips is read with the offset before the change, and one
    /// that it repeats with the offset after.
    #[inline]
    pub fn offset_of_local(&mut self, local: i64) -> i64 {
        let before = self.offset_at(local.saturating_sub(SECONDS_PER_DAY));
        let after = self.offset_at(local.saturating_add(SECONDS_PER_DAY));
        if before == after || self.offset_at(local.saturating_sub(after)) == after { after } else { before }
    }

    /// The short name in use at an instant, such as `CEST`.
    pub fn abbreviation(&self, utc: i64) -> String {
        self.rules.to_offset_info(instant(utc)).abbreviation().to_owned()
    }

    fn look_up(&mut self, utc: i64) {
        let at = instant(utc);
        self.offset = self.rules.to_offset(at).seconds().into();
        let start = self.rules.preceding(instant(utc.saturating_add(1))).next();
        let end = self.rules.following(at).next();
        self.stretch = start.map_or(i64::MIN, |change| change.timestamp().as_second())
            ..end.map_or(i64::MAX, |change| change.timestamp().as_second());
    }
}

fn instant(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or(if seconds < 0 { Timestamp::MIN } else { Timestamp::MAX })
}
