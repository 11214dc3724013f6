//! Keeps a module's `routine` for an EXTERNAL procedure, which Flang leaves out of the module file.
//! A private constant holds the directive's text, and Flang does write that.

use super::Repairs;
use crate::lang::flang::driver::syntax::{Entities, Header, Node};

/// How the value of such a constant starts.
pub const ROUTINE_CONSTANT: &str = "!$acc routine";

pub fn record(repairs: &mut Repairs, units: &mut [Node]) {
    let is_module =
        |unit: &&mut Node| Header::of(&unit.head).is_some_and(|it| it.keyword == "module");
    for module in units.iter_mut().filter(is_module) {
        let entities = Entities::of(module);
        let mut constants = Vec::new();
        for node in &module.body {
            let Some(directive) = node.directive().filter(|it| it.name == "routine") else {
                continue;
            };
            let Some(name) = &directive.subject else { continue };
            if entities.get(name).is_some_and(|entity| entity.is_procedure()) {
                let (constant, text) =
                    (repairs.new_name(name), directive.to_string().replace('"', "'"));
                let declaration =
                    format!("character(*), parameter, private :: {constant} = \"{text}\"");
                constants.push(node.beside(&declaration));
            }
        }
        let end = module.body.iter().position(|node| node.head.is("contains"));
        let end = end.unwrap_or(module.body.len());
        module.body.splice(end..end, constants);
    }
}
