//! Tests of multicast.
