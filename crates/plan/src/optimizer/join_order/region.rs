//! Takes apart a tree of joins that may be done in any order.

use hashbrown::HashMap;

use crate::{Expr, Join, JoinKey, JoinKind, Plan, Var};

/// Sets of relations are bit masks.
const MOST_RELATIONS: usize = 64;

#[derive(Default)]
pub(super) struct Region {
    /// The inputs of inner joins.
    pub tables: Vec<Plan>,
    /// Semi and anti joins, each without its left side: filters that can go wherever their columns are at hand.
    pub sieves: Vec<Join>,
    pub equalities: Vec<JoinKey>,
    pub conditions: Vec<Expr>,
    /// The columns that projections between the joins had renamed.
    renamed: HashMap<u64, Var>,
    joins: usize,
}

pub(super) fn can_dissolve(join: &Join) -> bool {
    let is_sieve = matches!(join.kind, JoinKind::Semi | JoinKind::Anti) && !join.keys.is_empty();
    let plain_keys = join.keys.iter().all(|key| {
        [&key.left, &key.right].iter().all(|side| !side.can_fail() && side.reads(&|_| true))
            && (is_sieve || !key.nulls_match)
    });
    (is_sieve || join.kind == JoinKind::Inner)
        && !join.ordered
        && !join.is_validated()
        && plain_keys
        && !join.condition.as_ref().is_some_and(Expr::can_fail)
}

fn leads_to_join(plan: &Plan) -> bool {
    match plan {
        Plan::Join(join) => can_dissolve(join),
        Plan::Project { input, columns } => {
            columns.iter().all(|(_, expr)| expr.as_column().is_some()) && leads_to_join(input)
        }
        _ => false,
    }
}

impl Region {
    pub fn of(plan: Plan) -> Region {
        let mut region = Region::default();
        region.add(plan);
        region
    }

    pub fn plans_mut(&mut self) -> impl Iterator<Item = &mut Plan> {
        self.tables.iter_mut().chain(self.sieves.iter_mut().map(|sieve| &mut sieve.right))
    }

    /// The relations' column that holds this one's values.
    pub fn current(&self, var: Var) -> Var {
        self.renamed.get(&var.id).cloned().unwrap_or(var)
    }

    fn add(&mut self, plan: Plan) {
        if self.joins + 1 == MOST_RELATIONS || !leads_to_join(&plan) {
            return self.tables.push(plan);
        }
        match plan {
            Plan::Project { input, columns } => {
                self.add(*input);
                for (var, expr) in columns {
                    if let Expr::Column(from) = expr {
                        self.renamed.insert(var.id, self.current(from));
                    }
                }
            }
            Plan::Join(mut join) => {
                self.joins += 1;
                self.add(join.left.take());
                if join.kind == JoinKind::Inner {
                    self.add(join.right.take());
                }
                let keys = join.keys.iter_mut().flat_map(|key| [&mut key.left, &mut key.right]);
                for expr in keys.chain(&mut join.condition) {
                    expr.substitute(&|var| self.renamed.get(&var.id).map(Expr::from));
                }
                if join.kind == JoinKind::Inner {
                    self.equalities.append(&mut join.keys);
                    self.conditions.extend(join.condition.into_iter().flat_map(Expr::into_conjuncts));
                } else {
                    self.sieves.push(*join);
                }
            }
            _ => unreachable!("nothing else leads to a join"),
        }
    }
}
