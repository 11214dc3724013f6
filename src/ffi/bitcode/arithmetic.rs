//! Reads and builds the instructions that compute on numbers and vectors.

use super::{Emitter, NO_NAME, Shape, Type, Value};
use mlir_sys::*;

/// Declares [`Opcode`], with LLVM's number for each case.
macro_rules! opcodes {
    ($($name:ident = $raw:ident),* $(,)?) => {
        /// The instructions that take numbers, give one, and touch no memory. Each has LLVM's name.
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[repr(u32)]
        pub enum Opcode {
            $($name = $raw),*
        }

        impl Opcode {
            const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

opcodes! {
    Add = LLVMOpcode_LLVMAdd, Sub = LLVMOpcode_LLVMSub, Mul = LLVMOpcode_LLVMMul,
    UDiv = LLVMOpcode_LLVMUDiv, SDiv = LLVMOpcode_LLVMSDiv,
    URem = LLVMOpcode_LLVMURem, SRem = LLVMOpcode_LLVMSRem,
    Shl = LLVMOpcode_LLVMShl, LShr = LLVMOpcode_LLVMLShr, AShr = LLVMOpcode_LLVMAShr,
    And = LLVMOpcode_LLVMAnd, Or = LLVMOpcode_LLVMOr, Xor = LLVMOpcode_LLVMXor,
    FAdd = LLVMOpcode_LLVMFAdd, FSub = LLVMOpcode_LLVMFSub, FMul = LLVMOpcode_LLVMFMul,
    FDiv = LLVMOpcode_LLVMFDiv, FRem = LLVMOpcode_LLVMFRem, FNeg = LLVMOpcode_LLVMFNeg,
    ICmp = LLVMOpcode_LLVMICmp, FCmp = LLVMOpcode_LLVMFCmp,
    Trunc = LLVMOpcode_LLVMTrunc, ZExt = LLVMOpcode_LLVMZExt, SExt = LLVMOpcode_LLVMSExt,
    FPTrunc = LLVMOpcode_LLVMFPTrunc, FPExt = LLVMOpcode_LLVMFPExt,
    FPToUI = LLVMOpcode_LLVMFPToUI, FPToSI = LLVMOpcode_LLVMFPToSI,
    UIToFP = LLVMOpcode_LLVMUIToFP, SIToFP = LLVMOpcode_LLVMSIToFP,
    BitCast = LLVMOpcode_LLVMBitCast,
}

impl Opcode {
    fn is_binary(self) -> bool {
        (LLVMOpcode_LLVMAdd..=LLVMOpcode_LLVMXor).contains(&(self as u32))
    }

    fn is_cast(self) -> bool {
        (LLVMOpcode_LLVMTrunc..=LLVMOpcode_LLVMBitCast).contains(&(self as u32))
    }
}

impl Type<'_> {
    pub fn is_vector(self) -> bool {
        // SAFETY: the type is live.
        unsafe { LLVMGetTypeKind(self.raw) == LLVMTypeKind_LLVMVectorTypeKind }
    }

    /// LLVM's name for a float of 16 bits in the name of an intrinsic, if this is one.
    pub fn short_float_name(self) -> Option<&'static str> {
        let names =
            [(LLVMTypeKind_LLVMHalfTypeKind, "f16"), (LLVMTypeKind_LLVMBFloatTypeKind, "bf16")];
        // SAFETY: the type is live.
        let kind = unsafe { LLVMGetTypeKind(self.raw) };
        names.into_iter().find(|&(own, _)| own == kind).map(|(_, name)| name)
    }
}

impl Value<'_> {
    pub fn opcode(self) -> Option<Opcode> {
        // SAFETY: it takes any live value, and gives 0 for one that is no instruction.
        let raw = unsafe { LLVMGetInstructionOpcode(self.raw) };
        Opcode::ALL.iter().copied().find(|&opcode| opcode as u32 == raw)
    }

    /// Whether it is a sum, a difference or a product whose signed value is promised to fit.
    pub fn never_wraps(self) -> bool {
        let may_promise = matches!(self.opcode(), Some(Opcode::Add | Opcode::Sub | Opcode::Mul));
        // SAFETY: the opcode is checked.
        may_promise && unsafe { LLVMGetNSW(self.raw) } != 0
    }
}

impl<'c> Emitter<'_, 'c> {
    pub fn binary(&self, opcode: Opcode, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        assert!(opcode.is_binary() && left.r#type() == right.r#type());
        // SAFETY: the opcode is checked, and the operands are of one type.
        Value::new(unsafe { LLVMBuildBinOp(self.raw, opcode as u32, left.raw, right.raw, NO_NAME) })
    }

    /// Gives `value` itself if it has the type already.
    pub fn convert(&self, opcode: Opcode, value: Value<'c>, to: Type<'c>) -> Value<'c> {
        assert!(opcode.is_cast());
        // SAFETY: the opcode is checked.
        Value::new(unsafe { LLVMBuildCast(self.raw, opcode as u32, value.raw, to.raw, NO_NAME) })
    }

    /// Does what `instruction` does, on operands of another width. Only a cast looks at `to`.
    pub fn repeat(
        &self,
        instruction: Value<'c>,
        operands: &[Value<'c>],
        to: Type<'c>,
    ) -> Value<'c> {
        let (raw, opcode) = (instruction.raw, instruction.opcode().expect("it computes a number"));
        assert!(operands.iter().all(|operand| operand.r#type() == operands[0].r#type()));
        // SAFETY: each call follows a check of the opcode, and the operands are of one type.
        Value::new(unsafe {
            match (opcode, operands) {
                (Opcode::ICmp, [left, right]) => {
                    LLVMBuildICmp(self.raw, LLVMGetICmpPredicate(raw), left.raw, right.raw, NO_NAME)
                }
                (Opcode::FCmp, [left, right]) => {
                    LLVMBuildFCmp(self.raw, LLVMGetFCmpPredicate(raw), left.raw, right.raw, NO_NAME)
                }
                (Opcode::FNeg, [one]) => LLVMBuildFNeg(self.raw, one.raw, NO_NAME),
                (_, &[left, right]) => return self.binary(opcode, left, right),
                _ => return self.convert(opcode, operands[0], to),
            }
        })
    }

    /// A vector of these elements.
    pub fn vector(&self, r#type: Type<'c>, elements: &[Value<'c>]) -> Value<'c> {
        let Shape::Array(length, element) = r#type.shape() else { panic!("it is no vector") };
        assert!(r#type.is_vector() && length == elements.len() as u64);
        (0..).zip(elements).fold(r#type.undefined(), |vector, (index, value)| {
            assert!(value.r#type() == element);
            let index = self.module.context.word(index);
            // SAFETY: the types are checked, and the index is in range.
            Value::new(unsafe {
                LLVMBuildInsertElement(self.raw, vector.raw, value.raw, index.raw, NO_NAME)
            })
        })
    }
}
