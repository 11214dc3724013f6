//! Creates recipes, names them, and shares equal ones.

use super::{Recipe, RecipeKind, name, regions};
use crate::{
    Acc, Builder, Error, ErrorKind, Op, Reduction, Result, Variable,
    dialect::{RecipeRegion, module},
    ffi::Block,
    ir::symbols::Symbols,
    model::{DEFAULT_STACK_LIMIT, Info},
};
use melior::ir::{Location, Module, Type, ValueLike, attribute::StringAttribute};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    kind: RecipeKind,
    r#type: Type<'a>,
    pointee: Option<Type<'a>>,
    reduction: Option<Reduction>,
    bound_count: usize,
    stack_limit: u64,
    alignment: Option<u64>,
}

/// The recipes and symbols that a pass has seen. Only a pass can cache them: elsewhere the caller's
/// code runs between requests, and may add symbols or undo a recipe along with a failed directive.
#[derive(Default)]
struct PassCache<'a> {
    recipes: FxHashMap<Key<'a>, Vec<(Info, Recipe<'a>)>>,
    symbols: Symbols<'a>,
}

/// Creates recipes at the top of a module; see [`Acc::recipes`].
///
/// Equal requests share one recipe, even if an earlier `Recipes` made it. A request that fails
/// leaves the module as it was.
///
/// ```
/// # use melior_acc::{*, melior::{Context, ir::{Location, Module, Type}}};
/// # let context = Context::new();
/// # let acc = Acc::new(&context)?;
/// # let location = Location::unknown(&context);
/// # let mut module = Module::new(location);
/// let top = acc.module_builder(&module, location)?;
/// top.export(top.function("digit_sum", &[], |builder, _| {
///     let digit = builder.alloca(Type::parse(&context, "memref<index>").unwrap(), &[])?;
///     builder.store(builder.index(0)?, digit, &[])?;
///     let recipe = builder.recipes()?.reduction_with(digit, |builder| builder.index(0), add_digits)?;
///     builder.parallel().with_recipe(digit, recipe).build(|builder| {
///         builder.loop_over([builder.index(0)?..builder.index(99)?]).build(|builder, i| {
///             builder.store(add_digits(builder, builder.load(digit, &[])?, i[0])?, digit, &[])
///         })
///     })?;
///     Ok(vec![builder.load(digit, &[])?])
/// })?)?;
///
/// fn add_digits<'a>(builder: &Builder<'a>, left: Value<'a>, right: Value<'a>) -> Result<Value<'a>> {
///     builder.remainder(builder.add(left, right)?, builder.index(10)?)
/// }
///
/// acc.lower_to_host(&mut module, &HostOptions::new().threads(true))?;
/// let program = acc.compile(&mut module, &JitOptions::new())?;
/// // SAFETY: the function uses no memory but its own.
/// assert_eq!(unsafe { program.call::<usize>("digit_sum", ()) }?, (0..99).sum::<usize>() % 10);
/// # Ok::<(), Error>(())
/// ```
pub struct Recipes<'a> {
    pub(super) acc: Acc<'a>,
    body: Block<'a>,
    pub(super) stack_limit: u64,
    alignment: Option<u64>,
    cache: Option<PassCache<'a>>,
}

impl<'a> Acc<'a> {
    /// Starts creating recipes in `module`.
    ///
    /// # Errors
    /// [`WrongContext`](crate::ErrorKind::WrongContext) for a module of another context.
    pub fn recipes(self, module: &'a Module<'_>) -> Result<Recipes<'a>> {
        self.check_op(module.into())?;
        Ok(Recipes::new(self, Block::from_ref(module.body())))
    }
}

impl<'a> Builder<'a> {
    /// Starts creating recipes in the module that this builder inserts into.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidArgument`] if its block is in no module.
    pub fn recipes(&self) -> Result<Recipes<'a>> {
        self.acc().check_position(self.position())?;
        let top = self.module_top();
        let top =
            top.ok_or_else(|| Error::invalid("the block is in no module").at(self.location()));
        Ok(Recipes::new(self.acc(), top?.block()))
    }
}

impl<'a> Recipes<'a> {
    pub(crate) fn new(acc: Acc<'a>, body: Block<'a>) -> Self {
        Self { acc, body, stack_limit: DEFAULT_STACK_LIMIT, alignment: None, cache: None }
    }

    /// Turns the cache on, for a pass that has the module to itself.
    pub(crate) fn exclusive(self) -> Self {
        Self { cache: Some(PassCache::default()), ..self }
    }

    pub(super) fn set_limits(&mut self, stack_limit: u64, alignment: Option<u64>) {
        (self.stack_limit, self.alignment) = (stack_limit, alignment);
    }

    /// Puts copies of more than `bytes` on the heap. The default is 64 KiB.
    #[must_use]
    pub fn stack_limit(self, bytes: u64) -> Self {
        Self { stack_limit: bytes, ..self }
    }

    /// A recipe for an uninitialized copy.
    ///
    /// # Errors
    /// [`NoModel`](crate::ErrorKind::NoModel) if the type has no model,
    /// [`Unsupported`](crate::ErrorKind::Unsupported) if that cannot make such a copy,
    /// [`Model`](crate::ErrorKind::Model) if it is faulty, and
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the bounds do not fit the
    /// variable.
    pub fn private(&mut self, variable: impl Into<Variable<'a>>) -> Result<Recipe<'a>> {
        self.get(RecipeKind::Private, variable.into(), None)
    }

    /// A recipe for a copy that starts with the original's value.
    ///
    /// # Errors
    /// Those of [`Self::private`].
    pub fn firstprivate(&mut self, variable: impl Into<Variable<'a>>) -> Result<Recipe<'a>> {
        self.get(RecipeKind::Firstprivate, variable.into(), None)
    }

    /// A recipe for a reduction, element by element for an array.
    ///
    /// # Errors
    /// Those of [`Self::private`], and [`Unsupported`](crate::ErrorKind::Unsupported) if the
    /// operator makes no sense for the elements.
    pub fn reduction(
        &mut self,
        variable: impl Into<Variable<'a>>,
        reduction: impl Into<Reduction>,
    ) -> Result<Recipe<'a>> {
        self.get(RecipeKind::Reduction, variable.into(), Some(reduction.into()))
    }

    /// A private recipe with the init and destroy regions of a firstprivate one.
    ///
    /// # Errors
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) for a recipe of another kind, and
    /// [`InvalidIr`](crate::ErrorKind::InvalidIr) if it does not verify.
    pub fn private_from_firstprivate(&mut self, firstprivate: Recipe<'a>) -> Result<Recipe<'a>> {
        let source = firstprivate.op();
        module::check(self.acc, source)?;
        let is_firstprivate = firstprivate.kind() == RecipeKind::Firstprivate;
        let r#type = firstprivate.variable_type().filter(|_| is_firstprivate).ok_or_else(|| {
            Error::invalid(format!("{:?} is no firstprivate recipe", firstprivate.name()))
                .at(source.location())
        })?;
        self.create(RecipeKind::Private, r#type, None, source.location(), |_, recipe| {
            recipe.set_pointee(firstprivate.pointee());
            for region in [RecipeRegion::Init, RecipeRegion::Destroy] {
                firstprivate.region(region).with_copy(|copy| recipe.region(region).take_body(copy));
            }
            Ok(())
        })
    }

    pub(crate) fn get(
        &mut self,
        kind: RecipeKind,
        variable: Variable<'a>,
        reduction: Option<Reduction>,
    ) -> Result<Recipe<'a>> {
        let (acc, r#type, location) =
            (self.acc, variable.value.r#type(), self.acc.plain_location(variable.value.location()));
        let model = acc.any_mappable(r#type).map_err(|error| error.at(location))?;
        let key = Key {
            kind,
            r#type,
            pointee: acc.pointee_for(&variable)?,
            reduction,
            bound_count: variable.bounds.len(),
            stack_limit: self.stack_limit,
            alignment: self.alignment,
        };
        let value = variable.value;
        let mut request = model.privatization(variable)?;
        let mut known = self.cache.iter().filter_map(|cache| cache.recipes.get(&key)).flatten();
        if let Some((_, recipe)) = known.find(|(info, _)| model.is_same_info(info, &request.info)) {
            return Ok(*recipe);
        }
        request.reduction = reduction;
        request.stack_limit = self.stack_limit;
        request.alignment = self.alignment;
        request.label = None;
        if request.name.is_none() {
            request.name = acc.variable_name(value);
        }
        let info = request.info.clone();
        let recipe = self.create(kind, r#type, reduction, location, |builder, recipe| {
            regions::fill(builder, recipe, model, request)?;
            if model.is_trusted() {
                return Ok(());
            }
            // The operations of each method were verified alone, which leaves dominance and
            // isolation to check.
            module::verify(acc, recipe.op(), "invalid recipe").map_err(|error| {
                error
                    .with_kind(ErrorKind::Model)
                    .within(format_args!("the model failed for {}", acc.describe(value)))
            })
        })?;
        if let Some(cache) = &mut self.cache {
            cache.recipes.entry(key).or_default().push((info, recipe));
        }
        Ok(recipe)
    }

    pub(super) fn create(
        &mut self,
        kind: RecipeKind,
        r#type: Type<'a>,
        reduction: Option<Reduction>,
        location: Location<'a>,
        fill: impl FnOnce(&Builder<'a>, Recipe<'a>) -> Result<()>,
    ) -> Result<Recipe<'a>> {
        let stem = name::stem(self.acc, kind, r#type, reduction);
        // The lookup comes first, since the new recipe holds the same name until it gets its own.
        let mut namesake = self.lookup(&stem);
        let builder = Builder::new(self.acc, self.body.start(), location);
        let recipe = builder.or_undo(|| {
            let operator = reduction.map(|reduction| reduction.operator);
            let recipe = Recipe::build(&builder, kind, &stem, r#type, operator)?;
            fill(&builder, recipe).map(|()| recipe)
        })?;
        let op = recipe.op();

        let (mut name, mut suffix): (Cow<str>, usize) = (Cow::Borrowed(&stem), 0);
        while let Some(other) = namesake {
            if let Some(other) = Recipe::of(other).filter(|other| other.is_equivalent_to(recipe)) {
                match (kind, reduction) {
                    // The caller's closures may have kept handles into the duplicate.
                    (RecipeKind::Reduction, None) => Op::undo_all(vec![op]),
                    _ => op.erase(),
                }
                return Ok(other);
            }
            suffix += 1;
            name = format!("{stem}_{suffix}").into();
            namesake = self.lookup(&name);
        }
        if suffix > 0 {
            op.set_attribute("sym_name", StringAttribute::new(builder.context(), &name).into());
        }
        if let Some(cache) = &mut self.cache {
            cache.symbols.add(name.into(), op);
        }
        Ok(recipe)
    }

    fn lookup(&mut self, name: &str) -> Option<Op<'a>> {
        let table = self.body.parent()?;
        match &mut self.cache {
            Some(cache) => cache.symbols.lookup(table, name),
            None => table.lookup_symbol(name),
        }
    }
}
