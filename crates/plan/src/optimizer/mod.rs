//! Named rules that rewrite a plan.
