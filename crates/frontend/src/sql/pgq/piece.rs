//! A part of a pattern as a relation. Parts are joined on the vertices that they share.

use pilaster_data::Result;
use pilaster_plan::builder::{Builder, Entry, Relation, Term};
use pilaster_plan::{Expr, Join, JoinKind, Plan, Var};

use super::lists::List;

/// What two parts must agree on, if both have it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shared {
    /// The key of one of the pattern's vertices.
    Key(usize),
    VertexMark(usize),
    EdgeMark(usize),
}

/// The columns that one of a pattern's edges gives its path. Each is there only if something reads it.
#[derive(Clone, Default)]
pub struct Hop {
    pub link: usize,
    /// For a quantified edge: how often it repeats, and its lists, which leave out its first vertex.
    pub length: Option<Var>,
    pub lists: Vec<(List, Var)>,
    /// For a single edge: what stands for it in a list.
    pub identity: Option<Var>,
}

#[derive(Clone)]
pub struct Piece {
    pub relation: Relation,
    pub keys: Vec<(Shared, Vec<Var>)>,
    /// The vertices whose own tables are joined in.
    pub loaded: Vec<usize>,
    pub hops: Vec<Hop>,
}

pub fn all_equal(builder: Builder, a: &[Var], b: &[Var]) -> Result<Vec<Expr>> {
    a.iter().zip(b).map(|(a, b)| builder.call("eq", vec![a.into(), b.into()])).collect()
}

pub fn all(mut terms: Vec<Expr>) -> Option<Expr> {
    if terms.len() > 1 { Some(Expr::And(terms)) } else { terms.pop() }
}

impl Piece {
    pub fn new(relation: Relation) -> Piece {
        Piece { relation, keys: Vec::new(), loaded: Vec::new(), hops: Vec::new() }
    }

    /// The rows of an edge between two of the pattern's vertices, which may be the same one.
    pub fn edge(builder: Builder, relation: Relation, ends: [(usize, Vec<Var>); 2], hop: Hop) -> Result<Piece> {
        let closing = if ends[0].0 == ends[1].0 { all_equal(builder, &ends[0].1, &ends[1].1)? } else { Vec::new() };
        Ok(Piece {
            keys: ends.map(|(vertex, key)| (Shared::Key(vertex), key)).into(),
            hops: vec![hop],
            ..Piece::new(relation)
        }
        .keeping(closing))
    }

    pub fn key(&self, vertex: usize) -> Option<&[Var]> {
        self.shared(Shared::Key(vertex))
    }

    pub fn shared(&self, shared: Shared) -> Option<&[Var]> {
        self.keys.iter().find(|(own, _)| *own == shared).map(|(_, key)| &key[..])
    }

    pub fn hop(&self, link: usize) -> Option<&Hop> {
        self.hops.iter().find(|hop| hop.link == link)
    }

    pub fn keeping(self, terms: Vec<Expr>) -> Piece {
        let Some(predicate) = all(terms) else { return self };
        Piece { relation: self.relation.map_plan(|input| Plan::Filter { input, predicate }), ..self }
    }

    pub fn filter(self, builder: Builder, condition: &Term) -> Result<Piece> {
        Ok(Piece { relation: self.relation.filter(builder, condition)?, ..self })
    }

    /// Adds a column, and an entry for it if it is given a variable's name.
    pub fn add(&mut self, variable: Option<&str>, name: &str, value: Expr) -> Var {
        let var = Var::new(name, value.dtype().clone());
        let Relation { plan, scope } = std::mem::replace(&mut self.relation, Relation::unit());
        let kept = plan.output().into_iter().map(|var| (var.clone(), Expr::Column(var)));
        let columns = kept.chain([(var.clone(), value)]).collect();
        let entry = variable.map(|_| super::elements::qualified(variable, &var));
        let scope = scope.into_entries().into_iter().chain(entry).collect();
        self.relation = Relation { plan: Plan::Project { input: Box::new(plan), columns }, scope };
        var
    }

    pub fn join(mut self, builder: Builder, other: Piece) -> Result<Piece> {
        if self.keys.is_empty() {
            return Ok(other);
        }
        let (mut equalities, mut added) = (Vec::new(), Vec::new());
        for (shared, key) in other.keys {
            match self.shared(shared) {
                Some(own) => equalities.extend(all_equal(builder, own, &key)?),
                None => added.push((shared, key)),
            }
        }
        self.keys.extend(added);
        self.loaded.extend(other.loaded);
        self.hops.extend(other.hops);
        let (left, right) = (self.relation, other.relation);
        let is_new =
            |entry: &Entry| entry.table.as_ref().is_some_and(|name| left.scope.of_table(name).next().is_none());
        let added: Vec<Entry> = right.scope.into_entries().into_iter().filter(is_new).collect();
        let plan = Plan::Join(Box::new(Join::new(JoinKind::Inner, left.plan, right.plan, all(equalities))));
        Ok(Piece {
            relation: Relation { plan, scope: left.scope.into_entries().into_iter().chain(added).collect() },
            ..self
        })
    }
}
