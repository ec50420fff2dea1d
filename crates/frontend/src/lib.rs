//! SQL, expression text and fluent queries, all turned into plans.
