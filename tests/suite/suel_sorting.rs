//! Tests of suel_sorting.
