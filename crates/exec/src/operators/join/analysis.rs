//! What a join reads from each side, and which parts of its condition can be searched rather than tested.

use std::sync::Arc;

use pilaster_data::function::Comparison;
use pilaster_plan::{Expr, Join, JoinKind, Plan, Var};

use super::{KeyFilter, Side, marks_left};
use crate::lower::Demand;

pub(super) struct Analysis<'a> {
    pub left: Side,
    pub right: Side,
    /// How each left operand compares with its right one.
    pub inequalities: Vec<Comparison>,
    /// A mark's test, unless it is an equality that can be hashed.
    pub test: Option<&'a Expr>,
    /// The one inequality, if it alone marks the left rows, so that only the extreme right operand counts.
    pub extreme: Option<Comparison>,
}

pub(super) fn analyse<'a>(join: &'a Join, demand: &Demand) -> Analysis<'a> {
    let (on_left, on_right) = (Demand::of(&join.left.output()), Demand::of(&join.right.output()));
    let reads_only = |expr: &Expr, side: &Demand| {
        let (mut inside, mut outside) = (false, false);
        expr.for_each_var(&mut |var| if side.wants(var) { inside = true } else { outside = true });
        inside && !outside
    };
    let across = |term: &'a Expr| {
        let (comparison, a, b) = term.as_comparison().filter(|(_, a, b)| a.dtype() == b.dtype())?;
        let forward = reads_only(a, &on_left) && reads_only(b, &on_right);
        let backward = reads_only(b, &on_left) && reads_only(a, &on_right);
        (forward || backward).then(|| if forward { (comparison, a, b) } else { (comparison.flipped(), b, a) })
    };
    let mut test = if let JoinKind::Mark { test, .. } = &join.kind { test.as_ref() } else { None };
    let equality = test
        .filter(|_| join.condition.is_none())
        .and_then(across)
        .filter(|(comparison, ..)| *comparison == Comparison::Eq);
    test.take_if(|_| equality.is_some());
    let terms = join
        .condition
        .iter()
        .filter(|_| join.keys.is_empty())
        .flat_map(Expr::conjuncts)
        .filter(|term| !term.can_fail());
    let is_inequality = |comparison: Comparison| {
        matches!(comparison, Comparison::Lt | Comparison::Le | Comparison::Gt | Comparison::Ge)
    };
    let inequalities: Vec<_> = terms.filter_map(across).filter(|&(comparison, ..)| is_inequality(comparison)).collect();
    let sole_term = join.condition.as_ref().xor(test).filter(|term| !term.can_fail());
    let extreme = sole_term.and_then(across).filter(|&(comparison, ..)| is_inequality(comparison));
    let extreme = extreme.filter(|_| join.keys.is_empty() && marks_left(&join.kind));
    let tested_operands = equality.or(extreme.filter(|_| test.is_some()));
    let (left_operands, right_operands) =
        inequalities.iter().chain(&tested_operands).map(|&(_, left, right)| (left.clone(), right.clone())).unzip();
    let (left_keys, right_keys) = join.keys.iter().map(|key| (key.left.clone(), key.right.clone())).unzip();
    let tested = Demand::default().reading(join.condition.iter().chain(test));
    let side = |plan: &Plan, keys, operands, comes_out: bool| Side {
        keys,
        operands,
        tested: tested.among(plan),
        outputs: if comes_out { demand.among(plan) } else { Vec::new() },
    };
    Analysis {
        left: side(
            &join.left,
            left_keys,
            left_operands,
            !matches!(join.kind, JoinKind::RightSemi | JoinKind::RightAnti),
        ),
        right: side(&join.right, right_keys, right_operands, !marks_left(&join.kind)),
        inequalities: inequalities.into_iter().map(|(comparison, ..)| comparison).collect(),
        test,
        extreme: extreme.map(|(comparison, ..)| comparison),
    }
}

pub type KeyFilters = Vec<(Var, Arc<KeyFilter>)>;

/// The filters of joins above that each side may apply. One on a key applies to the key that it equals as well.
pub fn inherited_filters(join: &Join, demand: &Demand) -> (KeyFilters, KeyFilters) {
    let (mut left, mut right) = (Vec::new(), Vec::new());
    if join.unique_left || join.unique_right || join.kind == JoinKind::Full || demand.key_filters.is_empty() {
        return (left, right);
    }
    let from_left = !matches!(join.kind, JoinKind::Right | JoinKind::RightSemi | JoinKind::RightAnti);
    let from_right = !from_left || join.kind == JoinKind::Inner;
    let (left_columns, right_columns) = (join.left.output(), join.right.output());
    let pairs = || join.keys.iter().filter_map(|key| Some((key.left.as_column()?, key.right.as_column()?)));
    for (var, filter) in &demand.key_filters {
        if from_left && left_columns.contains(var) {
            left.push((var.clone(), filter.clone()));
            right.extend(pairs().filter(|(key, _)| *key == var).map(|(_, other)| (other.clone(), filter.clone())));
        } else if from_right && right_columns.contains(var) {
            right.push((var.clone(), filter.clone()));
        }
    }
    (left, right)
}
