//! Compute and data constructs, and the data directives that have no body.

use super::{Directive, clauses::Entries};
use crate::{
    Builder, Op, OpBuilder, Result, Value,
    dialect::{self, ANY_DEVICE},
};
use melior::ir::attribute::DenseI32ArrayAttribute;

/// The kind of a [`Directive`] that is `parallel`, `serial`, `kernels` or `data`.
#[derive(Default)]
pub struct Construct<'a> {
    num_gangs: Option<Value<'a>>,
    num_workers: Option<Value<'a>>,
    vector_length: Option<Value<'a>>,
    default: Option<&'static str>,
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
        Directive::new(self, "acc.parallel", Construct::default())
    }

    /// Starts `acc.serial`.
    pub fn serial(&self) -> Directive<'a, Construct<'a>> {
        Directive::new(self, "acc.serial", Construct::default())
    }

    /// Starts `acc.kernels`.
    pub fn kernels(&self) -> Directive<'a, Construct<'a>> {
        Directive::new(self, "acc.kernels", Construct::default())
    }

    /// Starts `acc.data`.
    pub fn data_region(&self) -> Directive<'a, Construct<'a>> {
        Directive::new(self, "acc.data", Construct::default())
    }

    /// Starts `acc.enter_data`.
    pub fn enter_data(&self) -> Directive<'a, Standalone> {
        Directive::new(self, "acc.enter_data", Standalone::default())
    }

    /// Starts `acc.exit_data`.
    pub fn exit_data(&self) -> Directive<'a, Standalone> {
        Directive::new(self, "acc.exit_data", Standalone::default())
    }

    /// Starts `acc.update`.
    pub fn update(&self) -> Directive<'a, Standalone> {
        Directive::new(self, "acc.update", Standalone::default())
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
        self.kind.default = Some("#acc<defaultvalue present>");
        self
    }

    /// Adds `default(none)`.
    pub fn default_none(mut self) -> Self {
        self.kind.default = Some("#acc<defaultvalue none>");
        self
    }

    /// Inserts the construct. `body` fills it, and need not terminate it. Its result is ignored.
    pub fn build<T>(self, body: impl FnOnce(&Builder<'a>) -> Result<T>) -> Result<Op<'a>> {
        self.insert(|entries| {
            let op = self.header(entries)?.regions(1).build()?;
            let (inside, _) = self.builder.add_block(op, 0, &[])?;
            body(&inside)?;
            inside.op(dialect::terminator_of(self.name)).build()?;
            Ok(op)
        })
    }

    fn header(&self, entries: &Entries<'a>) -> Result<OpBuilder<'a, 'static>> {
        let Construct { num_gangs, num_workers, vector_length, default } = &self.kind;
        let condition = self.schedule.condition.as_slice();
        let mut op = self.builder.op(self.name);
        if let Some(default) = default {
            op = op.own_attribute("defaultAttr", default);
        }
        if matches!(self.name, "acc.parallel" | "acc.kernels") {
            op = self.with_queues(op).operand_groups(&[
                num_gangs.as_slice(),
                num_workers.as_slice(),
                vector_length.as_slice(),
            ]);
        } else if num_gangs.or(*num_workers).or(*vector_length).is_some() {
            return self.refuse("num_gangs, num_workers or vector_length");
        } else if self.name == "acc.serial" {
            op = self.with_queues(op);
        } else {
            return Ok(self
                .with_queues(op.operand_groups(&[condition]))
                .operand_groups(&[&entries.data]));
        }
        for (value, devices) in [
            (num_gangs, "numGangsDeviceType"),
            (num_workers, "numWorkersDeviceType"),
            (vector_length, "vectorLengthDeviceType"),
        ] {
            if value.is_some() {
                op = op.own_attribute(devices, ANY_DEVICE);
            }
        }
        if num_gangs.is_some() {
            op = op.attribute(
                "numGangsSegments",
                DenseI32ArrayAttribute::new(self.builder.context(), &[1]),
            );
        }
        Ok(op.operand_groups(&[
            condition,
            &[],
            &entries.reduction,
            &entries.private,
            &entries.firstprivate,
            &entries.data,
        ]))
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
        if finalize && self.name != "acc.exit_data" {
            return self.refuse("finalize");
        }
        if if_present && self.name != "acc.update" {
            return self.refuse("if_present");
        }
        self.insert(|entries| {
            let (queue, waits) = (self.schedule.queue, self.schedule.waits.as_deref());
            let op =
                self.builder.op(self.name).operand_groups(&[self.schedule.condition.as_slice()]);
            let op = match self.name {
                "acc.update" => self.with_queues(op),
                // These two take no `device_type`, and so spell their queues without one.
                _ => op
                    .operand_groups(&[queue.flatten().as_slice(), &[], waits.unwrap_or_default()])
                    .flag("async", queue == Some(None))
                    .flag("wait", waits.is_some_and(<[Value]>::is_empty)),
            };
            op.operand_groups(&[&entries.data])
                .flag("finalize", finalize)
                .flag("ifPresent", if_present)
                .build()
        })
    }
}

impl<'a, Kind> Directive<'a, Kind> {
    /// Adds the operand groups and attributes of `async` and `wait`.
    fn with_queues(&self, op: OpBuilder<'a, 'static>) -> OpBuilder<'a, 'static> {
        let waits = self.schedule.waits.as_deref();
        let op = self
            .schedule
            .mark_async(op)
            .operand_groups(&[self.schedule.queue.flatten().as_slice(), waits.unwrap_or_default()]);
        match waits {
            None => op,
            Some([]) => op.own_attribute("waitOnly", ANY_DEVICE),
            Some(waits) => op
                .own_attribute("waitOperandsDeviceType", ANY_DEVICE)
                .own_attribute("hasWaitDevnum", "[false]")
                .attribute(
                    "waitOperandsSegments",
                    DenseI32ArrayAttribute::new(self.builder.context(), &[waits.len() as i32]),
                ),
        }
    }
}
