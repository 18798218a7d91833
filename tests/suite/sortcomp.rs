//! Tests of sortcomp.
