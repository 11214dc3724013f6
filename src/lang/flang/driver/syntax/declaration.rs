//! What the statements of a specification part say.

use super::{
    Kind, Node, Statement,
    tokens::{self, after, cut, group, split},
};
use rustc_hash::FxHashMap;

pub const TYPES: [&str; 11] = [
    "integer",
    "real",
    "double precision",
    "double complex",
    "complex",
    "logical",
    "character",
    "unsigned",
    "type",
    "class",
    "procedure",
];

/// The statements that give an attribute to a list of names.
pub const ATTRIBUTES: [&str; 11] = [
    "allocatable",
    "bind",
    "dimension",
    "enumerator",
    "external",
    "intent",
    "intrinsic",
    "pointer",
    "private",
    "public",
    "target",
];

const PREFIXES: [&str; 7] =
    ["elemental", "impure", "module", "non_recursive", "pure", "recursive", "attributes"];

/// All that one scope declares of a name.
#[derive(Default)]
pub struct Entity {
    /// The keyword of its type.
    pub r#type: Option<&'static str>,
    /// Each attribute, with what is in its parentheses.
    attributes: Vec<(String, String)>,
}

impl Entity {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, argument)| &**argument)
    }

    pub fn has(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.attribute(name).is_some())
    }

    pub fn is_procedure(&self) -> bool {
        let is_external = self.r#type == Some("procedure") || self.has(&["external", "intrinsic"]);
        is_external && !self.has(&["pointer"])
    }

    pub fn has_intrinsic_type(&self) -> bool {
        self.r#type.is_some_and(|it| !matches!(it, "type" | "class" | "procedure"))
    }

    /// The name that BIND gives it, if it has that attribute. Its own name is `name`.
    pub fn binding(&self, name: &str) -> Option<String> {
        self.attribute("bind").map(|argument| binding(argument, name))
    }
}

/// The names that a scope declares, other than by USE or an interface.
#[derive(Default)]
pub struct Entities(pub FxHashMap<String, Entity>);

impl Entities {
    pub fn of(scope: &Node) -> Self {
        let mut entities = Self::default();
        for node in scope.body.iter().filter(|node| node.kind == Kind::Simple) {
            entities.declare(&node.head);
        }
        entities
    }

    pub fn get(&self, name: &str) -> Option<&Entity> {
        self.0.get(name)
    }

    fn declare(&mut self, statement: &Statement) -> Option<()> {
        let mut keywords = TYPES.iter().chain(&ATTRIBUTES);
        let (keyword, rest) = keywords.find_map(|&it| Some((it, statement.after(it)?)))?;
        let r#type = TYPES.contains(&keyword).then_some(keyword);
        let (selector, rest) = selector(rest);
        let (attributes, list) = cut(rest, "::").unwrap_or(("", rest));
        let attributes = split(attributes, ",").into_iter().filter_map(tokens::name);
        let attributes = attributes.map(|(name, rest)| (name, self::selector(rest).0));
        let attributes = Vec::from_iter(attributes.chain([(keyword, selector)]));
        for (name, rest) in split(list, ",").into_iter().filter_map(tokens::name) {
            let entity = self.0.entry(name.into()).or_default();
            entity.r#type = entity.r#type.or(r#type);
            let shape = group(rest).map(|(shape, _)| ("dimension", shape));
            let attributes = attributes.iter().copied().chain(shape);
            entity.attributes.extend(attributes.map(|(name, it)| (name.into(), it.into())));
        }
        Some(())
    }
}

/// The `8` of `(8)` or of `*8`, if `text` starts so, and the rest.
fn selector(text: &str) -> (&str, &str) {
    let size = after(text, "*");
    let digits = size.and_then(tokens::label).map(|(_, rest)| ("", rest));
    group(size.unwrap_or(text)).or(digits).unwrap_or(("", text))
}

/// The name that `bind(argument)` gives to what is called `name`.
fn binding(argument: &str, name: &str) -> String {
    let given = cut(argument, "=").map(|(_, text)| text.trim_matches(['"', '\'', ' ']));
    given.unwrap_or(name).into()
}

/// The first statement of a unit.
pub struct Header<'s> {
    /// `program`, `module`, `submodule`, `block data`, `subroutine`, `function` or `procedure`.
    pub keyword: &'static str,
    pub name: &'s str,
    /// A procedure's dummy arguments, or a submodule's module and parent.
    pub arguments: Vec<&'s str>,
    /// Whether the procedure has the prefix MODULE.
    pub is_separate: bool,
    pub binding: Option<String>,
}

impl<'s> Header<'s> {
    /// Without blanks, `real functionf(n)` may declare an array, so only ask where a unit may start.
    pub fn of(statement: &'s Statement) -> Option<Self> {
        let text = statement.after("").filter(|text| cut(text, "::").is_none())?;
        let unit = |keyword, name, arguments| {
            Some(Self { keyword, name, arguments, is_separate: false, binding: None })
        };
        if let Some((parents, name)) = statement.group_after("submodule") {
            return unit("submodule", name, split(parents, ":"));
        }
        if let Some(procedure) = Self::procedure(text) {
            return Some(procedure);
        }
        let keywords = ["program", "module procedure", "module", "block data"];
        let (keyword, name) = keywords.iter().find_map(|&it| Some((it, after(text, it)?)))?;
        // The MODULE PROCEDURE statement has a blank, unless the form is fixed.
        match (keyword, text.strip_prefix("module ")) {
            ("module procedure", Some(whole)) if !whole.contains(' ') => {
                unit("module", whole, vec![])
            }
            ("module procedure", _) => unit("procedure", name, Vec::new()),
            _ => unit(keyword, name, Vec::new()),
        }
    }

    fn procedure(mut text: &'s str) -> Option<Self> {
        let mut is_separate = false;
        let (keyword, rest) = loop {
            let first =
                |words: &[&'static str]| words.iter().find_map(|&it| Some((it, after(text, it)?)));
            if let Some(found) = first(&["subroutine", "function"]) {
                break found;
            }
            let (prefix, rest) = first(&PREFIXES).or(first(&TYPES))?;
            is_separate |= prefix == "module";
            text = selector(rest).1;
        };
        let (name, rest) = tokens::name(rest)?;
        // `module functions` and `module subroutines` start modules.
        let is_module = is_separate && text.split(' ').count() == 1 && rest.is_empty();
        let (arguments, mut rest) = match group(rest) {
            None if keyword == "function" || is_module => return None,
            found => found.unwrap_or(("", rest)),
        };
        rest = after(rest, "result").and_then(group).map_or(rest, |(_, rest)| rest);
        let binding = after(rest, "bind").and_then(group).map(|(it, _)| binding(it, name));
        Some(Self { keyword, name, arguments: split(arguments, ","), is_separate, binding })
    }
}

/// A USE statement.
pub struct Use<'s> {
    pub module: &'s str,
    pub has_only: bool,
    /// Each name that it lists, as it is called here and in the module.
    pub names: Vec<(&'s str, &'s str)>,
    /// What comes ahead of those.
    pub start: &'s str,
}

impl<'s> Use<'s> {
    pub fn of(statement: &'s Statement) -> Option<Self> {
        let rest = statement.after("use")?;
        let (module, rest) = tokens::name(cut(rest, "::").map_or(rest, |(_, rest)| rest))?;
        let only = after(rest, ", only :");
        let list = only.unwrap_or(rest);
        let names = split(list, ",").into_iter().map(|it| cut(it, "=>").unwrap_or((it, it)));
        let start = statement.text.strip_suffix(list)?;
        Some(Self { module, has_only: only.is_some(), names: names.collect(), start })
    }
}
