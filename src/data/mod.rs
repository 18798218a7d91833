//! Tables in files, and the patterns that stand in for them.
