//! Errors from reading a binary file, which may be damaged in any way.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use pilaster_data::{Code, Error, Result, error};

use crate::{Format, Input};

/// Names the file in the errors of `work`. The Arrow and Parquet libraries panic on some kinds of damage.
pub(crate) fn guarded<T>(format: Format, input: &Input, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(error!(BadInput, "it is damaged")));
    outcome.map_err(|error| match error.code() {
        Code::Io | Code::Cancelled => error,
        _ => error.context(format_args!("cannot read {} as {}", input.name(), format.title())),
    })
}

pub(crate) fn damaged(cause: impl Display) -> Error {
    error!(BadInput, "it is cut short, damaged or in another format ({cause})")
}
