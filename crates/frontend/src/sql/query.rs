//! Whole queries: WITH, set operations, VALUES, and the order and limit around them.

use pilaster_data::{DType, Result, Scalar, Table, bail, error};
use pilaster_plan::builder::{Binder, Builder, Order, Outer, Relation, Scope, Term};
use pilaster_plan::{Expr, JoinKind, Plan, Var};
use sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier};

use super::planner::{Planner, refuse, unsupported};

pub(super) fn refuse_extensions(query: &ast::Query) -> Result<()> {
    let ast::Query {
        with: _,
        body: _,
        order_by: _,
        limit_clause: _,
        fetch: _,
        locks,
        for_clause,
        settings,
        format_clause,
        pipe_operators,
    } = query;
    refuse(&[
        (!locks.is_empty() || for_clause.is_some(), "a FOR clause"),
        (settings.is_some() || format_clause.is_some(), "SETTINGS or FORMAT"),
        (!pipe_operators.is_empty(), "a pipe operator"),
    ])
}

/// Whether repeats are kept, and whether columns match by name.
pub(super) fn quantifier(quantifier: &SetQuantifier) -> (bool, bool) {
    match quantifier {
        SetQuantifier::All => (true, false),
        SetQuantifier::Distinct | SetQuantifier::None => (false, false),
        SetQuantifier::AllByName => (true, true),
        SetQuantifier::ByName | SetQuantifier::DistinctByName => (false, true),
    }
}

pub(super) fn directed(term: Term, options: &ast::OrderByOptions) -> Result<Order> {
    let ast::OrderByOptions { sort, nulls_first } = options;
    refuse(&[(matches!(sort, Some(ast::OrderBySort::Using(_))), "ORDER BY with USING")])?;
    Ok(Order {
        term,
        descending: matches!(sort, Some(ast::OrderBySort::Desc)),
        nulls_first: *nulls_first == Some(true),
    })
}

/// The position in the select list that a bare number stands for, from 0.
pub(super) fn position_of(term: &Term, columns: usize) -> Result<Option<usize>> {
    let pilaster_plan::builder::Kind::Literal(literal) = &term.kind else { return Ok(None) };
    match literal.value.as_int().filter(|_| literal.dtype.is_integer()) {
        Some(position) if (1..=columns as i128).contains(&position) => Ok(Some(position as usize - 1)),
        Some(position) => {
            Err(term.locate(error!(UnknownName, "there is no column {position}; the query has {columns}")))
        }
        None if literal.dtype == DType::String => {
            Err(term.locate(error!(Type, "constant text cannot sort or group; put a column's name in double quotes")))
        }
        None => Ok(None),
    }
}

impl<'q> Planner<'q> {
    pub fn query(&self, query: &'q ast::Query, outer: Option<&Outer>) -> Result<Relation> {
        refuse_extensions(query)?;
        let first = self.named.borrow().len();
        if let Some(with) = &query.with {
            self.open_names(with, outer)?;
        }
        let sorted = self.nested(|| match &*query.body {
            SetExpr::Select(select) => self.select(select, query.order_by.as_ref(), outer),
            body => {
                let relation = self.body(body, outer)?;
                let vars = relation.vars();
                let mut order = self.order_by(query.order_by.as_ref(), vars.len())?;
                for key in &mut order {
                    if let Some(position) = position_of(&key.term, vars.len())? {
                        key.term = Term::from(&vars[position]);
                    }
                }
                relation.sort(self.builder(outer), &order)
            }
        })?;
        let (offset, limit) = self.limits(query)?;
        Ok(self.close_names(first, sorted.limit(offset, limit)))
    }

    /// `ORDER BY ALL` is spelled as the positions of all the columns.
    pub fn order_by(&self, order: Option<&'q ast::OrderBy>, columns: usize) -> Result<Vec<Order>> {
        let Some(ast::OrderBy { kind, interpolate }) = order else { return Ok(Vec::new()) };
        refuse(&[(interpolate.is_some(), "INTERPOLATE")])?;
        match kind {
            ast::OrderByKind::All(options) => {
                (1..=columns).map(|at| directed(Term::integer(at as i64), options)).collect()
            }
            ast::OrderByKind::Expressions(keys) => self.order(keys),
        }
    }

    pub fn order(&self, keys: &'q [ast::OrderByExpr]) -> Result<Vec<Order>> {
        let key = |ast::OrderByExpr { expr, options, with_fill }: &'q ast::OrderByExpr| {
            refuse(&[(with_fill.is_some(), "WITH FILL")])?;
            directed(self.term(expr)?, options)
        };
        keys.iter().map(key).collect()
    }

    fn limits(&self, query: &'q ast::Query) -> Result<(usize, Option<usize>)> {
        let (offset, limit) = match &query.limit_clause {
            Some(ast::LimitClause::LimitOffset { limit, offset, limit_by }) => {
                refuse(&[(!limit_by.is_empty(), "LIMIT BY")])?;
                (offset.as_ref().map(|offset| &offset.value), limit.as_ref())
            }
            Some(ast::LimitClause::OffsetCommaLimit { offset, limit }) => (Some(offset), Some(limit)),
            None => (None, None),
        };
        let count = |written: Option<&'q ast::Expr>| {
            let Some(written) = written else { return Ok(None) };
            let term = self.term(written)?;
            match self.constant(&term, &DType::I64)?.as_int() {
                Some(..0) => Err(term.locate(error!(BadInput, "LIMIT and OFFSET cannot be negative"))),
                count => Ok(count.map(|count| count as usize)),
            }
        };
        let mut rows = count(limit)?;
        if let Some(ast::Fetch { with_ties, percent, quantity }) = &query.fetch {
            refuse(&[
                (*with_ties, "WITH TIES"),
                (*percent, "PERCENT"),
                (limit.is_some(), "FETCH together with LIMIT"),
            ])?;
            rows = if quantity.is_some() { count(quantity.as_ref())? } else { Some(1) };
        }
        Ok((count(offset)?.unwrap_or(0), rows))
    }

    pub fn constant(&self, term: &Term, dtype: &DType) -> Result<Scalar> {
        if term.any(&|term| matches!(term.kind, pilaster_plan::builder::Kind::Subquery(..))) {
            return Err(term.locate(unsupported("a subquery in the place of a constant")));
        }
        let builder = self.builder(None);
        let value = Binder::new(builder, &Scope::default()).value(term)?;
        builder.cast(value, dtype).and_then(|value| builder.evaluate(&value)).map_err(|error| term.locate(error))
    }

    pub fn body(&self, body: &'q SetExpr, outer: Option<&Outer>) -> Result<Relation> {
        self.nested(|| match body {
            SetExpr::Select(select) => self.select(select, None, outer),
            SetExpr::Query(query) => self.query(query, outer),
            SetExpr::SetOperation { left, op, set_quantifier, right } if *op != SetOperator::Union => {
                let (all, by_name) = quantifier(set_quantifier);
                refuse(&[(by_name, "BY NAME outside a UNION")])?;
                let kind = if *op == SetOperator::Intersect { JoinKind::Semi } else { JoinKind::Anti };
                self.body(left, outer)?.compare_rows(self.builder(outer), self.body(right, outer)?, kind, all)
            }
            SetExpr::SetOperation { set_quantifier, .. } => self.union(body, quantifier(set_quantifier), outer),
            SetExpr::Values(ast::Values { explicit_row: _, value_keyword: _, rows }) => {
                let rows = rows.iter().map(|row| self.terms(&row.content)).collect::<Result<_>>()?;
                values(self.builder(outer), rows)
            }
            other => Err(unsupported(other)),
        })
    }

    /// A chain of unions of one kind is one node.
    fn union(&self, mut rest: &'q SetExpr, kind: (bool, bool), outer: Option<&Outer>) -> Result<Relation> {
        let mut branches = Vec::new();
        while let SetExpr::SetOperation { left, op: SetOperator::Union, set_quantifier, right } = rest
            && quantifier(set_quantifier) == kind
        {
            branches.push(&**right);
            rest = left;
        }
        branches.push(rest);
        let inputs = branches.into_iter().rev().map(|branch| self.body(branch, outer)).collect::<Result<_>>()?;
        let (all, by_name) = kind;
        let stack = if by_name { Relation::union_by_name } else { Relation::union };
        let union = stack(self.builder(outer), inputs)?;
        Ok(if all { union } else { union.unordered_distinct() })
    }
}

/// Rows of terms. Those that read a subquery or an outer column are each selected from one row.
pub(super) fn values(builder: Builder, rows: Vec<Vec<Term>>) -> Result<Relation> {
    let width = rows[0].len();
    Table::check_size(rows.len(), width)?;
    if let Some(other) = rows.iter().find(|row| row.len() != width) {
        bail!(Syntax, "the rows of VALUES have {width} and {} values", other.len());
    }
    let name = |position: usize| format!("col{position}");
    let scope = Scope::default();
    let mut binder = Binder::new(builder, &scope);
    binder.forbid_windows(Some("VALUES"));
    let mut columns: Vec<Vec<Expr>> = vec![Vec::with_capacity(rows.len()); width];
    let mut reads_columns = false;
    for (term, position) in rows.iter().flat_map(|row| row.iter().zip(0..)) {
        let value = binder.value(term)?;
        value.for_each_var(&mut |_| reads_columns = true);
        columns[position].push(value);
    }
    if reads_columns {
        let select = |row: Vec<Term>| {
            let terms: Vec<Term> = row.into_iter().enumerate().map(|(at, term)| term.alias(name(at))).collect();
            Relation::unit().select(builder, &terms)
        };
        return Relation::union(builder, rows.into_iter().map(select).collect::<Result<_>>()?);
    }
    let mut rows: Vec<Vec<Expr>> = vec![Vec::new(); rows.len()];
    let mut vars = Vec::with_capacity(width);
    for (position, column) in columns.into_iter().enumerate() {
        let column = builder.unify(column)?;
        vars.push(Var::new(name(position), column[0].dtype().clone()));
        rows.iter_mut().zip(column).for_each(|(row, value)| row.push(value));
    }
    Ok(Relation::new(Plan::Values { columns: vars, rows }))
}
