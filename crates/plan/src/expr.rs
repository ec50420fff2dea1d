//! Expressions whose names and types are resolved.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pilaster_data::function::{BoundAggregate, BoundScalar, BoundWindow, Comparison, Role};
use pilaster_data::{DType, Scalar};

/// One column of a plan. Its identity is its `id`, so rules can move expressions without renumbering them.
#[derive(Clone, Debug)]
pub struct Var {
    pub id: u64,
    /// For results and `explain()`.
    pub name: Arc<str>,
    pub dtype: DType,
}

impl Var {
    pub fn new(name: impl Into<Arc<str>>, dtype: DType) -> Var {
        Var { id: fresh_id(), name: name.into(), dtype }
    }

    /// A different column with the same name and type.
    pub fn renewed(&self) -> Var {
        Var::new(self.name.clone(), self.dtype.clone())
    }
}

pub(crate) fn fresh_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

impl PartialEq for Var {
    fn eq(&self, other: &Var) -> bool {
        self.id == other.id
    }
}

impl Eq for Var {}

impl Hash for Var {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.id.hash(state);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Literal {
    pub dtype: DType,
    pub value: Scalar,
}

/// An error is raised only by a row that consumes the value: a later term of `And`, `Or`, `Case` or `Coalesce` never
/// raises one on a row that an earlier term has decided.
#[derive(Clone, Debug)]
pub enum Expr {
    Column(Var),
    Literal(Literal),
    /// The arguments have exactly the function's input types.
    Call(Arc<BoundScalar>, Vec<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    /// Conditions and results in turn, then the result for all other rows. The results have one type.
    Case(Vec<Expr>),
    /// Terms of one type.
    Coalesce(Vec<Expr>),
}

impl Expr {
    pub fn literal(dtype: DType, value: Scalar) -> Expr {
        Expr::Literal(Literal { dtype, value })
    }

    pub fn boolean(value: bool) -> Expr {
        Expr::literal(DType::Bool, Scalar::Bool(value))
    }

    pub fn dtype(&self) -> &DType {
        match self {
            Expr::Column(var) => &var.dtype,
            Expr::Literal(literal) => &literal.dtype,
            Expr::Call(function, _) => &function.output,
            Expr::And(_) | Expr::Or(_) => &DType::Bool,
            Expr::Case(terms) | Expr::Coalesce(terms) => terms[terms.len() - 1].dtype(),
        }
    }

    pub fn children(&self) -> &[Expr] {
        match self {
            Expr::Column(_) | Expr::Literal(_) => &[],
            Expr::Call(_, terms) | Expr::And(terms) | Expr::Or(terms) | Expr::Case(terms) | Expr::Coalesce(terms) => {
                terms
            }
        }
    }

    pub fn children_mut(&mut self) -> &mut [Expr] {
        match self {
            Expr::Column(_) | Expr::Literal(_) => &mut [],
            Expr::Call(_, terms) | Expr::And(terms) | Expr::Or(terms) | Expr::Case(terms) | Expr::Coalesce(terms) => {
                terms
            }
        }
    }

    pub fn as_column(&self) -> Option<&Var> {
        if let Expr::Column(var) = self { Some(var) } else { None }
    }

    pub fn as_literal(&self) -> Option<&Scalar> {
        if let Expr::Literal(literal) = self { Some(&literal.value) } else { None }
    }

    pub fn as_comparison(&self) -> Option<(Comparison, &Expr, &Expr)> {
        match self {
            Expr::Call(function, arguments) => match (function.role, &arguments[..]) {
                (Role::Compare(comparison), [left, right]) => Some((comparison, left, right)),
                _ => None,
            },
            _ => None,
        }
    }

    /// The terms of an `And`, or else the expression itself.
    pub fn conjuncts(&self) -> &[Expr] {
        if let Expr::And(terms) = self { terms } else { std::slice::from_ref(self) }
    }

    pub fn for_each_var<'a>(&'a self, visit: &mut impl FnMut(&'a Var)) {
        match self {
            Expr::Column(var) => visit(var),
            _ => self.children().iter().for_each(|child| child.for_each_var(visit)),
        }
    }

    pub fn can_fail(&self) -> bool {
        matches!(self, Expr::Call(function, _) if function.can_fail) || self.children().iter().any(Expr::can_fail)
    }
}

impl From<&Var> for Expr {
    fn from(var: &Var) -> Expr {
        Expr::Column(var.clone())
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Expr) -> bool {
        let same_head = match (self, other) {
            (Expr::Column(a), Expr::Column(b)) => a == b,
            (Expr::Literal(a), Expr::Literal(b)) => a == b,
            (Expr::Call(a, _), Expr::Call(b, _)) => a.name == b.name && a.output == b.output,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        };
        same_head && self.children() == other.children()
    }
}

impl Eq for Expr {}

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Expr::Column(var) => var.hash(state),
            Expr::Literal(literal) => literal.hash(state),
            Expr::Call(function, _) => function.name.hash(state),
            _ => std::mem::discriminant(self).hash(state),
        }
        self.children().hash(state);
    }
}

/// A column to sort by. The builder projects an expression into one first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SortKey {
    pub var: Var,
    pub descending: bool,
    pub nulls_first: bool,
}

/// `DISTINCT` and `ORDER BY` inside an aggregate are spelled with other nodes, so there is no field for them.
#[derive(Clone, Debug)]
pub struct AggregateCall {
    pub function: Arc<BoundAggregate>,
    pub arguments: Vec<Expr>,
    /// Only rows where this holds are taken, and only they evaluate the arguments.
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug)]
pub enum WindowFunction {
    Window(Arc<BoundWindow>),
    Aggregate(Arc<BoundAggregate>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FrameBound {
    Unbounded,
    /// This many rows after the current one, or before it if negative.
    Rows(i64),
    /// The edge of the run of rows whose order keys equal the current row's.
    Peers,
    /// The edge of the rows whose one order key reaches this column, which holds the key moved by the offset and has
    /// the key's type.
    Value(Var),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub start: FrameBound,
    pub end: FrameBound,
}

#[derive(Clone, Debug)]
pub struct WindowCall {
    pub function: WindowFunction,
    pub arguments: Vec<Var>,
    /// A boolean column: an aggregate takes only the rows where it holds.
    pub filter: Option<Var>,
    pub frame: Frame,
}
