//! One record for each scalar, aggregate and window function.
