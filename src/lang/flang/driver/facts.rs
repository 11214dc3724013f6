//! What module files and interfaces say of other files' variables and procedures, which Flang's IR
//! leaves out. Each fact is kept under the symbol that Flang gives, so no USE can hide or rename it.

use super::{
    modules::Modules,
    repairs::ROUTINE_CONSTANT,
    syntax::{Directive, Entities, Header, Kind, Node, tokens},
};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Facts {
    /// For each variable of a module, the clause of `declare` that names it, if any does.
    pub variables: FxHashMap<String, Option<String>>,
    /// For each procedure, which of its arguments it only reads.
    pub read_only: FxHashMap<String, Vec<bool>>,
    /// The `routine` directives that name an EXTERNAL procedure.
    pub routines: FxHashMap<String, Directive>,
}

impl Facts {
    pub fn of(units: &[Node], modules: &Modules) -> Self {
        let mut facts = Self::default();
        for module in modules.0.values() {
            let Some(header) = Header::of(&module.head) else { continue };
            let prefix = modules.prefix_of(&header);
            facts.add_variables(module, &prefix);
            facts.add_procedures(module, Some(&prefix));
        }
        let is_module =
            |unit: &&Node| Header::of(&unit.head).is_some_and(|it| it.keyword.ends_with("module"));
        units
            .iter()
            .filter(|unit| !is_module(unit))
            .for_each(|unit| facts.add_procedures(unit, None));
        facts
    }

    fn add_variables(&mut self, module: &Node, prefix: &str) {
        let entities = Entities::of(module);
        let symbol = |name: &str| {
            let binding = entities.get(name).and_then(|entity| entity.binding(name));
            binding.unwrap_or_else(|| format!("{prefix}E{name}"))
        };
        for name in entities.0.keys() {
            self.variables.entry(symbol(name)).or_default();
        }
        let directives = module.body.iter().filter_map(Node::directive);
        for clause in directives.filter(|it| it.name == "declare").flat_map(|it| it.clauses) {
            for (name, _) in clause.variables().into_iter().filter_map(tokens::name) {
                self.variables.insert(symbol(name), Some(clause.name.clone()));
            }
        }
    }

    /// `module` is the prefix of the scope's own procedures, if it is a module.
    fn add_procedures(&mut self, scope: &Node, module: Option<&str>) {
        let dummies = Header::of(&scope.head).map_or(Vec::new(), |header| header.arguments);
        let dummies = FxHashSet::from_iter(dummies);
        for node in &scope.body {
            if node.kind == Kind::Interface && node.head.after("abstract").is_none() {
                for body in node.body.iter().filter(|body| body.kind == Kind::Unit) {
                    let Some(header) = Header::of(&body.head) else { continue };
                    if !dummies.contains(header.name) {
                        let prefix = module.filter(|_| header.is_separate).unwrap_or("_Q");
                        self.add_procedure(body, &header, prefix);
                    }
                }
            } else if let Some(prefix) = module.filter(|_| node.kind == Kind::Unit)
                && let Some(header) = Header::of(&node.head).filter(|it| !it.is_separate)
            {
                self.add_procedure(node, &header, prefix);
            }
            if let Some(routine) = routine_in(node)
                && let Some(name) = routine.subject.as_deref().filter(|it| !dummies.contains(it))
            {
                self.routines.insert(format!("_QP{name}"), routine);
            }
            if !matches!(node.kind, Kind::Simple | Kind::Interface) {
                self.add_procedures(node, None);
            }
        }
    }

    /// INTENT(IN) does not protect what a pointer or a record's pointers lead to, and a procedure
    /// may keep the address of a TARGET.
    fn add_procedure(&mut self, procedure: &Node, header: &Header<'_>, prefix: &str) {
        let entities = Entities::of(procedure);
        let only_reads = |name: &&str| {
            entities.get(name).is_some_and(|dummy| {
                dummy.attribute("intent") == Some("in")
                    && dummy.has_intrinsic_type()
                    && !dummy.has(&["pointer", "target", "volatile", "asynchronous"])
            })
        };
        let own = Vec::from_iter(header.arguments.iter().map(only_reads));
        let symbol = header.binding.clone().unwrap_or_else(|| format!("{prefix}P{}", header.name));
        // Where two interfaces disagree, neither is trusted.
        let known = self.read_only.entry(symbol).or_insert_with(|| own.clone());
        if *known != own {
            known.clear();
        }
    }
}

/// A `routine` directive, as it stands or as a module file's constant holds it.
fn routine_in(node: &Node) -> Option<Directive> {
    let value = node.head.after("character").and_then(|rest| tokens::cut(rest, "="));
    let text = value.map_or(&*node.head.text, |(_, value)| value.trim_matches('"'));
    text.starts_with(ROUTINE_CONSTANT).then(|| Directive::parse(&text["!$acc".len()..]))?
}
