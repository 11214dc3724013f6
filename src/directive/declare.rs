//! `declare` of globals.

use super::DataClause;
use crate::{
    Builder, Error, Op, Result, Variable,
    dialect::{DirectiveOp, Group, Kind, Mapping, Spelled, marks::DECLARE},
};
use melior::ir::{Attribute, Type, attribute::TypeAttribute};

impl<'a> Builder<'a> {
    /// Names a `memref.global` or an `llvm.mlir.global` in `declare`. Each device then has a copy
    /// for as long as the program runs, which routines can use and `update` refreshes.
    ///
    /// The clause is `CopyIn`, `Create`, `DeviceResident` or `Link`. Wherever this builder is, the
    /// directive goes beside the global.
    ///
    /// # Errors
    /// [Those of every directive](super#errors). It is an
    /// [`InvalidArgument`](crate::ErrorKind::InvalidArgument) if the operation is no such global in
    /// a module, or is declared already.
    pub fn declare_global(&self, clause: DataClause, global: Op<'a>) -> Result<()> {
        self.declare_global_with(clause, global, |builder| address_of(builder, global))
    }

    /// Like [`Self::declare_global`], for a global of any dialect. `address` builds the variable
    /// from nothing but its symbol, once for the program's start and once for its end.
    ///
    /// # Errors
    /// Those of `address`, and of [`Self::declare_global`].
    pub fn declare_global_with<V: Into<Variable<'a>>>(
        &self,
        clause: DataClause,
        global: Op<'a>,
        address: impl Fn(&Self) -> Result<V>,
    ) -> Result<()> {
        let (acc, beside) = (self.acc(), self.beside_symbol(global)?);
        let name = global.text("sym_name").unwrap_or_default();
        let open = |kind: Kind, suffix: &str| {
            let symbol = format!("{name}_acc_{suffix}");
            if global.lookup_symbol(&symbol).is_some() {
                return Err(Error::invalid(format!("the symbol {symbol:?} is already defined")));
            }
            let op = kind.start(&beside, &[]).text("sym_name", &symbol).regions(1).build()?;
            let (inside, _) = beside.open_block(op, &[], Kind::Terminator.name())?;
            let mut variable: Variable = address(&inside)?.into();
            variable.name.get_or_insert_with(|| name.to_string());
            acc.check_section(&variable).map(|()| (inside, variable))
        };
        let mapping = |variable| {
            let mapping = acc.mapping(variable)?;
            Result::<_>::Ok(Mapping {
                clause: Some(clause.kind()),
                is_structured: false,
                ..mapping
            })
        };
        let (mut first, mut last) = (None, None);
        beside.verified(|| {
            if global.attribute(DECLARE).is_some() {
                return Err(Error::invalid(format!("{name:?} is in a `declare` already")));
            }
            let (entry, exit) = clause.operations(Kind::DeclareEnter).ok_or_else(|| {
                Error::invalid(format!("the `declare` of a global takes no {clause:?} clause"))
            })?;
            let (inside, variable) = &*first.insert(open(Kind::GlobalConstructor, "ctor")?);
            let mapped = mapping(variable)?.enter(inside, entry)?.result();
            let header = Kind::DeclareEnter.start(inside, &[(Group::Data, &[mapped])]);
            header.value(acc.declare_token_type())?;

            let Some(exit) = exit else { return Ok(()) };
            let (inside, variable) = &*last.insert(open(Kind::GlobalDestructor, "dtor")?);
            let mapped = mapping(variable)?.enter(inside, Kind::FindOnDevice)?.result();
            DirectiveOp::build(inside, Kind::DeclareExit, &[(Group::Data, &[mapped])])?;
            mapping(variable)?.exit(inside, exit, mapped).map(drop)
        })?;
        let source = format!("#acc.declare<dataClause = {}>", clause.kind().spelling());
        let mark = Attribute::parse(self.context(), &source);
        global.set_attribute(DECLARE, mark.expect("the dialect has this clause"));
        Ok(())
    }

    /// A builder for just after a function or a global.
    pub(super) fn beside_symbol(&self, symbol: Op<'a>) -> Result<Self> {
        self.acc().check_op(symbol)?;
        if symbol.text("sym_name").is_none() || !symbol.parent().is_some_and(Op::is_symbol_table) {
            let message = format!("`{}` is no symbol of a module", symbol.name());
            return Err(Error::invalid(message).at(self.location()));
        }
        self.moved_to(symbol.after()).at(self.acc().plain_location(self.location()))
    }
}

fn address_of<'a>(builder: &Builder<'a>, global: Op<'a>) -> Result<Variable<'a>> {
    let name = global.text("sym_name").unwrap_or_default();
    let type_in = |attribute| -> Option<Type<'a>> {
        Some(TypeAttribute::try_from(global.attribute(attribute)?).ok()?.value())
    };
    match (global.name(), type_in("type").or_else(|| type_in("global_type"))) {
        ("memref.global", Some(r#type)) => {
            builder.op("memref.get_global").symbol("name", &name).value(r#type).map(Variable::new)
        }
        ("llvm.mlir.global", Some(pointee)) => {
            let space = global.number("addr_space").unwrap_or(0) as u32;
            let pointer = melior::dialect::llvm::r#type::pointer(builder.context(), space);
            let address = builder.op("llvm.mlir.addressof").symbol("global_name", &name);
            Ok(Variable::new(address.value(pointer)?).pointee(pointee))
        }
        (other, _) => Err(Error::invalid(format!(
            "the address of a `{other}` is unknown: `declare_global_with` takes it"
        ))),
    }
}
