//! Validates, orders and owns.
