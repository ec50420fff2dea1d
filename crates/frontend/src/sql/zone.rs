//! The direction of `AT TIME ZONE`. SQL takes it from whether the operand is a `TIMESTAMPTZ`. There is one timestamp
//! type here, so it is taken from how the operand is written, and a guess is refused.

use pilaster_data::{Result, bail};
use sqlparser::ast::{self, DataType, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, TimezoneInfo};

use super::planner::plain_name;

/// The function that `operand AT TIME ZONE zone` stands for.
pub(super) fn shift(operand: &Expr, zone: &Expr) -> Result<&'static str> {
    match has_zone(operand, zone) {
        Some(true) => Ok("localTime"),
        Some(false) => Ok("assumeZone"),
        None => bail!(
            Type,
            "AT TIME ZONE could go either way here. For what the zone's clocks show at an instant, cast the operand \
             with ::TIMESTAMPTZ; for the instant at which they show this time, with ::TIMESTAMP"
        ),
    }
}

/// The same for `timezone(zone, operand)`.
pub(super) fn shift_of_call(function: &ast::Function) -> Result<&'static str> {
    two_arguments(function).map_or(Ok("assumeZone"), |(zone, operand)| shift(operand, zone))
}

fn two_arguments(function: &ast::Function) -> Option<(&Expr, &Expr)> {
    let FunctionArguments::List(list) = &function.args else { return None };
    match &list.args[..] {
        [FunctionArg::Unnamed(FunctionArgExpr::Expr(first)), FunctionArg::Unnamed(FunctionArgExpr::Expr(second))] => {
            Some((first, second))
        }
        _ => None,
    }
}

fn is_utc(zone: &Expr) -> bool {
    matches!(zone, Expr::Value(value) if value.clone().into_string().is_some_and(|name| name.eq_ignore_ascii_case("UTC")))
}

/// `zone` is the one that `written` is shifted to. `ts AT TIME ZONE 'UTC'` is the usual way to call `ts` an instant.
fn has_zone<'q>(mut written: &'q Expr, mut zone: &'q Expr) -> Option<bool> {
    // Each shift turns one kind of timestamp into the other.
    let mut flipped = false;
    loop {
        written = match written {
            Expr::Nested(inner) => inner,
            Expr::BinaryOp { left, .. } if !matches!(**left, Expr::Interval(_)) => left,
            Expr::BinaryOp { right, .. } => right,
            Expr::AtTimeZone { timestamp, time_zone } => {
                (flipped, zone) = (!flipped, time_zone);
                timestamp
            }
            Expr::Cast { data_type, .. } | Expr::TypedString(ast::TypedString { data_type, .. }) => {
                let zoned = matches!(data_type, DataType::Timestamp(_, TimezoneInfo::Tz | TimezoneInfo::WithTimeZone));
                return Some(flipped != zoned);
            }
            Expr::Function(function) => {
                let name = plain_name(&function.name).map(|name| name.value.to_lowercase()).unwrap_or_default();
                match (&*name, two_arguments(function)) {
                    ("timezone", Some((time_zone, time))) => {
                        (flipped, zone) = (!flipped, time_zone);
                        time
                    }
                    ("date_trunc" | "datetrunc" | "time_bucket", Some((_, time))) => time,
                    ("now" | "current_timestamp" | "get_current_timestamp" | "to_timestamp", _) => {
                        return Some(!flipped);
                    }
                    ("epoch_ms" | "make_timestamp", _) => return Some(flipped),
                    _ => return is_utc(zone).then_some(flipped),
                }
            }
            _ => return is_utc(zone).then_some(flipped),
        };
    }
}
