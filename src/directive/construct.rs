//! Compute and data constructs, and the data directives that have no body.

use super::Directive;
use crate::{
    Builder, Op, Result, Value,
    dialect::{DefaultClause, DirectiveOp, Group, Kind},
};

/// The kind of a [`Directive`] that is `parallel`, `serial`, `kernels`, `data`, `host_data` or
/// `declare`.
#[derive(Default)]
pub struct Construct<'a> {
    on_self: Option<Option<Value<'a>>>,
    if_present: bool,
    default: Option<DefaultClause>,
}

/// The kind of a [`Directive`] that is `enter data`, `exit data` or `update`.
#[derive(Default)]
pub struct Standalone {
    finalize: bool,
    if_present: bool,
}

impl<'a> Builder<'a> {
    /// Starts `acc.parallel`.
    pub fn parallel(&self) -> Directive<'a, Construct<'a>> {
        Directive::new(self, Kind::Parallel, Construct::default())
    }

    /// Starts `acc.serial`.
    pub fn serial(&self) -> Directive<'a, Construct<'a>> {
        Directive::new(self, Kind::Serial, Construct::default())
    }

    /// Starts `acc.kernels`.
    pub fn kernels(&self) -> Directive<'a, Construct<'a>> {
        Directive::new(self, Kind::Kernels, Construct::default())
    }

    /// Starts `acc.data`.
    pub fn data_region(&self) -> Directive<'a, Construct<'a>> {
        Directive::new(self, Kind::Data, Construct::default())
    }

    /// Starts `acc.host_data`, whose body sees the device's address of each variable in a
    /// [`UseDevice`](super::DataClause::UseDevice) clause.
    pub fn host_data(&self) -> Directive<'a, Construct<'a>> {
        Directive::new(self, Kind::HostData, Construct::default())
    }

    /// Starts `acc.declare`, for a function's variables. Its body is the rest of their scope.
    /// [`Self::declare_global`] is for globals.
    pub fn declare(&self) -> Directive<'a, Construct<'a>> {
        Directive::new(self, Kind::Declare, Construct::default())
    }

    /// Starts `acc.enter_data`.
    pub fn enter_data(&self) -> Directive<'a, Standalone> {
        Directive::new(self, Kind::EnterData, Standalone::default())
    }

    /// Starts `acc.exit_data`.
    pub fn exit_data(&self) -> Directive<'a, Standalone> {
        Directive::new(self, Kind::ExitData, Standalone::default())
    }

    /// Starts `acc.update`.
    pub fn update(&self) -> Directive<'a, Standalone> {
        Directive::new(self, Kind::Update, Standalone::default())
    }
}

impl<'a> Directive<'a, Construct<'a>> {
    /// Adds `num_gangs`.
    pub fn num_gangs(self, count: Value<'a>) -> Self {
        self.num_gangs_by_dimension(&[count])
    }

    /// Adds `num_gangs` to `parallel`, with a count for each of up to three dimensions.
    pub fn num_gangs_by_dimension(self, counts: &[Value<'a>]) -> Self {
        self.for_devices(|clauses| clauses.num_gangs = counts.to_vec())
    }

    /// Adds `num_workers`.
    pub fn num_workers(self, count: Value<'a>) -> Self {
        self.for_devices(|clauses| clauses.num_workers = Some(count))
    }

    /// Adds `vector_length`.
    pub fn vector_length(self, length: Value<'a>) -> Self {
        self.for_devices(|clauses| clauses.vector_length = Some(length))
    }

    /// Adds `self`: the construct runs on the host and on its data, always or if the `i1` holds.
    #[doc(alias = "self")]
    pub fn on_self(mut self, condition: Option<Value<'a>>) -> Self {
        self.kind.on_self = Some(condition);
        self.for_every_device("`self`")
    }

    /// Adds `if_present` to `host_data`.
    pub fn if_present(mut self) -> Self {
        self.kind.if_present = true;
        self
    }

    /// Adds `default(present)`.
    pub fn default_present(mut self) -> Self {
        self.kind.default = Some(DefaultClause::Present);
        self.for_every_device("`default`")
    }

    /// Adds `default(none)`.
    pub fn default_none(mut self) -> Self {
        self.kind.default = Some(DefaultClause::None);
        self.for_every_device("`default`")
    }

    /// Inserts the construct. `body` fills it, and need not terminate it. Its result is ignored.
    ///
    /// # Errors
    /// Those of `body`, and [those of every directive](super#errors).
    pub fn build<T>(self, body: impl FnOnce(&Builder<'a>) -> Result<T>) -> Result<Op<'a>> {
        self.insert(
            |data| self.header(data),
            |op| {
                let (inside, _) = self.builder.add_block(op, 0, &[])?;
                body(&inside)?;
                inside.close_blocks(op.region(0), self.op.terminator().name(), &[])
            },
        )
    }

    fn header(&self, data: &[Value<'a>]) -> Result<DirectiveOp<'a>> {
        let context = self.builder.context();
        let Construct { on_self, if_present, default } = self.kind;
        for (clause, is_given, is_taken) in [
            ("self", on_self.is_some(), self.op.is_compute()),
            ("if_present", if_present, self.op == Kind::HostData),
            ("default", default.is_some(), self.op.is_compute() || self.op == Kind::Data),
        ] {
            if is_given && !is_taken {
                return self.refuse(clause);
            }
        }
        let directive = DirectiveOp::build(&self.builder, self.op, &[(Group::Data, data)])?;
        if let Some(condition) = on_self {
            condition.map_or(Ok(()), |condition| self.builder.acc().check_value(condition))?;
            directive.set_self(context, condition);
        }
        directive.set_if_present(context, if_present);
        directive.set_default_clause(context, default);
        Ok(directive)
    }
}

impl<'a> Directive<'a, Standalone> {
    /// Adds `finalize` to `exit data`.
    pub fn finalize(mut self) -> Self {
        self.kind.finalize = true;
        self
    }

    /// Adds `if_present` to `update`.
    pub fn if_present(mut self) -> Self {
        self.kind.if_present = true;
        self.for_every_device("`if_present`")
    }

    /// Inserts the directive.
    ///
    /// # Errors
    /// [Those of every directive](super#errors).
    pub fn build(self) -> Result<Op<'a>> {
        let Standalone { finalize, if_present } = self.kind;
        if finalize && self.op != Kind::ExitData {
            return self.refuse("finalize");
        }
        if if_present && self.op != Kind::Update {
            return self.refuse("if_present");
        }
        let header = |data: &[Value<'a>]| {
            let directive = DirectiveOp::build(&self.builder, self.op, &[(Group::Data, data)])?;
            directive.set_finalize(self.builder.context(), finalize);
            directive.set_if_present(self.builder.context(), if_present);
            Ok(directive)
        };
        self.insert(header, |_| Ok(()))
    }
}
