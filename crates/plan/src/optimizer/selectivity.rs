//! Guesses the share of rows that pass a condition.

use hashbrown::HashMap;
use pilaster_data::Scalar;
use pilaster_data::function::{Comparison, Role};

use super::estimate::Estimator;
use crate::Expr;

/// For a test that statistics say nothing about, such as a pattern.
const UNKNOWN: f64 = 0.1;
/// For an inequality between two columns.
const INEQUALITY: f64 = 0.4;

impl Estimator {
    pub(super) fn selectivity(&mut self, condition: &Expr) -> f64 {
        // Two bounds on one column are not independent, so each column's are gathered into one span.
        let mut spans: HashMap<u64, (f64, f64)> = HashMap::new();
        let mut share = 1.0;
        for term in condition.conjuncts() {
            match self.span(term) {
                Some((column, low, high)) => {
                    let span = spans.entry(column).or_insert((0.0, 1.0));
                    *span = (span.0.max(low), span.1.min(high));
                }
                None => share *= self.term_selectivity(term),
            }
        }
        spans.values().fold(share, |share, (low, high)| share * (high - low).max(0.001))
    }

    /// The column that the term bounds, and the part of its range that passes, from 0 to 1.
    fn span(&mut self, term: &Expr) -> Option<(u64, f64, f64)> {
        let (comparison, value, constant) = term.as_comparison()?;
        let constant = match *constant.as_literal()? {
            Scalar::Int(constant) => constant as f64,
            Scalar::Float(constant) => constant,
            _ => return None,
        };
        let column = value.as_column()?;
        let (least, greatest) = self.statistics(column).range?;
        let step = if column.dtype.is_float() { 0.0 } else { 1.0 };
        let at = |value: f64| Some((value - least) / (greatest - least + step)).filter(|share| share.is_finite());
        let (low, high) = match comparison {
            Comparison::Lt => (0.0, at(constant)?),
            Comparison::Le => (0.0, at(constant + step)?),
            Comparison::Gt => (at(constant + step)?, 1.0),
            Comparison::Ge => (at(constant)?, 1.0),
            _ => return None,
        };
        Some((column.id, low, high))
    }

    fn term_selectivity(&mut self, term: &Expr) -> f64 {
        match term {
            Expr::Or(choices) => choices.iter().map(|choice| self.selectivity(choice)).sum::<f64>().min(1.0),
            Expr::Call(function, arguments) => match function.role {
                Role::Not => (1.0 - self.selectivity(&arguments[0])).max(UNKNOWN),
                Role::IsNotNull => 1.0 - UNKNOWN,
                Role::Compare(Comparison::Eq | Comparison::Same) => self.equal_share(arguments),
                Role::Compare(Comparison::Ne) => (1.0 - self.equal_share(arguments)).max(UNKNOWN),
                Role::Compare(_) if arguments[1].as_literal().is_none() => INEQUALITY,
                Role::InList => {
                    let items = arguments[1].as_literal().map_or(1, |list| list.items().len());
                    (items as f64 * self.equal_share(&arguments[..1])).min(1.0 - UNKNOWN)
                }
                _ => UNKNOWN,
            },
            _ => 0.5,
        }
    }

    fn equal_share(&mut self, operands: &[Expr]) -> f64 {
        let known = operands.iter().filter_map(|operand| self.statistics(operand.as_column()?).distinct);
        known.reduce(f64::max).map_or(UNKNOWN / 2.0, |values| 1.0 / values.max(1.0))
    }
}
