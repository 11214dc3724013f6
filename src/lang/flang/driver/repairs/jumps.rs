//! Makes an EXIT of each jump out of a loop that has a directive, at which Flang would crash. A
//! variable notes which jump it was, and the jump is made after the loop.

use super::{Invalid, Repairs};
use crate::lang::flang::driver::syntax::{Kind, Node, Statement, statements_of, tokens};
use rustc_hash::FxHashSet;
use std::mem;

pub fn rewrite(repairs: &mut Repairs, nodes: &mut [Node]) -> Result<(), Invalid> {
    for node in nodes {
        rewrite(repairs, &mut node.body)?;
        let Some(directive) = node.directive().filter(|_| node.kind == Kind::Loop) else {
            continue;
        };
        let inside = Targets::within(&node.body);
        replace_jumps(&mut node.body, &mut |statement| inside.as_cases(statement));
        let statements = statements_of(&node.body);
        let Some(&first) = statements.iter().find(|it| inside.left_by(it).is_some()) else {
            continue;
        };
        if directive.compute().is_some() {
            return Err(Invalid(first.clone(), "a branch cannot leave a compute construct"));
        }
        leave_by_exit(repairs, node, &inside);
    }
    Ok(())
}

fn leave_by_exit(repairs: &mut Repairs, node: &mut Node, inside: &Targets) {
    let Some(r#loop) = node.body.last_mut() else { return };
    let (way, mut jumps) = (repairs.new_name("way"), Vec::new());
    let name = r#loop.head.name.get_or_insert_with(|| repairs.new_name("loop")).clone();
    r#loop.end = r#loop.end.as_ref().map(|end| end.beside(&format!("end do {name}")));
    replace_jumps(&mut r#loop.body, &mut |statement| {
        let (condition, jump) = inside.left_by(statement)?;
        let number = jumps.len() + 1;
        jumps.push(Node::simple(statement.beside(&format!("if ({way} == {number}) {jump}"))));
        Some(under(condition, vec![format!("{way} = {number}"), format!("exit {name}")]))
    });
    let (label, start) = (r#loop.head.label.take(), node.beside(&format!("{way} = 0")));
    let body = [start, mem::replace(node, node.beside(""))].into_iter().chain(jumps);
    *node = repairs.scaffold(&[format!("integer :: {way}")], body.collect());
    node.head.label = label;
}

fn replace_jumps(
    nodes: &mut Vec<Node>,
    replace: &mut impl FnMut(&Statement) -> Option<Vec<String>>,
) {
    for mut node in mem::take(nodes) {
        replace_jumps(&mut node.body, replace);
        let (first, label) = (nodes.len(), node.head.label);
        match replace(&node.head) {
            Some(texts) => nodes.extend(texts.iter().map(|text| node.beside(text))),
            None => nodes.push(node),
        }
        nodes[first].head.label = label;
    }
}

/// The labels and the names of constructs in a loop.
struct Targets {
    labels: FxHashSet<u32>,
    names: FxHashSet<String>,
}

impl Targets {
    fn within(nodes: &[Node]) -> Self {
        let statements = statements_of(nodes);
        Self {
            // A jump to the DO statement itself starts the loop again.
            labels: statements.iter().skip(nodes.len()).filter_map(|it| it.label).collect(),
            names: statements.iter().filter_map(|it| it.name.clone()).collect(),
        }
    }

    /// The condition and the jump, if the statement may jump elsewhere.
    fn left_by(&self, statement: &Statement) -> Option<(Option<String>, String)> {
        let (condition, action) = condition_and_action(statement);
        let label = action.after("go to").and_then(tokens::label);
        let name = action.after("exit").or(action.after("cycle")).and_then(tokens::name);
        let leaves = label.is_some_and(|(label, _)| !self.labels.contains(&label))
            || name.is_some_and(|(name, _)| !self.names.contains(name));
        leaves.then_some((condition, action.text))
    }

    /// A computed GO TO that may jump elsewhere, as a SELECT CASE of plain ones.
    fn as_cases(&self, statement: &Statement) -> Option<Vec<String>> {
        let (condition, action) = condition_and_action(statement);
        let (labels, selector) = action.group_after("go to")?;
        let labels =
            Vec::from_iter(tokens::split(labels, ",").into_iter().filter_map(tokens::label));
        let mut texts = vec![format!("select case ({})", selector.trim_start_matches(','))];
        for (number, (label, _)) in (1..).zip(&labels) {
            texts.extend([format!("case ({number})"), format!("go to {label}")]);
        }
        texts.push("end select".into());
        labels
            .iter()
            .any(|(label, _)| !self.labels.contains(label))
            .then(|| under(condition, texts))
    }
}

fn condition_and_action(statement: &Statement) -> (Option<String>, Statement) {
    let guarded = statement.group_after("if").map(|(condition, action)| (condition.into(), action));
    let (condition, action) = guarded.unzip();
    (condition, statement.beside(action.unwrap_or(&statement.text)))
}

fn under(condition: Option<String>, texts: Vec<String>) -> Vec<String> {
    match condition {
        Some(condition) => {
            [vec![format!("if ({condition}) then")], texts, vec!["end if".into()]].concat()
        }
        None => texts,
    }
}
