//! Takes some relations out of a graph, and puts a plan that stands for them in their place.

use hashbrown::HashMap;

use super::{Graph, Set, members};
use crate::optimizer::columns::Columns;
use crate::optimizer::join_order::region::Region;
use crate::optimizer::join_order::search::Tree;
use crate::{Expr, JoinKey, Plan, Var};

impl Graph {
    pub fn all(&self) -> Set {
        Set::MAX >> (Set::BITS as usize - self.estimates.len())
    }

    /// Each table, and the tables that share each key, with the sieves that read no other.
    pub fn neighbourhoods(&self) -> impl Iterator<Item = Set> {
        let sets = (0..self.tables.len()).map(|table| 1 << table).chain(self.classes.iter().map(|class| class.tables));
        sets.map(|tables: Set| {
            let sieves = self.sieves.iter().zip(self.tables.len()..).filter(|(sieve, _)| sieve.tables & !tables == 0);
            sieves.fold(tables, |set, (_, at)| set | 1 << at)
        })
    }

    /// The most rows that a column of these relations is drawn from.
    pub fn unfiltered(&self, set: Set) -> f64 {
        members(set).map(|relation| self.estimates[relation].unfiltered).fold(1.0, f64::max)
    }

    /// The values of a part that the other relations are joined with, and its columns among `read`.
    pub fn boundary<'v>(&self, set: Set, read: impl Iterator<Item = &'v Var>) -> Vec<Expr> {
        let tables = members(set).filter_map(|relation| self.tables.get(relation));
        let own: Columns = tables.flat_map(Plan::output).collect::<Vec<_>>().iter().collect();
        let mut values = Vec::new();
        let mut add = |var: &Var| {
            if own.has(var) && !values.contains(&var.into()) {
                values.push(Expr::from(var));
            }
        };
        read.for_each(&mut add);
        // Only a join of two tables tests a condition.
        let is_joined = members(set).filter(|&relation| relation < self.tables.len()).count() > 1;
        let conditions = self.conditions.iter().filter(|condition| !is_joined || condition.tables & !set != 0);
        let sieves =
            members(self.all() & !set).filter_map(|relation| self.sieves[self.sieve(1 << relation)?].join.as_ref());
        let sieved = sieves.flat_map(|join| join.keys.iter().map(|key| &key.left).chain(&join.condition));
        conditions.flat_map(|condition| &condition.expr).chain(sieved).for_each(|expr| expr.for_each_var(&mut add));
        for class in self.classes.iter().filter(|class| class.tables & !set != 0) {
            let inside = class.values.iter().filter(|value| set >> value.table & 1 == 1);
            // Where the part has made them all equal, any one will do.
            if (class.tables & set).count_ones() < 2 || !inside.clone().any(|value| values.contains(&value.expr)) {
                let missing = self.key_values(class, set).into_iter().filter(|&key| !values.contains(key));
                values.extend(missing.cloned().collect::<Vec<_>>());
            }
        }
        values
    }

    /// The joins of one of the [`Graph::neighbourhoods`].
    pub fn take_part(&mut self, set: Set) -> Plan {
        let leaves = members(set).map(|relation| Tree { set: 1 << relation, sides: None });
        let tree =
            leaves.reduce(|left, right| Tree { set: left.set | right.set, sides: Some(Box::new((left, right))) });
        self.build(&tree.expect("a part has a table"))
    }

    /// `renamed` gives the replacement's column for each value of the part's [`Graph::boundary`].
    pub fn replace_part(self, set: Set, replacement: Plan, renamed: &HashMap<Expr, Var>) -> Region {
        let mut region = Region::default();
        let others = self.tables.into_iter().enumerate().filter(|(table, _)| set >> table & 1 == 0);
        region.tables = others.map(|(_, plan)| plan).chain([replacement]).collect();
        region.sieves = self.sieves.into_iter().filter_map(|sieve| sieve.join).collect();
        region.conditions = self.conditions.into_iter().filter_map(|condition| condition.expr).collect();
        let sieved = region.sieves.iter_mut();
        let sieved = sieved.flat_map(|join| join.keys.iter_mut().map(|key| &mut key.left).chain(&mut join.condition));
        for expr in sieved.chain(&mut region.conditions) {
            expr.substitute(&|var| renamed.get(&Expr::from(var)).map(Expr::from));
        }
        for class in self.classes.into_iter().filter(|class| class.tables & !set != 0) {
            let values = class.values.into_iter().filter_map(|value| match set >> value.table & 1 {
                0 => Some(value.expr),
                _ => renamed.get(&value.expr).map(Expr::from),
            });
            let values: Vec<Expr> = values.collect();
            let equal = |pair: &[Expr]| JoinKey { left: pair[0].clone(), right: pair[1].clone(), nulls_match: false };
            region.equalities.extend(values.windows(2).map(equal));
        }
        region
    }
}
