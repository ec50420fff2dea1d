//! Window calls and their frames.

use pilaster_data::{DType, Result, Scalar, bail};

use super::binder::{Additions, Step};
use super::{Binder, Builder, Call, Edge, FrameUnit, Order, Term, Window};
use crate::{Expr, Frame, FrameBound, Plan, SortKey, Var, WindowCall, WindowFunction};

/// A sort key that is not yet a column.
#[derive(Clone, PartialEq)]
pub(super) struct Key {
    pub value: Expr,
    pub descending: bool,
    pub nulls_first: bool,
}

#[derive(PartialEq)]
enum Bound {
    Fixed(FrameBound),
    Value(Expr),
}

/// A window call whose inputs are not yet columns.
pub(super) struct Windowed {
    var: Var,
    function: WindowFunction,
    inputs: Inputs,
}

#[derive(PartialEq)]
struct Inputs {
    arguments: Vec<Expr>,
    filter: Option<Expr>,
    partition: Vec<Expr>,
    order: Vec<Key>,
    bounds: [Bound; 2],
}

const DEFAULT_BOUNDS: [Bound; 2] = [Bound::Fixed(FrameBound::Unbounded), Bound::Fixed(FrameBound::Peers)];

impl Windowed {
    fn new(name: &str, function: WindowFunction, inputs: Inputs) -> Windowed {
        let dtype = match &function {
            WindowFunction::Window(function) => function.output.clone(),
            WindowFunction::Aggregate(function) => function.output.clone(),
        };
        Windowed { var: Var::new(name, dtype), function, inputs }
    }

    fn reads(&self, var: &Var) -> bool {
        let Inputs { arguments, filter, partition, order, .. } = &self.inputs;
        let mut found = false;
        let values = arguments.iter().chain(filter).chain(partition).chain(order.iter().map(|key| &key.value));
        values.for_each(|value| value.for_each_var(&mut |read| found |= read == var));
        found
    }
}

impl Binder<'_> {
    pub(super) fn order_keys(&mut self, order: &[Order]) -> Result<Vec<Key>> {
        let key = |order: &Order| {
            Ok(Key { value: self.value(&order.term)?, descending: order.descending, nulls_first: order.nulls_first })
        };
        order.iter().map(key).collect()
    }

    /// Binds a term whose outermost aggregates and window functions take this window.
    pub(super) fn offer(&mut self, window: &Window, term: &Term) -> Result<Expr> {
        let outside = self.offered.replace((window.clone(), false));
        let value = self.bind(term)?;
        if !matches!(std::mem::replace(&mut self.offered, outside), Some((_, true))) {
            bail!(Type, "over() needs an aggregate or a window function before it");
        }
        Ok(value)
    }

    pub(super) fn take_offered(&mut self, call: &Call) -> Result<Expr> {
        let (window, _) = self.offered.take().unwrap_or_default();
        let value = self.window(call, &window);
        self.offered = Some((window, true));
        value
    }

    pub(super) fn window(&mut self, call: &Call, window: &Window) -> Result<Expr> {
        if let Some(clause) = self.windowless.filter(|_| self.builder.is_sql()) {
            bail!(Type, "a window cannot be in {clause}; use QUALIFY, or compute it in a subquery");
        }
        let (name, arguments, distinct) = self.resolve_call(call)?;
        let arguments = arguments.into_iter().map(|argument| self.lift(argument)).collect::<Result<Vec<_>>>()?;
        let (function, mut arguments) = self.builder.window(name, &arguments)?;
        let aggregate = if let WindowFunction::Aggregate(aggregate) = &function { Some(aggregate) } else { None };
        if distinct && !aggregate.is_some_and(|aggregate| aggregate.ignores_repeats) {
            bail!(Unsupported, "DISTINCT is supported over a window only for count");
        }
        if !call.order.is_empty() {
            bail!(Unsupported, "ORDER BY among the arguments of a window call; put it in the OVER clause");
        }
        let filter = call.filter.as_ref().map(|filter| self.condition(filter)).transpose()?;
        if let Some(filter) = &filter {
            if aggregate.is_none() {
                bail!(Type, "{name} is not an aggregate, so it takes no FILTER");
            }
            for argument in arguments.iter_mut().filter(|argument| argument.can_fail()) {
                *argument = self.builder.call("when", vec![filter.clone(), argument.clone()])?;
            }
        }
        let partition = window.partition.iter().map(|term| self.value(term)).collect::<Result<_>>()?;
        let mut order = self.order_keys(&window.order)?;
        let mut bounds = DEFAULT_BOUNDS;
        if let Some(frame) = &window.frame {
            bounds = [self.bound(frame.unit, &frame.start, &order)?, self.bound(frame.unit, &frame.end, &order)?];
            self.match_key_type(&mut bounds, &mut order)?;
        }
        let windowed = Windowed::new(name, function, Inputs { arguments, filter, partition, order, bounds });
        let known = self.steps().iter().find_map(|step| match step {
            Step::Window(known) if known.var.name == windowed.var.name && known.inputs == windowed.inputs => {
                Some(known.var.clone())
            }
            _ => None,
        });
        Ok(Expr::Column(known.unwrap_or_else(|| {
            let var = windowed.var.clone();
            self.steps().push(Step::Window(Box::new(windowed)));
            var
        })))
    }

    fn bound(&mut self, unit: FrameUnit, edge: &Edge, order: &[Key]) -> Result<Bound> {
        let current = Bound::Fixed(if unit == FrameUnit::Rows { FrameBound::Rows(0) } else { FrameBound::Peers });
        let (term, forward) = match edge {
            Edge::Unbounded => return Ok(Bound::Fixed(FrameBound::Unbounded)),
            Edge::Current => return Ok(current),
            Edge::Preceding(term) => (term, false),
            Edge::Following(term) => (term, true),
        };
        let offset = self.value(term)?;
        let negative = match self.builder.evaluate(&offset).map_err(|error| term.locate(error))? {
            Scalar::Null => bail!(BadInput, "the offset of a frame cannot be null"),
            Scalar::Int(0) => return Ok(current),
            Scalar::Int(amount) => amount < 0,
            Scalar::Float(amount) => amount < 0.0,
            _ => false,
        };
        if negative && self.builder.is_sql() {
            bail!(BadInput, "the offset of a frame cannot be negative; exchange PRECEDING and FOLLOWING");
        }
        if unit == FrameUnit::Rows {
            let Some(rows) = offset.as_literal().and_then(Scalar::as_int).filter(|_| offset.dtype().is_integer())
            else {
                bail!(Type, "a frame of rows takes whole numbers, not {}", offset.dtype());
            };
            let rows = rows.clamp(-(1 << 40), 1 << 40) as i64;
            return Ok(Bound::Fixed(FrameBound::Rows(if forward { rows } else { -rows })));
        }
        let [key] = order else { bail!(Type, "a range frame with an offset needs exactly one order key") };
        let function = if forward == key.descending { "sub" } else { "add" };
        Ok(Bound::Value(self.builder.call(function, vec![key.value.clone(), offset])?))
    }

    /// A moved key may have a wider type than the key, as a date less some hours has.
    fn match_key_type(&self, bounds: &mut [Bound; 2], order: &mut [Key]) -> Result<()> {
        let moved =
            bounds.iter_mut().filter_map(|bound| if let Bound::Value(value) = bound { Some(value) } else { None });
        let mut values: Vec<&mut Expr> = moved.collect();
        if !values.is_empty() {
            values.push(&mut order[0].value);
            let unified = self.builder.unify(values.iter().map(|value| (**value).clone()).collect())?;
            values.into_iter().zip(unified).for_each(|(value, unified)| *value = unified);
        }
        Ok(())
    }
}

pub(super) fn sort_keys(builder: Builder, additions: &mut Additions, keys: Vec<Key>) -> Vec<SortKey> {
    let column = |Key { value, descending, nulls_first }| SortKey {
        var: additions.var(builder, value),
        descending,
        nulls_first,
    };
    keys.into_iter().map(column).collect()
}

/// Adds one node for each run of calls that can share a partitioning and an order.
pub(super) fn add_windows(builder: Builder, mut plan: Plan, mut pending: Vec<Windowed>) -> Plan {
    while !pending.is_empty() {
        let (partition, order) = (pending[0].inputs.partition.clone(), pending[0].inputs.order.clone());
        let unready: Vec<Var> = pending.iter().map(|window| window.var.clone()).collect();
        let shares = |window: &mut Windowed| {
            window.inputs.partition == partition
                && window.inputs.order == order
                && !unready.iter().any(|var| window.reads(var))
        };
        let mut additions = Additions::default();
        let mut column = |value| additions.var(builder, value);
        let to_call = |Windowed { var, function, inputs }| {
            let [start, end] = inputs.bounds.map(|bound| match bound {
                Bound::Fixed(bound) => bound,
                Bound::Value(value) => FrameBound::Value(column(value)),
            });
            let arguments = inputs.arguments.into_iter().map(&mut column).collect();
            (
                var,
                WindowCall { function, arguments, filter: inputs.filter.map(&mut column), frame: Frame { start, end } },
            )
        };
        let calls = pending.extract_if(.., shares).map(to_call).collect();
        let partition = partition.into_iter().filter(|value| value.as_literal().is_none()).map(column).collect();
        let order = sort_keys(builder, &mut additions, order);
        plan = Plan::Window { input: Box::new(additions.add_to(plan)), partition, order, calls, ordered: true };
    }
    plan
}

/// Adds a column that numbers the rows of each partition from 1, in input order.
pub(super) fn number_rows(builder: Builder, plan: Plan, partition: Vec<Expr>) -> Result<(Plan, Var)> {
    let (function, arguments) = builder.window("rowNumber", &[])?;
    let inputs = Inputs { arguments, filter: None, partition, order: Vec::new(), bounds: DEFAULT_BOUNDS };
    let windowed = Windowed::new("rowNumber", function, inputs);
    debug_assert_eq!(windowed.var.dtype, DType::I64);
    let var = windowed.var.clone();
    Ok((add_windows(builder, plan, vec![windowed]), var))
}
