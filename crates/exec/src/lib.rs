//! Expression programs, operators, pipelines and the scheduler.
