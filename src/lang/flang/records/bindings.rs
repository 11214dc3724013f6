//! Calls of type-bound procedures in device code.
//!
//! Flang finds the procedure in a table of the host's, which a GPU can neither read nor call through.
//! So the call first tests for each type that this file knows, and calls its procedure by name.

use super::{
    super::{device::UNKNOWN_TYPE, dialect::Fir, signature_of},
    types,
};
use crate::{
    Builder, Op, Result, Rewriter, Value,
    lang::fortran::{Dialect, Layout},
    language::uses,
};
use melior::ir::{Attribute, Type, ValueLike};

pub fn call_directly<'a>(rewriter: &Rewriter<'a>, dispatch: Op<'a>) -> Result<()> {
    let (Some(object), Some(method)) = (dispatch.operand(0), dispatch.text("method")) else {
        return Ok(());
    };
    let Ok(layout) = Layout::of_any::<Fir>(object.r#type()) else { return Ok(()) };
    let procedure_of = |(r#type, table): (Type<'a>, Op<'a>)| {
        let mut entries = table.operations_in(0).into_iter();
        let entry = entries.find(|it| it.text("method").as_ref() == Some(&method))?;
        Some((r#type, dispatch.lookup_symbol(&entry.text("proc")?).filter(may_run_on_device)?))
    };
    let known = Vec::from_iter(
        types::family(dispatch, layout.element).into_iter().filter_map(procedure_of),
    );
    if known.is_empty() {
        return Ok(());
    }
    // A result that is an array or a record must go straight to its `fir.save_result`.
    let mut users = dispatch.results().flat_map(uses).map(|it| it.user);
    let save = users.find(|op| op.name() == "fir.save_result");
    let call = Call { rewriter, dispatch, object, save };
    let results = call.choose(&rewriter.acc().builder_before(save.unwrap_or(dispatch))?, &known)?;
    rewriter.replace(dispatch, &results)
}

fn may_run_on_device(procedure: &Op<'_>) -> bool {
    let body = procedure.descendants();
    let is_io = |op: &Op| op.text("callee").is_some_and(|it| it.starts_with("_FortranAio"));
    procedure.attribute("acc.routine_info").is_some() || !body.is_empty() && !body.iter().any(is_io)
}

struct Call<'r, 'a> {
    rewriter: &'r Rewriter<'a>,
    dispatch: Op<'a>,
    object: Value<'a>,
    save: Option<Op<'a>>,
}

impl<'a> Call<'_, 'a> {
    fn choose(
        &self,
        builder: &Builder<'a>,
        known: &[(Type<'a>, Op<'a>)],
    ) -> Result<Vec<Value<'a>>> {
        let Some(&(_, procedure)) = known.first() else {
            self.note_unknown_type(builder)?;
            return self.finish(builder, self.rewriter.copy_with(builder, self.dispatch)?);
        };
        let (same, others): (Vec<_>, Vec<_>) = known.iter().partition(|it| it.1 == procedure);
        let mut any = builder.integer(builder.integer_type(1), 0)?;
        for (r#type, _) in same {
            any =
                builder.binary("arith.ori", any, types::has_type(builder, self.object, r#type)?)?;
        }
        let results = self.dispatch.results().filter(|_| self.save.is_none()).map(|it| it.r#type());
        let choice = builder.op("scf.if").operands(&[any]).results(&Vec::from_iter(results));
        let choice = choice.regions(2).build()?;
        let (inside, otherwise) =
            (builder.add_block(choice, 0, &[])?.0, builder.add_block(choice, 1, &[])?.0);
        inside.op("scf.yield").operands(&self.call(&inside, procedure)?).build()?;
        otherwise.op("scf.yield").operands(&self.choose(&otherwise, &others)?).build()?;
        Ok(choice.results().collect())
    }

    fn call(&self, builder: &Builder<'a>, procedure: Op<'a>) -> Result<Vec<Value<'a>>> {
        let (inputs, results) = signature_of(procedure).unwrap_or_default();
        let arguments = self.dispatch.operands().skip(1).zip(inputs);
        let arguments = arguments.map(|(value, r#type)| Fir::convert(builder, value, r#type));
        let name = procedure.text("sym_name").unwrap_or_default();
        let call = builder.op("fir.call").symbol("callee", &name).results(&results);
        let call = call.operands(&arguments.collect::<Result<Vec<_>>>()?).build()?;
        if let Some(flags) = self.dispatch.attribute("procedure_attrs") {
            self.rewriter.set_attribute(call, "procedure_attrs", flags)?;
        }
        self.finish(builder, call)
    }

    fn finish(&self, builder: &Builder<'a>, call: Op<'a>) -> Result<Vec<Value<'a>>> {
        let Some((save, result)) = self.save.zip(call.result(0)) else {
            return Ok(call.results().collect());
        };
        self.rewriter.set_operand(self.rewriter.copy_with(builder, save)?, 0, result)?;
        Ok(Vec::new())
    }

    /// Calls a function that does nothing on the host. A GPU's version stops the program, so the
    /// call through the table that follows is dead code there.
    fn note_unknown_type(&self, builder: &Builder<'a>) -> Result<()> {
        if self.dispatch.lookup_symbol(UNKNOWN_TYPE).is_none() {
            let function = self.dispatch.ancestors().find(|op| op.name() == "func.func");
            let top = builder.acc().builder_before(function.expect("a call is in a function"))?;
            let linkage = Attribute::parse(builder.context(), "#llvm.linkage<linkonce_odr>");
            let attributes = [("llvm.linkage", linkage.expect("FIR loads the `llvm` dialect"))];
            top.function_with(UNKNOWN_TYPE, &[], &attributes, |_, _| Ok(Vec::new()))?;
        }
        builder.op("fir.call").symbol("callee", UNKNOWN_TYPE).build().map(drop)
    }
}
