//! What stands between a user's text and the checker: the parser, the formatter and the editors.

mod format;
mod parser;
