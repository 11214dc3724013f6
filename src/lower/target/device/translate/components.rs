//! Makes the temporary that a private copy starts from a deep copy of the host's record.

use super::{
    super::{
        clauses::Clause,
        library::{null, number_of, shifted_base},
    },
    Translator,
};
use crate::{
    Builder, Result, Value, Variable,
    abi::{Flags, Runtime},
};
use melior::ir::{Type, ValueLike};

impl<'a> Translator<'_, 'a> {
    /// Whether the variable has allocatable components, which even a `private` copy looks at.
    pub(super) fn owns_components(&self, variable: &Variable<'a>) -> Result<bool> {
        let (acc, r#type) = (self.library.acc, variable.value.r#type());
        if acc.holds_address(variable.value) && !acc.owns_data(r#type) {
            return Ok(false);
        }
        let (draft, [inside, _]) =
            self.builder.open_branches(self.builder.integer(self.builder.integer_type(1), 0)?)?;
        let mut owns = false;
        acc.any_mappable(r#type)?.for_each_pointer(&inside, variable, &mut |_, pointer| {
            owns |= acc.owns_data(pointer.r#type());
            Ok(())
        })?;
        draft.erase();
        Ok(owns)
    }

    /// `copy` is a host address in the variable's data, and its address in a temporary. Each
    /// allocatable there gets a temporary that `owner` frees, and each pointer its target's device
    /// address. `path` has the types that led here, so that a recursive one ends the descent.
    pub(super) fn copy_components(
        &mut self,
        builder: &Builder<'a>,
        variable: &Variable<'a>,
        copy: [Value<'a>; 2],
        owner: Value<'a>,
        path: &mut Vec<Type<'a>>,
    ) -> Result<()> {
        let (acc, r#type) = (self.library.acc, variable.value.r#type());
        if path.contains(&r#type) {
            return Ok(());
        }
        path.push(r#type);
        acc.any_mappable(r#type)?.for_each_pointer(
            builder,
            variable,
            &mut |builder, pointer| {
                let clause =
                    Clause::new(self.library, builder, &pointer.into(), Flags::NONE, None)?;
                let (Some((holder, _)), range) = (clause.holder, &clause.range) else {
                    return Ok(());
                };
                let builder = builder.open_branches(builder.is_null(range.storage.base)?)?.1[1];
                let distance = builder
                    .subtract(number_of(&builder, holder)?, number_of(&builder, copy[0])?)?;
                let slot = builder.offset_address(copy[1], builder.to_index(distance)?)?;
                if clause.is_pointer {
                    let target =
                        shifted_base(&builder, &range.storage, range.find(&builder, Flags::NONE)?)?;
                    return builder
                        .call_runtime(Runtime::Aim, &[range.site, slot, target, null(&builder)?])
                        .map(drop);
                }
                let [start, bytes] = range.span(&builder)?;
                let target = builder
                    .ask_runtime(Runtime::Temporary, &[range.site, self.queue, start, bytes])?;
                builder.call_runtime(Runtime::Aim, &[range.site, slot, target, owner])?;
                self.copy_components(&builder, &pointer.into(), [start, target], owner, path)
            },
        )?;
        path.pop();
        Ok(())
    }
}
