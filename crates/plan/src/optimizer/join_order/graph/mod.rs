//! The relations of a region and the conditions between them: the size of any subset, and the plan for any order.

mod parts;

use hashbrown::HashMap;
use pilaster_data::Result;
use pilaster_data::function::{Comparison, Library};

use super::region::Region;
use super::search::Tree;
use super::swap_sides;
use crate::optimizer::estimate::{Estimate, Estimator, MOST_ROWS, combined_values};
use crate::optimizer::{calls, join_keys};
use crate::{Expr, Join, JoinKey, JoinKind, Plan};

/// One bit for each relation: the tables first, then the sieves.
pub(super) type Set = u64;

pub(super) fn members(set: Set) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// Values that must all be equal, so that any two of them can join their tables.
#[derive(Default)]
struct Class {
    tables: Set,
    values: Vec<Value>,
}

struct Value {
    table: usize,
    expr: Expr,
    distinct: f64,
}

struct Condition {
    tables: Set,
    selectivity: f64,
    /// Taken by the first join that has all the tables.
    expr: Option<Expr>,
}

struct Sieve {
    tables: Set,
    selectivity: f64,
    join: Option<Join>,
}

/// How two sets of relations can be joined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Link {
    Keys,
    Condition,
    Cross,
}

pub(super) struct Graph {
    pub estimates: Vec<Estimate>,
    tables: Vec<Plan>,
    sieves: Vec<Sieve>,
    classes: Vec<Class>,
    conditions: Vec<Condition>,
    /// For each table, the earlier ones that it meets on several columns, with how many times more rows that gives than
    /// independent columns would.
    corrections: Vec<Vec<(usize, f64)>>,
}

impl Graph {
    pub fn new(mut region: Region, estimator: &mut Estimator, library: &dyn Library) -> Result<Graph> {
        let estimates: Vec<Estimate> = region.plans_mut().map(|plan| estimator.plan(plan)).collect();
        let Region { tables, sieves, equalities, mut conditions, .. } = region;
        let owners: HashMap<u64, usize> = tables
            .iter()
            .enumerate()
            .flat_map(|(at, plan)| plan.output().into_iter().map(move |var| (var.id, at)))
            .collect();
        let tables_of = |expr: &Expr| {
            let mut set: Set = 0;
            expr.for_each_var(&mut |var| set |= owners.get(&var.id).map_or(0, |table| 1 << table));
            set
        };

        let mut classes: Vec<Class> = Vec::new();
        let mut class_of: HashMap<Expr, usize> = HashMap::new();
        for JoinKey { left, right, .. } in equalities {
            if !tables_of(&left).is_power_of_two() || !tables_of(&right).is_power_of_two() {
                conditions.push(calls::compare(library, Comparison::Eq, left, right)?);
                continue;
            }
            let [kept, merged] = [left, right].map(|expr| {
                *class_of.entry(expr.clone()).or_insert_with(|| {
                    let table = tables_of(&expr).trailing_zeros() as usize;
                    let distinct = estimator.distinct(&expr, estimates[table].unfiltered);
                    classes.push(Class { tables: 1 << table, values: vec![Value { table, expr, distinct }] });
                    classes.len() - 1
                })
            });
            if kept != merged {
                let Class { tables, values } = std::mem::take(&mut classes[merged]);
                class_of.extend(values.iter().map(|value| (value.expr.clone(), kept)));
                classes[kept].tables |= tables;
                classes[kept].values.extend(values);
            }
        }
        classes.retain(|class| class.tables != 0);
        classes.iter_mut().for_each(|class| class.values.sort_by(|a, b| a.distinct.total_cmp(&b.distinct)));

        let conditions = conditions.into_iter().map(|expr| Condition {
            tables: tables_of(&expr),
            selectivity: estimator.selectivity(&expr),
            expr: Some(expr),
        });
        let conditions = conditions.collect();
        let sieves = sieves.into_iter().zip(&estimates[tables.len()..]).map(|(join, &right)| {
            let read = join.keys.iter().map(|key| &key.left).chain(&join.condition);
            let tables = read.fold(0, |set, expr| set | tables_of(expr));
            let largest = members(tables).map(|at| estimates[at]).max_by(|a, b| a.unfiltered.total_cmp(&b.unfiltered));
            let matched = estimator.matched_share(&join, largest.unwrap_or(right), right);
            let selectivity = if join.kind == JoinKind::Anti { 1.0 - matched } else { matched };
            Sieve { tables, selectivity, join: Some(join) }
        });
        let sieves = sieves.collect();
        let corrections = (0..tables.len()).map(|table| corrections(table, &classes, &estimates)).collect();
        Ok(Graph { estimates, tables, sieves, classes, conditions, corrections })
    }

    /// The sieve, if the set is just one.
    fn sieve(&self, set: Set) -> Option<usize> {
        (set.trailing_zeros() as usize).checked_sub(self.tables.len()).filter(|_| set.is_power_of_two())
    }

    pub fn link(&self, a: Set, b: Set) -> Option<Link> {
        for (sieve, other) in [(a, b), (b, a)] {
            if let Some(sieve) = self.sieve(sieve) {
                return (self.sieves[sieve].tables & !other == 0).then_some(Link::Keys);
            }
        }
        let spans = |tables: Set| tables & a != 0 && tables & b != 0;
        Some(if self.classes.iter().any(|class| spans(class.tables)) {
            Link::Keys
        } else if self.conditions.iter().any(|condition| spans(condition.tables) && condition.tables & !(a | b) == 0) {
            Link::Condition
        } else {
            Link::Cross
        })
    }

    /// The rows of these relations joined, in whatever order.
    pub fn rows(&self, set: Set) -> f64 {
        let has = |table: usize| set >> table & 1 == 1;
        // A sum of logarithms, since the product of the sizes alone can overflow.
        let mut log = 0.0;
        for relation in members(set) {
            log += match relation.checked_sub(self.tables.len()) {
                Some(sieve) => self.sieves[sieve].selectivity.ln(),
                None => {
                    let partners = self.corrections[relation].iter().filter(|(other, _)| has(*other));
                    (self.estimates[relation].rows * partners.fold(1.0, |most, (_, by)| by.max(most))).ln()
                }
            };
        }
        for class in &self.classes {
            log -= class
                .values
                .iter()
                .filter(|value| has(value.table))
                .skip(1)
                .map(|value| value.distinct.ln())
                .sum::<f64>();
        }
        let applied = self.conditions.iter().filter(|condition| condition.tables & !set == 0);
        (log + applied.map(|condition| condition.selectivity.ln()).sum::<f64>()).exp().clamp(1.0, MOST_ROWS)
    }

    pub fn into_plan(mut self, tree: &Tree) -> Plan {
        let plan = self.build(tree);
        plan.filtered(self.conditions.into_iter().filter_map(|condition| condition.expr).collect())
    }

    fn build(&mut self, tree: &Tree) -> Plan {
        let Some((left, right)) = tree.sides.as_deref() else {
            return self.tables[tree.set.trailing_zeros() as usize].take();
        };
        for (sieve, other, is_built) in [(right, left, true), (left, right, false)] {
            if let Some(mut join) = self.sieve(sieve.set).and_then(|sieve| self.sieves[sieve].join.take()) {
                join.left = self.build(other);
                if !is_built {
                    swap_sides(&mut join);
                }
                return Plan::Join(Box::new(join));
            }
        }
        let mut join = Join::new(JoinKind::Inner, self.build(left), self.build(right), None);
        for class in &self.classes {
            let (lefts, rights) = (self.key_values(class, left.set), self.key_values(class, right.set));
            let (Some(&first_left), Some(&first_right)) = (lefts.first(), rights.first()) else { continue };
            let pairs = lefts
                .iter()
                .map(|&left| (left, first_right))
                .chain(rights[1..].iter().map(|&right| (first_left, right)));
            join.keys.extend(pairs.map(|(left, right)| JoinKey {
                left: left.clone(),
                right: right.clone(),
                nulls_match: false,
            }));
        }
        let ready = self.conditions.iter_mut().filter(|condition| condition.tables & !tree.set == 0);
        join.condition = Expr::all(ready.filter_map(|condition| condition.expr.take()).collect());
        join_keys::pick(&mut join);
        Plan::Join(Box::new(join))
    }

    /// The values of a class that a join must compare on one side.
    fn key_values<'a>(&self, class: &'a Class, side: Set) -> Vec<&'a Expr> {
        let present = class.values.iter().filter(|value| side >> value.table & 1 == 1);
        if (class.tables & side).is_power_of_two() {
            return present.map(|value| &value.expr).collect();
        }
        // A join below has made them all equal. The largest table's gains most from the filter that a join sends down.
        let rows = |value: &Value| self.estimates[value.table].rows;
        present.max_by(|a, b| rows(a).total_cmp(&rows(b))).map(|value| &value.expr).into_iter().collect()
    }
}

fn corrections(table: usize, classes: &[Class], estimates: &[Estimate]) -> Vec<(usize, f64)> {
    let correction = |other: usize| {
        let both: Set = 1 << table | 1 << other;
        let each = classes.iter().filter(|class| class.tables & both == both).map(|class| {
            class
                .values
                .iter()
                .filter(|value| both >> value.table & 1 == 1)
                .fold(1.0, |most, value| value.distinct.max(most))
        });
        let independent = each.clone().product::<f64>().min(MOST_ROWS);
        (other, independent / combined_values(each, estimates[table], estimates[other]))
    };
    (0..table).map(correction).filter(|&(_, by)| by > 1.0).collect()
}
