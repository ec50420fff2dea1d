//! `strftime` and `strptime`.

use pilaster_compute::value::calendar::{
    self, Civil, MONTH_NAMES, SECONDS_PER_DAY, WEEKDAY_NAMES, day_of_year, iso_week, iso_weekday, join_seconds,
    split_seconds,
};
use pilaster_compute::value::{Zone, parse_offset, write_padded};
use pilaster_data::function::{Argument, BoundScalar};
use pilaster_data::{DType, Result, Scalar, TimeUnit, bail};

use super::clock::day_of;
use super::{fine_unit, is_time, option_and_time, zone_for};
use crate::binding::{Properties, accept, bound, constant_text, functions, types_of};
use crate::cast::shortened;
use crate::kernel::{optional_rows, texts, values};
use crate::text_kernel::format_text;

functions! {
    "strftime" ("time", "format", "zone?") ["strftime"]
        "A date or timestamp as text, in a format such as `'%d/%m/%Y %H:%M'`."
        => strftime;
    "strptime" ("text", "format", "zone?") ["strptime"]
        "Reads a timestamp in a format, or the first that fits of a list."
        => |a| strptime(a, false);
    "tryStrptime" ("text", "format", "zone?") ["try_strptime"] "As `strptime`, with null for text that does not fit."
        => |a| strptime(a, true);
}

#[derive(Clone, Copy)]
enum Token {
    Byte(u8),
    /// The letter after `%`, and the digits that it is padded to.
    Field(u8, usize),
}

fn tokens(format: &str) -> Result<Vec<Token>> {
    let (mut parsed, mut rest) = (Vec::new(), format.bytes().peekable());
    while let Some(byte) = rest.next() {
        if byte != b'%' {
            parsed.push(Token::Byte(byte));
            continue;
        }
        let padded = rest.next_if_eq(&b'-').is_none();
        let letter = rest.next().unwrap_or(b' ');
        let digits = match letter {
            b'a' | b'A' | b'b' | b'h' | b'B' | b'p' | b'z' | b'Z' | b'u' | b'w' => 1,
            b'd' | b'm' | b'y' | b'H' | b'I' | b'M' | b'S' | b'U' | b'W' | b'V' => 2,
            b'j' | b'g' => 3,
            b'Y' | b'G' => 4,
            b'f' => 6,
            b'n' => 9,
            _ => {
                match letter {
                    b'%' => parsed.push(Token::Byte(b'%')),
                    b'c' => parsed.extend(tokens("%Y-%m-%d %H:%M:%S")?),
                    b'x' | b'F' => parsed.extend(tokens("%Y-%m-%d")?),
                    b'X' | b'T' => parsed.extend(tokens("%H:%M:%S")?),
                    _ => bail!(
                        BadInput,
                        "the format \"{}\" has an unknown code; after % comes one of aAbBcdfFgGhHIjmMnpSTuUVwWxXyYzZ%",
                        shortened(format)
                    ),
                }
                continue;
            }
        };
        parsed.push(Token::Field(letter, if padded { digits } else { 1 }));
    }
    Ok(parsed)
}

fn strftime(arguments: &[Argument]) -> Result<BoundScalar> {
    let (format, time) = option_and_time(arguments, |argument| !is_time(argument));
    let format = tokens(constant_text(&arguments[format], "format")?)?;
    let (unit, zone) = (fine_unit(&arguments[time])?, zone_for(&arguments[time], arguments.get(2))?);
    let mut inputs = types_of(arguments);
    inputs[time] = DType::Timestamp(unit);
    bound(inputs, DType::String, move |call| {
        let (times, mut zone) = (values::<i64>(call, time), zone.clone());
        format_text(call, |row, out| write(out, &format, split_seconds(times.at(row), unit), zone.as_mut()))
    })
}

/// For each letter of `YmdHMS`, its place from 1. A table spares these fields the jump on the letter.
static USUAL: [u8; 256] = {
    let (mut places, mut place) = ([0; 256], 0);
    while place < 6 {
        places[b"YmdHMS"[place] as usize] = place as u8 + 1;
        place += 1;
    }
    places
};

#[inline(always)]
fn write_pair(out: &mut Vec<u8>, number: u32) {
    out.extend_from_slice(&(0x3030 + (number / 10 + ((number % 10) << 8)) as u16).to_le_bytes());
}

fn write(out: &mut Vec<u8>, format: &[Token], (utc, nanos): (i64, u32), mut zone: Option<&mut Zone>) {
    let offset = zone.as_mut().map_or(0, |zone| zone.offset_at(utc));
    let (days, second) = (day_of(utc + offset, TimeUnit::Second), (utc + offset).rem_euclid(SECONDS_PER_DAY) as i32);
    let (Civil { year, month, day }, weekday) = (Civil::from_days(days), iso_weekday(days));
    let clock = second as u32;
    let usual = [year as u32 / 100, year as u32 % 100, month, day, clock / 3600, clock / 60 % 60, clock % 60];
    for &token in format {
        let (letter, digits) = match token {
            Token::Byte(byte) => {
                out.push(byte);
                continue;
            }
            Token::Field(letter, digits @ 2..) if (0..10_000).contains(&year) && USUAL[usize::from(letter)] > 0 => {
                if digits == 4 {
                    write_pair(out, usual[0]);
                }
                write_pair(out, usual[usize::from(USUAL[usize::from(letter)])]);
                continue;
            }
            Token::Field(letter, digits) => (letter, digits),
        };
        let number = match letter {
            b'Y' => year,
            b'y' => year.rem_euclid(100),
            b'm' => month as i32,
            b'd' => day as i32,
            b'H' => second / 3600,
            b'I' => (second / 3600 + 11) % 12 + 1,
            b'M' => second / 60 % 60,
            b'S' => second % 60,
            b'g' => nanos as i32 / 1_000_000,
            b'f' => nanos as i32 / 1000,
            b'n' => nanos as i32,
            b'j' => day_of_year(days),
            b'u' => weekday,
            b'w' => weekday % 7,
            b'U' => (day_of_year(days) + 6 - weekday % 7) / 7,
            b'W' => (day_of_year(days) + 7 - weekday) / 7,
            b'G' => iso_week(days).0,
            b'V' => iso_week(days).1,
            _ => {
                let (day_name, month_name) = (WEEKDAY_NAMES[weekday as usize - 1], MONTH_NAMES[month as usize - 1]);
                match letter {
                    b'a' => out.extend_from_slice(&day_name.as_bytes()[..3]),
                    b'A' => out.extend_from_slice(day_name.as_bytes()),
                    b'b' | b'h' => out.extend_from_slice(&month_name.as_bytes()[..3]),
                    b'B' => out.extend_from_slice(month_name.as_bytes()),
                    b'p' => out.extend_from_slice(if second < 12 * 3600 { b"AM" } else { b"PM" }),
                    b'z' => write_offset(out, offset),
                    _ => out.extend(zone.iter().flat_map(|zone| zone.abbreviation(utc).into_bytes())),
                }
                continue;
            }
        };
        if number < 0 {
            out.push(b'-');
        }
        write_padded(out, number.unsigned_abs().into(), digits);
    }
}

fn write_offset(out: &mut Vec<u8>, seconds: i64) {
    let minutes = seconds.unsigned_abs() / 60;
    out.push(if seconds < 0 { b'-' } else { b'+' });
    write_padded(out, minutes / 60, 2);
    if !minutes.is_multiple_of(60) {
        out.push(b':');
        write_padded(out, minutes % 60, 2);
    }
}

fn strptime(arguments: &[Argument], null_on_failure: bool) -> Result<BoundScalar> {
    let sources: Vec<&str> = match arguments[1].literal {
        Some(Scalar::List(formats)) => formats.iter().filter_map(Scalar::as_text).collect(),
        _ => vec![constant_text(&arguments[1], "format")?],
    };
    let formats = sources.iter().map(|format| tokens(format)).collect::<Result<Vec<_>>>()?;
    let uses =
        |letters: &[u8]| formats.iter().flatten().any(|t| matches!(t, Token::Field(l, _) if letters.contains(l)));
    if uses(b"UWGV") {
        bail!(Unsupported, "week numbers cannot be read; use makeDate and add the weeks");
    }
    let unit = if uses(b"n") { TimeUnit::Nano } else { TimeUnit::Micro };
    let (zone, described) = (zone_for(&arguments[0], arguments.get(2))?, shortened(&sources.join("\" or \"")));
    let mut inputs = types_of(arguments);
    inputs[0] = accept(&arguments[0], &DType::String)?;
    bound(inputs, DType::Timestamp(unit), move |call| {
        let (text, mut zone) = (texts(call, 0), zone.clone());
        optional_rows(call, &DType::Timestamp(unit), |row| {
            let read =
                formats.iter().find_map(|format| Fields::read(format, text.at(row))?.instant(unit, zone.as_mut()));
            if read.is_none() && !null_on_failure {
                let text = shortened(text.str_at(row));
                bail!(BadInput, "cannot read \"{text}\" in the format \"{described}\"; tryStrptime gives null instead");
            }
            Ok(read)
        })
    })
    .fails_if(!null_on_failure)
}

#[derive(Default)]
struct Fields {
    year: Option<u32>,
    month: Option<u32>,
    day: Option<u32>,
    day_of_year: Option<u32>,
    hour: u32,
    afternoon: Option<bool>,
    past_hour: u32,
    nanos: u32,
    offset: Option<i32>,
    zone: Option<Box<Zone>>,
}

/// Takes a name in any case, or its first three letters, and gives its number from 1.
fn take_name(text: &mut &[u8], names: &[&str], short: bool) -> Option<u32> {
    (1..).zip(names).find_map(|(number, name)| {
        let (start, rest) = text.split_at_checked(if short { 3 } else { name.len() })?;
        start.eq_ignore_ascii_case(&name.as_bytes()[..start.len()]).then(|| *text = rest).map(|()| number)
    })
}

fn take_while<'a>(text: &mut &'a [u8], most: usize, keep: impl Fn(&u8) -> bool) -> &'a [u8] {
    let len = text.iter().take(most).take_while(|byte| keep(byte)).count();
    text.split_off(..len).unwrap_or_default()
}

#[inline(always)]
fn take_number(text: &mut &[u8], digits: usize) -> Option<u32> {
    let (mut number, mut len) = (0, 0);
    while let (true, Some(digit @ b'0'..=b'9')) = (len < digits, text.get(len)) {
        (number, len) = (number * 10 + u32::from(digit - b'0'), len + 1);
    }
    *text = &text[len..];
    (len > 0).then_some(number)
}

impl Fields {
    #[inline(always)]
    fn read(format: &[Token], text: &[u8]) -> Option<Fields> {
        let (mut fields, mut after_space) = (Fields::default(), true);
        let text = &mut text.trim_ascii();
        for &token in format {
            match token {
                Token::Byte(byte) if byte.is_ascii_whitespace() => {
                    let spaces = take_while(text, usize::MAX, u8::is_ascii_whitespace);
                    (after_space || text.is_empty() || !spaces.is_empty()).then_some(())?;
                }
                Token::Byte(byte) => *text = text.strip_prefix(&[byte])?,
                Token::Field(letter, _) => fields.take(letter, text)?,
            }
            after_space = matches!(token, Token::Byte(byte) if byte.is_ascii_whitespace());
        }
        text.is_empty().then_some(fields)
    }

    #[inline(always)]
    fn take(&mut self, letter: u8, text: &mut &[u8]) -> Option<()> {
        match letter {
            b'Y' => self.year = Some(take_number(text, 4)?),
            b'y' => self.year = Some(take_number(text, 2).map(|year| year + if year < 69 { 2000 } else { 1900 })?),
            b'm' => self.month = Some(take_number(text, 2)?),
            b'b' | b'h' | b'B' => self.month = Some(take_name(text, &MONTH_NAMES, letter != b'B')?),
            b'd' => self.day = Some(take_number(text, 2)?),
            b'j' => self.day_of_year = Some(take_number(text, 3)?),
            b'a' | b'A' => _ = take_name(text, &WEEKDAY_NAMES, letter == b'a')?,
            b'u' | b'w' => _ = take_number(text, 1).filter(|&weekday| weekday <= 7)?,
            b'H' => self.hour = take_number(text, 2).filter(|&hour| hour < 24)?,
            b'I' => self.hour = take_number(text, 2).filter(|hour| (1..=12).contains(hour))?,
            b'p' => self.afternoon = Some(take_name(text, &["AM", "PM"], false)? == 2),
            b'M' => self.past_hour += take_number(text, 2).filter(|&minute| minute < 60)? * 60,
            b'S' => self.past_hour += take_number(text, 2).filter(|&second| second < 60)?,
            b'g' | b'f' | b'n' => {
                let before = text.len();
                let fraction = take_number(
                    text,
                    match letter {
                        b'g' => 3,
                        b'f' => 6,
                        _ => 9,
                    },
                )?;
                self.nanos = fraction * 10_u32.pow(9 - (before - text.len()) as u32);
            }
            b'z' => {
                let len = (1..=text.len().min(9)).rev().find(|&len| parse_offset(&text[..len]).is_some())?;
                self.offset = parse_offset(text.split_off(..len)?);
            }
            _ => {
                let name = take_while(text, usize::MAX, |byte| byte.is_ascii_alphanumeric() || b"/_+-".contains(byte));
                self.zone = Some(Zone::find(str::from_utf8(name).ok()?)?.into());
            }
        }
        Some(())
    }

    fn instant(mut self, unit: TimeUnit, zone: Option<&mut Zone>) -> Option<i64> {
        let year = self.year.unwrap_or(1900) as i32;
        let mut days = calendar::date(year, self.month.unwrap_or(1), self.day.unwrap_or(1))?;
        if let (Some(day), None) = (self.day_of_year, self.month) {
            days = Some(calendar::date(year, 1, 1)? + day as i32 - 1)
                .filter(|&days| Civil::from_days(days).year == year)?;
        }
        let hour = match self.afternoon {
            Some(_) if self.hour > 12 => return None,
            Some(afternoon) => self.hour % 12 + 12 * u32::from(afternoon),
            None => self.hour,
        };
        let local = i64::from(days) * SECONDS_PER_DAY + i64::from(hour * 3600 + self.past_hour);
        let by_zone = self.zone.as_deref_mut().or(zone).map_or(0, |zone| zone.offset_of_local(local));
        join_seconds(local - self.offset.map_or(by_zone, i64::from), self.nanos, unit)
    }
}
