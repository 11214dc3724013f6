//! An OpenACC directive, as a name and clauses.

use super::{
    Statement,
    tokens::{self, after, cut, group, split},
};
use std::fmt::{self, Display};

/// The directives that have clauses. A name comes ahead of those that start it.
const NAMES: [&str; 14] = [
    "parallel loop",
    "serial loop",
    "kernels loop",
    "parallel",
    "serial",
    "kernels",
    "loop",
    "data",
    "host_data",
    "enter data",
    "exit data",
    "update",
    "declare",
    "routine",
];

/// The clauses that list variables, with their older names.
const WITH_VARIABLES: &str = "attach copy copyin copyout create delete detach device device_resident \
    deviceptr firstprivate host link no_create pcopy pcopyin pcopyout pcreate present \
    present_or_copy present_or_copyin present_or_copyout present_or_create private reduction self \
    use_device";

#[derive(Clone)]
pub struct Directive {
    pub name: &'static str,
    /// The `f` of `routine(f)`.
    pub subject: Option<String>,
    pub clauses: Vec<Clause>,
}

#[derive(Clone)]
pub struct Clause {
    pub name: String,
    pub argument: Option<String>,
}

impl Directive {
    pub fn new(name: &'static str, clauses: Vec<Clause>) -> Self {
        Self { name, subject: None, clauses }
    }

    /// Returns none for other statements, and for a directive that is not well formed.
    pub fn of(statement: &Statement) -> Option<Self> {
        Self::parse(statement.text.strip_prefix("!$acc")?)
    }

    /// Reads what follows the sentinel.
    pub fn parse(text: &str) -> Option<Self> {
        let (name, rest) = NAMES.iter().find_map(|&name| Some((name, after(text, name)?)))?;
        let (subject, mut rest) = optional_group(rest);
        let mut clauses = Vec::new();
        while !rest.is_empty() {
            let (name, tail) = tokens::name(after(rest, ",").unwrap_or(rest))?;
            let (argument, tail) = optional_group(tail);
            clauses.push(Clause { name: name.into(), argument });
            rest = tail;
        }
        Some(Self { name, subject, clauses })
    }

    pub fn is_loop(&self) -> bool {
        self.name.ends_with("loop")
    }

    /// `parallel`, `serial` or `kernels`, if it starts such a construct.
    pub fn compute(&self) -> Option<&'static str> {
        NAMES[3..6].iter().copied().find(|name| self.name.starts_with(name))
    }

    pub fn clause(&self, name: &str) -> Option<&Clause> {
        self.clauses.iter().find(|clause| clause.name == name)
    }

    /// Adds a clause for all devices, and so ahead of any `device_type`.
    pub fn add(&mut self, clause: Clause) {
        self.clauses.insert(0, clause);
    }

    /// Whether `private`, `firstprivate` or `reduction` names the variable.
    pub fn makes_private(&self, variable: &str) -> bool {
        let is_private = |it: &&Clause| it.name.ends_with("private") || it.name == "reduction";
        self.clauses.iter().filter(is_private).any(|it| it.variables().contains(&variable))
    }
}

fn optional_group(text: &str) -> (Option<String>, &str) {
    group(text).map_or((None, text), |(inside, rest)| (Some(inside.into()), rest))
}

impl Clause {
    pub fn new(name: &str, argument: &str) -> Self {
        Self { name: name.into(), argument: (!argument.is_empty()).then(|| argument.into()) }
    }

    pub fn text(&self) -> &str {
        self.argument.as_deref().unwrap_or_default()
    }

    /// The `readonly` of `copyin(readonly: a)`, or a reduction's operator.
    pub fn modifier(&self) -> Option<&str> {
        cut(self.text(), ":").map(|(modifier, _)| modifier)
    }

    pub fn variables(&self) -> Vec<&str> {
        let has_variables = WITH_VARIABLES.split_whitespace().any(|name| name == self.name);
        let list = cut(self.text(), ":").map_or(self.text(), |(_, list)| list);
        if has_variables { split(list, ",") } else { Vec::new() }
    }

    /// The same clause on other variables, unless there are none.
    pub fn with_variables(&self, variables: &[&str]) -> Option<Self> {
        let modifier = self.modifier().map_or(String::new(), |it| format!("{it}:"));
        (!variables.is_empty()).then(|| Self::new(&self.name, &(modifier + &variables.join(", "))))
    }
}

impl Display for Directive {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "!$acc {}", self.name)?;
        self.subject.iter().try_for_each(|subject| write!(formatter, "({subject})"))?;
        self.clauses.iter().try_for_each(|clause| {
            write!(formatter, " {}", clause.name)?;
            clause.argument.iter().try_for_each(|argument| write!(formatter, "({argument})"))
        })
    }
}
