//! Gives a new name to all that is declared inside an OpenACC construct.
//!
//! Flang looks each name in a construct up again from where the directive is, and prefers what it
//! finds there. So a BLOCK's `t` becomes the procedure's `t`, and SELECT TYPE does not narrow its
//! selector. A name that is found nowhere outside is left as it was resolved.

use super::Repairs;
use crate::lang::flang::driver::{
    modules::Modules,
    syntax::{
        Entities, Kind, Node, Use, references, rename, statements_of,
        tokens::{self, cut, split},
    },
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::slice;

pub fn make_unique(repairs: &mut Repairs, nodes: &mut [Node], modules: &Modules) {
    visit(repairs, nodes, modules, false);
}

/// Inner scopes come first, so each name that is left in a body belongs to the scope at hand.
fn visit(repairs: &mut Repairs, nodes: &mut [Node], modules: &Modules, is_inside: bool) {
    for node in nodes {
        let is_construct = matches!(node.kind, Kind::Region | Kind::Loop);
        visit(repairs, &mut node.body, modules, is_inside || is_construct);
        match node.kind {
            _ if !is_inside => {}
            Kind::Block => block(repairs, node, modules),
            Kind::Associate | Kind::Select => association(repairs, node),
            _ => indices(repairs, node),
        }
    }
}

fn block(repairs: &mut Repairs, block: &mut Node, modules: &Modules) {
    let (mut used, mut applied) = (FxHashSet::default(), FxHashSet::default());
    for statement in statements_of(&block.body) {
        for range in references(statement) {
            let name = statement.text[range.clone()].to_owned();
            if tokens::after(&statement.text[range.end..], "(").is_some() {
                applied.insert(name.clone());
            }
            used.insert(name);
        }
    }
    let mut entities = Vec::from_iter(Entities::of(block).0);
    entities.sort_by(|left, right| left.0.cmp(&right.0));
    let mut names = FxHashMap::default();
    for (name, entity) in entities {
        // `real :: f` declares an external function if the block has `f(x)`.
        let may_be_applied = entity.has(&["dimension", "character", "pointer"]);
        let is_function = applied.contains(&name) && !may_be_applied;
        if !entity.is_procedure() && !is_function && !repairs.is_new(&name) {
            let new = repairs.new_name(&name);
            names.insert(name, new);
        }
    }
    for node in &mut block.body {
        let Some(statement) = Use::of(&node.head) else { continue };
        let mut listed = statement.names.clone();
        if !statement.has_only {
            let exported = modules.exports(statement.module).into_iter();
            let is_renamed = |name: &str| statement.names.iter().any(|&(_, own)| own == name);
            let exported = exported.filter(|&name| used.contains(name) && !is_renamed(name));
            listed.extend(exported.map(|name| (name, name)));
        }
        let mut items = Vec::new();
        for (local, own) in listed {
            items.push(match used.contains(local) {
                true => {
                    let new = names.entry(local.into()).or_insert_with(|| repairs.new_name(local));
                    format!("{new} => {own}")
                }
                false if local == own => own.into(),
                false => format!("{local} => {own}"),
            });
        }
        let comma = if statement.has_only || items.is_empty() { "" } else { ", " };
        node.head.text = format!("{}{comma}{}", statement.start, items.join(", "));
    }
    rename(&mut block.body, &names);
}

fn association(repairs: &mut Repairs, node: &mut Node) {
    let mut keywords = ["associate", "select type", "select rank"].into_iter();
    let found = keywords.find_map(|it| Some((it, node.head.group_after(it)?.0)));
    let Some((keyword, list)) = found else { return };
    let (mut names, mut items) = (FxHashMap::default(), Vec::new());
    for item in split(list, ",") {
        let (name, selector) = cut(item, "=>").unwrap_or((item, item));
        if tokens::name(name) != Some((name, "")) {
            return;
        }
        let new = repairs.new_name(name);
        items.push(format!("{new} => {selector}"));
        names.insert(name.to_owned(), new);
    }
    node.head.text = format!("{keyword} ({})", items.join(", "));
    rename(&mut node.body, &names);
}

/// The indices of a FORALL or a DO CONCURRENT that gives them a type. Its bounds may not use them.
fn indices(repairs: &mut Repairs, node: &mut Node) {
    let header = node.head.group_after("forall").or(node.head.group_after("do concurrent"));
    let Some((_, ranges)) = header.and_then(|(header, _)| cut(header, "::")) else { return };
    let indices = split(ranges, ",").into_iter().filter_map(|range| cut(range, "="));
    let names = indices.map(|(index, _)| (index.to_owned(), repairs.new_name(index))).collect();
    rename(slice::from_mut(node), &names);
}
