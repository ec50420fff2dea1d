//! Types, columns, errors, memory budgets, and the traits between the other crates.
