//! Finds what a region needs from outside, and which of that can be rebuilt.

use crate::{
    Acc, Error, KernelPassing, Op, Result, Value,
    dialect::module,
    ffi::{Block, Region, Use, ValueExt, ValueKey},
};
use melior::ir::ValueLike;
use rustc_hash::FxHashSet;

/// What the body of a construct uses from outside; see [`Acc::live_ins`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LiveIns<'a> {
    /// The values that a kernel would take, in the order of their first use.
    pub arguments: Vec<Value<'a>>,
    /// The operations that it would rebuild, each after those that it uses.
    pub rebuilt: Vec<Op<'a>>,
}

impl<'a> Acc<'a> {
    /// What outlining the regions of `construct`, as they stand, would pass and rebuild.
    ///
    /// # Errors
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if a value can be neither passed nor rebuilt,
    /// and [`LimitExceeded`](crate::ErrorKind::LimitExceeded) if regions nest too deeply.
    pub fn live_ins(self, construct: impl Into<Op<'a>>) -> Result<LiveIns<'a>> {
        let construct: Op = construct.into();
        self.check_op(construct)?;
        module::check_nesting(construct, |_, _| {})?;
        analyze(self, construct, &[]).map(|(live_ins, _)| live_ins)
    }
}

/// A use, and the value used.
pub type Operand<'a> = (Use<'a>, Value<'a>);

/// The uses, in the regions of `owner`, of values that are defined outside them.
pub fn outside_uses(owner: Op<'_>) -> Vec<Operand<'_>> {
    let mut inside: FxHashSet<Block> = owner.regions().flat_map(Region::blocks).collect();
    let mut uses = Vec::new();
    owner.walk(|user, _| {
        inside.extend(user.regions().flat_map(Region::blocks));
        let is_outside =
            |(_, value): &Operand| !value.block().is_some_and(|block| inside.contains(&block));
        uses.extend(operands_of(user).filter(is_outside));
    });
    uses
}

/// The operands of `op`, and what its regions use from outside.
pub fn inputs_of(op: Op<'_>) -> Vec<Operand<'_>> {
    let mut inputs: Vec<Operand> = operands_of(op).collect();
    if op.regions().len() > 0 {
        inputs.extend(outside_uses(op));
    }
    inputs
}

fn operands_of(user: Op<'_>) -> impl Iterator<Item = Operand<'_>> {
    user.operands().enumerate().map(move |(index, value)| (Use { user, index }, value))
}

enum Step<'a> {
    Visit(Operand<'a>),
    Finish(Op<'a>),
}

/// Finds the live-ins of `construct`, and also returns its body's uses of outside values. The
/// `leading` values become the first arguments, used or not.
pub fn analyze<'a>(
    acc: Acc<'a>,
    construct: Op<'a>,
    leading: &[Value<'a>],
) -> Result<(LiveIns<'a>, Vec<Operand<'a>>)> {
    let uses = outside_uses(construct);
    let mut found = LiveIns { arguments: leading.to_vec(), rebuilt: Vec::new() };
    let mut passed: FxHashSet<ValueKey> = leading.iter().map(|value| value.key()).collect();
    let (mut started, mut finished): (FxHashSet<Op>, FxHashSet<Op>) = Default::default();
    // Chains of rebuilt operations can be far longer than the stack is deep.
    let mut steps: Vec<Step> = uses.iter().rev().copied().map(Step::Visit).collect();
    while let Some(step) = steps.pop() {
        let (r#use, value) = match step {
            Step::Visit(operand) => operand,
            Step::Finish(op) => {
                finished.insert(op);
                found.rebuilt.push(op);
                continue;
            }
        };
        let definition = Op::defining(value);
        let passing = acc.kernel_passing(value.r#type());
        let is_dropped =
            passing == Some(KernelPassing::Dropped) && !r#use.user.group_sizes().is_empty();
        if is_dropped
            || passed.contains(&value.key())
            || definition.is_some_and(|op| finished.contains(&op))
        {
            continue;
        }
        // An operation that is started but not finished uses itself, as a graph region allows.
        if let Some(op) = definition
            && acc.is_rematerializable(op)?
            && started.insert(op)
        {
            steps.push(Step::Finish(op));
            steps.extend(inputs_of(op).into_iter().rev().map(Step::Visit));
        } else if passing.is_some() {
            let origin = definition
                .map_or("a block argument".into(), |op| format!("the result of `{}`", op.name()));
            let message = format!(
                "a `{}` cannot be passed to a kernel, and this one cannot be rebuilt there: it is {origin}",
                value.r#type()
            );
            return Err(Error::unsupported(message).at(r#use.user.location()));
        } else {
            passed.insert(value.key());
            found.arguments.push(value);
        }
    }
    Ok((found, uses))
}
