//! Syntax tree to IR: names, types, uniform or local.
