//! The one builder behind Expr objects, expression text and SQL: it resolves names and types, and inserts casts.
//!
//! Each frontend turns its syntax into [`Term`]s and applies the verbs of [`Relation`]. A verb hands its terms to a
//! [`Binder`], which looks names up in a [`Scope`], has the [`Builder`] type each call, and adds the nodes that
//! aggregates, windows and subqueries need.

mod aggregate;
mod binder;
mod coerce;
mod forms;
mod join;
mod relation;
mod reshape;
mod scope;
mod sets;
mod subquery;
mod term;
mod typed;
mod window;

pub use binder::Binder;
pub use coerce::exact_number;
pub use forms::{FORMS, Form};
pub use join::{AsofSpec, JoinColumns, JoinSpec};
pub use relation::Relation;
pub use scope::{Entry, Outer, Scope, find_name};
pub use subquery::Subqueries;
pub use term::{Call, Edge, FrameUnit, Kind, Order, Place, Position, SubqueryUse, Term, Window, WindowFrame};
pub use typed::Builder;
