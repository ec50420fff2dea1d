//! Logical plans, their builder and the optimizer.
