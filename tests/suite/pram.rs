//! Tests of pram.
