//! Verbs that turn columns into rows, or rows into columns.

use std::sync::Arc;

use pilaster_data::{DType, Result, Scalar, Table, bail};

use super::binder::Additions;
use super::relation::Shared;
use super::sets::stack;
use super::{Builder, Call, Entry, Relation, Term};
use crate::{Expr, Literal, Plan, Var};

fn text(value: impl Into<Arc<str>>) -> Expr {
    Expr::literal(DType::String, Scalar::Text(value.into()))
}

/// The columns of [`Relation::describe`] after `column` and `dtype`.
const STATISTICS: [&str; 10] = ["count", "nulls", "distinct", "mean", "stddev", "min", "p25", "median", "p75", "max"];

fn statistic(name: &'static str, var: &Var) -> Term {
    let of = |function: &'static str| Term::call(function, vec![var.into()]);
    let float = || Term::from(var).cast(DType::F64);
    let quantile = |fraction| Term::call("quantile", vec![float(), Term::float(fraction)]);
    let is_flat = var.dtype != DType::Null && (var.dtype.physical().is_some() || var.dtype == DType::String);
    match name {
        "count" => of("count"),
        "nulls" => Term::call("sub", vec![Term::call("count", Vec::new()), of("count")]),
        "distinct" if is_flat => of("countDistinct"),
        "distinct" => Term::null().cast(DType::I64),
        "min" | "max" => if is_flat { of(name) } else { Term::null() }.cast(DType::String),
        _ if !var.dtype.is_numeric() => Term::null().cast(DType::F64),
        "p25" => quantile(0.25),
        "median" => quantile(0.5),
        "p75" => quantile(0.75),
        _ => Term::call(name, vec![float()]),
    }
}

impl Relation {
    /// Stacks these columns, one after another, as a column of their names and one of their values.
    pub fn unpivot(self, builder: Builder, columns: &[impl AsRef<str>], name: &str, value: &str) -> Result<Relation> {
        let stacked = columns.iter().map(|name| self.scope.position(name.as_ref())).collect::<Result<Vec<_>>>()?;
        if stacked.is_empty() {
            bail!(BadInput, "unpivot needs at least one column");
        }
        let shared = Shared::new(self.finish());
        let kept: Vec<usize> = (0..shared.columns.len()).filter(|position| !stacked.contains(position)).collect();
        let supply = |&position: &usize| {
            let (plan, vars) = shared.read_only(kept.iter().copied().chain([position]));
            let mut values: Vec<Expr> = vars.into_iter().map(Expr::Column).collect();
            values.insert(kept.len(), text(shared.columns[position].name.clone()));
            (plan, values)
        };
        let names = kept.iter().map(|&at| shared.columns[at].name.clone()).chain([name.into(), value.into()]);
        let union = stack(builder, names.collect(), stacked.iter().map(supply).collect())?;
        let entries = union.output().into_iter().map(Entry::from).collect();
        Relation::with_entries(shared.around(union), entries)
    }

    /// One row for each item of a list column. A null or empty list gives one row, with a null.
    pub fn explode(self, builder: Builder, column: &str) -> Result<Relation> {
        let position = self.scope.position(column)?;
        let mut entries = self.scope.into_entries();
        let Entry { name, var, .. } = &entries[position];
        let (plan, item) = builder.explode(self.plan, var.into(), name.clone(), true)?;
        entries[position].var = item;
        Relation::with_entries(plan, entries)
    }

    /// One row of statistics for each column.
    pub fn describe(self, builder: Builder) -> Result<Relation> {
        let schema = self.schema();
        if schema.is_empty() {
            bail!(BadInput, "there are no columns to describe");
        }
        let terms = self.scope.visible().flat_map(|entry| STATISTICS.map(|name| statistic(name, &entry.var)));
        let terms: Vec<Term> = terms.enumerate().map(|(index, term)| term.alias(index.to_string())).collect();
        let shared = Shared::new(self.aggregate(builder, &[], &terms, false)?.finish());
        let rows = schema.iter().enumerate().map(|(index, field)| {
            let (plan, vars) = shared.read_only(index * STATISTICS.len()..(index + 1) * STATISTICS.len());
            let labels = [text(field.name.clone()), text(field.dtype.to_string())];
            (plan, labels.into_iter().chain(vars.into_iter().map(Expr::Column)).collect())
        });
        let names = ["column", "dtype"].into_iter().chain(STATISTICS).map(Arc::from).collect();
        let union = stack(builder, names, rows.collect())?;
        Ok(Relation::new(shared.around(union)))
    }

    /// One row for each value of `index`, and a column for each of the `labels`. A value that is not an aggregate is
    /// summed if it is a number, and otherwise the first is taken.
    pub fn pivot(
        self,
        builder: Builder,
        index: &[Term],
        on: &Term,
        values: &[Term],
        labels: &Table,
    ) -> Result<Relation> {
        Table::check_size(0, index.len() + labels.len() * values.len())?;
        let mut cells = Vec::new();
        for value in values {
            cells.push(if builder.has_aggregate(value, &[], &self.scope) {
                value.clone()
            } else {
                let probe = self.clone().select(builder, std::slice::from_ref(value))?.vars().remove(0);
                let function = if probe.dtype.is_numeric() { "sum" } else { "first" };
                Term::call(function, vec![value.clone()]).alias(probe.name)
            });
        }
        let keys = [index, &[on.clone().alias("\0label")]].concat();
        let grouped = self.aggregate(builder, &keys, &cells, false)?;
        let vars = grouped.vars();
        let (keys, on, cells) = (&vars[..index.len()], &vars[index.len()], &vars[index.len() + 1..]);
        let mut columns = Vec::new();
        for segment in labels.segments() {
            for label in (0..segment.len).map(|row| segment.columns[0].scalar_at(row)) {
                let name = if label.is_null() { "null".into() } else { builder.library.format(&on.dtype, &label) };
                let label = Term::literal(Literal { dtype: on.dtype.clone(), value: label });
                let filter = Some(Term::call("same", vec![on.into(), label]));
                for cell in cells {
                    let call = Call { name: "first".into(), arguments: vec![cell.into()], ..Call::default() };
                    let name = if cells.len() == 1 { name.clone() } else { format!("{name}_{}", cell.name) };
                    columns.push(Term::from(Call { filter: filter.clone(), ..call }).alias(name));
                }
            }
        }
        grouped.aggregate(builder, &keys.iter().map(Term::from).collect::<Vec<_>>(), &columns, true)
    }
}

impl Builder<'_> {
    /// Repeats each row for every item of a list. Gives the plan and the item's column.
    pub fn explode(self, input: Plan, list: Expr, name: Arc<str>, keep_empty: bool) -> Result<(Plan, Var)> {
        let item_type = match list.dtype() {
            DType::List(item) => (**item).clone(),
            DType::Vector(_) => DType::F32,
            dtype => bail!(Type, "only a list can be turned into rows, and \"{name}\" is {dtype}"),
        };
        let mut additions = Additions::default();
        let list = additions.var(self, self.cast(list, &DType::List(Arc::new(item_type.clone())))?);
        let item = Var::new(name, item_type);
        Ok((Plan::Explode { input: Box::new(additions.add_to(input)), list, item: item.clone(), keep_empty }, item))
    }
}
