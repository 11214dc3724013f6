//! Takes from a directive the clauses that Flang would stop at, and leaves notes in their place.
//!
//! Flang has no recipe for the private copies of many types, but it evaluates any variable for
//! `enter data`. So `private(c)` becomes an `enter data create(c)` ahead of the directive.

use super::{Caution, Note, Repairs};
use crate::{
    RecipeKind,
    ReductionOperator::{self, *},
    lang::flang::driver::syntax::{
        Clause, Directive, Entities, Kind, Node, references, statements_of,
        tokens::{self, cut},
    },
};
use rustc_hash::FxHashSet;
use std::mem;

const OPERATORS: [(&str, ReductionOperator); 11] = [
    ("+", Add),
    ("*", Mul),
    ("max", Max),
    ("min", Min),
    ("iand", BitAnd),
    ("ior", BitOr),
    ("ieor", BitXor),
    (".and.", LogicalAnd),
    (".or.", LogicalOr),
    (".eqv.", Equivalent),
    (".neqv.", NotEquivalent),
];

pub fn rewrite(repairs: &mut Repairs, units: &mut Vec<Node>) {
    let mut rewrite = Rewrite { repairs, scopes: Vec::new() };
    rewrite.visit(units, false);
    if rewrite.repairs.caution == Caution::AllTypes {
        rewrite.replace_characters(units);
    }
}

struct Rewrite<'r> {
    repairs: &'r mut Repairs,
    scopes: Vec<Entities>,
}

impl Rewrite<'_> {
    fn visit(&mut self, nodes: &mut Vec<Node>, is_under_none: bool) {
        for mut node in mem::take(nodes) {
            let mut has_none = is_under_none;
            if let Some(mut directive) = node.directive().filter(|_| node.kind != Kind::Simple) {
                let before = directive.to_string();
                has_none = directive.clause("default").map_or(has_none, |it| it.text() == "none");
                // Flang's own check takes no section as naming its array, and wants a clause for the
                // name of a construct.
                if has_none && directive.name != "loop" {
                    directive.clauses.retain(|clause| clause.name != "default");
                }
                if has_none && directive.compute().is_some() {
                    nodes.push(self.repairs.note(&node, Note::DefaultNone(names_in(&node)), &[]));
                }
                let clauses = mem::take(&mut directive.clauses).into_iter();
                let kept = clauses.filter_map(|it| self.carry(it, &directive, &node, nodes));
                directive.clauses = kept.collect();
                // Flang wants a clause on `data`, and without one the directive does nothing.
                if directive.name == "data" && directive.clauses.is_empty() && has_none {
                    self.visit(&mut node.body, has_none);
                    nodes.append(&mut node.body);
                    continue;
                }
                if directive.to_string() != before {
                    node.head.text = directive.to_string();
                }
            }
            self.visit(&mut node.body, has_none);
            nodes.push(node);
        }
    }

    /// Moves variables of `clause` to a note in `ahead`, and returns what is left of it.
    fn carry(
        &mut self,
        clause: Clause,
        directive: &Directive,
        place: &Node,
        ahead: &mut Vec<Node>,
    ) -> Option<Clause> {
        let is_parallel_or_serial = directive.compute().is_some_and(|name| name != "kernels");
        let operator = OPERATORS.iter().find(|it| Some(it.0) == clause.modifier()).map(|it| it.1);
        let kind = match &*clause.name {
            "private" if is_parallel_or_serial || directive.is_loop() => RecipeKind::Private,
            "firstprivate" if is_parallel_or_serial => RecipeKind::Firstprivate,
            "reduction" if operator.is_some() && (is_parallel_or_serial || directive.is_loop()) => {
                RecipeKind::Reduction
            }
            _ => return Some(clause),
        };
        let (carried, kept): (Vec<_>, Vec<_>) =
            clause.variables().into_iter().partition(|it| match kind {
                RecipeKind::Reduction => cut(it, "%").is_some(),
                _ => self.repairs.caution == Caution::AllTypes,
            });
        if carried.is_empty() {
            return Some(clause);
        }
        let is_on_loop = directive.is_loop() && kind != RecipeKind::Firstprivate;
        ahead.push(self.repairs.note(place, Note::Clause { kind, operator, is_on_loop }, &carried));
        clause.with_variables(&kept)
    }

    /// Flang writes invalid IR for a clause on a character scalar whose length is no constant. An
    /// ASSOCIATE name for its first character stands in for it.
    fn replace_characters(&mut self, nodes: &mut [Node]) {
        for node in nodes {
            let is_scope = matches!(node.kind, Kind::Unit | Kind::Block);
            self.scopes.extend(is_scope.then(|| Entities::of(node)));
            self.replace_characters(&mut node.body);
            self.scopes.truncate(self.scopes.len() - usize::from(is_scope));
            let Some(mut directive) = node.directive().filter(|it| it.name != "declare") else {
                continue;
            };
            let mut associations = Vec::new();
            for clause in &mut directive.clauses {
                let (known, mut variables) = (associations.len(), Vec::new());
                for variable in clause.variables() {
                    let mut name = variable.to_owned();
                    if self.is_character_scalar(variable) {
                        name = self.repairs.new_name(variable) + &self.repairs.infix;
                        associations.push(format!("{name} => {variable}(1:1)"));
                    }
                    variables.push(name);
                }
                let variables = Vec::from_iter(variables.iter().map(String::as_str));
                if let Some(new) =
                    clause.with_variables(&variables).filter(|_| associations.len() > known)
                {
                    *clause = new;
                }
            }
            if !associations.is_empty() {
                node.head.text = directive.to_string();
                let head = format!("associate ({})", associations.join(", "));
                let outer = node.construct(Kind::Associate, &head, Vec::new(), "end associate");
                let inner = mem::replace(node, outer);
                node.body.push(inner);
            }
        }
    }

    fn is_character_scalar(&self, name: &str) -> bool {
        self.scopes.iter().rev().find_map(|scope| scope.get(name)).is_some_and(|entity| {
            entity.r#type == Some("character")
                && !entity.has(&["dimension", "allocatable", "pointer", "parameter"])
        })
    }
}

/// The names in a construct's body, other than those that loops count with.
fn names_in(construct: &Node) -> FxHashSet<String> {
    let (mut names, mut counters) = (FxHashSet::default(), Vec::new());
    for statement in statements_of(&construct.body).into_iter().filter(|it| !it.is_directive()) {
        names.extend(references(statement).into_iter().map(|it| statement.text[it].to_owned()));
        let counter = statement.loop_control().and_then(tokens::name);
        counters.extend(counter.filter(|(_, rest)| rest.starts_with('=')).map(|(name, _)| name));
    }
    for counter in counters {
        names.remove(counter);
    }
    names
}
