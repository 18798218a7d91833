//! The search for bad inputs.
