//! Expression text, which reads like JavaScript.
