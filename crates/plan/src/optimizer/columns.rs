//! Sets of columns, and which of them an expression reads.

use hashbrown::HashSet;

use crate::{Expr, Plan, Var};

#[derive(Clone, Default)]
pub(super) struct Columns(HashSet<u64>);

impl Columns {
    pub fn of(plan: &Plan) -> Columns {
        plan.output().iter().collect()
    }

    pub fn has(&self, var: &Var) -> bool {
        self.0.contains(&var.id)
    }

    /// Whether it was new.
    pub fn insert(&mut self, var: &Var) -> bool {
        self.0.insert(var.id)
    }

    /// Whether it was there.
    pub fn remove(&mut self, var: &Var) -> bool {
        self.0.remove(&var.id)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether the expression reads any of these.
    pub fn feed(&self, expr: &Expr) -> bool {
        expr.reads(&|var| self.has(var))
    }

    /// Whether the expression reads no others.
    pub fn cover(&self, expr: &Expr) -> bool {
        !expr.reads(&|var| !self.has(var))
    }
}

impl<'a> FromIterator<&'a Var> for Columns {
    fn from_iter<I: IntoIterator<Item = &'a Var>>(vars: I) -> Columns {
        Columns(vars.into_iter().map(|var| var.id).collect())
    }
}
