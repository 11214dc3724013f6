//! Turns the loops, conditions and calls of lowered code into FIR's. Flang fails on its own
//! operations inside those of `scf`, and applies its calling convention to `fir.call` alone.

use crate::{Builder, Lowering, Op, Result, Value, ffi::Block, ir::types_of};

pub struct UseFirControlFlow;

impl Lowering for UseFirControlFlow {
    fn applies_to(&self, module: Op<'_>) -> bool {
        super::holds_fir(module)
    }

    fn lower_op<'a>(&self, builder: &Builder<'a>, op: Op<'a>) -> Result<Option<Vec<Value<'a>>>> {
        if !matches!(op.name(), "scf.for" | "scf.if" | "func.call") {
            return Ok(None);
        }
        let operands: Vec<Value> = op.operands().collect();
        let results = types_of(&op.results().collect::<Vec<Value>>());
        let header = match (op.name(), &operands[..]) {
            ("scf.for", &[start, end, step, ref carried @ ..])
                if types_of(&[start]) == [builder.index_type()] =>
            {
                let last = builder.subtract(end, builder.index(1)?)?;
                builder
                    .op("fir.do_loop")
                    .operand_groups(&[&[start], &[last], &[step], &[], carried])
                    .regions(1)
            }
            ("scf.if", _) => builder.op("fir.if").operands(&operands).regions(2),
            ("func.call", _) => builder
                .op("fir.call")
                .symbol("callee", &op.text("callee").unwrap_or_default())
                .operands(&operands),
            _ => return Ok(None),
        };
        let new = header.results(&results).build()?;
        for (from, to) in op.regions().zip(new.regions()) {
            to.take_body(from);
            if let Some(exit) = to.entry().and_then(Block::last) {
                builder
                    .acc()
                    .before(exit)
                    .op("fir.result")
                    .operands(&exit.operands().collect::<Vec<Value>>())
                    .build()?;
                exit.erase();
            }
        }
        Ok(Some(new.results().collect()))
    }
}
