//! The attributes in which languages and stages leave what they know for later stages.

use crate::Op;
use melior::{
    Context,
    ir::{Attribute, Location, attribute::StringAttribute},
};
use std::borrow::Cow;

/// A unit attribute for a global that another file may name in a `declare` directive.
pub const MAY_BE_DECLARED: &str = "acc.may_be_declared";

/// A unit attribute for a function from another file that may hold a gang loop.
pub const MAY_HOLD_GANG_LOOP: &str = "acc.may_hold_gang_loop";

/// A unit attribute for a function from another file that touches nothing but its arguments.
pub const KEEPS_TO_ARGUMENTS: &str = "acc.keeps_to_arguments";

/// A unit attribute for an `independent` loop that a compiler made or proved so, and not the program.
pub const PROVED: &str = "acc.proved";

/// A unit attribute for an `scf.if` in `kernels` whose second branch allocates a variable anew. A GPU
/// cannot, so the program ends with an error there.
pub const ELSE_REALLOCATES: &str = "acc.else_reallocates";

/// A string attribute for an operation of a construct that no device can run: the error's message.
pub const NEEDS_HOST: &str = "acc.needs_host";

/// A string attribute for an operation of a construct that hides a loop: why that is not divided.
pub const RUNS_IN_ORDER: &str = "acc.runs_in_order";

/// The dialect's own mark of a variable that a `declare` directive names.
pub const DECLARE: &str = "acc.declare";

/// The dialect's own mark of a function that a `routine` directive names.
pub const ROUTINE_INFO: &str = "acc.routine_info";

pub const VARIABLE_NAME: &str = "acc.var_name";

/// Whether an attribute of this name belongs to OpenACC.
pub fn is_acc_attribute(name: &str) -> bool {
    name.starts_with("acc.")
}

const STATEMENTS: &str = "acc.statements";

/// The location of a loop that does the work of several statements.
#[cfg(feature = "flang")]
pub fn of_statements<'a>(context: &'a Context, each: &[Location<'a>]) -> Location<'a> {
    Location::fused(context, each, StringAttribute::new(context, STATEMENTS).into())
}

/// The places in the source that an operation at `location` stands for.
pub fn statements_at<'a>(context: &'a Context, location: Location<'a>) -> Vec<Location<'a>> {
    let mark = Attribute::from(StringAttribute::new(context, STATEMENTS));
    match location.is_fused() && location.fused_metadata() == mark {
        true => (0..location.fused_num_locations()).map(|it| location.fused_location(it)).collect(),
        false => vec![location],
    }
}

#[derive(Clone, Copy)]
pub enum Mark {
    /// On a construct that runs as many gangs.
    ManyGangs,
    /// On any other construct: the reason.
    OneGang,
    /// On a `parallel` construct whose gangs would have to wait for each other. It runs as `kernels`.
    Stepwise,
    /// On a launch for the code between two parallel loops.
    Between,
    /// On a loop of which each gang runs a part.
    Divided,
    /// On a loop that is the gangs' common work, and that the first runs: the reason.
    FirstGang,
    /// On a loop that whoever meets it runs in full: the reason.
    Sequential,
    /// On a loop that was `auto`, and was proved `independent`.
    Proved,
    /// On a loop in which no scalar is shared by iterations that write it.
    ScalarsSettled,
    /// On the copy of a proved loop that runs if its variables turn out to overlap.
    Fallback,
    /// On a loop that combines its reductions under a lock.
    Locked,
    /// On a clause whose region may touch the original. One more copy stands in for that.
    Isolated,
    /// On a construct whose gangs have one thread each on a GPU: the reason.
    OneThread,
    /// On a construct whose threads wait for each other's writes.
    Synchronized,
    /// On a loop of which each worker runs a part, with lanes of its own.
    Workers,
    /// On a loop of which each thread of a worker, or else of a gang, runs a part.
    Lanes,
    /// On a clause of which a gang's threads share one copy.
    Shared,
    /// On a `firstprivate` clause whose original serves as its copy.
    Uncopied,
    /// On a reduction clause of which each thread's copy holds a part.
    Folded,
    /// On a reduction clause that a worker's first lane combines.
    FirstThread,
}

impl Mark {
    fn name(self) -> &'static str {
        match self {
            Self::ManyGangs => "acc.many_gangs",
            Self::OneGang => "acc.one_gang",
            Self::Stepwise => "acc.stepwise",
            Self::Between => "acc.between",
            Self::Divided => "acc.divided",
            Self::FirstGang => "acc.first_gang",
            Self::Sequential => "acc.sequential",
            Self::Proved => PROVED,
            Self::ScalarsSettled => "acc.scalars_settled",
            Self::Fallback => "acc.fallback",
            Self::Locked => "acc.locked",
            Self::Isolated => "acc.isolated",

            Self::OneThread => "acc.one_thread",
            Self::Synchronized => "acc.synchronized",
            Self::Workers => "acc.workers",
            Self::Lanes => "acc.lanes",
            Self::Shared => "acc.shared",
            Self::Uncopied => "acc.uncopied",
            Self::Folded => "acc.folded",
            Self::FirstThread => "acc.first_thread",
        }
    }

    pub fn is_on(self, op: Op<'_>) -> bool {
        op.attribute(self.name()).is_some()
    }

    pub fn text_on(self, op: Op<'_>) -> Option<Cow<'_, str>> {
        op.text(self.name())
    }

    pub fn set<'a>(self, context: &'a Context, op: Op<'a>) {
        op.set_attribute(self.name(), Attribute::unit(context));
    }

    pub fn set_text<'a>(self, context: &'a Context, op: Op<'a>, text: &str) {
        op.set_attribute(self.name(), StringAttribute::new(context, text).into());
    }

    pub fn remove(self, op: Op<'_>) {
        op.remove_attribute(self.name());
    }
}
