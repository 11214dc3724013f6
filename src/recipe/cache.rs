//! Creates recipes, names them, and shares equal ones.

use super::{RecipeKind, name, regions};
use crate::{
    Acc, Builder, Error, ErrorKind, Op, Reduction, Result, Variable,
    dialect::module,
    ffi::Block,
    ir::symbols::Symbols,
    model::{DEFAULT_STACK_LIMIT, Info},
};
use melior::ir::{
    Location, Module, Type, ValueLike,
    attribute::{StringAttribute, TypeAttribute},
};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// A recipe in a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recipe<'a> {
    op: Op<'a>,
    kind: RecipeKind,
}

impl<'a> Recipe<'a> {
    /// Returns none if `op` is no recipe.
    pub fn of(op: Op<'a>) -> Option<Self> {
        RecipeKind::of_recipe(op).map(|kind| Self { op, kind })
    }

    /// The recipe's operation.
    pub fn op(self) -> Op<'a> {
        self.op
    }

    /// The kind of copy that it makes.
    pub fn kind(self) -> RecipeKind {
        self.kind
    }

    /// Its symbol name.
    pub fn name(self) -> Cow<'a, str> {
        self.op.text("sym_name").unwrap_or_default()
    }

    /// Checks that the recipe is for variables of this type, which MLIR's verifier does not.
    pub(crate) fn check_type(self, r#type: Type<'a>) -> Result<()> {
        match self.op.attribute("type") {
            Some(own) if own != TypeAttribute::new(r#type).into() => Err(Error::invalid(format!(
                "the recipe {:?} is for `{own}`, not `{type}`",
                self.name()
            ))),
            _ => Ok(()),
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    kind: RecipeKind,
    r#type: Type<'a>,
    pointee: Option<Type<'a>>,
    reduction: Option<Reduction>,
    bound_count: usize,
}

/// What a pass remembers. Elsewhere the caller's code runs between requests, and may add symbols
/// or undo a recipe along with a failed directive.
#[derive(Default)]
struct Memory<'a> {
    recipes: FxHashMap<Key<'a>, Vec<(Info, Recipe<'a>)>>,
    symbols: Symbols<'a>,
}

/// Creates recipes at the top of a module; see [`Acc::recipes`].
///
/// Equal requests share one recipe, even if an earlier `Recipes` made it. A request that fails
/// leaves the module as it was.
pub struct Recipes<'a> {
    acc: Acc<'a>,
    body: Block<'a>,
    stack_limit: u64,
    memory: Option<Memory<'a>>,
}

impl<'a> Acc<'a> {
    /// Starts creating recipes in `module`.
    pub fn recipes(self, module: &'a Module<'_>) -> Result<Recipes<'a>> {
        self.check_op(module.into())?;
        Ok(Recipes::new(self, Block::from_ref(module.body())))
    }
}

impl<'a> Recipes<'a> {
    pub(crate) fn new(acc: Acc<'a>, body: Block<'a>) -> Self {
        Self { acc, body, stack_limit: DEFAULT_STACK_LIMIT, memory: None }
    }

    /// For a pass, which has the module to itself.
    pub(crate) fn exclusive(self) -> Self {
        Self { memory: Some(Memory::default()), ..self }
    }

    /// Puts copies of more than `bytes` on the heap. The default is 64 KiB.
    #[must_use]
    pub fn stack_limit(self, bytes: u64) -> Self {
        Self { stack_limit: bytes, ..self }
    }

    /// A recipe for an uninitialized copy.
    pub fn private(&mut self, variable: impl Into<Variable<'a>>) -> Result<Recipe<'a>> {
        self.get(RecipeKind::Private, variable.into(), None)
    }

    /// A recipe for a copy that starts with the original's value.
    pub fn firstprivate(&mut self, variable: impl Into<Variable<'a>>) -> Result<Recipe<'a>> {
        self.get(RecipeKind::Firstprivate, variable.into(), None)
    }

    /// A recipe for a reduction, element by element for an array.
    pub fn reduction(
        &mut self,
        variable: impl Into<Variable<'a>>,
        reduction: impl Into<Reduction>,
    ) -> Result<Recipe<'a>> {
        self.get(RecipeKind::Reduction, variable.into(), Some(reduction.into()))
    }

    /// A private recipe with the init and destroy regions of a firstprivate one.
    pub fn private_from_firstprivate(&mut self, firstprivate: Recipe<'a>) -> Result<Recipe<'a>> {
        let source = firstprivate.op;
        module::check(self.acc, source)?;
        let r#type =
            source.attribute("type").filter(|_| firstprivate.kind == RecipeKind::Firstprivate);
        let wrong_kind = || {
            Error::invalid(format!("{:?} is no firstprivate recipe", firstprivate.name()))
                .at(source.location())
        };
        let r#type = TypeAttribute::try_from(r#type.ok_or_else(wrong_kind)?)?.value();
        self.create(RecipeKind::Private, r#type, None, source.location(), |_, recipe| {
            for (from, to) in [(0, 0), (2, 1)] {
                source.region(from).with_copy(|copy| recipe.region(to).take_body(copy));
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
            (self.acc, variable.value.r#type(), variable.value.location());
        let model = acc.any_mappable(r#type).map_err(|error| error.at(location))?;
        let key = Key {
            kind,
            r#type,
            pointee: variable.pointee,
            reduction,
            bound_count: variable.bounds.len(),
        };
        let value = variable.value;
        let mut request = model.privatization(variable)?;
        let mut known = self.memory.iter().filter_map(|memory| memory.recipes.get(&key)).flatten();
        if let Some((_, recipe)) = known.find(|(info, _)| model.is_same_info(info, &request.info)) {
            return Ok(*recipe);
        }
        request.reduction = reduction;
        request.stack_limit = self.stack_limit;
        request.label = None;
        if request.name.is_none() {
            request.name = acc.variable_name(value);
        }
        let info = request.info.clone();
        let recipe = self.create(kind, r#type, reduction, location, |builder, recipe| {
            regions::fill(builder, recipe, kind, model, request)?;
            if model.is_trusted() {
                return Ok(());
            }
            // Each method's operations were verified alone; this adds dominance and isolation.
            module::verify(acc, recipe, "invalid recipe").map_err(|error| {
                error
                    .with_kind(ErrorKind::Model)
                    .within(format_args!("the model failed for {}", acc.describe(value)))
            })
        })?;
        if let Some(memory) = &mut self.memory {
            memory.recipes.entry(key).or_default().push((info, recipe));
        }
        Ok(recipe)
    }

    fn create(
        &mut self,
        kind: RecipeKind,
        r#type: Type<'a>,
        reduction: Option<Reduction>,
        location: Location<'a>,
        fill: impl FnOnce(&Builder<'a>, Op<'a>) -> Result<()>,
    ) -> Result<Recipe<'a>> {
        let stem = name::stem(self.acc, kind, r#type, reduction);
        // This comes first, since the new recipe holds the same name until it gets its own.
        let mut namesake = self.lookup(&stem);
        let builder = Builder::new(self.acc, self.body.start(), location);
        let op = builder.or_undo(|| {
            let mut header = builder.op(kind.recipe_op()).text("sym_name", &stem);
            if let Some(reduction) = reduction {
                header = header
                    .own_attribute("reductionOperator", reduction.operator.attribute_source());
            }
            let op =
                header.type_attribute("type", r#type).regions(kind.destroy_region() + 1).build()?;
            fill(&builder, op).map(|()| op)
        })?;

        let (mut name, mut suffix): (Cow<str>, usize) = (Cow::Borrowed(&stem), 0);
        while let Some(other) = namesake {
            if is_same_recipe(other, op) {
                op.erase();
                return Ok(Recipe { op: other, kind });
            }
            suffix += 1;
            name = format!("{stem}_{suffix}").into();
            namesake = self.lookup(&name);
        }
        if suffix > 0 {
            op.set_attribute("sym_name", StringAttribute::new(builder.context(), &name).into());
        }
        if let Some(memory) = &mut self.memory {
            memory.symbols.add(name.into(), op);
        }
        Ok(Recipe { op, kind })
    }

    fn lookup(&mut self, name: &str) -> Option<Op<'a>> {
        let table = self.body.parent()?;
        match &mut self.memory {
            Some(memory) => memory.symbols.lookup(table, name),
            None => table.lookup_symbol(name),
        }
    }
}

fn is_same_recipe<'a>(first: Op<'a>, second: Op<'a>) -> bool {
    first.name() == second.name()
        && ["type", "reductionOperator"]
            .into_iter()
            .all(|name| first.attribute(name) == second.attribute(name))
        && first
            .regions()
            .zip(second.regions())
            .all(|(first, second)| first.is_equivalent_to(second))
}
