//! flang
