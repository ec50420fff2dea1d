//! SQL statements, parsed by `sqlparser` and bound by the plan builder.
