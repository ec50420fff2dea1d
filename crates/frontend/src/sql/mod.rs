//! SQL: text is parsed into [`Statement`]s, whose queries feed the plan builder.

mod call;
mod change;
mod dialect;
mod expression;
mod files;
mod from;
mod literal;
mod naming;
pub mod pgq;
mod planner;
mod query;
mod select;
mod series;
mod statement;
mod tokens;
mod types;
mod with;
mod zone;

pub use change::{Change, ColumnSpec};
pub use files::FileOptions;
pub use planner::{Environment, Query, Tables};
pub use statement::{Columns, Copy, IfExists, Script, Statement};
