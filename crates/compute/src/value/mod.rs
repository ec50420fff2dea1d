//! Single values: parsing, formatting and calendar arithmetic, shared by casts, readers and writers.
//!
//! A parser takes exactly one value's bytes, already trimmed, and gives `None` for anything else. A writer appends.

pub mod calendar;
mod formatter;
mod interval;
mod number;
mod temporal;
mod zone;

pub use formatter::{Formatter, write_binary, write_json_string};
pub use interval::{IntervalUnit, interval_unit, parse_interval, write_interval};
pub use number::{
    POWERS_OF_TEN, ZEROS, combine_digits, decimal_to_f64, divide_rounding, non_digits, parse_bool, parse_decimal,
    parse_f32, parse_f64, parse_i64, parse_i128, write_bool, write_decimal, write_float, write_int, write_padded,
};
pub use temporal::{
    Moment, parse_date, parse_moment, parse_offset, parse_time, parse_timestamp, write_date, write_time,
    write_timestamp,
};
pub use zone::Zone;

/// How values are spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// As a cast to text gives them: `2024-03-01 10:00:00`, `1 day 02:00:00`, `nan`, `[1, NULL]`.
    Sql,
    /// For files: `2024-03-01T10:00:00Z`, `P1DT2H`, `NaN`, and nested values as JSON.
    Iso,
    /// As `Iso`, with all but numbers and booleans quoted, and `null` for a float that is not finite.
    Json,
}
