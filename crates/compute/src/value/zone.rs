//! IANA time zones, from the bundled database, so that the host's never matters.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use pilaster_data::{Error, Result};

use super::calendar::SECONDS_PER_DAY;
use super::parse_offset;

/// A zone that remembers the stretches of time with one offset that it has met, so most rows need no look-up in the
/// rules. Cheap to clone while new. All times are seconds since 1970.
#[derive(Clone, Debug)]
pub struct Zone {
    rules: TimeZone,
    last: Stretch,
    /// In order of time.
    known: Vec<Stretch>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Stretch {
    start: i64,
    end: i64,
    offset: i64,
}

impl Stretch {
    #[inline(always)]
    fn holds(self, utc: i64) -> bool {
        (self.start <= utc) & (utc < self.end)
    }
}

impl Zone {
    /// Takes an IANA name in any case, or an offset such as `+05:30`.
    pub fn find(name: &str) -> Option<Zone> {
        let fixed = parse_offset(name.as_bytes()).and_then(|seconds| Offset::from_seconds(seconds).ok());
        let rules = fixed.map(TimeZone::fixed).or_else(|| TimeZone::get(name).ok())?;
        Some(Zone { rules, last: Stretch::default(), known: Vec::new() })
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
        if !self.last.holds(utc) {
            let place = self.known.partition_point(|stretch| stretch.end <= utc);
            let known = self.known.get(place).copied().filter(|stretch| stretch.holds(utc));
            self.last = known.unwrap_or_else(|| self.look_up(utc, place));
        }
        self.last.offset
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

    #[cold]
    fn look_up(&mut self, utc: i64, place: usize) -> Stretch {
        const MOST_KNOWN: usize = 1024;
        let (start, end) = (self.rules.preceding(instant(utc.saturating_add(1))), self.rules.following(instant(utc)));
        let stretch = Stretch {
            start: start.map(|change| change.timestamp().as_second()).next().unwrap_or(i64::MIN),
            end: end.map(|change| change.timestamp().as_second()).next().unwrap_or(i64::MAX),
            offset: self.rules.to_offset(instant(utc)).seconds().into(),
        };
        if self.known.len() < MOST_KNOWN {
            self.known.insert(place, stretch);
        }
        stretch
    }
}

fn instant(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or(if seconds < 0 { Timestamp::MIN } else { Timestamp::MAX })
}
