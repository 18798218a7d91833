//! The REPL and debugger.
