//! The plans of INSERT, UPDATE and DELETE.

use std::sync::Arc;

use pilaster_data::{DType, Result, Scalar, bail};
use pilaster_plan::builder::{Entry, Relation, Scope, Term};
use pilaster_plan::{Plan, Var};
use sqlparser::ast;

use super::planner::{Environment, Planner, plain_name, refuse, unsupported};
use super::query::{refuse_extensions, values};
use super::types::dtype;

/// A column of a stored table.
#[derive(Clone, Debug)]
pub struct ColumnSpec {
    pub name: Arc<str>,
    pub dtype: DType,
    pub not_null: bool,
    pub default: Scalar,
}

impl ColumnSpec {
    fn default_term(&self) -> Term {
        Term::value(self.dtype.clone(), self.default.clone())
    }
}

/// A statement that changes the rows of one table.
#[derive(Debug)]
pub struct Change {
    pub table: String,
    text: Arc<str>,
    action: Action,
}

#[derive(Debug)]
enum Action {
    Insert { columns: Vec<ast::ObjectName>, by_name: bool, source: Option<Box<ast::Query>> },
    Update { target: ast::TableWithJoins, assignments: Vec<ast::Assignment>, condition: Option<ast::Expr> },
    Delete { target: ast::TableWithJoins, condition: Option<ast::Expr> },
}

fn target_name(target: &ast::TableWithJoins) -> Result<String> {
    match &target.relation {
        ast::TableFactor::Table { name, args: None, alias, .. }
            if target.joins.is_empty() && alias.as_ref().is_none_or(|alias| alias.columns.is_empty()) =>
        {
            let name = plain_name(name)?;
            refuse(&[(name.quote_style == Some('\''), "changing a file")])?;
            Ok(name.value.clone())
        }
        _ => Err(unsupported("changing anything but one table")),
    }
}

impl Change {
    pub(super) fn insert(text: Arc<str>, insert: ast::Insert) -> Result<Change> {
        let ast::Insert {
            insert_token: _,
            optimizer_hints: _,
            or: None,
            ignore: false,
            into: _,
            table: ast::TableObject::TableName(name),
            table_alias: _,
            columns,
            by_name,
            overwrite: false,
            source,
            assignments,
            partitioned: None,
            after_columns,
            overriding: None,
            has_table_keyword: _,
            on: None,
            returning: None,
            output: None,
            replace_into: false,
            priority: None,
            insert_alias: None,
            settings: None,
            format_clause: None,
            multi_table_insert_type: None,
            multi_table_into_clauses: _,
            multi_table_when_clauses: _,
            multi_table_else_clause: _,
        } = insert
        else {
            return Err(unsupported("an INSERT with ON CONFLICT, RETURNING or another such clause"));
        };
        refuse(&[
            (!assignments.is_empty() || !after_columns.is_empty(), "this form of INSERT"),
            (by_name && !columns.is_empty(), "BY NAME with a list of columns"),
        ])?;
        Ok(Change {
            table: plain_name(&name)?.value.clone(),
            text,
            action: Action::Insert { columns, by_name, source },
        })
    }

    pub(super) fn update(text: Arc<str>, update: ast::Update) -> Result<Change> {
        let ast::Update {
            update_token: _,
            optimizer_hints: _,
            table: target,
            on_cluster: None,
            assignments,
            from: None,
            selection: condition,
            returning: None,
            output: None,
            or: None,
            order_by,
            limit: None,
            settings: None,
        } = update
        else {
            return Err(unsupported("an UPDATE with FROM, RETURNING or LIMIT"));
        };
        refuse(&[(!order_by.is_empty(), "an UPDATE with ORDER BY")])?;
        Ok(Change { table: target_name(&target)?, text, action: Action::Update { target, assignments, condition } })
    }

    pub(super) fn delete(text: Arc<str>, delete: ast::Delete) -> Result<Change> {
        let ast::Delete {
            delete_token: _,
            optimizer_hints: _,
            tables,
            from: ast::FromTable::WithFromKeyword(mut targets) | ast::FromTable::WithoutKeyword(mut targets),
            on_cluster: None,
            using: None,
            selection: condition,
            returning: None,
            output: None,
            order_by,
            limit: None,
            settings: None,
        } = delete
        else {
            return Err(unsupported("a DELETE with USING, RETURNING or LIMIT"));
        };
        refuse(&[
            (!order_by.is_empty(), "a DELETE with ORDER BY"),
            (!tables.is_empty() || targets.len() != 1, "a DELETE from several tables"),
        ])?;
        let target = targets.remove(0);
        Ok(Change { table: target_name(&target)?, text, action: Action::Delete { target, condition } })
    }

    /// Whether the plan gives rows to add, rather than all the rows that the table is to have.
    pub fn appends(&self) -> bool {
        matches!(self.action, Action::Insert { .. })
    }

    /// A plan whose columns have the types of the table's.
    pub fn bind(&self, environment: Environment, table: &[ColumnSpec]) -> Result<Plan> {
        let planner = Planner::new(environment, &self.text);
        let rows = match &self.action {
            Action::Insert { columns, by_name, source } => {
                planner.insert(table, columns, *by_name, source.as_deref())?
            }
            Action::Update { target, assignments, condition } => {
                planner.update(table, planner.joined(target, None)?, assignments, condition.as_ref())?
            }
            Action::Delete { target, condition } => {
                let doomed = condition.as_ref().map_or(Ok(Term::boolean(true)), |condition| planner.term(condition))?;
                let kept = Term::call("when", vec![doomed, Term::boolean(false), Term::boolean(true)]);
                planner.in_order(planner.joined(target, None)?, |rows| rows.filter(planner.builder(None), &kept))?
            }
        };
        Ok(rows.finish())
    }
}

fn is_default(written: &ast::Expr) -> bool {
    matches!(written, ast::Expr::Identifier(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case("default"))
}

/// A default is computed once, so it cannot be a call such as `now()`.
fn is_literal(written: &ast::Expr) -> bool {
    match written {
        ast::Expr::Value(_) | ast::Expr::TypedString(_) => true,
        ast::Expr::Nested(expr) | ast::Expr::UnaryOp { expr, .. } | ast::Expr::Cast { expr, .. } => is_literal(expr),
        ast::Expr::Interval(interval) => is_literal(&interval.value),
        ast::Expr::Array(list) => list.elem.iter().all(is_literal),
        _ => false,
    }
}

impl<'q> Planner<'q> {
    pub fn column_spec(&self, ast::ColumnDef { name, data_type, options }: &'q ast::ColumnDef) -> Result<ColumnSpec> {
        let dtype = dtype(data_type).map_err(|error| self.locate(error, name.span))?;
        let mut spec = ColumnSpec { name: name.value.as_str().into(), dtype, not_null: false, default: Scalar::Null };
        for ast::ColumnOptionDef { name: _, option } in options {
            match option {
                ast::ColumnOption::Null => {}
                ast::ColumnOption::NotNull => spec.not_null = true,
                ast::ColumnOption::Default(value) if is_literal(value) => {
                    spec.default = self.constant(&self.term(value)?, &spec.dtype)?;
                }
                other => return Err(self.locate(unsupported(other), name.span)),
            }
        }
        Ok(spec)
    }

    /// The positions in the table of the columns that a statement names.
    fn targets<'n>(&self, table: &[ColumnSpec], names: impl Iterator<Item = &'n str>) -> Result<Vec<usize>> {
        let scope: Scope = table.iter().map(|column| Entry::from(Var::new(column.name.clone(), DType::Null))).collect();
        let mut seen = vec![false; table.len()];
        let position = |name| match scope.position(name)? {
            position if std::mem::replace(&mut seen[position], true) => {
                bail!(Syntax, "the column \"{name}\" is set twice")
            }
            position => Ok(position),
        };
        names.map(position).collect()
    }

    fn assigned(&self, written: &'q ast::Expr, column: &ColumnSpec) -> Result<Term> {
        Ok(if is_default(written) { column.default_term() } else { self.term(written)?.cast(column.dtype.clone()) })
    }

    fn insert(
        &self,
        table: &[ColumnSpec],
        names: &[ast::ObjectName],
        by_name: bool,
        source: Option<&'q ast::Query>,
    ) -> Result<Relation> {
        let builder = self.builder(None);
        let mut terms: Vec<Term> = table.iter().map(ColumnSpec::default_term).collect();
        let Some(source) = source else { return values(builder, vec![terms]) };
        let names = names.iter().map(|name| Ok(&*plain_name(name)?.value)).collect::<Result<Vec<_>>>()?;
        let mut targets =
            if names.is_empty() { (0..table.len()).collect() } else { self.targets(table, names.into_iter())? };
        let check_width = |given: usize, targets: &[usize]| match targets.len() {
            wanted if wanted == given => Ok(()),
            wanted => bail!(Type, "the INSERT fills {wanted} columns, but gives {given} values"),
        };
        // Each written value converts straight to its column's type, rather than to one shared with its neighbours.
        if let ast::Query { with: None, order_by: None, limit_clause: None, fetch: None, body, .. } = source
            && let (ast::SetExpr::Values(written), false) = (&**body, by_name)
        {
            refuse_extensions(source)?;
            let mut rows = Vec::with_capacity(written.rows.len());
            for row in &written.rows {
                check_width(row.content.len(), &targets)?;
                for (value, &position) in row.content.iter().zip(&targets) {
                    terms[position] = self.assigned(value, &table[position])?;
                }
                rows.push(terms.clone());
            }
            return values(builder, rows);
        }
        let input = self.query(source, None)?;
        if by_name {
            targets = self.targets(table, input.scope.visible().map(|entry| &*entry.name))?;
        }
        check_width(input.vars().len(), &targets)?;
        for (var, position) in input.vars().iter().zip(targets) {
            terms[position] = Term::from(var).cast(table[position].dtype.clone());
        }
        input.select(builder, &named(terms, table))
    }

    fn update(
        &self,
        table: &[ColumnSpec],
        input: Relation,
        assignments: &'q [ast::Assignment],
        condition: Option<&'q ast::Expr>,
    ) -> Result<Relation> {
        let name = |assignment: &'q ast::Assignment| match &assignment.target {
            ast::AssignmentTarget::ColumnName(name) => Ok(&*plain_name(name)?.value),
            ast::AssignmentTarget::Tuple(_) => Err(unsupported("setting a row of columns at once")),
        };
        let targets = self.targets(table, assignments.iter().map(name).collect::<Result<Vec<_>>>()?.into_iter())?;
        let builder = self.builder(None);
        let mut terms: Vec<Term> = input.vars().iter().map(Term::from).collect();
        const CHOSEN: &str = "\0chosen";
        for (assignment, position) in assignments.iter().zip(targets) {
            let value = self.assigned(&assignment.value, &table[position])?;
            terms[position] = Term::call("when", vec![Term::column(CHOSEN), value, terms[position].clone()]);
        }
        let chosen = condition.map_or(Ok(Term::boolean(true)), |condition| self.term(condition))?.alias(CHOSEN);
        let terms = named(terms, table);
        self.in_order(input, |rows| rows.derive(builder, &[chosen])?.derive(builder, &terms)?.drop(&[CHOSEN]))
    }

    /// Keeps the table's order through the joins that subqueries make.
    fn in_order(&self, input: Relation, change: impl FnOnce(Relation) -> Result<Relation>) -> Result<Relation> {
        if self.subqueries.borrow().is_empty() {
            return change(input);
        }
        let row = Var::new("row", DType::I64);
        let order = [Term::from(&row).into()];
        change(input.map_plan(|input| Plan::Position { input, row }))?.sort(self.builder(None), &order)
    }
}

fn named(terms: Vec<Term>, table: &[ColumnSpec]) -> Vec<Term> {
    terms.into_iter().zip(table).map(|(term, column)| term.alias(column.name.clone())).collect()
}
