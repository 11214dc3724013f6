//! Adds the calls of the run-time library for each directive. The host's data stage then erases the
//! directives.

use super::{
    clauses::{self, Clause, implicit_copy, is_data_clause},
    control, declare, host_ops,
    library::{self, Library, shifted_base},
    records,
    translate::{Sections, Translator},
};
use crate::{
    Acc, Builder, Op, RecipeKind, Result, Value,
    abi::Flags,
    dialect::{ComputeOp, ControlOp, DeclareActions, DirectiveOp, Group, Kind, Queues, is_acc_op},
    ffi::{Use, ValueExt},
    lower::{Frames, allocates_on_stack},
    model::ViewRoots,
    recipe::variable_of,
};
use melior::ir::ValueLike;
use rustc_hash::{FxHashMap, FxHashSet};

/// Adds the calls to a module. With no devices, only the directives that choose a device or wait
/// need any.
pub fn call_library<'a>(acc: Acc<'a>, module: Op<'a>, has_devices: bool) -> Result<()> {
    let mut stage = Stage { library: Library::new(acc), sections: Sections::default() };
    if !has_devices {
        let mut directives = host_ops(module, is_acc_op).into_iter().filter_map(ControlOp::of);
        return directives.try_for_each(|directive| control::lower(&mut stage.library, directive));
    }
    let old: FxHashSet<Op> = module.descendants_where(|&op| allocates_on_stack(op)).collect();
    let mut constructors = Vec::new();
    for op in host_ops(module, |op| is_acc_op(op) || DeclareActions::on(op).is_some()) {
        match Kind::of(op) {
            Some(Kind::GlobalConstructor) => constructors.push(op),
            _ => stage.lower(op).map_err(|error| error.at(op.location()))?,
        }
    }
    for op in constructors {
        declare::register_globals(&mut stage.library, op)
            .map_err(|error| error.at(op.location()))?;
    }
    // A directive may be in a loop, where each new alloca would grow the stack on every trip.
    let new: Vec<Op> =
        module.descendants_where(|op| allocates_on_stack(*op) && !old.contains(op)).collect();
    Frames::default().hoist_all(&new);
    Ok(())
}

struct Stage<'a> {
    library: Library<'a>,
    sections: Sections<'a>,
}

impl<'a> Stage<'a> {
    fn lower(&mut self, op: Op<'a>) -> Result<()> {
        if let Some(directive) = ControlOp::of(op) {
            return control::lower(&mut self.library, directive);
        }
        if let Some(actions) = DeclareActions::on(op) {
            return declare::follow_allocation(&mut self.library, op, actions);
        }
        let is_global =
            |op: Op| matches!(Kind::of(op), Some(Kind::GlobalConstructor | Kind::GlobalDestructor));
        let Some(directive) = DirectiveOp::of(op).filter(|_| !op.parent().is_some_and(is_global))
        else {
            return Ok(());
        };
        let (builder, queues) = (self.library.acc.before(op), Queues::of(op));
        if directive.kind == Kind::Loop {
            return Ok(());
        }
        if ComputeOp::of(op).is_some_and(|construct| construct.device().is_none()) {
            // The host's version of a construct runs at once, so the calling thread does its
            // waiting.
            return self.library.wait(&builder, &queues, library::queue(&builder, None)?);
        }
        let (queue, condition) =
            (library::queue(&builder, queues.queue)?, directive.get(Group::Condition).pop());
        if queues.waits.is_some() {
            let inside =
                condition.map_or(Ok(builder), |condition| builder.open_condition(condition))?;
            self.library.wait(&inside, &queues, queue)?;
        }
        let clauses = self.read(&builder, directive, condition)?;
        match directive.kind {
            Kind::EnterData => {
                clauses::enter(&mut self.library, &builder, &clauses, queue).map(drop)
            }
            Kind::ExitData | Kind::DeclareExit => clauses::exit(&builder, &clauses, queue),
            Kind::Update => clauses
                .iter()
                .try_for_each(|clause| clause.range.update(&builder, queue, clause.flags)),
            Kind::HostData => use_device(&builder, directive, &clauses),
            Kind::DeclareEnter => {
                let is_everywhere = |scope: &Op<'a>| scope.region(0).entry() == op.block();
                if let Some(scope) = op.parent().filter(is_everywhere) {
                    self.sections.record(self.library.acc, scope, &clauses);
                }
                clauses::enter(&mut self.library, &builder, &clauses, queue).map(drop)
            }
            _ => match ComputeOp::of(op) {
                Some(construct) => self.lower_construct(construct, clauses, queue),
                None => {
                    self.sections.record(self.library.acc, op, &clauses);
                    // The region may be what is left of a `kernels` construct, with that one's
                    // implicit clauses.
                    let records =
                        records::copy_for_components(&mut self.library, &builder, &clauses)?;
                    let clauses =
                        [records::span_parts(&builder, op, &clauses)?, clauses, records].concat();
                    clauses::enter(&mut self.library, &builder, &clauses, queue)?;
                    clauses::exit(&self.library.acc.after(op), &clauses, queue)
                }
            },
        }
    }

    fn read(
        &mut self,
        builder: &Builder<'a>,
        directive: DirectiveOp<'a>,
        condition: Option<Value<'a>>,
    ) -> Result<Vec<Clause<'a>>> {
        let mut common = Flags::NONE;
        for (holds, flag) in [
            (matches!(directive.kind, Kind::EnterData | Kind::ExitData), Flags::DYNAMIC),
            (directive.is_finalize(), Flags::FINALIZE),
            (directive.is_if_present(), Flags::IF_PRESENT),
        ] {
            common = if holds { common | flag } else { common };
        }
        let read = |entry| {
            let mut clause = Clause::read(&mut self.library, builder, entry, condition)?;
            clause.flags = clause.flags | common;
            // An allocatable or a pointer may be allocated anew while a `declare` lasts, and that
            // changes the dynamic counter.
            if matches!(directive.kind, Kind::DeclareEnter | Kind::DeclareExit)
                && clause.range.storage.holder.is_some()
            {
                clause.flags = clause.flags | Flags::DYNAMIC;
            }
            Ok(clause)
        };
        directive.ended().entries().filter(is_data_clause).map(read).collect()
    }

    fn lower_construct(
        &mut self,
        construct: ComputeOp<'a>,
        mut clauses: Vec<Clause<'a>>,
        queue: Value<'a>,
    ) -> Result<()> {
        let (acc, directive) = (self.library.acc, construct.directive());
        let (before, after) = (acc.before(construct.op()), acc.after(construct.op()));
        let mut roots = ViewRoots::of_aliases(acc);
        let named: FxHashSet<_> =
            clauses.iter().map(|clause| roots.identity(clause.variable)).collect();
        for clause in construct.private_clauses() {
            if clause.kind() == RecipeKind::Reduction
                && !named.contains(&roots.identity(clause.original()))
            {
                clauses.push(Clause::new(
                    &mut self.library,
                    &before,
                    &variable_of(clause.entry()),
                    implicit_copy(),
                    None,
                )?);
            }
        }
        clauses.extend(records::copy_for_components(&mut self.library, &before, &clauses)?);
        let addresses = clauses::enter(&mut self.library, &before, &clauses, queue)?;
        clauses::exit(&after, &clauses, queue)?;

        let mut mapped = FxHashMap::default();
        for (clause, device) in clauses.iter().zip(addresses) {
            if clause.action != clauses::Action::Attach {
                mapped
                    .entry(roots.identity(clause.variable))
                    .or_insert([clause.range.first, device]);
            }
        }
        Translator::new(&mut self.library, &self.sections, construct, roots, mapped, queue)
            .redirect()?;
        // Separate memory gives the region its own copy, whatever the modifiers ask.
        directive.entries().filter(is_data_clause).for_each(|entry| entry.remove_modifiers());
        directive.set_only_queue(acc.context(), queue);
        Ok(())
    }
}

/// Makes the region of `host_data` use its variables, rebuilt around their device addresses.
fn use_device<'a>(
    builder: &Builder<'a>,
    directive: DirectiveOp<'a>,
    clauses: &[Clause<'a>],
) -> Result<()> {
    let mut replacements = FxHashMap::default();
    for (entry, clause) in directive.entries().zip(clauses) {
        let (storage, r#type) = (&clause.range.storage, clause.variable.r#type());
        let mut base = shifted_base(
            builder,
            storage,
            clause.range.find(builder, clause.flags | Flags::PRESENT)?,
        )?;
        for condition in directive.get(Group::Condition) {
            base = builder.select(condition, base, storage.base)?;
        }
        let value =
            builder.acc().any_mappable(r#type)?.rebuild(builder, base, &storage.parameters)?;
        replacements.extend([entry.result(), entry.variable()].map(|old| (old.key(), value)));
    }
    for user in directive.op.descendants() {
        for (index, operand) in user.operands().enumerate() {
            replacements.get(&operand.key()).inspect(|&&value| Use { user, index }.set(value));
        }
    }
    Ok(())
}
