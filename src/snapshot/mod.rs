//! Users' own snapshot tests.
