//! The logical plan.

use std::sync::Arc;

use pilaster_data::source::Source;

use crate::graph::{GraphRun, Triangle};
use crate::{AggregateCall, Expr, SortKey, Var, WindowCall};

/// Names the rows that a [`Plan::With`] or [`Plan::Recursive`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SharedId(u64);

impl SharedId {
    pub fn fresh() -> SharedId {
        SharedId(crate::expr::fresh_id())
    }
}

/// Every node yields rows in a defined order, unless its `ordered` is false.
#[derive(Clone, Debug)]
pub enum Plan {
    /// Each column with its index in the source's schema.
    Scan {
        source: Arc<dyn Source>,
        columns: Vec<(Var, usize)>,
    },
    /// Rows of expressions that read no column. No rows make an empty relation.
    Values {
        columns: Vec<Var>,
        rows: Vec<Vec<Expr>>,
    },
    Filter {
        input: Box<Plan>,
        predicate: Expr,
    },
    /// Yields exactly these columns. One that is passed through may keep its `Var`.
    Project {
        input: Box<Plan>,
        columns: Vec<(Var, Expr)>,
    },
    /// Yields the keys, then the aggregates. With no keys it yields one row. If `ordered`, rows are sorted by key.
    Aggregate {
        input: Box<Plan>,
        keys: Vec<(Var, Expr)>,
        aggregates: Vec<(Var, AggregateCall)>,
        ordered: bool,
    },
    /// The first row for each value of the keys, in input order if `ordered`.
    Distinct {
        input: Box<Plan>,
        keys: Vec<Var>,
        ordered: bool,
    },
    /// A stable sort. With a limit it is a top-k.
    Sort {
        input: Box<Plan>,
        keys: Vec<SortKey>,
        limit: Option<usize>,
    },
    Limit {
        input: Box<Plan>,
        offset: usize,
        limit: Option<usize>,
    },
    /// The last rows, in order.
    Tail {
        input: Box<Plan>,
        rows: usize,
    },
    /// The inputs one after another. Their outputs line up with `columns` by position, and have the same types.
    Union {
        inputs: Vec<Plan>,
        columns: Vec<Var>,
    },
    Join(Box<Join>),
    /// Adds to each left row the right row with equal keys whose `right_on` is nearest to `left_on`, or nulls.
    AsofJoin {
        left: Box<Plan>,
        right: Box<Plan>,
        keys: Vec<(Var, Var)>,
        left_on: Var,
        right_on: Var,
        direction: AsofDirection,
        /// Whether an equal `right_on` does not match.
        strict: bool,
        /// A test of the nearest pair, such as a tolerance. Where it fails, the left row has no match.
        accept: Option<Expr>,
        /// Whether a left row without a match is kept.
        outer: bool,
    },
    /// Yields the input's columns, then one for each call; in input order if `ordered`.
    Window {
        input: Box<Plan>,
        partition: Vec<Var>,
        order: Vec<SortKey>,
        calls: Vec<(Var, WindowCall)>,
        ordered: bool,
    },
    /// Yields the input's columns, then `row_number`, for the first `limit` rows of each partition; in input order if
    /// `ordered`.
    TopPerGroup {
        input: Box<Plan>,
        partition: Vec<Var>,
        order: Vec<SortKey>,
        limit: usize,
        row_number: Var,
        ordered: bool,
    },
    /// Yields the input's columns, then `item`, once for each item of `list`. With `keep_empty`, a null or empty list
    /// gives one row with a null item.
    Explode {
        input: Box<Plan>,
        list: Var,
        item: Var,
        keep_empty: bool,
    },
    /// Yields the input's columns, then `row`: an `i64` that rises with the input's order, with gaps.
    Position {
        input: Box<Plan>,
        row: Var,
    },
    Graph(Box<GraphRun>),
    Triangle(Box<Triangle>),
    /// Runs `value` once, for the [`Plan::Read`]s in `body`.
    With {
        id: SharedId,
        value: Box<Plan>,
        body: Box<Plan>,
    },
    /// Each column with its position in the output of the shared plan.
    Read {
        id: SharedId,
        columns: Vec<(Var, usize)>,
    },
    /// Yields `seed`, then runs `step`, which reads the previous round's rows as `id`, until a round is empty. Both
    /// line up with `columns` by position. With `distinct`, rows that were seen before are dropped.
    Recursive {
        id: SharedId,
        seed: Box<Plan>,
        step: Box<Plan>,
        distinct: bool,
        columns: Vec<Var>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsofDirection {
    Backward,
    Forward,
    Nearest,
}

/// The right side is built into a table and the left side streams past it, so rows come in left order, with the
/// matches of one left row in right order. Rows that only the right side supplies come last.
#[derive(Clone, Debug)]
pub struct Join {
    pub kind: JoinKind,
    pub left: Plan,
    /// In a subquery it may read the left side's columns, until the optimizer's `decorrelate` removes that.
    pub right: Plan,
    /// A pair matches where all keys are equal and `condition` holds.
    pub keys: Vec<JoinKey>,
    pub condition: Option<Expr>,
    /// Whether the order is promised. If not, the optimizer may reorder joins and swap sides.
    pub ordered: bool,
    /// Sides on which a repeated key is an error.
    pub unique_left: bool,
    pub unique_right: bool,
}

/// Two expressions of the same type, one over each side.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JoinKey {
    pub left: Expr,
    pub right: Expr,
    pub nulls_match: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    /// A left join in which a second match is an error: a scalar subquery.
    Single,
    /// Left rows with a match.
    Semi,
    /// Left rows without one.
    Anti,
    /// Right rows with a match.
    RightSemi,
    /// Right rows without one.
    RightAnti,
    /// Left rows, with `mark` true where there is a match: `EXISTS`. With a `test`, as for `IN` and `ANY`, the mark is
    /// the three-valued OR of the test over the row's matches.
    Mark {
        mark: Var,
        test: Option<Expr>,
    },
}

impl Join {
    /// An unordered join on a condition, from which the optimizer picks the keys.
    pub fn new(kind: JoinKind, left: Plan, right: Plan, condition: Option<Expr>) -> Join {
        Join { kind, left, right, keys: Vec::new(), condition, ordered: false, unique_left: false, unique_right: false }
    }
}

impl Plan {
    pub fn output(&self) -> Vec<Var> {
        fn defined<T>(columns: &[(Var, T)]) -> Vec<Var> {
            columns.iter().map(|(var, _)| var.clone()).collect()
        }
        let with = |input: &Plan, added: Vec<Var>| {
            let mut output = input.output();
            output.extend(added);
            output
        };
        match self {
            Plan::Scan { columns, .. } | Plan::Read { columns, .. } => defined(columns),
            Plan::Project { columns, .. } => defined(columns),
            Plan::Values { columns, .. } | Plan::Union { columns, .. } | Plan::Recursive { columns, .. } => {
                columns.clone()
            }
            Plan::Graph(run) => run.columns.clone(),
            Plan::Triangle(triangle) => triangle.sides.iter().flat_map(Plan::output).collect(),
            Plan::Aggregate { keys, aggregates, .. } => [defined(keys), defined(aggregates)].concat(),
            Plan::Filter { input, .. }
            | Plan::Distinct { input, .. }
            | Plan::Sort { input, .. }
            | Plan::Limit { input, .. }
            | Plan::Tail { input, .. }
            | Plan::With { body: input, .. } => input.output(),
            Plan::Join(join) => match &join.kind {
                JoinKind::Semi | JoinKind::Anti => join.left.output(),
                JoinKind::RightSemi | JoinKind::RightAnti => join.right.output(),
                JoinKind::Mark { mark, .. } => with(&join.left, vec![mark.clone()]),
                _ => with(&join.left, join.right.output()),
            },
            Plan::AsofJoin { left, right, .. } => with(left, right.output()),
            Plan::Window { input, calls, .. } => with(input, defined(calls)),
            Plan::TopPerGroup { input, row_number: added, .. }
            | Plan::Explode { input, item: added, .. }
            | Plan::Position { input, row: added } => with(input, vec![added.clone()]),
        }
    }
}
