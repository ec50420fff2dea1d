//! The names of result columns that have no alias, much as DuckDB writes them.

use std::fmt::{self, Write};
use std::sync::Arc;

use pilaster_plan::builder::Scope;
use sqlparser::ast::{self, Expr, FunctionArg, FunctionArgExpr, FunctionArguments};

pub(super) fn column_name(written: &Expr, scope: &Scope) -> Arc<str> {
    let (table, name) = match written {
        Expr::Nested(inner) => return column_name(inner, scope),
        Expr::Identifier(name) => (None, name),
        Expr::CompoundIdentifier(path) => (Some(&*path[0].value), &path[path.len() - 1]),
        _ => {
            let mut name = String::new();
            return spell(written, &mut name, 0).map_or_else(|_| "value".into(), |()| name.into());
        }
    };
    match scope.find(table, &name.value) {
        Ok(Some(position)) => scope.entries()[position].name.clone(),
        _ => name.value.as_str().into(),
    }
}

/// Fails on an expression that is too deep to make a useful name.
fn spell(written: &Expr, name: &mut String, depth: usize) -> fmt::Result {
    match written {
        _ if depth > 100 => Err(fmt::Error),
        Expr::Nested(inner) => spell(inner, name, depth + 1),
        Expr::BinaryOp { left, op, right } => {
            name.push('(');
            spell(left, name, depth + 1)?;
            if *op == ast::BinaryOperator::NotEq { write!(name, " != ") } else { write!(name, " {op} ") }?;
            spell(right, name, depth + 1)?;
            name.write_char(')')
        }
        Expr::Cast { kind: ast::CastKind::DoubleColon, expr, data_type, .. } => {
            name.push_str("CAST(");
            spell(expr, name, depth + 1)?;
            write!(name, " AS {data_type})")
        }
        Expr::Function(ast::Function {
            name: function,
            args: FunctionArguments::List(list),
            filter: None,
            over: None,
            ..
        }) if list.clauses.is_empty() && !list.args.is_empty() => {
            name.push_str(&function.to_string().to_lowercase());
            if let [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)] = list.args[..] {
                return name.write_str("_star()");
            }
            name.push_str(if list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct) {
                "(DISTINCT "
            } else {
                "("
            });
            for (position, argument) in list.args.iter().enumerate() {
                name.push_str(if position > 0 { ", " } else { "" });
                match argument {
                    FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => spell(value, name, depth + 1)?,
                    other => write!(name, "{other}")?,
                }
            }
            name.write_char(')')
        }
        other => write!(name, "{other}"),
    }
}
