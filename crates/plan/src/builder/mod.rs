//! The one builder behind Expr objects, expression text and SQL: it resolves names and types, and inserts casts.
