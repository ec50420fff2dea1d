//! Common table expressions. Each reference starts as a read of a shared plan, and a lone one is then inlined.

use std::sync::Arc;

use pilaster_data::{Result, bail};
use pilaster_plan::builder::{Outer, Relation, find_name};
use pilaster_plan::{Expr, Plan, SharedId, Var};
use sqlparser::ast;

use super::from::column_names;
use super::planner::{Planner, refuse, renamed, with_distinct_names};

pub(super) struct Named {
    pub name: Arc<str>,
    id: SharedId,
    columns: Vec<Var>,
    /// `None` within a recursive step, where the name means the previous round.
    plan: Option<Plan>,
    materialized: bool,
}

impl Named {
    pub fn new(name: &str, plan: Plan) -> Named {
        Named {
            name: name.into(),
            id: SharedId::fresh(),
            columns: plan.output(),
            plan: Some(plan),
            materialized: false,
        }
    }
}

fn reads_of<'p>(id: SharedId, plan: &'p mut Plan, found: &mut Vec<&'p mut Plan>) {
    if matches!(plan, Plan::Read { id: read, .. } if *read == id) {
        found.push(plan);
    } else {
        plan.inputs_mut().for_each(|input| reads_of(id, input, found));
    }
}

impl<'q> Planner<'q> {
    pub fn read_named(&self, name: &str) -> Result<Option<Relation>> {
        let named = self.named.borrow();
        for candidate in named.iter().rev() {
            if find_name("table", name, [(&*candidate.name, ())].into_iter())?.is_some() {
                let columns = candidate.columns.iter().map(Var::renewed).zip(0..).collect();
                return Ok(Some(Relation::new(Plan::Read { id: candidate.id, columns })));
            }
        }
        Ok(None)
    }

    pub fn open_names(&self, with: &'q ast::With, outer: Option<&Outer>) -> Result<()> {
        let ast::With { with_token: _, recursive, cte_tables } = with;
        let first = self.named.borrow().len();
        for ast::Cte { alias, query, from, materialized, closing_paren_token: _ } in cte_tables {
            refuse(&[(from.is_some(), "FROM after a common table expression")])?;
            let name = &alias.name.value;
            if self.named.borrow()[first..].iter().any(|known| known.name.eq_ignore_ascii_case(name)) {
                let error = pilaster_data::error!(Syntax, "WITH defines \"{name}\" twice");
                return Err(self.locate(error, alias.name.span));
            }
            if self.named.borrow().len() > 10 * pilaster_data::MAX_DEPTH {
                bail!(Limit, "a query has too many common table expressions");
            }
            let columns = column_names(alias)?;
            let plan = match &*query.body {
                ast::SetExpr::SetOperation { op: ast::SetOperator::Union, .. } if *recursive => {
                    self.recursive(name, &columns, query, outer)?
                }
                _ => with_distinct_names(renamed(self.query(query, outer)?, None, &columns)?).finish(),
            };
            let materialized = matches!(materialized, Some(ast::CteAsMaterialized::Materialized));
            self.named.borrow_mut().push(Named { materialized, ..Named::new(name, plan) });
        }
        Ok(())
    }

    /// Takes the names from position `first` out of reach, and puts their plans where they are read.
    pub fn close_names(&self, first: usize, mut body: Relation) -> Relation {
        for Named { id, columns: values, plan, materialized, .. } in self.named.borrow_mut().drain(first..).rev() {
            let mut reads = Vec::new();
            reads_of(id, &mut body.plan, &mut reads);
            let Some(value) = plan.map(Box::new).filter(|_| !reads.is_empty()) else { continue };
            if let ([read], false) = (&mut reads[..], materialized)
                && let Plan::Read { columns, .. } = read
            {
                let columns = columns.drain(..).map(|(var, position)| (var, Expr::from(&values[position]))).collect();
                **read = Plan::Project { input: value, columns };
            } else {
                body = body.map_plan(|body| Plan::With { id, value, body });
            }
        }
        body
    }

    /// A union whose last branch may read the rows of the previous round.
    fn recursive(&self, name: &str, names: &[Arc<str>], query: &'q ast::Query, outer: Option<&Outer>) -> Result<Plan> {
        let ast::SetExpr::SetOperation { left, set_quantifier, right, .. } = &*query.body else { unreachable!() };
        let first = self.named.borrow().len();
        if let Some(with) = &query.with {
            self.open_names(with, outer)?;
        }
        let seed = with_distinct_names(renamed(self.body(left, outer)?, None, names)?).finish();
        let (id, columns): (_, Vec<Var>) = (SharedId::fresh(), seed.output().iter().map(Var::renewed).collect());
        let round = Named { name: name.into(), id, columns: columns.clone(), plan: None, materialized: false };
        self.named.borrow_mut().push(round);
        let mut step = self.body(right, outer)?;
        let mut reads = Vec::new();
        reads_of(id, &mut step.plan, &mut reads);
        if reads.is_empty() {
            self.named.borrow_mut().truncate(first);
            return Ok(with_distinct_names(renamed(self.query(query, outer)?, None, names)?).finish());
        }
        super::query::refuse_extensions(query)?;
        let sorts = query.order_by.is_some() || query.limit_clause.is_some() || query.fetch.is_some();
        let (all, by_name) = super::query::quantifier(set_quantifier);
        refuse(&[(sorts, "ORDER BY or LIMIT on a recursive query"), (by_name, "BY NAME in a recursive query")])?;
        let vars = step.vars();
        if vars.len() != columns.len() {
            bail!(Type, "the two parts of \"{name}\" give {} and {} columns", columns.len(), vars.len());
        }
        let builder = self.builder(outer);
        let cast = |(var, column): (&Var, &Var)| Ok((column.renewed(), builder.cast(var.into(), &column.dtype)?));
        let casts = vars.iter().zip(&columns).map(cast).collect::<Result<_>>()?;
        let step = Box::new(Plan::Project { input: Box::new(step.plan), columns: casts });
        let plan = Plan::Recursive { id, seed: Box::new(seed), step, distinct: !all, columns };
        Ok(self.close_names(first, Relation::new(plan)).finish())
    }
}
