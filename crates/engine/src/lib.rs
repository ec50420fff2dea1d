//! The catalog, and the journey of a query from request to result.
