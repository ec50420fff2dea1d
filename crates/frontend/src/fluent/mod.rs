//! Queries as the TypeScript API sends them.
