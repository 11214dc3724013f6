//! The handle to a context. Each layer above adds its own methods and keeps its own state.

use crate::{
    Error, ErrorKind, Op, Result, Value,
    ffi::{
        Position, Slots, Undone, ValueExt, context,
        diagnostics::{relocate, source_of},
    },
};
use melior::{
    Context, ContextRef,
    ir::{Attribute, Location, Module, Type, TypeLike, ValueLike},
};

/// The file that MLIR's parser says a text is from.
const UNNAMED: &str = "-";

/// OpenACC in one [`Context`]: its models, and everything that is done with them.
///
/// This is a cheap handle. The models belong to the context and are dropped with it.
///
/// ```
/// use melior_acc::{Acc, Error, HostOptions, dialect::KernelOp, melior::Context};
///
/// let context = Context::new();
/// let acc = Acc::new(&context)?;
/// let source = "func.func @f() { acc.serial { acc.yield } return }";
/// let mut module = acc.parse_named(source, "f.mlir")?;
/// acc.lower_to_host(&mut module, &HostOptions::new())?;
/// assert_eq!(KernelOp::all_in(&module).len(), 1);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Acc<'a> {
    context: &'a Context,
    slots: &'a Slots,
}

impl<'a> Acc<'a> {
    pub(crate) fn from_parts(context: &'a Context, slots: &'a Slots) -> Self {
        Self { context, slots }
    }

    /// The context.
    pub fn context(self) -> &'a Context {
        self.context
    }

    /// The context's one value of this type.
    #[inline]
    pub(crate) fn state<T: Default + Send + Sync + 'static>(self) -> &'a T {
        self.slots.get()
    }

    /// Parses a module, as [`Module::parse`] does, but returns the diagnostics.
    ///
    /// Inside a model or a pass, the text can name only dialects that are loaded already.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidIr`] if the text does not parse or verify, and
    /// [`ErrorKind::InvalidArgument`] if it holds a NUL or needs a dialect that cannot be loaded now.
    pub fn parse(self, source: &str) -> Result<Module<'a>> {
        if source.contains('\0') {
            return Err(Error::invalid("MLIR text cannot hold a NUL character"));
        }
        if !context::is_idle(self.context)
            && let Some(name) =
                dialects_in(source).find(|name| context::would_load(self.context, name))
        {
            let message = format!("the dialect {name:?} cannot be loaded inside a model or a pass");
            return Err(Error::invalid(message));
        }
        self.check_clauses_in(source, UNNAMED)?;
        Error::capture(self.context, "cannot parse the module", || {
            Module::parse(self.context, source)
        })
    }

    /// Like [`Self::parse`], for the text of a file: errors and locations name `file`.
    ///
    /// # Errors
    /// Those of [`Self::parse`].
    pub fn parse_named(self, source: &str, file: &str) -> Result<Module<'a>> {
        // The C API takes a name only with a file on disk, or with a text of one operation.
        let mut module = self.parse(source).map_err(|error| error.in_file(UNNAMED, file))?;
        let named = |location: Location<'a>| match source_of(location) {
            Some((own, line, column)) if own == UNNAMED && location.is_file_line_col_range() => {
                Location::new(self.context, file, line, column)
            }
            _ => location,
        };
        let root = Op::of_module(&mut module);
        relocate(root, named);
        root.walk(|op, _| relocate(op, named));
        Ok(module)
    }

    /// An attribute that the C API cannot build, from the crate's own text.
    pub(crate) fn own_attribute(self, source: &'static str) -> Attribute<'a> {
        Attribute::parse(self.context, source).expect("the attribute's dialect is loaded")
    }

    /// A type that the C API cannot build, from the crate's own text.
    pub(crate) fn own_type(self, source: &'static str) -> Type<'a> {
        Type::parse(self.context, source).expect("the type's dialect is loaded")
    }

    pub(crate) fn llvm_pointer_type(self) -> Type<'a> {
        melior::dialect::llvm::r#type::pointer(self.context, 0)
    }

    #[inline]
    pub(crate) fn check_context(self, context: ContextRef<'_>, what: &str) -> Result<()> {
        if *self.context == context {
            return Ok(());
        }
        Err(Error::new(ErrorKind::WrongContext, format!("the {what} belongs to another context")))
    }

    pub(crate) fn check_type(self, r#type: Type<'_>) -> Result<()> {
        self.check_context(r#type.context(), "type")
    }

    pub(crate) fn check_value(self, value: Value<'_>) -> Result<()> {
        self.check_context(value.context(), "value")?;
        self.check_not_undone(value)
    }

    #[inline]
    pub(crate) fn check_not_undone(self, value: Value<'_>) -> Result<()> {
        if self.slots.undone().holds(|| value.block()) {
            return Err(undone("the value").at(value.location()));
        }
        Ok(())
    }

    pub(crate) fn check_op(self, op: Op<'_>) -> Result<()> {
        self.check_context(op.location().context(), "operation")?;
        if self.is_undone(op) {
            return Err(undone(&format!("`{}`", op.name())).at(op.location()));
        }
        Ok(())
    }

    pub(crate) fn undone(self) -> &'a Undone {
        self.slots.undone()
    }

    pub(crate) fn is_undone(self, op: Op<'_>) -> bool {
        self.slots.undone().holds(|| op.block())
    }

    pub(crate) fn check_position(self, position: Position<'_>) -> Result<()> {
        if self.slots.undone().holds(|| Some(position.block())) {
            return Err(undone("the builder's block"));
        }
        if !position.exists() {
            return Err(Error::invalid(
                "the operation that the builder inserts ahead of was moved or undone",
            ));
        }
        Ok(())
    }
}

/// Refuses to change a context that other threads may be using.
pub fn check_idle(context: &Context) -> Result<()> {
    if context::is_idle(context) {
        return Ok(());
    }
    Err(Error::invalid("models cannot be attached from inside a model or a pass"))
}

#[cold]
fn undone(what: &str) -> Error {
    Error::invalid(format!("{what} was undone, along with a build that failed"))
}

/// The words of `source` that may name a dialect, as in `memref.load`, `!llvm.ptr` or `#acc<...>`.
fn dialects_in(source: &str) -> impl Iterator<Item = &str> {
    let is_in_word = |character: char| character.is_alphanumeric() || "_.$!#%@".contains(character);
    source.split(move |character| !is_in_word(character)).filter_map(|word| {
        let marked = word.rsplit_once(['!', '#']).map(|(_, rest)| rest);
        marked.unwrap_or(word).split_once('.').map(|(dialect, _)| dialect).or(marked)
    })
}
