//! Makes a device's construct reach the device's copy of each variable that it uses.
//!
//! The views that a kernel rebuilds anyway are repeated on the copy. Each value that they start from
//! is taken apart into an address and numbers, and put together around the device's address.

use super::{
    clauses::{Action, Clause, name_of},
    library::{self, Library, Range, null, shifted_base},
};
use crate::{
    Acc, Builder, Error, Op, Provenance, Recipe, RecipeKind, Result, Storage, TypeCategory, Value,
    Variable, constant_integer,
    dialect::{ComputeOp, DataEntry, DirectiveOp, PrivateClause, RebuiltRegion, RecipeRegion},
    ffi::{Use, ValueExt, ValueKey, attribute, llvm},
    ir::symbols::Symbols,
    model::{Identity, ViewRoots, addressed_global},
    outline::outside_uses,
    recipe::variable_of,
};
use melior::{
    dialect::llvm::r#type::array,
    ir::{Location, TypeLike, ValueLike},
};
use melior_acc_abi::{Flags, Runtime};
use rustc_hash::FxHashMap;

/// The most bytes of a firstprivate that travel among a kernel's arguments.
const BY_VALUE_LIMIT: i64 = 32;

/// What the clauses of each data region name. Without them, the part of an array that is present
/// could not be found if the array's size is unknown.
#[derive(Default)]
pub struct Sections<'a> {
    ranges: FxHashMap<(Op<'a>, Identity<'a>), Range<'a>>,
    symbols: std::cell::RefCell<Symbols<'a>>,
}

impl<'a> Sections<'a> {
    pub fn record(&mut self, acc: Acc<'a>, scope: Op<'a>, clauses: &[Clause<'a>]) {
        let mut roots = ViewRoots::of_aliases(acc);
        // A pointer may be aimed elsewhere inside the region.
        for clause in clauses
            .iter()
            .filter(|clause| clause.action == Action::Map && clause.range.storage.holder.is_none())
        {
            self.ranges
                .entry((scope, roots.identity(clause.variable)))
                .or_insert_with(|| clause.range.clone());
        }
    }

    /// Whether the recipe of a clause uses the original to make a copy.
    fn uses_original(&self, clause: PrivateClause<'a>) -> bool {
        let recipe = clause
            .recipe_name()
            .and_then(|name| Recipe::of(self.symbols.borrow_mut().lookup(clause.op(), &name)?));
        let init = recipe.and_then(|recipe| recipe.region(RecipeRegion::Init).entry());
        init.is_some_and(|init| init.arguments().first().is_some_and(|it| it.is_used()))
    }

    fn is_constant(&self, user: Op<'a>, identity: Identity<'a>) -> bool {
        let Identity::Global(symbol) = identity else { return false };
        let global =
            attribute::text(symbol).and_then(|name| self.symbols.borrow_mut().lookup(user, &name));
        global.is_some_and(|global| global.attribute("constant").is_some())
    }
}

pub struct Arrivals<'r, 'a> {
    library: &'r mut Library<'a>,
    sections: &'r Sections<'a>,
    construct: ComputeOp<'a>,
    builder: Builder<'a>,
    roots: ViewRoots<'a>,
    /// A host address in each variable that the construct's clauses name, and its device address.
    mapped: FxHashMap<Identity<'a>, [Value<'a>; 2]>,
    queue: Value<'a>,
    arrived: FxHashMap<ValueKey, Value<'a>>,
}

impl<'r, 'a> Arrivals<'r, 'a> {
    pub fn new(
        library: &'r mut Library<'a>,
        sections: &'r Sections<'a>,
        construct: ComputeOp<'a>,
        roots: ViewRoots<'a>,
        mapped: FxHashMap<Identity<'a>, [Value<'a>; 2]>,
        queue: Value<'a>,
    ) -> Self {
        let builder = library.acc.before(construct.op());
        Self {
            library,
            sections,
            construct,
            builder,
            roots,
            mapped,
            queue,
            arrived: FxHashMap::default(),
        }
    }

    pub fn redirect(mut self) -> Result<()> {
        let (op, clauses) = (self.construct.op(), self.construct.private_clauses());
        self.arrived
            .extend(clauses.iter().map(|clause| (clause.private().key(), clause.private())));
        for address in op.descendants_where(|&op| addressed_global(op).is_some()) {
            address.move_to(self.builder.position());
        }
        let mut uses = outside_uses(op);
        // A directive inside takes its clauses' results as they are.
        uses.retain(|(r#use, value)| {
            DirectiveOp::of(r#use.user).is_none() || DataEntry::defining(*value).is_none()
        });
        uses.sort_by_key(|(r#use, _)| is_private(r#use.user));
        for (r#use, value) in uses {
            let clause = PrivateClause::of(r#use.user).filter(|it| it.original() == value);
            let is_by_value = clause.map_or(Ok(false), |it| self.lends_scalar(it))?;
            r#use.set(
                match is_by_value && !self.mapped.contains_key(&self.roots.identity(value)) {
                    true => self.snapshot(&Variable::new(value))?,
                    false => self.arrive(value, !is_private(r#use.user))?,
                },
            );
        }
        for clause in clauses {
            let variable = variable_of(clause.entry());
            let original = match clause.kind() {
                RecipeKind::Firstprivate => self.snapshot(&variable)?,
                RecipeKind::Private if self.lends_scalar(clause)? => self.snapshot(&variable)?,
                kind => self.find(
                    &Variable { bounds: Vec::new(), ..variable },
                    kind == RecipeKind::Reduction,
                )?,
            };
            clause.entry().set_variable(original);
            clause.op().move_to(self.builder.position());
        }
        Ok(())
    }

    /// Whether `clause` makes a scalar private with a recipe that looks at the original, if only to
    /// see whether it is absent. The kernel then gets its value, and not the host's address.
    fn lends_scalar(&self, clause: PrivateClause<'a>) -> Result<bool> {
        Ok(clause.kind() == RecipeKind::Private
            && self.sections.uses_original(clause)
            && self.library.acc.category(clause.original())? == TypeCategory::SCALAR)
    }

    /// What stands for `wanted` on the device. Chains of views can be longer than the stack is deep.
    fn arrive(&mut self, wanted: Value<'a>, is_read: bool) -> Result<Value<'a>> {
        let acc = self.library.acc;
        // Each comes with an equal value that may say more, and whether its operands have arrived.
        let mut pending = vec![(wanted, wanted, false)];
        while let Some((value, declared, is_ready)) = pending.pop() {
            if self.arrived.contains_key(&value.key()) && !is_ready {
                continue;
            }
            let Some(op) = self.repeatable(value)? else {
                let found = self.start(value, declared, is_read)?;
                self.arrived.insert(value.key(), found);
                continue;
            };
            if is_ready {
                self.repeat(op)?;
                continue;
            }
            // This ends a cycle, which unreachable code may hold.
            self.arrived.insert(value.key(), value);
            pending.push((value, declared, true));
            let declares = matches!(acc.provenance(op)?, Some(Provenance::Variable { .. }));
            let base = acc.view(op).map(|view| view.base).filter(|_| declares);
            for operand in op.operands() {
                let same = op
                    .results()
                    .filter(|result| base == Some(operand) && result.r#type() == operand.r#type());
                pending.push((operand, same.last().unwrap_or(operand), false));
            }
        }
        Ok(self.arrived[&wanted.key()])
    }

    /// A part of a variable may be present without the rest, so it is looked for by itself.
    fn repeatable(&self, value: Value<'a>) -> Result<Option<Op<'a>>> {
        let acc = self.library.acc;
        let Some(op) = Op::defining(value).filter(|op| op.regions().len() == 0) else {
            return Ok(None);
        };
        let is_part =
            acc.is_variable_type(value.r#type()) && acc.view(op).is_some_and(|view| !view.is_whole);
        Ok((!is_part && addressed_global(op).is_none() && acc.is_rematerializable(op)?)
            .then_some(op))
    }

    fn repeat(&mut self, op: Op<'a>) -> Result<()> {
        let operands: Vec<_> = op.operands().map(|operand| self.arrived[&operand.key()]).collect();
        let mut copy = op;
        if !op.operands().eq(operands.iter().copied()) {
            copy = self.builder.insert(op.copy())?;
            operands
                .into_iter()
                .enumerate()
                .for_each(|(index, value)| Use { user: copy, index }.set(value));
        }
        self.arrived.extend(op.results().map(ValueExt::key).zip(copy.results()));
        Ok(())
    }

    fn start(&mut self, value: Value<'a>, declared: Value<'a>, is_read: bool) -> Result<Value<'a>> {
        let (acc, r#type) = (self.library.acc, value.r#type());
        if r#type.is_unranked_mem_ref() {
            return Err(Error::unsupported(format!(
                "a `{type}` cannot be passed to a device: give it a rank"
            )));
        }
        if !acc.is_variable_type(r#type) {
            return Ok(value);
        }
        let identity = self.roots.identity(value);
        let is_global = Op::defining(value).and_then(addressed_global).is_some();
        if is_global
            && !self.mapped.contains_key(&identity)
            && self.sections.is_constant(self.construct.op(), identity)
        {
            // Device code has constants of its own.
            let address = Op::defining(value).expect("it is a global's address");
            return self.in_kernel(value, |inside| {
                Ok(inside.insert(address.copy())?.result(0).unwrap_or(value))
            });
        }
        self.find(&Variable::new(declared), is_read)
    }

    /// The variable around its device address. That is not looked for if it is a scalar that only
    /// lends a private copy its type.
    fn find(&mut self, variable: &Variable<'a>, is_read: bool) -> Result<Value<'a>> {
        let (acc, builder) = (self.library.acc, self.builder);
        let storage = acc.any_mappable(variable.value.r#type())?.storage(&builder, variable)?;
        let (identity, name) = (self.roots.identity(variable.value), name_of(acc, variable));
        let base = match self.mapped.get(&identity) {
            Some(&pair) => shifted_base(&builder, &storage, pair)?,
            None if !is_read && acc.category(variable.value)? == TypeCategory::SCALAR => {
                storage.base
            }
            None => {
                let mut scopes = self.construct.op().ancestors();
                let range =
                    match scopes.find_map(|scope| self.sections.ranges.get(&(scope, identity))) {
                        Some(named) => Range {
                            first: library::offset_unless_null(
                                &builder,
                                &named.storage,
                                named.storage.base,
                                named.storage.offset,
                            )?,
                            ..named.clone()
                        },
                        None => self.library.range(&builder, storage.clone(), &name, None)?,
                    };
                shifted_base(&builder, &storage, range.find(&builder, Flags::NONE)?)?
            }
        };
        self.rebuild(variable, &storage, base)
    }

    /// The variable around what it holds now, for a firstprivate to be copied from.
    fn snapshot(&mut self, variable: &Variable<'a>) -> Result<Value<'a>> {
        let (acc, builder) = (self.library.acc, self.builder);
        let storage = acc.any_mappable(variable.value.r#type())?.storage(&builder, variable)?;
        let Some(size) = storage.size else {
            return Err(Error::unsupported(format!(
                "the size of {} is unknown",
                acc.describe(variable.value)
            )));
        };
        let size = constant_integer(size)
            .filter(|size| (1..=BY_VALUE_LIMIT).contains(size) && storage.dimensions.is_empty());
        if let Some(size) = size {
            return self.by_value(variable, &storage, size);
        }
        let range = self.library.range(&builder, storage, &name_of(acc, variable), None)?;
        let [start, mut bytes] = range.span(&builder)?;
        bytes =
            builder.select(builder.is_null(start)?, builder.integer(bytes.r#type(), 0)?, bytes)?;
        let temporary =
            builder.ask_runtime(Runtime::Temporary, &[range.site, self.queue, start, bytes])?;
        acc.after(self.construct.op())
            .call_runtime(Runtime::FreeTemporary, &[range.site, self.queue, temporary])?;
        self.rebuild(
            variable,
            &range.storage,
            shifted_base(&builder, &range.storage, [start, temporary])?,
        )
    }

    fn by_value(
        &self,
        variable: &Variable<'a>,
        storage: &Storage<'a>,
        size: i64,
    ) -> Result<Value<'a>> {
        let builder = self.builder;
        let width = 1 << size.trailing_zeros().min(3);
        let word = builder.integer_type(8 * width as u16);
        let is_absent = storage.may_be_null.then(|| builder.is_null(storage.base)).transpose()?;
        let first = builder.offset_address(storage.base, storage.offset)?;
        let mut words = Vec::new();
        for offset in (0..size).step_by(width as usize) {
            let load = |builder: &Builder<'a>| {
                let address = builder.offset_address(first, builder.index(offset)?)?;
                builder.op("llvm.load").operands(&[address]).number("alignment", 1).value(word)
            };
            let zero = |builder: &Builder<'a>| builder.integer(word, 0);
            words.push((
                offset,
                is_absent.map_or_else(
                    || load(&builder),
                    |is_absent| builder.if_else(is_absent, word, zero, load),
                )?,
            ));
        }
        let model = builder.acc().any_mappable(variable.value.r#type())?;
        self.in_kernel(variable.value, |inside| {
            let slot = library::allocate(inside, array(word, words.len() as u32))?;
            for (offset, value) in words {
                inside
                    .op("llvm.store")
                    .operands(&[value, inside.offset_address(slot, inside.index(offset)?)?])
                    .build()?;
            }
            let mut base = slot;
            if constant_integer(storage.offset) != Some(0) {
                base = inside
                    .offset_address(slot, inside.subtract(inside.index(0)?, storage.offset)?)?;
            }
            if let Some(is_absent) = is_absent {
                base = inside.select(is_absent, null(inside)?, base)?;
            }
            model.rebuild(inside, base, &storage.parameters)
        })
    }

    fn rebuild(
        &self,
        variable: &Variable<'a>,
        storage: &Storage<'a>,
        base: Value<'a>,
    ) -> Result<Value<'a>> {
        let acc = self.library.acc;
        let (model, name) = (acc.any_mappable(variable.value.r#type())?, name_of(acc, variable));
        // A failed access takes its variable's name from the kernel's argument, or from its descriptor.
        let name =
            name.rsplit_once('(').filter(|_| name.ends_with(')')).map_or(&*name, |parts| parts.0);
        let named = |location| match name {
            "" => location,
            _ => Location::name(acc.context(), name, location),
        };
        if let Some(op) = Op::defining(base).filter(|_| base != storage.base) {
            llvm::set_location(op, named(op.location()));
        }
        self.in_kernel(variable.value, |inside| {
            model.rebuild(&inside.at(named(inside.location()))?, base, &storage.parameters)
        })
    }

    /// Builds a value of the type of `like` in an operation that outlining moves into the kernel.
    fn in_kernel(
        &self,
        like: Value<'a>,
        build: impl FnOnce(&Builder<'a>) -> Result<Value<'a>>,
    ) -> Result<Value<'a>> {
        let result = self.builder.op("scf.execute_region").regions(1).value(like.r#type())?;
        let op = Op::defining(result).expect("a result has an operation");
        RebuiltRegion::new(self.builder.context(), op);
        let (inside, _) = self.builder.add_block(op, 0, &[])?;
        let value = build(&inside)?;
        inside.op("scf.yield").operands(&[value]).build().map(|_| result)
    }
}

fn is_private(op: Op<'_>) -> bool {
    PrivateClause::of(op).is_some_and(|clause| clause.kind() == RecipeKind::Private)
}
