//! Expr objects, which arrive in postfix order.

use pilaster_data::{MAX_DEPTH, Result, bail, error};
use pilaster_plan::builder::{Builder, Edge, FrameUnit, Kind, Order, Relation, Term, Window, WindowFrame};
use serde::Deserialize;
use serde_json::Value;

use super::value::{literal, params};
use crate::text;

/// Operators whose left-nested calls are held flat.
const CHAINED: [&str; 5] = ["add", "sub", "mul", "div", "mod"];

#[derive(Debug, Deserialize)]
pub(super) struct Tokens(Vec<Token>);

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Token {
    Column(String),
    Literal(Value),
    /// With its parameters.
    Text(String, Value),
    /// With its number of arguments.
    Call(String, usize),
    Alias(String),
    Over(Box<Over>),
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Over {
    partition_by: Vec<Tokens>,
    order_by: Vec<SortKey>,
    frame: Option<Frame>,
}

#[derive(Debug, Deserialize)]
struct Frame {
    range: bool,
    start: Option<Tokens>,
    end: Option<Tokens>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SortKey {
    value: Tokens,
    descending: bool,
    nulls_first: bool,
}

impl Tokens {
    pub(super) fn term(&self, builder: Builder, input: &Relation) -> Result<Term> {
        let malformed = || error!(Internal, "an expression lacks an operand");
        let mut stack: Vec<(Term, usize)> = Vec::new();
        for token in &self.0 {
            let (term, depth) = match token {
                Token::Column(name) => (Term::column(name.as_str()), 0),
                Token::Literal(value) => (Term::literal(literal(builder.library, value)?), 0),
                Token::Text(source, values) => (text::term(source, &params(builder.library, values)?, input)?, 0),
                Token::Call(name, count) => {
                    let first = stack.len().checked_sub(*count).ok_or_else(malformed)?;
                    call(name, stack.split_off(first))
                }
                Token::Alias(name) => {
                    stack.pop().map(|(term, depth)| (term.alias(&**name), depth + 1)).ok_or_else(malformed)?
                }
                Token::Over(over) => {
                    let (term, depth) = stack.pop().ok_or_else(malformed)?;
                    (term.over(over.window(builder, input)?), depth + 1)
                }
            };
            if depth > MAX_DEPTH {
                bail!(Limit, "an expression is nested more than {MAX_DEPTH} deep; derive a column for a part of it");
            }
            stack.push((term, depth));
        }
        stack.pop().map(|(term, _)| term).ok_or_else(malformed)
    }
}

/// The call and its depth. A chain such as `a.or(b).or(c)…` grows in length rather than in depth.
fn call(name: &str, arguments: Vec<(Term, usize)>) -> (Term, usize) {
    let depth = arguments.iter().map(|(_, depth)| depth + 1).max().unwrap_or(0);
    let flat_depth =
        arguments.iter().enumerate().map(|(at, (_, depth))| depth + usize::from(at > 0)).max().unwrap_or(0);
    let mut terms: Vec<Term> = arguments.into_iter().map(|(term, _)| term).collect();
    let operator = CHAINED.into_iter().find(|&operator| operator == name && terms.len() == 2);
    let Some((first, _)) = terms.split_first().filter(|_| operator.is_some() || matches!(name, "and" | "or")) else {
        return (Term::call(name.to_owned(), terms), depth);
    };
    let continues = first.place.is_none()
        && if operator.is_some() { matches!(first.kind, Kind::Chain(..)) } else { first.arguments_of(name).is_some() };
    let mut first = terms.remove(0);
    match (&mut first.kind, operator) {
        (Kind::Chain(_, chain), Some(operator)) if continues => chain.push((operator, terms.remove(0))),
        (Kind::Call(call), None) if continues => call.arguments.append(&mut terms),
        (_, Some(operator)) => return (Term::chain(first, vec![(operator, terms.remove(0))]), depth),
        (_, None) => return (Term::call(name.to_owned(), [first].into_iter().chain(terms).collect()), depth),
    }
    (first, flat_depth)
}

impl Over {
    fn window(&self, builder: Builder, input: &Relation) -> Result<Window> {
        let edge = |offset: &Option<Tokens>| match offset.as_ref() {
            None => Ok(Edge::Unbounded),
            Some(Tokens(tokens)) if matches!(&tokens[..], [Token::Literal(value)] if value == 0) => Ok(Edge::Current),
            Some(offset) => offset.term(builder, input).map(Edge::Following),
        };
        let frame = |frame: &Frame| -> Result<WindowFrame> {
            let unit = if frame.range { FrameUnit::Range } else { FrameUnit::Rows };
            Ok(WindowFrame { unit, start: edge(&frame.start)?, end: edge(&frame.end)? })
        };
        Ok(Window {
            partition: self.partition_by.iter().map(|key| key.term(builder, input)).collect::<Result<_>>()?,
            order: self.order_by.iter().map(|key| key.order(builder, input)).collect::<Result<_>>()?,
            frame: self.frame.as_ref().map(frame).transpose()?,
        })
    }
}

impl SortKey {
    pub(super) fn order(&self, builder: Builder, input: &Relation) -> Result<Order> {
        let order = match &self.value.0[..] {
            [Token::Text(source, values)] => text::order(source, &params(builder.library, values)?, input)?,
            _ => self.value.term(builder, input)?.into(),
        };
        Ok(Order { term: order.term, descending: order.descending || self.descending, nulls_first: self.nulls_first })
    }
}
