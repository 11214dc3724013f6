//! Device memory in which a number gets from one launch to another, or to the host.

use crate::{Builder, Result, Value, Variable, abi, directive::DataClause};
use melior::ir::{Type, TypeLike, ValueLike, r#type::IntegerType};

pub fn fits_cell(value: Value<'_>) -> bool {
    let r#type = value.r#type();
    let is_word =
        || IntegerType::try_from(r#type).is_ok_and(|it| it.is_signless() && it.width() <= 64);
    r#type.is_index() || r#type.is_f32() || r#type.is_f64() || is_word()
}

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    address: Value<'a>,
    r#type: Type<'a>,
    /// The type in memory. It differs from the value's since LLVM has no `index`, and no device
    /// stores single bits.
    held: Type<'a>,
}

impl<'a> Cell<'a> {
    /// Allocates a cell on the host's stack. The caller must give the device a copy of it.
    pub fn new(builder: &Builder<'a>, r#type: Type<'a>) -> Result<Self> {
        let word = builder.integer_type(64);
        let held = if r#type.is_float() { r#type } else { word };
        let alloca = builder.op("llvm.alloca").operands(&[builder.integer(word, 1)?]);
        let address =
            alloca.type_attribute("elem_type", held).value(builder.acc().llvm_pointer_type())?;
        Ok(Self { address, r#type, held })
    }

    pub fn variable(self) -> Variable<'a> {
        Variable::new(self.address).pointee(self.held)
    }

    pub fn store(self, builder: &Builder<'a>, value: Value<'a>) -> Result<()> {
        builder
            .op("llvm.store")
            .operands(&[cast(builder, value, self.held)?, self.address])
            .build()
            .map(drop)
    }

    pub fn load(self, builder: &Builder<'a>) -> Result<Value<'a>> {
        cast(
            builder,
            builder.op("llvm.load").operands(&[self.address]).value(self.held)?,
            self.r#type,
        )
    }

    /// Copies the number to the host and returns it. The host first waits for `queue`, if the
    /// launches are on one.
    pub fn fetch(
        self,
        builder: &Builder<'a>,
        queue: Option<Option<Value<'a>>>,
    ) -> Result<Value<'a>> {
        if let Some(queue) = queue {
            let queue = queue.map_or_else(
                || builder.integer(builder.integer_type(64), abi::queue::NO_VALUE),
                Ok,
            )?;
            builder.wait(&[queue]).build()?;
        }
        builder.update().data(DataClause::UpdateHost, self.variable()).build()?;
        self.load(builder)
    }
}

fn cast<'a>(builder: &Builder<'a>, value: Value<'a>, to: Type<'a>) -> Result<Value<'a>> {
    if value.r#type() == to { Ok(value) } else { builder.integer_cast(value, to) }
}
