//! Tests of suel_routing.
