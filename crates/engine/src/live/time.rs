//! Event time, in milliseconds since 1970.

use pilaster_data::{Buf, Column, DType, Error, Native, Result, Schema, Table, bail, with_native};
use serde::{Deserialize, Serialize};

/// A column of times, and how far back from the newest one rows are of interest.
#[derive(Clone, Deserialize)]
pub(crate) struct Timing {
    column: String,
    span: f64,
}

/// What consecutive rows say of the newest time. `Clock` in `lib/stream/clock.ts` joins these, and explains them.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Times {
    first: f64,
    last: f64,
    /// Infinitely early, which JSON writes as null, if there is just one row.
    newest: f64,
}

impl Timing {
    pub(super) fn place(&self, schema: &Schema) -> Result<usize> {
        let names = schema.iter().map(|field| &*field.name);
        let place = names.clone().position(|name| name == self.column);
        let place = place.ok_or_else(|| Error::unknown("timeColumn", &self.column, names))?;
        match &schema[place].dtype {
            DType::Date | DType::Timestamp(_) | DType::F64 => Ok(place),
            dtype if dtype.is_integer() => Ok(place),
            dtype => bail!(Type, "timeColumn \"{}\" is {dtype}; it must hold dates or milliseconds", self.column),
        }
    }

    pub(super) fn times(&self, millis: &[f64]) -> Option<Times> {
        let mut known = millis.iter().copied().filter(|time| time.is_finite());
        let first = known.next()?;
        let (mut last, mut newest) = (first, f64::NEG_INFINITY);
        for time in known {
            let (early, late) = if time < last { (time, last) } else { (last, time) };
            let vouched = if late - early <= self.span { late } else { early };
            (last, newest) = (time, if vouched > newest { vouched } else { newest });
        }
        Some(Times { first, last, newest })
    }

    /// The first row number and the times of each run of consecutive rows in a worker's part.
    pub(super) fn runs(&self, part: &Table) -> Result<Vec<(i64, Times)>> {
        let (place, mut runs) = (self.place(part.schema())?, Vec::new());
        for segment in part.segments() {
            let (millis, mut at) = (millis(&segment.columns[place])?, 0);
            for run in super::store::positions(segment).chunk_by(|before, after| before + 1 == *after) {
                runs.extend(self.times(&millis[at..at + run.len()]).map(|times| (run[0], times)));
                at += run.len();
            }
        }
        Ok(runs)
    }
}

/// NaN stands for null.
pub(super) fn millis(column: &Column) -> Result<Buf<f64>> {
    let scaled = |per_milli: i64| column.values::<i64>().iter().map(move |time| time.div_euclid(per_milli) as f64);
    let mut millis = match (column.dtype(), column.dtype().physical()) {
        (DType::Date, _) => Buf::collect(column.values::<i32>().iter().map(|&days| f64::from(days) * 864e5))?,
        (DType::Timestamp(unit), _) => match unit.per_second() {
            1 => Buf::collect(scaled(1).map(|seconds| seconds * 1e3))?,
            // A constant divisor spares the usual unit a division for each row.
            1_000_000 => Buf::collect(scaled(1000))?,
            per_second => Buf::collect(scaled(per_second / 1000))?,
        },
        (_, Some(physical)) => {
            with_native!(physical, T => Buf::collect(column.values::<T>().iter().map(|&time| Native::to_f64(time)))?)
        }
        (dtype, None) => bail!(Internal, "{dtype} is not a type of times"),
    };
    if let Some(validity) = column.validity() {
        millis.iter_mut().zip(validity.iter()).filter(|(_, valid)| **valid == 0).for_each(|(time, _)| *time = f64::NAN);
    }
    Ok(millis)
}
