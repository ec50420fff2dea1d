//! Replaces columns with the expressions that define them.

use hashbrown::HashMap;

use crate::{Expr, Var};

/// How many nodes inlining may add. Without a bound, a chain of columns that each read the last twice would explode.
pub(super) const ALLOWED_GROWTH: usize = 256;

#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub nodes: usize,
    pub depth: usize,
}

pub(super) struct Definitions<'a>(HashMap<u64, (&'a Expr, Extent)>);

impl<'a> Definitions<'a> {
    pub fn new(columns: &'a [(Var, Expr)]) -> Definitions<'a> {
        Definitions(columns.iter().map(|(var, expr)| (var.id, (expr, extent(expr, &|_| None)))).collect())
    }

    pub fn nodes(&self) -> usize {
        self.0.values().map(|(_, extent)| extent.nodes).sum()
    }

    pub fn cover(&self, expr: &Expr) -> bool {
        !expr.reads(&|var| !self.0.contains_key(&var.id))
    }

    pub fn inline(&self, expr: &mut Expr) {
        expr.substitute(&|var| self.0.get(&var.id).map(|&(definition, _)| definition.clone()));
    }

    /// The nodes that inlining would add to the expression, and the depth that it would have.
    pub fn growth(&self, expr: &Expr) -> Extent {
        let after = extent(expr, &|var| self.0.get(&var.id).map(|&(_, extent)| extent));
        Extent { nodes: after.nodes - extent(expr, &|_| None).nodes, depth: after.depth }
    }
}

fn extent(expr: &Expr, of_column: &impl Fn(&Var) -> Option<Extent>) -> Extent {
    expr.as_column().and_then(of_column).unwrap_or_else(|| {
        expr.children().iter().map(|child| extent(child, of_column)).fold(
            Extent { nodes: 1, depth: 1 },
            |all, child| Extent { nodes: all.nodes + child.nodes, depth: all.depth.max(child.depth + 1) },
        )
    })
}
