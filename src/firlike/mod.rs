//! firlike
