//! Proofs by the 0-1 principle.
