//! Logical plans, their builder and the optimizer.

pub mod builder;
pub mod display;
mod expr;
pub mod graph;
mod node;
pub mod optimizer;
pub mod split;
mod traverse;

pub use expr::{AggregateCall, Expr, Frame, FrameBound, Literal, SortKey, Var, WindowCall, WindowFunction};
pub use node::{AsofDirection, Join, JoinKey, JoinKind, Plan, SharedId};
