//! The dialect's enumerations, which attributes hold.

use crate::ffi::attribute::{self, AccEnum};
use melior::{Context, ir::Attribute};

/// An enumeration whose cases the dialect knows by keyword.
pub trait Spelled: Copy + PartialEq + 'static {
    const ENUM: AccEnum;
    const KEYWORDS: &[(Self, &str)];

    fn spelling(self) -> &'static str {
        Self::KEYWORDS.iter().find(|&&(case, _)| case == self).expect("each case is listed").1
    }

    fn to_attribute(self, context: &Context) -> Attribute<'_> {
        attribute::new_acc_enum(context, Self::ENUM, self.spelling())
            .expect("the dialect has this case")
    }

    fn from_attribute(attribute: Attribute<'_>) -> Option<Self> {
        let keyword = attribute::acc_enum_keyword(attribute);
        Self::KEYWORDS.iter().find(|&&(_, own)| own == keyword).map(|&(case, _)| case)
    }
}

macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident: $kind:ident {
        $($(#[$case_doc:meta])* $case:ident = $keyword:literal,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum $name { $($(#[$case_doc])* $case,)* }

        impl $crate::dialect::Spelled for $name {
            const ENUM: $crate::ffi::attribute::AccEnum = $crate::ffi::attribute::AccEnum::$kind;
            const KEYWORDS: &[(Self, &str)] = &[$((Self::$case, $keyword),)*];
        }
    };
}

pub(super) use spelled;

spelled! {
    /// The clause in the source that an entry or exit operation is a part of.
    ClauseKind: DataClause {
        Copy = "acc_copy",
        CopyIn = "acc_copyin",
        CopyInReadOnly = "acc_copyin_readonly",
        CopyOut = "acc_copyout",
        CopyOutZero = "acc_copyout_zero",
        Create = "acc_create",
        CreateZero = "acc_create_zero",
        NoCreate = "acc_no_create",
        Present = "acc_present",
        DevicePointer = "acc_deviceptr",
        Attach = "acc_attach",
        Detach = "acc_detach",
        Delete = "acc_delete",
        UpdateHost = "acc_update_host",
        UpdateSelf = "acc_update_self",
        UpdateDevice = "acc_update_device",
        UseDevice = "acc_use_device",
        DeviceResident = "acc_declare_device_resident",
        Link = "acc_declare_link",
    }
}

spelled! {
    /// The argument of `default`.
    DefaultClause: DefaultValue {
        /// Each variable must be named in a clause.
        None = "none",
        /// An aggregate that no clause names is `present`.
        Present = "present",
    }
}

spelled! {
    GangArgument: GangArgument {
        Number = "Num",
        Dimension = "Dim",
        Static = "Static",
    }
}

spelled! {
    /// What the recipe of a user-defined reduction has for an operator.
    UserOperator: ReductionOperator {
        None = "none",
    }
}

/// A modifier of a data clause.
#[derive(Clone, Copy)]
pub enum Modifier {
    Zero,
    Capture,
    AlwaysIn,
    AlwaysOut,
}

impl Modifier {
    pub(super) fn is_in(self, modifiers: Attribute<'_>) -> bool {
        let keyword = match self {
            Self::Zero => "zero",
            Self::Capture => "capture",
            Self::AlwaysIn => "alwaysin",
            Self::AlwaysOut => "alwaysout",
        };
        attribute::has_acc_modifier(modifiers, keyword)
    }
}
