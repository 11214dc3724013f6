//! Symbol tables for passes, which cannot afford MLIR's linear lookup.

use crate::{Op, ffi::Block};
use rustc_hash::FxHashMap;

type Table<'a> = FxHashMap<String, Op<'a>>;

/// A cache of symbol tables. It reads each table once, so every later change to one must go through
/// [`Symbols::add`].
#[derive(Default)]
pub struct Symbols<'a> {
    tables: FxHashMap<Op<'a>, Table<'a>>,
}

impl<'a> Symbols<'a> {
    /// Looks in the symbol table nearest to `user`.
    pub fn lookup(&mut self, user: Op<'a>, name: &str) -> Option<Op<'a>> {
        self.table(user.symbol_table()?).get(name).copied()
    }

    /// Looks up the symbol that an attribute of `user` refers to.
    pub fn resolve(&mut self, user: Op<'a>, attribute: &str) -> Option<Op<'a>> {
        self.lookup(user, &user.text(attribute)?)
    }

    pub fn add(&mut self, name: String, symbol: Op<'a>) {
        if let Some(table) = symbol.parent() {
            self.table(table).insert(name, symbol);
        }
    }

    fn table(&mut self, table: Op<'a>) -> &mut Table<'a> {
        self.tables.entry(table).or_insert_with(|| {
            let symbols = table.region(0).blocks().flat_map(Block::ops);
            symbols.filter_map(|op| Some((op.text("sym_name")?.into_owned(), op))).collect()
        })
    }
}
