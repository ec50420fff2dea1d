//! Every function, by group and by name.

use std::sync::LazyLock;

use foldhash::HashMap;
use pilaster_compute::value::{Formatter, Style};
use pilaster_data::function::{Argument, BoundScalar, Function, Library};
use pilaster_data::{Column, DType, Result, Scalar};

use crate::scalar::{arithmetic, bits, compare, digest, maths, membership, nested, rounding, text, time, vector};
use crate::{aggregate, call, cast, coerce, window};

/// The headings of the reference, each with its lists of records.
pub static GROUPS: &[(&str, &[&[Function]])] = &[
    ("Operators", &[arithmetic::FUNCTIONS, compare::FUNCTIONS, membership::FUNCTIONS]),
    ("Maths", &[maths::FUNCTIONS, rounding::FUNCTIONS, bits::FUNCTIONS]),
    ("Text", &[text::measure::FUNCTIONS, text::slice::FUNCTIONS, text::build::FUNCTIONS, text::template::FUNCTIONS]),
    ("Patterns", &[text::like::FUNCTIONS, text::regex::FUNCTIONS]),
    ("Hashes", &[digest::FUNCTIONS]),
    ("Time", &[time::parts::FUNCTIONS, time::buckets::FUNCTIONS, time::construct::FUNCTIONS, time::pattern::FUNCTIONS]),
    ("Lists and structs", &[nested::FUNCTIONS]),
    ("Vectors", &[vector::FUNCTIONS]),
    ("Aggregates", &[aggregate::FUNCTIONS]),
    ("Windows", &[window::FUNCTIONS]),
];

struct Registry {
    functions: Vec<&'static Function>,
    by_name: HashMap<&'static str, &'static Function>,
    by_sql_name: HashMap<&'static str, &'static Function>,
}

pub fn library() -> &'static dyn Library {
    static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
        let functions: Vec<_> = GROUPS.iter().flat_map(|(_, lists)| lists.iter().copied().flatten()).collect();
        Registry {
            by_name: functions.iter().map(|&function| (function.name, function)).collect(),
            by_sql_name: functions.iter().flat_map(|&f| f.sql_names.iter().map(move |&name| (name, f))).collect(),
            functions,
        }
    });
    &*REGISTRY
}

impl Library for Registry {
    fn functions(&self) -> &[&'static Function] {
        &self.functions
    }

    fn function(&self, name: &str) -> Option<&'static Function> {
        self.by_name.get(name).copied()
    }

    fn sql_function(&self, name: &str) -> Option<&'static Function> {
        self.by_sql_name.get(name).copied()
    }

    fn cast(&self, from: &DType, to: &DType, null_on_failure: bool) -> Result<BoundScalar> {
        cast::bind(from, to, null_on_failure)
    }

    fn common_type(&self, arguments: &[Argument]) -> Result<DType> {
        coerce::common_type(arguments)
    }

    fn evaluate(&self, function: &BoundScalar, arguments: &[Scalar]) -> Result<Scalar> {
        call::evaluate(function, arguments)
    }

    fn format(&self, dtype: &DType, value: &Scalar) -> String {
        Column::from_scalars(dtype, std::slice::from_ref(value))
            .map_or_else(|_| format!("a large {dtype}"), |column| Formatter::new(&column, Style::Sql).to_text(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_is_taken_twice() {
        for &function in library().functions() {
            let found = function.sql_names.iter().map(|name| library().sql_function(name));
            for other in found.chain([library().function(function.name)]) {
                assert!(std::ptr::eq(other.unwrap(), function), "{} shares a name", function.name);
            }
        }
    }
}
