//! Subqueries, each of which becomes a join whose right side may read the left side's columns.

use pilaster_data::{DType, Result, bail, error};

use super::binder::Step;
use super::{Binder, Kind, Outer, SubqueryUse, Term};
use crate::{Expr, Join, JoinKind, Plan, Var};

/// Plans the queries that [`Kind::Subquery`] terms stand for.
pub trait Subqueries {
    fn plan(&self, number: usize, outer: &Outer) -> Result<Plan>;
}

/// The right side of a join that is yet to be made.
pub(super) struct Attachment {
    kind: JoinKind,
    plan: Plan,
    condition: Option<Expr>,
    /// The columns of the left side that `plan` reads.
    correlated: Vec<Var>,
}

impl Attachment {
    pub fn join(self, left: Plan) -> Plan {
        // SQL promises no order, but users expect a sorted subquery to stay sorted under a test or an added column.
        let ordered = is_sorted(&left);
        Plan::Join(Box::new(Join { ordered, ..Join::new(self.kind, left, self.plan, self.condition) }))
    }

    /// Whether it reads any of these columns.
    pub fn reads(&self, columns: &[Var]) -> bool {
        let test = if let JoinKind::Mark { test, .. } = &self.kind { test.as_ref() } else { None };
        let mut found = self.correlated.iter().any(|var| columns.contains(var));
        test.into_iter().chain(&self.condition).for_each(|e| e.for_each_var(&mut |var| found |= columns.contains(var)));
        found
    }
}

fn is_sorted(plan: &Plan) -> bool {
    match plan {
        Plan::Sort { .. } => true,
        Plan::Join(join) => join.ordered,
        Plan::Project { input, .. } | Plan::Filter { input, .. } | Plan::Limit { input, .. } => is_sorted(input),
        _ => false,
    }
}

fn has_one_row_at_most(plan: &Plan) -> bool {
    match plan {
        Plan::Aggregate { keys, .. } if keys.is_empty() => true,
        Plan::Limit { limit: Some(..=1), .. } => true,
        Plan::Values { rows, .. } => rows.len() <= 1,
        Plan::Project { input, .. } | Plan::Filter { input, .. } | Plan::With { body: input, .. } => {
            has_one_row_at_most(input)
        }
        _ => false,
    }
}

pub(super) fn has_subquery(term: &Term) -> bool {
    term.any(&|term| matches!(term.kind, Kind::Subquery(..)))
}

fn conjuncts<'t>(term: &'t Term, found: &mut Vec<&'t Term>) {
    match term.arguments_of("and") {
        Some(terms) => terms.iter().for_each(|term| conjuncts(term, found)),
        None => found.push(term),
    }
}

impl Binder<'_> {
    /// Keeps the rows, or groups, where the condition holds.
    pub fn filter(&mut self, condition: &Term) -> Result<()> {
        if !self.builder.is_sql() || !has_subquery(condition) || self.windowless.is_none() {
            let predicate = self.condition(condition)?;
            return self.push_filter(vec![predicate]);
        }
        // A subquery sees only rows that pass the terms before it, and the later ones that cannot fail.
        let mut terms = Vec::new();
        conjuncts(condition, &mut terms);
        let (mut early, mut late) = (Vec::new(), Vec::new());
        for term in terms {
            match if has_subquery(term) { None } else { Some(self.condition(term)?) } {
                Some(plain) if late.is_empty() || !plain.can_fail() => early.push(plain),
                plain => late.push((term, plain)),
            }
        }
        self.push_filter(early)?;
        for (term, plain) in late {
            let (positive, inner) = match term.arguments_of("not") {
                Some([inner]) => (false, inner),
                _ => (true, term),
            };
            match (&inner.kind, positive) {
                (Kind::Subquery(number, usage @ SubqueryUse::Exists), _)
                | (Kind::Subquery(number, usage @ SubqueryUse::Any(..)), true) => {
                    let mut attachment = self.attachment(*number, usage).map_err(|error| inner.locate(error))?;
                    attachment.kind = if positive { JoinKind::Semi } else { JoinKind::Anti };
                    self.steps().push(Step::Attach(Box::new(attachment)));
                }
                _ => {
                    let predicate = plain.map_or_else(|| self.condition(term), Ok)?;
                    self.push_filter(vec![predicate])?;
                }
            }
        }
        Ok(())
    }

    fn push_filter(&mut self, conditions: Vec<Expr>) -> Result<()> {
        let predicate = self.builder.all(conditions)?;
        self.steps().extend(predicate.map(Step::Filter));
        Ok(())
    }

    pub(super) fn subquery(&mut self, number: usize, usage: &SubqueryUse) -> Result<Expr> {
        if let Some((_, key)) = self.key_subqueries.iter().find(|(known, _)| *known == number && self.is_over_groups())
        {
            return Ok(key.clone());
        }
        let mut attachment = self.attachment(number, usage)?;
        let result = match usage {
            SubqueryUse::Scalar => attachment.plan.output().remove(0),
            _ => {
                let mark = Var::new("found", DType::Bool);
                attachment.kind = JoinKind::Mark { mark: mark.clone(), test: attachment.condition.take() };
                mark
            }
        };
        if self.grouping.is_none() && self.windowless == Some(super::aggregate::KEYS) {
            self.named.insert(result.clone(), None);
            self.key_subqueries.push((number, Expr::from(&result)));
        }
        self.steps().push(Step::Attach(Box::new(attachment)));
        Ok(Expr::Column(result))
    }

    /// A single join, with the comparison of an `IN` or `ANY` as its condition.
    fn attachment(&mut self, number: usize, usage: &SubqueryUse) -> Result<Attachment> {
        let sql = self.builder.sql.ok_or_else(|| error!(Internal, "only SQL has subqueries"))?;
        let keys = self.grouping.as_ref().filter(|_| !self.in_aggregate).map(|grouping| &grouping.keys[..]);
        let outer = Outer { keys, ..Outer::new(self.scope, self.builder.outer) };
        let plan = sql.plan(number, &outer)?;
        let correlated = outer.read.into_inner();
        let columns = plan.output();
        let wanted = match usage {
            SubqueryUse::Scalar => 1,
            SubqueryUse::Exists => columns.len(),
            SubqueryUse::Any(_, operands) => operands.len(),
        };
        if columns.len() != wanted {
            bail!(Type, "this subquery gives {} columns, but must give {wanted}", columns.len());
        }
        let mut condition = None;
        if let SubqueryUse::Any(comparison, operands) = usage {
            let mut tests = Vec::new();
            for (operand, column) in operands.iter().zip(&columns) {
                let operand = self.value(operand)?;
                tests.push(self.builder.call(comparison, vec![operand, column.into()])?);
            }
            condition = Some(self.builder.call("and", tests)?);
        }
        Ok(Attachment { kind: JoinKind::Single, plan, condition, correlated })
    }

    /// Limits the steps of an argument, which start at `from`, to the rows that the `earlier` arguments leave
    /// undecided. No other row can then be blamed for an error, such as a scalar subquery's second match.
    pub(super) fn guard_subqueries(&mut self, from: usize, function: &str, earlier: &[Expr]) -> Result<()> {
        let can_raise = |step: &Step| match step {
            Step::Attach(join) => join.kind == JoinKind::Single && !has_one_row_at_most(&join.plan),
            Step::Define(_, value) => value.can_fail(),
            _ => false,
        };
        if earlier.is_empty() || !self.steps()[from..].iter().any(can_raise) {
            return Ok(());
        }
        let builder = self.builder;
        let is_not = |value: &Expr, truth: bool| {
            let same = builder.call("same", vec![builder.condition(value.clone())?, Expr::boolean(truth)])?;
            builder.call("not", vec![same])
        };
        let guards = earlier.iter().enumerate().filter_map(|(index, value)| match function {
            "and" => Some(is_not(value, false)),
            "or" => Some(is_not(value, true)),
            "coalesce" | "fillNull" => Some(builder.call("isNull", vec![value.clone()])),
            "when" if index % 2 == 1 => None,
            "when" if index + 1 == earlier.len() => Some(builder.condition(value.clone())),
            "when" => Some(is_not(value, true)),
            _ => None,
        });
        let Some(guard) = builder.all(guards.collect::<Result<_>>()?)? else { return Ok(()) };
        let guard = self.lift(guard)?;
        for step in self.steps()[from..].iter_mut().filter(|step| can_raise(step)) {
            if let Step::Attach(join) = step {
                join.condition = builder.all([guard.clone()].into_iter().chain(join.condition.take()).collect())?;
            } else if let Step::Define(_, value) = step {
                *value = builder.call("when", vec![guard.clone(), std::mem::replace(value, Expr::boolean(false))])?;
            }
        }
        Ok(())
    }

    /// Joins each subquery of a join condition to the side whose columns it reads.
    pub(super) fn finish_sides(self, mut left: Plan, mut right: Plan) -> Result<(Plan, Plan)> {
        for step in self.row_steps {
            let attachment = match step {
                Step::Attach(attachment) => attachment,
                Step::Define(..) => bail!(Limit, "a join condition is too long; compute parts of it as columns first"),
                _ => bail!(Syntax, "a join condition cannot hold a window"),
            };
            if !attachment.reads(&right.output()) {
                left = attachment.join(left);
            } else if !attachment.reads(&left.output()) {
                right = attachment.join(right);
            } else {
                bail!(Unsupported, "a subquery in the condition of an outer join can read only one of its sides");
            }
        }
        Ok((left, right))
    }
}
