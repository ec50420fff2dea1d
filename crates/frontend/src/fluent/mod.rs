//! Queries as the TypeScript API sends them (`lib/wire.ts`), turned into calls on the plan builder.

mod step;
mod tokens;
mod value;

use pilaster_data::{Result, bail, error};
use pilaster_plan::builder::{Builder, Relation};
use serde::Deserialize;
use serde_json::Value;

use step::Part;
pub use value::params;

/// The most steps from an origin to the result. Rules walk plans recursively, and some more than once for each node.
const MAX_STEPS: usize = 5000;

/// Origins and steps in postfix order: each step takes its inputs from a stack, and leaves its result there.
#[derive(Debug, Default, Deserialize)]
pub struct Query(Vec<Part>);

/// Files, or with no paths, the bytes that came with the request.
#[derive(Debug, Deserialize)]
pub struct Read {
    pub format: Value,
    pub paths: Option<Vec<String>>,
    pub options: Value,
    /// Who in JavaScript hears its notices.
    pub listener: usize,
}

/// One SELECT, with a name for each of the queries before it.
#[derive(Debug, Deserialize)]
pub struct Sql {
    pub text: String,
    #[serde(default)]
    pub params: Value,
    pub names: Vec<String>,
}

/// Where a query's rows come from.
pub trait Origins {
    /// A table, by its position among the request's inputs.
    fn table(&self, position: usize) -> Result<Relation>;

    fn read(&self, read: &Read) -> Result<Relation>;

    /// The SELECT at this position in [`Query::selects`].
    fn select(&self, position: usize, sql: &Sql, tables: Vec<Relation>) -> Result<Relation>;
}

impl Query {
    pub fn of_table(position: usize) -> Query {
        Query(vec![Part::Table(position)])
    }

    /// The position of the table, if the query is nothing but one.
    pub fn as_table(&self) -> Option<usize> {
        if let [Part::Table(position)] = self.0[..] { Some(position) } else { None }
    }

    pub fn selects(&self) -> impl Iterator<Item = &Sql> {
        self.0.iter().filter_map(|part| if let Part::Sql(sql) = part { Some(sql) } else { None })
    }

    pub fn build(&self, builder: Builder, origins: &dyn Origins) -> Result<Relation> {
        let mut stack: Vec<(Relation, usize)> = Vec::new();
        let mut selects = 0;
        let mut parts = self.0.iter().peekable();
        while let Some(part) = parts.next() {
            pilaster_data::memory::check_cancelled()?;
            let mut taken = part.inputs();
            // `a.concat(b).concat(c)…` over tables is one union, however long it is.
            while let (Part::Concat(_), Some(Part::Table(position))) = (part, parts.peek())
                && matches!(parts.clone().nth(1), Some(Part::Concat(1)))
            {
                stack.push((origins.table(*position)?, 0));
                parts.nth(1);
                taken += 1;
            }
            let first = stack.len().checked_sub(taken).ok_or_else(|| error!(Internal, "a step lacks its input"))?;
            let depth = 1 + stack[first..].iter().map(|(_, depth)| *depth).max().unwrap_or(0);
            if depth > MAX_STEPS {
                bail!(Limit, "a query can have {MAX_STEPS} steps in a row; collect a part of it first");
            }
            let mut inputs = stack.drain(first..).map(|(relation, _)| relation);
            let relation = match part {
                Part::Table(position) => origins.table(*position),
                Part::Read(read) => origins.read(read),
                Part::Sql(sql) => {
                    selects += 1;
                    origins.select(selects - 1, sql, inputs.by_ref().collect())
                }
                step => step.apply(builder, &mut inputs),
            }?;
            drop(inputs);
            stack.push((relation, depth));
        }
        stack.pop().map(|(relation, _)| relation).ok_or_else(|| error!(Internal, "the request has no query"))
    }
}
