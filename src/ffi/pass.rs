//! Module passes that run Rust, and `mlir-opt`'s driver.

use super::{Op, context::with_raw, slice_of, string_ref, sys};
use melior::{Context, dialect::DialectRegistry, pass::Pass};
use mlir_sys::{MlirContext, MlirOperation, mlirOperationGetContext};
use std::{
    ffi::{CString, c_void},
    ptr,
};

pub struct PassOption {
    pub name: &'static str,
    pub help: &'static str,
    pub is_flag: bool,
    pub default: u64,
}

/// Neither function may panic.
#[repr(align(8))] // Its address serves as a `TypeID`.
pub struct PassDefinition {
    pub argument: &'static str,
    pub description: &'static str,
    pub options: &'static [PassOption],
    /// Runs before any pass does, while the context is idle.
    pub initialize: fn(&Context) -> bool,
    /// Takes the module and one value for each option.
    pub run: for<'a> fn(&'a Context, Op<'a>, &[u64]) -> bool,
}

impl PassDefinition {
    /// Takes one value for each option.
    pub fn create(&'static self, values: &[u64]) -> Pass {
        assert_eq!(values.len(), self.options.len());
        // SAFETY: C++ copies the definition, whose strings are static, and gives up the new pass.
        self.with_raw(values, |raw| unsafe { Pass::from_raw(sys::maccPassCreate(raw)) })
    }

    pub fn register(&'static self) {
        let defaults: Vec<u64> = self.options.iter().map(|option| option.default).collect();
        // SAFETY: C++ copies the definition, whose strings are static.
        self.with_raw(&defaults, |raw| unsafe { sys::maccPassRegister(raw) });
    }

    fn with_raw<T>(
        &'static self,
        values: &[u64],
        action: impl FnOnce(&sys::MaccPassDefinition) -> T,
    ) -> T {
        let options: Vec<sys::MaccPassOption> = std::iter::zip(self.options, values)
            .map(|(option, &value)| sys::MaccPassOption {
                name: string_ref(option.name),
                help: string_ref(option.help),
                isFlag: option.is_flag,
                value,
            })
            .collect();
        action(&sys::MaccPassDefinition {
            argument: string_ref(self.argument),
            description: string_ref(self.description),
            options: options.as_ptr(),
            optionCount: options.len(),
            initialize: Some(Self::forward_initialize),
            run: Some(Self::forward_run),
            userData: ptr::from_ref(self).cast(),
        })
    }

    unsafe extern "C" fn forward_initialize(
        context: MlirContext,
        definition: *const c_void,
    ) -> bool {
        // SAFETY: C++ passes a live context and the static definition that it was given.
        unsafe { with_raw(context, (*definition.cast::<Self>()).initialize) }
    }

    unsafe extern "C" fn forward_run(
        module: MlirOperation,
        values: *const u64,
        definition: *const c_void,
    ) -> bool {
        // SAFETY: C++ passes a live module, a value for each option and the static definition.
        unsafe {
            let definition: &Self = &*definition.cast();
            let values = slice_of(values, definition.options.len());
            with_raw(mlirOperationGetContext(module), |context| {
                Op::wrap(module).is_some_and(|module| (definition.run)(context, module, values))
            })
        }
    }
}

/// Runs `mlir-opt`'s driver, which exits the process on `--help` or a bad flag.
pub fn opt_main(arguments: Vec<CString>, title: &str, registry: &DialectRegistry) -> bool {
    // LLVM keeps the arguments for its crash reports until the process ends.
    let pointers = arguments.into_iter().map(CString::into_raw).chain([ptr::null_mut()]);
    let argv = pointers.collect::<Vec<_>>().leak();
    // SAFETY: `argv` ends in null and is never freed, and the registry is live.
    unsafe {
        sys::maccOptMain(
            argv.len() as i32 - 1,
            argv.as_mut_ptr(),
            string_ref(title),
            registry.to_raw(),
        )
    }
}
