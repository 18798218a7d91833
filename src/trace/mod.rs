//! Traces in their two stored forms.
