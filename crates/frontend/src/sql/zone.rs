//! The direction of `AT TIME ZONE`. SQL takes it from whether the operand is a `TIMESTAMPTZ`. There is one timestamp
//! type here, so it is taken from how the operand is written.

use sqlparser::ast::{self, DataType, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, TimezoneInfo};

use super::planner::plain_name;

/// The function that `operand AT TIME ZONE …` stands for.
pub(super) fn shift(operand: &Expr) -> &'static str {
    if has_zone(operand) { "localTime" } else { "assumeZone" }
}

/// The `time` of `timezone(zone, time)`.
pub(super) fn shifted(function: &ast::Function) -> Option<&Expr> {
    let FunctionArguments::List(list) = &function.args else { return None };
    if let [_, FunctionArg::Unnamed(FunctionArgExpr::Expr(time))] = &list.args[..] { Some(time) } else { None }
}

fn has_zone(mut written: &Expr) -> bool {
    // Each shift turns one kind of timestamp into the other.
    let mut flipped = false;
    loop {
        written = match written {
            Expr::Nested(inner) => inner,
            Expr::BinaryOp { left, .. } if !matches!(**left, Expr::Interval(_)) => left,
            Expr::BinaryOp { right, .. } => right,
            Expr::AtTimeZone { timestamp, .. } => {
                flipped = !flipped;
                timestamp
            }
            Expr::Cast { data_type, .. } | Expr::TypedString(ast::TypedString { data_type, .. }) => {
                let zoned = matches!(data_type, DataType::Timestamp(_, TimezoneInfo::Tz | TimezoneInfo::WithTimeZone));
                return flipped != zoned;
            }
            Expr::Function(function) => {
                let name = plain_name(&function.name).map(|name| name.value.to_lowercase()).unwrap_or_default();
                match (&*name, shifted(function)) {
                    ("timezone", Some(time)) => {
                        flipped = !flipped;
                        time
                    }
                    ("date_trunc" | "datetrunc" | "time_bucket", Some(time)) => time,
                    ("now" | "current_timestamp" | "get_current_timestamp" | "to_timestamp", _) => return !flipped,
                    _ => return flipped,
                }
            }
            _ => return flipped,
        };
    }
}
