//! Expressions as the frontends write them, before names and types are resolved.

use std::sync::Arc;

use pilaster_data::{DType, Error, Scalar};

use crate::{Literal, Var};

#[derive(Clone, Debug)]
pub struct Term {
    pub kind: Kind,
    pub place: Option<Place>,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Column(Arc<str>),
    /// A table and its column, or a column; then any struct fields.
    Path(Vec<Arc<str>>),
    /// A column of the scope that is already known, as from `*`.
    Resolved(Var),
    Literal(Literal),
    /// A parameter's value. One written as a `bare` name must not also name a column.
    Parameter {
        value: Literal,
        bare: Option<Arc<str>>,
    },
    Call(Box<Call>),
    /// `a + b - c`: binary functions applied from the left, held flat so that length costs no depth.
    Chain(Box<Term>, Vec<(&'static str, Term)>),
    Cast {
        value: Box<Term>,
        dtype: DType,
        null_on_failure: bool,
    },
    Alias(Box<Term>, Arc<str>),
    /// A query that [`Subqueries`](super::Subqueries) knows by this number.
    Subquery(usize, SubqueryUse),
}

/// A call of a library function or of one of the [`FORMS`](super::FORMS).
#[derive(Clone, Debug, Default)]
pub struct Call {
    pub name: std::borrow::Cow<'static, str>,
    pub arguments: Vec<Term>,
    pub distinct: bool,
    pub filter: Option<Term>,
    pub order: Vec<Order>,
    pub over: Option<Box<Window>>,
}

#[derive(Clone, Debug)]
pub enum SubqueryUse {
    Scalar,
    Exists,
    /// Whether the named comparison holds between the operands and some row.
    Any(&'static str, Vec<Term>),
}

#[derive(Clone, Debug)]
pub struct Order {
    pub term: Term,
    pub descending: bool,
    pub nulls_first: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Window {
    pub partition: Vec<Term>,
    pub order: Vec<Order>,
    /// By default, from the partition's start to the current row's last peer.
    pub frame: Option<WindowFrame>,
}

#[derive(Clone, Debug)]
pub struct WindowFrame {
    pub unit: FrameUnit,
    pub start: Edge,
    pub end: Edge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUnit {
    Rows,
    Range,
}

#[derive(Clone, Debug)]
pub enum Edge {
    Unbounded,
    Current,
    Preceding(Term),
    /// Outside SQL the offset may be negative.
    Following(Term),
}

/// Where a term was written, for the caret of an error.
#[derive(Clone, Debug)]
pub struct Place {
    pub text: Arc<str>,
    pub position: Position,
}

#[derive(Clone, Copy, Debug)]
pub enum Position {
    Byte(usize),
    /// Both count from 1, the column in characters.
    LineColumn(u32, u32),
}

impl Place {
    pub fn offset(&self) -> usize {
        match self.position {
            Position::Byte(offset) => offset,
            Position::LineColumn(line, column) => {
                let lines = self.text.split_inclusive('\n').take(line.saturating_sub(1) as usize);
                let start: usize = lines.map(str::len).sum();
                let within = self.text[start..].char_indices().nth(column.saturating_sub(1) as usize);
                within.map_or(self.text.len(), |(offset, _)| start + offset)
            }
        }
    }

    pub fn locate(&self, error: Error) -> Error {
        error.at(&self.text, self.offset())
    }
}

impl From<Kind> for Term {
    fn from(kind: Kind) -> Term {
        Term { kind, place: None }
    }
}

impl From<Call> for Term {
    fn from(call: Call) -> Term {
        Kind::Call(Box::new(call)).into()
    }
}

impl From<&Var> for Term {
    fn from(var: &Var) -> Term {
        Kind::Resolved(var.clone()).into()
    }
}

impl From<Term> for Order {
    fn from(term: Term) -> Order {
        Order { term, descending: false, nulls_first: false }
    }
}

impl Term {
    pub fn column(name: impl Into<Arc<str>>) -> Term {
        Kind::Column(name.into()).into()
    }

    pub fn literal(literal: Literal) -> Term {
        Kind::Literal(literal).into()
    }

    pub fn value(dtype: DType, value: Scalar) -> Term {
        Term::literal(Literal { dtype, value })
    }

    pub fn null() -> Term {
        Term::value(DType::Null, Scalar::Null)
    }

    pub fn boolean(value: bool) -> Term {
        Term::value(DType::Bool, Scalar::Bool(value))
    }

    pub fn integer(value: i64) -> Term {
        Term::value(DType::I64, Scalar::Int(value.into()))
    }

    pub fn float(value: f64) -> Term {
        Term::value(DType::F64, Scalar::Float(value))
    }

    pub fn text(value: impl Into<Arc<str>>) -> Term {
        Term::value(DType::String, Scalar::Text(value.into()))
    }

    pub fn call(name: impl Into<std::borrow::Cow<'static, str>>, arguments: Vec<Term>) -> Term {
        Call { name: name.into(), arguments, ..Call::default() }.into()
    }

    pub fn chain(first: Term, rest: Vec<(&'static str, Term)>) -> Term {
        if rest.is_empty() {
            return first;
        }
        Term { place: first.place.clone(), kind: Kind::Chain(Box::new(first), rest) }
    }

    pub fn cast(self, dtype: DType) -> Term {
        Term { place: self.place.clone(), kind: Kind::Cast { value: Box::new(self), dtype, null_on_failure: false } }
    }

    pub fn alias(self, name: impl Into<Arc<str>>) -> Term {
        Kind::Alias(Box::new(self), name.into()).into()
    }

    /// Applies the window to this call. On any other term, it applies to each aggregate and window function within
    /// that has none, and binding fails if there is no such function.
    pub fn over(self, window: Window) -> Term {
        Call { name: "over".into(), arguments: vec![self], over: Some(Box::new(window)), ..Call::default() }.into()
    }

    pub fn at(mut self, place: Option<Place>) -> Term {
        self.place = place;
        self
    }

    pub fn locate(&self, error: Error) -> Error {
        match &self.place {
            Some(place) => place.locate(error),
            None => error,
        }
    }

    pub fn unaliased(&self) -> &Term {
        if let Kind::Alias(inner, _) = &self.kind { inner.unaliased() } else { self }
    }

    /// The terms directly within, leaving out a subquery's own.
    pub fn children(&self) -> Vec<&Term> {
        match &self.kind {
            Kind::Call(call) => {
                let windows = call.over.iter();
                let keys = call.order.iter().chain(windows.clone().flat_map(|window| &window.order));
                let partition = windows.flat_map(|window| &window.partition);
                call.arguments.iter().chain(&call.filter).chain(partition).chain(keys.map(|key| &key.term)).collect()
            }
            Kind::Chain(first, rest) => [&**first].into_iter().chain(rest.iter().map(|(_, term)| term)).collect(),
            Kind::Cast { value, .. } | Kind::Alias(value, _) => vec![value],
            Kind::Subquery(_, SubqueryUse::Any(_, operands)) => operands.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Whether the test holds for this term or any within it.
    pub fn any(&self, test: &impl Fn(&Term) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// The call of this name, if the term is one without modifiers.
    pub fn arguments_of(&self, name: &str) -> Option<&[Term]> {
        match &self.kind {
            Kind::Call(call) if call.name == name && call.is_plain() => Some(&call.arguments),
            _ => None,
        }
    }

    /// The leftmost column that it names.
    pub(super) fn first_column(&self) -> Option<&Arc<str>> {
        match &self.kind {
            Kind::Column(name) => Some(name),
            Kind::Path(names) => names.last(),
            Kind::Resolved(var) => Some(&var.name),
            Kind::Call(call) => call.arguments.iter().find_map(Term::first_column),
            _ => self.children().into_iter().find_map(Term::first_column),
        }
    }
}

impl Call {
    pub(super) fn is_plain(&self) -> bool {
        !self.distinct && self.filter.is_none() && self.order.is_empty() && self.over.is_none()
    }
}
