//! Tests of hypercube.
