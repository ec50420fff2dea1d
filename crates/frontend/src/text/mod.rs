//! Expression text, which reads like JavaScript.

mod lexer;
mod parser;

use pilaster_data::Result;
use pilaster_plan::builder::{Order, Relation, Term};

use crate::Params;
pub use parser::parse;

/// The column that the whole text names, or else the parsed text.
pub fn term(text: &str, params: &Params, input: &Relation) -> Result<Term> {
    if input.has_column(text) && params.named(text).is_none() { Ok(Term::column(text)) } else { parse(text, params) }
}

/// As [`term`], where a leading `-` means descending.
pub fn order(text: &str, params: &Params, input: &Relation) -> Result<Order> {
    match text.trim_start().strip_prefix('-') {
        Some(rest) if !input.has_column(text) => Ok(Order { descending: true, ..term(rest, params, input)?.into() }),
        _ => Ok(term(text, params, input)?.into()),
    }
}
