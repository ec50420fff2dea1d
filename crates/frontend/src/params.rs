//! The values bound to a query's parameters.

use pilaster_data::{Error, Result, error};
use pilaster_plan::Literal;

#[derive(Clone, Debug, Default)]
pub struct Params {
    pub positional: Vec<Literal>,
    pub named: Vec<(String, Literal)>,
}

impl Params {
    pub fn named(&self, name: &str) -> Option<&Literal> {
        self.named.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    /// The value of `$name`, where a number is a position from 1.
    pub fn get(&self, name: &str) -> Result<&Literal> {
        match (self.named(name), name.parse::<usize>()) {
            (Some(value), _) => Ok(value),
            (None, Ok(position)) => self.positional.get(position.wrapping_sub(1)).ok_or_else(|| {
                error!(UnknownName, "parameter {position} has no value; {} were given", self.positional.len())
            }),
            (None, Err(_)) => Err(Error::unknown("parameter", name, self.named.iter().map(|(known, _)| &**known))),
        }
    }
}
