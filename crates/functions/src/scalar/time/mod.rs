//! Functions of dates, times, timestamps and intervals. A timestamp is an instant, read in UTC unless a zone is given.

pub mod arithmetic;
pub mod buckets;
pub mod clock;
pub mod construct;
pub mod parts;
pub mod pattern;

use pilaster_compute::value::Zone;
use pilaster_data::function::Argument;
use pilaster_data::{DType, Error, Result, TimeUnit, error};

use crate::binding::{accept, constant_text};

/// The type that an argument is read as: its own if it is a date or timestamp.
fn instant_type(argument: &Argument) -> Result<DType> {
    match argument.dtype {
        DType::Date | DType::Timestamp(_) => Ok(argument.dtype.clone()),
        _ => accept(argument, &DType::TIMESTAMP),
    }
}

/// The unit for computing with an instant, which is no coarser than an interval's.
fn fine_unit(argument: &Argument) -> Result<TimeUnit> {
    Ok(if instant_type(argument)? == DType::Timestamp(TimeUnit::Nano) { TimeUnit::Nano } else { TimeUnit::Micro })
}

/// The zone in which to read `time`. A date is the same in every zone.
fn zone_for(time: &Argument, zone: Option<&Argument>) -> Result<Option<Zone>> {
    let zone = zone.map(|zone| Zone::get(constant_text(zone, "time zone")?)).transpose()?;
    Ok(zone.filter(|_| !matches!(time.dtype, DType::Date | DType::Time | DType::Interval)))
}

/// SQL puts a unit, width or format first, and a method call puts it second. Gives its index, and the time's.
fn option_and_time(arguments: &[Argument], is_option: impl Fn(&Argument) -> bool) -> (usize, usize) {
    if is_option(&arguments[0]) && !is_option(&arguments[1]) { (0, 1) } else { (1, 0) }
}

fn is_time(argument: &Argument) -> bool {
    let is_iso = |text: &str| pilaster_compute::value::parse_moment(text.trim().as_bytes()).is_some();
    *argument.dtype != DType::String || crate::binding::text_literal(argument).is_none_or(is_iso)
}

#[cold]
fn out_of_range(dtype: &DType) -> Error {
    let span = if *dtype == DType::Timestamp(TimeUnit::Nano) { "1678 to 2261" } else { "290,000 years either way" };
    error!(Overflow, "the result is outside the range of {dtype}, which spans {span}")
}
