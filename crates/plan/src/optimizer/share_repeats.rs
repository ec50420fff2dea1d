//! Computes an aggregate that a plan holds several times, as it does when a view is used twice, only once.
//!
//! Only aggregates are shared, since their results are small beside the work that they take.

use std::sync::Arc;

use hashbrown::HashMap;
use pilaster_data::function::Library;
use pilaster_data::{DType, Result};

use crate::{Expr, JoinKind, Literal, Plan, SharedId, Var};

pub(super) fn apply(plan: &mut Plan, _: &dyn Library) -> Result<()> {
    let mut aggregates = 0;
    plan.walk_up(&mut |node| aggregates += usize::from(matches!(node, Plan::Aggregate { .. })));
    if aggregates < 2 {
        return Ok(());
    }
    let mut counts: HashMap<Vec<Token>, usize> = HashMap::new();
    plan.walk_up(&mut |node| spelling(node).into_iter().for_each(|tokens| *counts.entry(tokens).or_default() += 1));
    counts.retain(|_, count| *count > 1);
    if counts.is_empty() {
        return Ok(());
    }
    let mut shared: HashMap<Vec<Token>, usize> = HashMap::new();
    let mut values: Vec<(SharedId, Plan)> = Vec::new();
    plan.walk_down(&mut |node| {
        let Some(tokens) = spelling(node).filter(|tokens| counts.contains_key(tokens)) else { return };
        let columns = node.output().into_iter().zip(0..).collect();
        let at = *shared.entry(tokens).or_insert_with(|| {
            values.push((SharedId::fresh(), node.take()));
            values.len() - 1
        });
        *node = Plan::Read { id: values[at].0, columns };
    });
    for (id, value) in values {
        *plan = Plan::With { id, value: Box::new(value), body: Box::new(plan.take()) };
    }
    Ok(())
}

#[derive(PartialEq, Eq, Hash)]
enum Token {
    /// A kind of node or expression, with its size, variant or address.
    Head(&'static str, usize),
    Number(usize),
    Type(DType),
    Literal(Literal),
}

/// Tokens that are equal for two aggregates only if they yield the same rows.
fn spelling(plan: &Plan) -> Option<Vec<Token>> {
    let mut speller = matches!(plan, Plan::Aggregate { .. }).then(Speller::default)?;
    speller.plan(plan)?;
    Some(speller.tokens)
}

#[derive(Default)]
struct Speller {
    tokens: Vec<Token>,
    /// Columns are numbered as they first appear.
    numbers: HashMap<u64, usize>,
}

impl Speller {
    fn plan(&mut self, plan: &Plan) -> Option<()> {
        plan.inputs().into_iter().try_for_each(|input| self.plan(input))?;
        match plan {
            Plan::Scan { source, columns } => {
                let table = source.as_table().map(|table| table.segments().as_ptr().addr());
                self.head("Scan", table.unwrap_or(Arc::as_ptr(source).addr()));
                for (var, index) in columns {
                    self.var(var);
                    self.tokens.push(Token::Number(*index));
                }
            }
            Plan::Filter { predicate, .. } => self.exprs("Filter", [predicate]),
            Plan::Project { columns, .. } => self.columns("Project", columns),
            Plan::Aggregate { keys, aggregates, ordered, .. } => {
                self.columns(if *ordered { "SortedAggregate" } else { "Aggregate" }, keys);
                for (var, call) in aggregates {
                    self.exprs(call.function.name, &call.arguments);
                    self.exprs("Where", &call.filter);
                    self.var(var);
                }
            }
            Plan::Join(join) if !join.is_validated() => {
                let kinds = [JoinKind::Inner, JoinKind::Left, JoinKind::Semi, JoinKind::Anti];
                self.head(
                    if join.ordered { "OrderedJoin" } else { "Join" },
                    kinds.iter().position(|k| *k == join.kind)?,
                );
                for key in &join.keys {
                    self.exprs(if key.nulls_match { "SameKey" } else { "Key" }, [&key.left, &key.right]);
                }
                self.exprs("On", &join.condition);
            }
            _ => return None,
        }
        Some(())
    }

    fn head(&mut self, name: &'static str, count: usize) {
        self.tokens.push(Token::Head(name, count));
    }

    fn var(&mut self, var: &Var) {
        let next = self.numbers.len();
        self.tokens.push(Token::Number(*self.numbers.entry(var.id).or_insert(next)));
    }

    fn columns(&mut self, name: &'static str, columns: &[(Var, Expr)]) {
        self.exprs(name, columns.iter().map(|(_, expr)| expr));
        columns.iter().for_each(|(var, _)| self.var(var));
    }

    fn exprs<'e>(
        &mut self,
        name: &'static str,
        exprs: impl IntoIterator<Item = &'e Expr, IntoIter: ExactSizeIterator>,
    ) {
        let exprs = exprs.into_iter();
        self.head(name, exprs.len());
        exprs.for_each(|expr| self.expr(expr));
    }

    fn expr(&mut self, expr: &Expr) {
        let name = match expr {
            Expr::Column(var) => return self.var(var),
            Expr::Literal(literal) => return self.tokens.push(Token::Literal(literal.clone())),
            Expr::Call(function, _) => function.name,
            Expr::And(_) => "And",
            Expr::Or(_) => "Or",
            Expr::Case(_) => "Case",
            Expr::Coalesce(_) => "Coalesce",
        };
        self.tokens.push(Token::Type(expr.dtype().clone()));
        self.exprs(name, expr.children());
    }
}
