//! One program from source to report.
