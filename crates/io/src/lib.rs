//! Readers and writers of CSV, JSON, Parquet and Arrow.

pub mod csv;
