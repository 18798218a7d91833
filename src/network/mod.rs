//! Comparator networks.
