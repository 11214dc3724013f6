//! Compute and data constructs, and the data directives that have no body.

use super::Directive;
use crate::{
    Builder, Op, Result, Value,
    dialect::{DefaultClause, DirectiveOp, Group, Kind},
};

/// The kind of a [`Directive`] that is `parallel`, `serial`, `kernels` or `data`.
#[derive(Default)]
pub struct Construct<'a> {
    num_gangs: Option<Value<'a>>,
    num_workers: Option<Value<'a>>,
    vector_length: Option<Value<'a>>,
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
    pub fn num_gangs(mut self, count: Value<'a>) -> Self {
        self.kind.num_gangs = Some(count);
        self
    }

    /// Adds `num_workers`.
    pub fn num_workers(mut self, count: Value<'a>) -> Self {
        self.kind.num_workers = Some(count);
        self
    }

    /// Adds `vector_length`.
    pub fn vector_length(mut self, length: Value<'a>) -> Self {
        self.kind.vector_length = Some(length);
        self
    }

    /// Adds `default(present)`.
    pub fn default_present(mut self) -> Self {
        self.kind.default = Some(DefaultClause::Present);
        self
    }

    /// Adds `default(none)`.
    pub fn default_none(mut self) -> Self {
        self.kind.default = Some(DefaultClause::None);
        self
    }

    /// Inserts the construct. `body` fills it, and need not terminate it. Its result is ignored.
    pub fn build<T>(self, body: impl FnOnce(&Builder<'a>) -> Result<T>) -> Result<Op<'a>> {
        self.insert(
            || self.header(),
            |op| {
                let (inside, _) = self.builder.add_block(op, 0, &[])?;
                body(&inside)?;
                self.op.terminator().start(&inside, &[]).build().map(drop)
            },
        )
    }

    fn header(&self) -> Result<DirectiveOp<'a>> {
        let Construct { num_gangs, num_workers, vector_length, default } = &self.kind;
        let sizes = [num_gangs, num_workers, vector_length].map(Option::as_slice);
        if !self.op.has(Group::NumGangs) && sizes.iter().any(|size| !size.is_empty()) {
            return self.refuse("num_gangs, num_workers or vector_length");
        }
        sizes.concat().into_iter().try_for_each(|size| self.builder.acc().check_value(size))?;
        let directive = DirectiveOp::build(&self.builder, self.op, &[])?;
        directive.set_sizes(self.builder.context(), sizes);
        directive.set_default_clause(self.builder.context(), *default);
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
        self
    }

    /// Inserts the directive.
    pub fn build(self) -> Result<Op<'a>> {
        let Standalone { finalize, if_present } = self.kind;
        if finalize && self.op != Kind::ExitData {
            return self.refuse("finalize");
        }
        if if_present && self.op != Kind::Update {
            return self.refuse("if_present");
        }
        let header = || {
            let directive = DirectiveOp::build(&self.builder, self.op, &[])?;
            directive.set_finalize(self.builder.context(), finalize);
            directive.set_if_present(self.builder.context(), if_present);
            Ok(directive)
        };
        self.insert(header, |_| Ok(()))
    }
}
