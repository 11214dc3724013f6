//! fortran
