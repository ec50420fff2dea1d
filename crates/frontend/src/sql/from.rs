//! FROM: tables, subqueries, table functions and joins.

use std::sync::Arc;

use pilaster_data::{Error, MAX_DEPTH, Result, bail};
use pilaster_plan::JoinKind;
use pilaster_plan::builder::{Binder, Call, Entry, Kind, Outer, Relation, Term};
use sqlparser::ast::{self, JoinConstraint, JoinOperator, TableFactor};

use super::pgq;
use super::planner::{Planner, plain_name, refuse, renamed, unsupported, with_distinct_names};

pub(super) fn column_names(alias: &ast::TableAlias) -> Result<Vec<Arc<str>>> {
    let ast::TableAlias { explicit: _, name: _, columns, at } = alias;
    let typed = columns.iter().any(|column| column.data_type.is_some());
    refuse(&[(at.is_some(), "AT in an alias"), (typed, "a type in an alias")])?;
    Ok(columns.iter().map(|column| column.name.value.as_str().into()).collect())
}

fn aliased(relation: Relation, alias: &Option<ast::TableAlias>, default: Option<&str>) -> Result<Relation> {
    let columns = alias.as_ref().map(column_names).transpose()?.unwrap_or_default();
    let name = alias.as_ref().map(|alias| &*alias.name.value).or(default);
    renamed(relation, name, &columns)
}

/// The arguments and alias of an `unnest` in FROM.
type Unnest<'q> = (&'q [ast::FunctionArg], &'q Option<ast::TableAlias>);

fn as_unnest(factor: &TableFactor) -> Option<Unnest<'_>> {
    let (name, unnest) = match factor {
        TableFactor::Table {
            name,
            alias,
            args: Some(ast::TableFunctionArgs { args, settings: None }),
            with_ordinality: false,
            sample: None,
            with_hints,
            ..
        } if with_hints.is_empty() => (name, (&args[..], alias)),
        TableFactor::Function { lateral: _, name, args, with_ordinality: false, alias } => (name, (&args[..], alias)),
        _ => return None,
    };
    plain_name(name).is_ok_and(|name| name.value.eq_ignore_ascii_case("unnest")).then_some(unnest)
}

impl<'q> Planner<'q> {
    pub fn from(&self, items: &'q [ast::TableWithJoins], outer: Option<&Outer>) -> Result<Relation> {
        let Some((first, others)) = items.split_first() else { return Ok(Relation::unit()) };
        if items.iter().map(|item| 1 + item.joins.len()).sum::<usize>() > MAX_DEPTH {
            bail!(Limit, "one FROM can join at most {MAX_DEPTH} tables");
        }
        let mut left = self.joined(first, outer)?;
        for item in others {
            left = match &item.relation {
                factor
                    if item.joins.is_empty()
                        && let Some(unnest) = as_unnest(factor) =>
                {
                    self.unnest(left, unnest, outer)?
                }
                _ => {
                    let right = self.joined(item, Some(&Outer::new(&left.scope, outer)))?;
                    left.join_on(self.builder(outer), right, JoinKind::Inner, None)?
                }
            };
        }
        Ok(left)
    }

    pub fn joined(&self, item: &'q ast::TableWithJoins, outer: Option<&Outer>) -> Result<Relation> {
        let first = self.factor(&item.relation, outer)?;
        item.joins.iter().try_fold(first, |left, join| self.join(left, join, outer))
    }

    fn join(&self, left: Relation, join: &'q ast::Join, outer: Option<&Outer>) -> Result<Relation> {
        let ast::Join { relation, global: is_asof, join_operator } = join;
        let (kind, constraint) = match join_operator {
            JoinOperator::CrossJoin(JoinConstraint::None) if let Some(unnest) = as_unnest(relation) => {
                return self.unnest(left, unnest, outer);
            }
            JoinOperator::Join(on) | JoinOperator::Inner(on) | JoinOperator::CrossJoin(on) => (JoinKind::Inner, on),
            JoinOperator::Left(on) | JoinOperator::LeftOuter(on) => (JoinKind::Left, on),
            JoinOperator::Right(on) | JoinOperator::RightOuter(on) => (JoinKind::Right, on),
            JoinOperator::FullOuter(on) => (JoinKind::Full, on),
            JoinOperator::Semi(on) | JoinOperator::LeftSemi(on) => (JoinKind::Semi, on),
            JoinOperator::Anti(on) | JoinOperator::LeftAnti(on) => (JoinKind::Anti, on),
            _ => return Err(unsupported(join.to_string().trim())),
        };
        let beside = Outer::new(&left.scope, outer);
        let right = self.factor(relation, Some(&beside))?;
        let keeps_right = matches!(kind, JoinKind::Right | JoinKind::Full);
        refuse(&[
            (beside.was_read() && (keeps_right || *is_asof), "a lateral subquery in a RIGHT, FULL or ASOF join"),
            (*is_asof && !matches!(constraint, JoinConstraint::On(_)), "an ASOF join without ON"),
            (*is_asof && !matches!(kind, JoinKind::Inner | JoinKind::Left), "this kind of ASOF join"),
        ])?;
        let builder = self.builder(outer);
        match constraint {
            JoinConstraint::On(on) if *is_asof => {
                left.join_asof_on(builder, right, &self.term(on)?, kind == JoinKind::Left)
            }
            JoinConstraint::On(on) => left.join_on(builder, right, kind, Some(&self.term(on)?)),
            JoinConstraint::Using(names) => {
                let names = names.iter().map(|name| Ok(plain_name(name)?.value.clone())).collect::<Result<Vec<_>>>()?;
                left.join_using(builder, right, kind, &names)
            }
            JoinConstraint::Natural => {
                let shared = left.scope.visible().filter(|entry| right.has_column(&entry.name));
                let names: Vec<String> = shared.map(|entry| entry.name.to_string()).collect();
                if names.is_empty() {
                    bail!(UnknownName, "the sides of a NATURAL JOIN share no column name; use ON or CROSS JOIN");
                }
                left.join_using(builder, right, kind, &names)
            }
            JoinConstraint::None if matches!(join_operator, JoinOperator::CrossJoin(_)) => {
                left.join_on(builder, right, kind, None)
            }
            JoinConstraint::None => bail!(Syntax, "a JOIN needs ON or USING; write CROSS JOIN for all pairs"),
            JoinConstraint::UsingAlias(..) => Err(unsupported("an alias after USING")),
        }
    }

    fn factor(&self, factor: &'q TableFactor, outer: Option<&Outer>) -> Result<Relation> {
        self.nested(|| match factor {
            _ if let Some(unnest) = as_unnest(factor) => self.unnest(Relation::unit(), unnest, outer),
            TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                version,
                with_ordinality,
                partitions,
                json_path,
                sample,
                index_directives,
                inheritance,
            } => {
                let hinted = !with_hints.is_empty() || !partitions.is_empty() || !index_directives.is_empty();
                let modified = version.is_some() || json_path.is_some() || inheritance.is_some();
                refuse(&[
                    (hinted || modified, "this modifier of a table"),
                    (*with_ordinality, "WITH ORDINALITY"),
                    (sample.is_some(), "TABLESAMPLE"),
                    (args.as_ref().is_some_and(|args| args.settings.is_some()), "SETTINGS"),
                ])?;
                let name = plain_name(name)?;
                let relation = match args {
                    Some(arguments) if pgq::is_lifted(name) => self.graph_table(&arguments.args, outer),
                    Some(arguments)
                        if let Some(known) =
                            pgq::ALGORITHMS.iter().find(|known| known.eq_ignore_ascii_case(&name.value)) =>
                    {
                        self.algorithm(known, &arguments.args)
                    }
                    Some(arguments) => self.table_function(&name.value, &arguments.args),
                    None => self.table(name),
                };
                let is_file = name.quote_style == Some('\'');
                let stem = name.value.rsplit(['/', '\\']).next().and_then(|file| file.split('.').next());
                let default = stem.filter(|_| is_file).unwrap_or(&name.value);
                aliased(relation.map_err(|error| self.locate(error, name.span))?, alias, Some(default))
            }
            TableFactor::Derived { lateral: _, subquery, alias, sample } => {
                refuse(&[(sample.is_some(), "TABLESAMPLE")])?;
                Ok(with_distinct_names(aliased(self.query(subquery, outer)?, alias, None)?))
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => self.joined(table_with_joins, outer),
            TableFactor::NestedJoin { table_with_joins, alias } => {
                Ok(with_distinct_names(aliased(self.joined(table_with_joins, outer)?, alias, None)?))
            }
            TableFactor::Pivot { table, aggregate_functions, value_column, value_source, default_on_null, alias } => {
                let (ast::PivotValueSource::List(labels), [on], None) =
                    (value_source, &value_column[..], default_on_null)
                else {
                    return Err(unsupported("a PIVOT other than FOR one column IN a list of values"));
                };
                aliased(self.pivot(self.factor(table, outer)?, aggregate_functions, on, labels, outer)?, alias, None)
            }
            TableFactor::Unpivot { table, value, name, columns, null_inclusion, alias } => {
                let plain = |written: &'q ast::Expr, alias: bool| match written {
                    ast::Expr::Identifier(name) if !alias => Ok(&*name.value),
                    _ => Err(unsupported("an UNPIVOT of anything but plain columns")),
                };
                let columns = columns.iter().map(|column| plain(&column.expr, column.alias.is_some()));
                let (columns, value) = (columns.collect::<Result<Vec<_>>>()?, plain(value, false)?);
                let builder = self.builder(outer);
                let input = renamed(self.factor(table, outer)?, None, &[])?;
                let mut stacked = input.unpivot(builder, &columns, &name.value, value)?;
                if !matches!(null_inclusion, Some(ast::NullInclusion::IncludeNulls)) {
                    stacked = stacked.filter(builder, &Term::call("isNotNull", vec![Term::column(value)]))?;
                }
                aliased(stacked, alias, None)
            }
            other => Err(unsupported(other)),
        })
    }

    fn table(&self, name: &ast::Ident) -> Result<Relation> {
        let tables = self.environment.tables;
        let file = || tables.files(None, std::slice::from_ref(&name.value), Default::default()).map(Relation::scan);
        if name.quote_style == Some('\'') {
            return file();
        }
        if let Some(relation) = self.read_named(&name.value)? {
            return Ok(relation);
        }
        match tables.table(&name.value)? {
            Some(relation) => Ok(relation),
            None if name.value.contains('.') => file(),
            None => {
                let (stored, named) = (tables.names(), self.named.borrow());
                let known = named.iter().map(|named| &*named.name).chain(stored.iter().map(String::as_str));
                Err(Error::unknown("table", &name.value, known))
            }
        }
    }

    /// Adds a list's items to the rows on its left.
    fn unnest(&self, left: Relation, (arguments, alias): Unnest<'q>, outer: Option<&Outer>) -> Result<Relation> {
        let [ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(list))] = arguments else {
            return Err(unsupported("an unnest of anything but one list"));
        };
        let builder = self.builder(outer);
        let mut binder = Binder::new(builder, &left.scope);
        let list = binder.value(&self.term(list)?)?;
        let (plan, item) = builder.explode(binder.finish(left.plan)?, list, "unnest".into(), false)?;
        let Relation { plan, scope } =
            aliased(Relation { plan, scope: [item.into()].into_iter().collect() }, alias, None)?;
        Ok(Relation { plan, scope: left.scope.into_entries().into_iter().chain(scope.into_entries()).collect() })
    }

    /// Groups by every column that the pivot does not read, and filters each aggregate by each label.
    fn pivot(
        &self,
        input: Relation,
        aggregates: &'q [ast::ExprWithAlias],
        on: &'q ast::Expr,
        labels: &'q [ast::ExprWithAlias],
        outer: Option<&Outer>,
    ) -> Result<Relation> {
        let on = self.term(on)?;
        let mut cells = Vec::new();
        for label in labels {
            let value = match &label.expr {
                ast::Expr::Identifier(word) => Term::text(word.value.as_str()),
                written => self.term(written)?,
            };
            let text = self.constant(&value, &pilaster_data::DType::String)?;
            let label = label.alias.as_ref().map_or(text.as_text().unwrap_or("NULL"), |alias| &alias.value);
            for ast::ExprWithAlias { expr, alias } in aggregates {
                let Kind::Call(call) = self.term(expr)?.kind else { bail!(Type, "PIVOT takes calls of aggregates") };
                let tests =
                    [Term::call("same", vec![on.clone(), value.clone()])].into_iter().chain(call.filter.clone());
                let name = match alias {
                    Some(alias) => format!("{label}_{}", alias.value),
                    None if aggregates.len() > 1 => format!("{label}_{expr}"),
                    None => label.to_owned(),
                };
                cells.push(Term::from(Call { filter: Some(Term::call("and", tests.collect())), ..*call }).alias(name));
            }
        }
        let names = |term: &Term, entry: &Entry| match &term.kind {
            Kind::Column(name) => name.eq_ignore_ascii_case(&entry.name),
            Kind::Path(path) => path[1].eq_ignore_ascii_case(&entry.name),
            _ => false,
        };
        let unread =
            input.scope.visible().filter(|entry| !cells.iter().any(|cell| cell.any(&|term| names(term, entry))));
        let keys: Vec<Term> = unread.map(|entry| Term::from(&entry.var).alias(entry.name.clone())).collect();
        input.aggregate(self.builder(outer), &keys, &cells, false)
    }
}
