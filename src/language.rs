//! What it takes to implement [`Language`]: the trait, and the helpers that the crate's own languages
//! are written with.
//!
//! All that is here only reads IR. A language changes IR through the [`Builder`](crate::Builder) or
//! the [`Rewriter`](crate::Rewriter) that it is lent, which check each change and free no handle.

pub use crate::{
    codegen::{Access, CheckedCall, DeviceLibrary, GpuCall},
    dialect::marks::of_statements as location_of_statements,
    ffi::{
        Block, Use, lang as shims,
        op_interface::{is_pure, only_reads},
        types::{Dimensions, MemRef, type_name},
        uses,
    },
    ir::bit_width,
    model::{DEFAULT_STACK_LIMIT, Language, LoweringPass, SourceName},
};

/// Reads attributes of any kind without panicking, and builds those that melior cannot.
pub mod attribute {
    pub use crate::ffi::attribute::{
        array, array_element, bool_array, i32_array, integer, new_bool_array, text,
    };
}

/// Reads and builds what a [`DeviceLibrary`] needs of the `llvm` dialect.
pub mod llvm {
    pub use crate::{
        codegen::constant,
        ffi::llvm::{fields, type_in},
    };
}
