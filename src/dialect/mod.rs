//! Reads the operations of the `acc` dialect.

pub(crate) mod module;

use crate::{Op, Value};

/// The device types of a clause that follows no `device_type`.
pub const ANY_DEVICE: &str = "[#acc.device_type<none>]";

/// Marks a global that another file may name in a `declare` directive.
pub const MAY_BE_DECLARED: &str = "acc.may_be_declared";

pub fn is_ours(op: Op<'_>) -> bool {
    op.name().starts_with("acc.")
}

pub fn is_compute(op: Op<'_>) -> bool {
    matches!(op.name(), "acc.parallel" | "acc.serial" | "acc.kernels")
}

pub fn is_loop(op: Op<'_>) -> bool {
    op.name() == "acc.loop"
}

pub fn is_atomic(op: Op<'_>) -> bool {
    op.name().starts_with("acc.atomic.")
}

/// Whether `op` takes the results of clauses, which its verifier traces to their operations.
pub fn takes_clauses(op: Op<'_>) -> bool {
    is_compute(op)
        || matches!(
            op.name().strip_prefix("acc."),
            Some(
                "loop"
                    | "data"
                    | "host_data"
                    | "enter_data"
                    | "exit_data"
                    | "update"
                    | "declare"
                    | "declare_enter"
                    | "declare_exit"
            )
        )
}

/// Whether `op` stands for a clause that gives a region its own copy of a variable.
pub fn is_privatizing(op: Op<'_>) -> bool {
    RecipeKind::of_clause(op).is_some()
}

/// Whether `op` stands for a clause and yields its first operand as a region sees it.
pub fn is_data_entry(op: Op<'_>) -> bool {
    matches!(
        op.name().strip_prefix("acc."),
        Some(
            "copyin"
                | "create"
                | "present"
                | "nocreate"
                | "attach"
                | "deviceptr"
                | "getdeviceptr"
                | "private"
                | "firstprivate"
                | "firstprivate_map"
                | "reduction"
                | "update_device"
                | "use_device"
                | "declare_device_resident"
                | "declare_link"
                | "cache"
        )
    )
}

/// The terminator of a construct's or loop's region.
pub fn terminator_of(name: &str) -> &'static str {
    match name {
        "acc.kernels" | "acc.data" => "acc.terminator",
        _ => "acc.yield",
    }
}

/// The kinds of private copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RecipeKind {
    /// An uninitialized copy.
    Private,
    /// A copy that starts with the original's value.
    Firstprivate,
    /// A copy that starts with an operator's identity and is folded into the original.
    Reduction,
}

impl RecipeKind {
    const ALL: [Self; 3] = [Self::Private, Self::Firstprivate, Self::Reduction];

    pub(crate) fn recipe_op(self) -> &'static str {
        match self {
            Self::Private => "acc.private.recipe",
            Self::Firstprivate => "acc.firstprivate.recipe",
            Self::Reduction => "acc.reduction.recipe",
        }
    }

    pub(crate) fn clause_op(self) -> &'static str {
        &self.recipe_op()[..self.recipe_op().len() - ".recipe".len()]
    }

    pub(crate) fn keyword(self) -> &'static str {
        &self.clause_op()["acc.".len()..]
    }

    pub(crate) fn of_clause(op: Op<'_>) -> Option<Self> {
        let name = op.name();
        Self::ALL.into_iter().find(|kind| kind.clause_op() == name)
    }

    pub(crate) fn of_recipe(op: Op<'_>) -> Option<Self> {
        let name = op.name();
        Self::ALL.into_iter().find(|kind| kind.recipe_op() == name)
    }

    /// Init comes first, then copy or combiner if there is one, then destroy.
    pub(crate) fn destroy_region(self) -> usize {
        if self == Self::Private { 1 } else { 2 }
    }
}

/// A `private`, `firstprivate` or `reduction` clause.
#[derive(Clone, Copy)]
pub struct Clause<'a> {
    pub op: Op<'a>,
    pub kind: RecipeKind,
}

impl<'a> Clause<'a> {
    const BOUNDS: usize = 2;

    pub fn of(op: Op<'a>) -> Option<Self> {
        RecipeKind::of_clause(op).map(|kind| Self { op, kind })
    }

    /// The clauses of a construct or loop.
    pub fn all_on(owner: Op<'a>) -> Vec<Self> {
        owner.operands().filter_map(Op::defining).filter_map(Self::of).collect()
    }

    /// The clauses in the regions of `root`.
    pub fn all_in(root: Op<'a>) -> impl Iterator<Item = Self> {
        root.descendants_where(|&op| is_privatizing(op)).filter_map(Self::of)
    }

    pub fn original(self) -> Value<'a> {
        self.op.operand(0).expect("a clause has a variable")
    }

    pub fn private(self) -> Value<'a> {
        self.op.result(0).expect("a clause has a result")
    }

    pub fn bounds(self) -> Vec<Value<'a>> {
        if self.op.operand_count() == 1 { Vec::new() } else { self.op.operand_group(Self::BOUNDS) }
    }

    pub fn set_bounds(self, bounds: &[Value<'a>]) {
        if self.bounds() != bounds {
            self.op.set_operand_group(Self::BOUNDS, bounds);
        }
    }

    /// Makes `privates`, the results of clauses of one kind, clauses of a parallel or serial construct.
    pub fn add_all(construct: Op<'a>, kind: RecipeKind, privates: &[Value<'a>]) {
        let group = ComputeGroups::of(construct).reduction
            + match kind {
                RecipeKind::Reduction => 0,
                RecipeKind::Private => 1,
                RecipeKind::Firstprivate => 2,
            };
        construct.set_operand_group(group, &[&construct.operand_group(group), privates].concat());
    }
}

/// Which operand group of a compute construct holds what.
pub struct ComputeGroups {
    pub num_gangs: Option<usize>,
    pub condition: usize,
    /// Private and firstprivate follow.
    reduction: usize,
}

impl ComputeGroups {
    pub fn of(construct: Op<'_>) -> Self {
        match construct.name() {
            "acc.serial" => Self { num_gangs: None, condition: 2, reduction: 4 },
            _ => Self { num_gangs: Some(2), condition: 5, reduction: 7 },
        }
    }
}

/// The operands of `acc.bounds`.
pub struct BoundsParts<'a> {
    pub lower: Option<Value<'a>>,
    pub upper: Option<Value<'a>>,
    pub extent: Option<Value<'a>>,
    pub stride: Option<Value<'a>>,
}

impl<'a> BoundsParts<'a> {
    pub fn of(op: Op<'a>) -> Option<Self> {
        let part = |group: usize| op.operand_group(group).pop();
        (op.name() == "acc.bounds").then(|| Self {
            lower: part(0),
            upper: part(1),
            extent: part(2),
            stride: part(3),
        })
    }
}
