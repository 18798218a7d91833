//! Tests of editors.
