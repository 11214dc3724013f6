//! One file's device code, as its object carries it to the link.

use crate::{
    codegen::{launch, output::Output},
    ffi::attribute,
};
use melior::{
    dialect::llvm::r#type,
    ir::attribute::{StringAttribute, TypeAttribute},
};

/// The linker joins those of exactly the objects that it takes.
pub const SECTION: &str = ".macc.device";

pub struct Unit {
    pub level: u8,
    /// Whether its kernels have their image, so that only its routines are wanted.
    pub is_finished: bool,
    pub bitcode: Vec<u8>,
}

impl Unit {
    pub fn embed(&self, output: &mut Output<'_>) -> crate::Result<()> {
        let length = (self.bitcode.len() as u64).to_le_bytes();
        let bytes = [&[self.level, self.is_finished.into()], &length[..], &self.bitcode].concat();
        launch::run_first(output, "macc.keep_device_unit")?;
        let global = output.lookup("macc.device_unit").expect("the constructor names it");
        let array = r#type::array(output.top().0.integer_type(8), bytes.len() as u32);
        let context = output.acc.context();
        global.set_attribute("global_type", TypeAttribute::new(array).into());
        global.set_attribute("value", attribute::new_bytes(context, &bytes));
        global.set_attribute("section", StringAttribute::new(context, SECTION).into());
        Ok(())
    }

    pub fn parse_all(mut section: &[u8]) -> Result<Vec<Self>, String> {
        let mut units = Vec::new();
        while !section.is_empty() {
            units
                .push(Self::take(&mut section).ok_or(format!("the section {SECTION} is damaged"))?);
        }
        Ok(units)
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let &[level, is_finished, length @ ..] = bytes.split_off(..10)?.first_chunk::<10>()?;
        let bitcode = bytes.split_off(..u64::from_le_bytes(length) as usize)?.to_vec();
        Some(Self { level, is_finished: is_finished != 0, bitcode })
    }
}
