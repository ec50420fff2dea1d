//! Calls of functions, with their modifiers and windows.

use pilaster_data::{DType, Error, Result, Scalar, bail};
use pilaster_plan::builder::{Call, Edge, FORMS, FrameUnit, Term, Window, WindowFrame};
use sqlparser::ast::{self, FunctionArg, FunctionArgExpr, FunctionArgumentClause, FunctionArguments, WindowFrameBound};

use super::planner::{Planner, plain_name, refuse, unsupported};

/// The list, if the expression is `unnest(list)`.
pub(super) fn unnested(written: &ast::Expr) -> Option<&ast::Expr> {
    let ast::Expr::Function(ast::Function {
        name, args: FunctionArguments::List(list), filter: None, over: None, ..
    }) = written
    else {
        return None;
    };
    let is_unnest = plain_name(name).is_ok_and(|name| name.value.eq_ignore_ascii_case("unnest"));
    match (&list.args[..], &list.clauses[..], list.duplicate_treatment) {
        ([FunctionArg::Unnamed(FunctionArgExpr::Expr(list))], [], None) if is_unnest => Some(list),
        _ => None,
    }
}

impl<'q> Planner<'q> {
    pub fn function(&self, function: &'q ast::Function) -> Result<Term> {
        let name = plain_name(&function.name)?;
        let term = self.call(&name.value.to_lowercase(), function).map_err(|error| self.locate(error, name.span))?;
        Ok(term.at(self.place(name.span)))
    }

    fn call(&self, name: &str, function: &'q ast::Function) -> Result<Term> {
        let ast::Function {
            name: _,
            uses_odbc_syntax: _,
            parameters,
            args,
            within_group,
            filter,
            null_treatment,
            over,
        } = function;
        refuse(&[
            (!matches!(parameters, FunctionArguments::None), "a second list of arguments"),
            (*null_treatment == Some(ast::NullTreatment::IgnoreNulls), "IGNORE NULLS"),
        ])?;
        let mut call = Call { order: self.order(within_group)?, ..Call::default() };
        call.filter = filter.as_ref().map(|filter| self.term(filter)).transpose()?;
        call.over = over.as_ref().map(|over| self.over(over).map(Box::new)).transpose()?;
        match args {
            FunctionArguments::None => {}
            FunctionArguments::Subquery(_) => return Err(unsupported(format_args!("{name} of a whole query"))),
            FunctionArguments::List(list) => self.arguments(name, list, &mut call)?,
        }
        let now = || Term::value(DType::TIMESTAMP, Scalar::Int(self.environment.tables.now().into()));
        let bare = call.arguments.is_empty() && call.filter.is_none() && call.over.is_none() && call.order.is_empty();
        call.name = match name {
            "now" | "current_timestamp" | "get_current_timestamp" if bare => return Ok(now()),
            "current_date" | "today" if bare => return Ok(now().cast(DType::Date)),
            "grouping" | "grouping_id" => "grouping",
            "struct_pack" => "makeStruct",
            "timezone" => super::zone::shift_of_call(function)?,
            "rollup" | "cube" => return Err(unsupported("ROLLUP or CUBE within a grouping set")),
            "unnest" => return Err(unsupported("unnest inside another expression")),
            "percentile_cont" | "percentile_disc" | "mode" if !within_group.is_empty() => ordered_set(name, &mut call)?,
            _ => self.function_name(name)?,
        }
        .into();
        Ok(call.into())
    }

    fn function_name(&self, name: &str) -> Result<&'static str> {
        let library = self.environment.library;
        let form = || FORMS.iter().find(|form| form.sql_names.contains(&name)).map(|form| form.name);
        library.sql_function(name).map(|function| function.name).or_else(form).ok_or_else(|| {
            let functions = library.functions().iter().flat_map(|function| function.sql_names);
            Error::unknown("function", name, functions.chain(FORMS.iter().flat_map(|form| form.sql_names)).copied())
        })
    }

    fn arguments(&self, name: &str, list: &'q ast::FunctionArgumentList, call: &mut Call) -> Result<()> {
        let ast::FunctionArgumentList { duplicate_treatment, args, clauses } = list;
        call.distinct = *duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
        for argument in args {
            match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard)
                    if name == "count" && args.len() == 1 && !call.distinct => {}
                FunctionArg::Unnamed(FunctionArgExpr::Expr(value)) => call.arguments.push(self.term(value)?),
                FunctionArg::Named { name: field, arg: FunctionArgExpr::Expr(value), .. } if name == "struct_pack" => {
                    call.arguments.extend([Term::text(field.value.as_str()), self.term(value)?]);
                }
                other => return Err(unsupported(format_args!("the argument {other}"))),
            }
        }
        for clause in clauses {
            match clause {
                FunctionArgumentClause::OrderBy(keys) if call.order.is_empty() => call.order = self.order(keys)?,
                FunctionArgumentClause::IgnoreOrRespectNulls(ast::NullTreatment::RespectNulls) => {}
                other => return Err(unsupported(other)),
            }
        }
        Ok(())
    }

    fn over(&self, over: &'q ast::WindowType) -> Result<Window> {
        match over {
            ast::WindowType::WindowSpec(spec) => self.window(spec, self.windows.get()),
            ast::WindowType::NamedWindow(name) => self.named_window(name, self.windows.get()),
        }
    }

    /// A definition may build on those before it.
    fn named_window(&self, name: &ast::Ident, defined: &'q [ast::NamedWindowDefinition]) -> Result<Window> {
        let Some(position) = defined.iter().position(|window| window.0.value.eq_ignore_ascii_case(&name.value)) else {
            let known = defined.iter().map(|window| &*window.0.value);
            return Err(self.locate(Error::unknown("window", &name.value, known), name.span));
        };
        self.nested(|| match &defined[position].1 {
            ast::NamedWindowExpr::NamedWindow(base) => self.named_window(base, &defined[..position]),
            ast::NamedWindowExpr::WindowSpec(spec) => self.window(spec, &defined[..position]),
        })
    }

    fn window(&self, spec: &'q ast::WindowSpec, defined: &'q [ast::NamedWindowDefinition]) -> Result<Window> {
        let ast::WindowSpec { window_name, partition_by, order_by, window_frame } = spec;
        let mut window = window_name.as_ref().map_or(Ok(Window::default()), |base| self.named_window(base, defined))?;
        if (!window.partition.is_empty() && !partition_by.is_empty())
            || (!window.order.is_empty() && !order_by.is_empty())
            || (window.frame.is_some() && window_frame.is_some())
        {
            bail!(Syntax, "a window cannot replace a clause of the window that it builds on");
        }
        window.partition.extend(self.terms(partition_by)?);
        window.order.extend(self.order(order_by)?);
        if let Some(frame) = window_frame {
            window.frame = Some(self.frame(frame)?);
        }
        Ok(window)
    }

    fn frame(&self, ast::WindowFrame { units, start_bound, end_bound }: &'q ast::WindowFrame) -> Result<WindowFrame> {
        let unit = match units {
            ast::WindowFrameUnits::Rows => FrameUnit::Rows,
            ast::WindowFrameUnits::Range => FrameUnit::Range,
            ast::WindowFrameUnits::Groups => return Err(unsupported("a GROUPS frame")),
        };
        if matches!(start_bound, WindowFrameBound::Following(None))
            || matches!(end_bound, Some(WindowFrameBound::Preceding(None)))
        {
            bail!(Syntax, "a frame can neither start at UNBOUNDED FOLLOWING nor end at UNBOUNDED PRECEDING");
        }
        let edge = |bound: &'q WindowFrameBound| match bound {
            WindowFrameBound::CurrentRow => Ok(Edge::Current),
            WindowFrameBound::Preceding(None) | WindowFrameBound::Following(None) => Ok(Edge::Unbounded),
            WindowFrameBound::Preceding(Some(offset)) => self.term(offset).map(Edge::Preceding),
            WindowFrameBound::Following(Some(offset)) => self.term(offset).map(Edge::Following),
        };
        Ok(WindowFrame { unit, start: edge(start_bound)?, end: end_bound.as_ref().map_or(Ok(Edge::Current), edge)? })
    }
}

/// `percentile_cont(f) WITHIN GROUP (ORDER BY x)` is `quantile(x, f)`.
fn ordered_set(name: &str, call: &mut Call) -> Result<&'static str> {
    let (Some(key), true) = (call.order.pop(), call.order.is_empty()) else {
        bail!(Syntax, "{name} takes one key in WITHIN GROUP");
    };
    refuse(&[(key.descending && name != "percentile_cont", "a descending WITHIN GROUP")])?;
    if key.descending {
        let complement = |fraction| Term::call("sub", vec![Term::integer(1), fraction]);
        call.arguments = call.arguments.drain(..).map(complement).collect();
    }
    call.arguments.insert(0, key.term);
    Ok(match name {
        "percentile_cont" => "quantile",
        "percentile_disc" => "quantileDisc",
        _ => "mode",
    })
}
