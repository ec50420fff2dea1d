//! The verbs of the fluent API.

use pilaster_data::{Result, error};
use pilaster_plan::builder::{AsofSpec, Builder, JoinColumns, JoinSpec, Relation, Term};
use pilaster_plan::{AsofDirection, JoinKind, Plan};
use serde::Deserialize;

use super::tokens::{SortKey, Tokens};
use super::{Read, Sql};

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Part {
    Table(usize),
    Read(Read),
    Sql(Sql),
    Filter(Tokens),
    Select(Vec<Tokens>),
    Derive(Vec<Tokens>),
    Drop(Vec<String>),
    Rename(Vec<(String, String)>),
    Sort {
        keys: Vec<SortKey>,
        limit: Option<usize>,
    },
    Slice {
        start: i64,
        end: Option<i64>,
    },
    Tail(usize),
    Distinct(Vec<Tokens>),
    /// With this many other queries.
    Concat(usize),
    Aggregate {
        keys: Vec<Tokens>,
        columns: Vec<Tokens>,
        ordered: bool,
    },
    Join(Join),
    JoinAsof(Asof),
    Unpivot {
        columns: Vec<String>,
        name: String,
        value: String,
    },
    Explode(String),
    Describe {},
    /// The other query is a table of the sorted values of `on`.
    Pivot {
        index: Vec<Tokens>,
        on: Tokens,
        values: Vec<Tokens>,
    },
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Join {
    how: How,
    on: Vec<String>,
    left_on: Vec<Tokens>,
    right_on: Vec<Tokens>,
    suffix: String,
    condition: Option<Tokens>,
    unique_left: bool,
    unique_right: bool,
    ordered: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
enum How {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
    Cross,
}

#[derive(Debug, Deserialize)]
pub(super) struct Asof {
    on: String,
    by: Vec<String>,
    direction: Direction,
    tolerance: Option<Tokens>,
    suffix: String,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Direction {
    Backward,
    Forward,
    Nearest,
}

impl Part {
    /// How many queries it takes from the stack.
    pub(super) fn inputs(&self) -> usize {
        match self {
            Part::Table(_) | Part::Read(_) => 0,
            Part::Sql(sql) => sql.names.len(),
            Part::Concat(others) => 1 + others,
            Part::Join(_) | Part::JoinAsof(_) | Part::Pivot { .. } => 2,
            _ => 1,
        }
    }

    pub(super) fn apply(&self, builder: Builder, inputs: &mut dyn Iterator<Item = Relation>) -> Result<Relation> {
        let mut next = || inputs.next().ok_or_else(|| error!(Internal, "a step lacks its input"));
        let input = next()?;
        let terms = |all: &[Tokens]| all.iter().map(|one| one.term(builder, &input)).collect::<Result<Vec<Term>>>();
        match self {
            Part::Table(_) | Part::Read(_) | Part::Sql(_) => Err(error!(Internal, "an origin is not a step")),
            Part::Filter(condition) => {
                let condition = condition.term(builder, &input)?;
                input.filter(builder, &condition)
            }
            Part::Select(columns) => terms(columns).and_then(|columns| input.select(builder, &columns)),
            Part::Derive(columns) => terms(columns).and_then(|columns| input.derive(builder, &columns)),
            Part::Drop(names) => input.drop(names),
            Part::Rename(names) => input.rename(names),
            Part::Sort { keys, limit } => {
                let keys = keys.iter().map(|key| key.order(builder, &input)).collect::<Result<Vec<_>>>()?;
                match limit {
                    Some(rows) => input.top(builder, *rows, &keys),
                    None => input.sort(builder, &keys),
                }
            }
            Part::Slice { start, end } => input.slice(builder, *start, *end),
            Part::Tail(rows) => Ok(input.tail(*rows)),
            Part::Distinct(keys) => terms(keys).and_then(|keys| input.distinct(builder, &keys)),
            Part::Concat(_) => input.concat(builder, inputs.collect()),
            Part::Aggregate { keys, columns, ordered } => {
                let (keys, columns) = (terms(keys)?, terms(columns)?);
                input.aggregate(builder, &keys, &columns, *ordered)
            }
            Part::Join(join) => {
                let right = next()?;
                let spec = join.spec(builder, &input, &right)?;
                input.join(builder, right, &spec)
            }
            Part::JoinAsof(asof) => input.join_asof(builder, next()?, &asof.spec(builder)?),
            Part::Unpivot { columns, name, value } => input.unpivot(builder, columns, name, value),
            Part::Explode(column) => input.explode(builder, column),
            Part::Describe {} => input.describe(builder),
            Part::Pivot { index, on, values } => {
                let (index, on, values) = (terms(index)?, on.term(builder, &input)?, terms(values)?);
                let Plan::Scan { source, .. } = next()?.plan else {
                    return Err(error!(Internal, "pivot lacks labels"));
                };
                let labels = source.as_table().ok_or_else(|| error!(Internal, "pivot's labels are not a table"))?;
                input.pivot(builder, &index, &on, &values, labels)
            }
        }
    }
}

impl Join {
    fn spec(&self, builder: Builder, left: &Relation, right: &Relation) -> Result<JoinSpec> {
        let pair = |(a, b): (&Tokens, &Tokens)| Ok((a.term(builder, left)?, b.term(builder, right)?));
        let on = match self.on.is_empty() {
            true => JoinColumns::Pairs(self.left_on.iter().zip(&self.right_on).map(pair).collect::<Result<_>>()?),
            false => JoinColumns::Shared(self.on.clone()),
        };
        let kind = match self.how {
            How::Inner | How::Cross => JoinKind::Inner,
            How::Left => JoinKind::Left,
            How::Right => JoinKind::Right,
            How::Full => JoinKind::Full,
            How::Semi => JoinKind::Semi,
            How::Anti => JoinKind::Anti,
        };
        let condition = self.condition.as_ref().map(|condition| condition.term(builder, left)).transpose()?;
        let Join { unique_left, unique_right, ordered, .. } = *self;
        Ok(JoinSpec { kind, on, condition, suffix: self.suffix.clone(), ordered, unique_left, unique_right })
    }
}

impl Asof {
    fn spec(&self, builder: Builder) -> Result<AsofSpec> {
        let direction = match self.direction {
            Direction::Backward => AsofDirection::Backward,
            Direction::Forward => AsofDirection::Forward,
            Direction::Nearest => AsofDirection::Nearest,
        };
        let tolerance = self.tolerance.as_ref().map(|value| value.term(builder, &Relation::unit())).transpose()?;
        Ok(AsofSpec { on: self.on.clone(), by: self.by.clone(), direction, tolerance, suffix: self.suffix.clone() })
    }
}
