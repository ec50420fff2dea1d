//! Window functions.

use pilaster_data::function::Function;

pub static FUNCTIONS: &[Function] = &[];
