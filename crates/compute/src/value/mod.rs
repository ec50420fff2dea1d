//! Single values: parsing, formatting and calendar arithmetic, shared by casts, readers and writers.
