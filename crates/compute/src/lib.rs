//! Kernels over blocks of rows.
