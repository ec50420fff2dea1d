//! Ways to visit and change the parts of a plan or an expression.

use hashbrown::HashMap;
use pilaster_data::{DType, Result, Scalar};

use crate::{Expr, FrameBound, JoinKind, Plan, Var};

/// A place where a node reads columns.
pub(crate) enum Use<'a> {
    Expr(&'a mut Expr),
    Var(&'a mut Var),
}

impl Expr {
    pub(crate) fn take(&mut self) -> Expr {
        std::mem::replace(self, Expr::literal(DType::Null, Scalar::Null))
    }

    /// The conjunction of the terms, if there are any.
    pub(crate) fn all(mut terms: Vec<Expr>) -> Option<Expr> {
        if terms.len() > 1 { Some(Expr::And(terms)) } else { terms.pop() }
    }

    pub(crate) fn into_conjuncts(self) -> Vec<Expr> {
        match self {
            Expr::And(terms) if terms.iter().any(|term| matches!(term, Expr::And(_))) => {
                terms.into_iter().flat_map(Expr::into_conjuncts).collect()
            }
            Expr::And(terms) => terms,
            term => vec![term],
        }
    }

    pub(crate) fn reads(&self, test: &impl Fn(&Var) -> bool) -> bool {
        match self {
            Expr::Column(var) => test(var),
            _ => self.children().iter().any(|child| child.reads(test)),
        }
    }

    /// Replaces each column for which `replacement` has an expression.
    pub(crate) fn substitute(&mut self, replacement: &impl Fn(&Var) -> Option<Expr>) {
        match self {
            Expr::Column(var) => {
                if let Some(expr) = replacement(var) {
                    *self = expr;
                }
            }
            _ => self.children_mut().iter_mut().for_each(|child| child.substitute(replacement)),
        }
    }
}

impl Plan {
    pub(crate) fn empty(columns: Vec<Var>) -> Plan {
        Plan::Values { columns, rows: Vec::new() }
    }

    pub(crate) fn take(&mut self) -> Plan {
        std::mem::replace(self, Plan::empty(Vec::new()))
    }

    pub(crate) fn filtered(self, conjuncts: Vec<Expr>) -> Plan {
        match Expr::all(conjuncts) {
            Some(predicate) => Plan::Filter { input: Box::new(self), predicate },
            None => self,
        }
    }

    pub(crate) fn projected(self, columns: Vec<(Var, Expr)>) -> Plan {
        Plan::Project { input: Box::new(self), columns }
    }

    /// The plan's columns, then these.
    pub(crate) fn extended(self, added: Vec<(Var, Expr)>) -> Plan {
        let columns = passed_through(&self.output()).chain(added).collect();
        self.projected(columns)
    }

    /// The plan with exactly these of its columns.
    pub(crate) fn narrowed(self, output: &[Var]) -> Plan {
        if self.output() == output { self } else { self.projected(passed_through(output).collect()) }
    }

    pub fn inputs(&self) -> Vec<&Plan> {
        match self {
            Plan::Scan { .. } | Plan::Values { .. } | Plan::Read { .. } => Vec::new(),
            Plan::Filter { input, .. }
            | Plan::Project { input, .. }
            | Plan::Aggregate { input, .. }
            | Plan::Distinct { input, .. }
            | Plan::Sort { input, .. }
            | Plan::Limit { input, .. }
            | Plan::Tail { input, .. }
            | Plan::Window { input, .. }
            | Plan::TopPerGroup { input, .. }
            | Plan::Explode { input, .. }
            | Plan::Position { input, .. } => vec![input],
            Plan::Union { inputs, .. } => inputs.iter().collect(),
            Plan::Graph(run) => run.inputs.iter().collect(),
            Plan::Triangle(triangle) => triangle.sides.iter().collect(),
            Plan::Join(join) => vec![&join.left, &join.right],
            Plan::AsofJoin { left, right, .. }
            | Plan::With { value: left, body: right, .. }
            | Plan::Recursive { seed: left, step: right, .. } => vec![left, right],
        }
    }

    pub fn inputs_mut(&mut self) -> impl Iterator<Item = &mut Plan> {
        let (first, second): (&mut [Plan], Option<&mut Plan>) = match self {
            Plan::Scan { .. } | Plan::Values { .. } | Plan::Read { .. } => (&mut [], None),
            Plan::Filter { input, .. }
            | Plan::Project { input, .. }
            | Plan::Aggregate { input, .. }
            | Plan::Distinct { input, .. }
            | Plan::Sort { input, .. }
            | Plan::Limit { input, .. }
            | Plan::Tail { input, .. }
            | Plan::Window { input, .. }
            | Plan::TopPerGroup { input, .. }
            | Plan::Explode { input, .. }
            | Plan::Position { input, .. } => (&mut [], Some(input)),
            Plan::Union { inputs, .. } => (inputs, None),
            Plan::Graph(run) => (&mut run.inputs, None),
            Plan::Triangle(triangle) => (&mut triangle.sides, None),
            Plan::Join(join) => (std::slice::from_mut(&mut join.left), Some(&mut join.right)),
            Plan::AsofJoin { left, right, .. }
            | Plan::With { value: left, body: right, .. }
            | Plan::Recursive { seed: left, step: right, .. } => (std::slice::from_mut(&mut **left), Some(right)),
        };
        first.iter_mut().chain(second)
    }

    /// Visits every node after its inputs.
    pub(crate) fn walk_up(&mut self, visit: &mut dyn FnMut(&mut Plan)) {
        self.inputs_mut().for_each(|input| input.walk_up(visit));
        visit(self);
    }

    pub(crate) fn try_walk_up(&mut self, visit: &mut dyn FnMut(&mut Plan) -> Result<()>) -> Result<()> {
        self.inputs_mut().try_for_each(|input| input.try_walk_up(visit))?;
        visit(self)
    }

    /// Visits every node, then the inputs that the visit leaves it with.
    pub(crate) fn walk_down(&mut self, visit: &mut dyn FnMut(&mut Plan)) {
        visit(self);
        self.inputs_mut().for_each(|input| input.walk_down(visit));
    }

    /// Visits the places where this node, apart from its inputs, reads columns.
    pub(crate) fn for_each_use(&mut self, visit: &mut dyn FnMut(Use)) {
        fn exprs<'a>(visit: &mut dyn FnMut(Use), exprs: impl IntoIterator<Item = &'a mut Expr>) {
            exprs.into_iter().for_each(|expr| visit(Use::Expr(expr)));
        }
        fn vars<'a>(visit: &mut dyn FnMut(Use), vars: impl IntoIterator<Item = &'a mut Var>) {
            vars.into_iter().for_each(|var| visit(Use::Var(var)));
        }
        match self {
            Plan::Values { rows, .. } => exprs(visit, rows.iter_mut().flatten()),
            Plan::Filter { predicate, .. } => visit(Use::Expr(predicate)),
            Plan::Project { columns, .. } => exprs(visit, columns.iter_mut().map(|(_, expr)| expr)),
            Plan::Aggregate { keys, aggregates, .. } => {
                exprs(visit, keys.iter_mut().map(|(_, expr)| expr));
                for (_, call) in aggregates {
                    exprs(visit, call.arguments.iter_mut().chain(&mut call.filter));
                }
            }
            Plan::Distinct { keys, .. } => vars(visit, keys),
            Plan::Sort { keys, .. } => vars(visit, keys.iter_mut().map(|key| &mut key.var)),
            Plan::Join(join) => {
                exprs(visit, join.keys.iter_mut().flat_map(|key| [&mut key.left, &mut key.right]));
                exprs(visit, &mut join.condition);
                if let JoinKind::Mark { test, .. } = &mut join.kind {
                    exprs(visit, test);
                }
            }
            Plan::AsofJoin { keys, left_on, right_on, accept, .. } => {
                vars(visit, keys.iter_mut().flat_map(|(left, right)| [left, right]).chain([left_on, right_on]));
                exprs(visit, accept);
            }
            Plan::Window { partition, order, calls, .. } => {
                vars(visit, partition.iter_mut().chain(order.iter_mut().map(|key| &mut key.var)));
                for (_, call) in calls {
                    vars(visit, call.arguments.iter_mut().chain(&mut call.filter));
                    for bound in [&mut call.frame.start, &mut call.frame.end] {
                        if let FrameBound::Value(var) = bound {
                            visit(Use::Var(var));
                        }
                    }
                }
            }
            Plan::TopPerGroup { partition, order, .. } => {
                vars(visit, partition.iter_mut().chain(order.iter_mut().map(|key| &mut key.var)));
            }
            Plan::Triangle(triangle) => {
                exprs(visit, triangle.corners.iter_mut().flatten().flat_map(|key| [&mut key.left, &mut key.right]));
            }
            Plan::Explode { list, .. } => visit(Use::Var(list)),
            Plan::Scan { .. }
            | Plan::Limit { .. }
            | Plan::Tail { .. }
            | Plan::Union { .. }
            | Plan::Position { .. }
            | Plan::Graph(_)
            | Plan::With { .. }
            | Plan::Read { .. }
            | Plan::Recursive { .. } => {}
        }
    }

    pub(crate) fn for_each_expr(&mut self, visit: &mut dyn FnMut(&mut Expr)) {
        self.for_each_use(&mut |place| {
            if let Use::Expr(expr) = place {
                visit(expr);
            }
        });
    }

    pub(crate) fn for_each_var_read(&mut self, mut visit: &mut dyn FnMut(&Var)) {
        self.for_each_use(&mut |place| match place {
            Use::Expr(expr) => expr.for_each_var(&mut visit),
            Use::Var(var) => visit(var),
        });
    }

    /// Makes this node read each column's replacement instead.
    pub(crate) fn rename_reads(&mut self, renamed: &HashMap<u64, Var>) {
        self.for_each_use(&mut |place| match place {
            Use::Expr(expr) => expr.substitute(&|var| renamed.get(&var.id).map(Expr::from)),
            Use::Var(var) => {
                if let Some(replacement) = renamed.get(&var.id) {
                    *var = replacement.clone();
                }
            }
        });
    }
}

/// Columns of a projection that hand these on unchanged.
pub(crate) fn passed_through(vars: &[Var]) -> impl Iterator<Item = (Var, Expr)> {
    vars.iter().map(|var| (var.clone(), var.into()))
}
