//! Operations of other dialects that play a part in lowering, each as a checked newtype.
//!
//! A unit attribute records the role, and `of` accepts only the kind of operation that can have it.

use crate::Op;
use melior::{Context, ir::Attribute};

macro_rules! roles {
    ($($(#[$doc:meta])* $role:ident = $attribute:literal on $name:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $role<'a>(Op<'a>);

        impl<'a> $role<'a> {
            /// Returns none for any operation that does not have the role.
            pub fn of(op: Op<'a>) -> Option<Self> {
                (op.name() == $name && op.attribute($attribute).is_some()).then_some(Self(op))
            }

            /// Gives `op` the role.
            pub fn new(context: &'a Context, op: Op<'a>) -> Self {
                debug_assert_eq!(op.name(), $name);
                op.set_attribute($attribute, Attribute::unit(context));
                Self(op)
            }

            /// Takes the role away, and returns the plain operation.
            #[allow(dead_code, reason = "most roles last until lowering ends")]
            pub fn into_plain(self) -> Op<'a> {
                self.0.remove_attribute($attribute);
                self.0
            }
        }
    )*};
}

roles! {
    /// A function that outlining made of a construct's body. Stored modules hold these.
    OutlinedBody = "acc.outlined" on "func.func";

    /// A `gang` routine that was inlined into a construct of the host's. The report speaks of the
    /// inlined loops, and leaves out the routine's own.
    InlinedRoutine = "acc.inlined" on "func.func";

    /// A choice, at run time, between an address and its counterpart in a private copy. Stored
    /// modules hold these, and the role keeps a second rebinding from redirecting the choice again.
    Redirection = "acc.redirected" on "llvm.select";

    /// A region that puts a variable together from a kernel's arguments. Outlining moves it into
    /// the kernel as a whole, whatever its effects.
    RebuiltRegion = "acc.rebuilt" on "scf.execute_region";
}
