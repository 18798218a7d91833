//! Tests of naive.
