//! How statements nest. IF and WHERE are left flat, since no repair looks at them.

use super::{
    Directive, Header, Statement,
    tokens::{self, after},
};
use std::{iter::Peekable, vec};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A statement with no body.
    Simple,
    /// A program unit, a procedure or an interface body.
    Unit,
    Interface,
    Type,
    Block,
    Associate,
    /// SELECT CASE, SELECT TYPE or SELECT RANK.
    Select,
    Forall,
    Do,
    /// A directive that has an `end`.
    Region,
    /// A `loop` directive, combined or not. The last node of its body is its DO.
    Loop,
}

#[derive(Clone, PartialEq)]
pub struct Node {
    pub kind: Kind,
    /// It is empty for a main program with no PROGRAM statement.
    pub head: Statement,
    pub body: Vec<Node>,
    pub end: Option<Statement>,
}

impl Node {
    pub fn simple(head: Statement) -> Self {
        Self { kind: Kind::Simple, head, body: Vec::new(), end: None }
    }

    /// Another statement, for this node's place in the source.
    pub fn beside(&self, text: &str) -> Self {
        Self::simple(self.head.beside(text))
    }

    /// A construct for this node's place, which ends with `end`.
    pub fn construct(&self, kind: Kind, head: &str, body: Vec<Self>, end: &str) -> Self {
        let end = (!end.is_empty()).then(|| self.head.beside(end));
        Self { kind, head: self.head.beside(head), body, end }
    }

    pub fn directive(&self) -> Option<Directive> {
        Directive::of(&self.head)
    }

    /// Calls `visit` on this node and then on all those in it.
    pub fn walk<'n>(&'n self, visit: &mut impl FnMut(&'n Self)) {
        visit(self);
        self.body.iter().for_each(|node| node.walk(visit));
    }
}

/// The statements of `nodes`, in the order of the source.
pub fn statements_of(nodes: &[Node]) -> Vec<&Statement> {
    fn add<'n>(node: &'n Node, statements: &mut Vec<&'n Statement>) {
        statements.push(&node.head);
        node.body.iter().for_each(|node| add(node, statements));
        statements.extend(&node.end);
    }
    let mut statements = Vec::new();
    nodes.iter().for_each(|node| add(node, &mut statements));
    statements
}

/// The units of a file. Each DO ends with END DO, and no `loop` directive has an `end`.
pub struct Program {
    pub units: Vec<Node>,
    /// Whether the source has such an `end` after a DO that ends at a label, which Flang cannot parse.
    pub ends_labelled_loop: bool,
}

impl Program {
    /// The error is the statement that starts a construct which does not end as it should.
    pub fn parse(statements: Vec<Statement>) -> Result<Self, Statement> {
        let statements = statements.into_iter().peekable();
        let mut parser =
            Parser { statements, last_label: None, last_loop_had_label: false, is_refused: false };
        let mut units = Vec::new();
        while let Some(first) = parser.statements.peek() {
            let (is_directive, has_header) = (first.is_directive(), Header::of(first).is_some());
            // A directive outside of all units cannot be told from the first of a main program.
            let is_outside = is_directive
                && Directive::of(first).is_none_or(|directive| directive.name == "routine");
            let implied = first.beside("");
            units.push(match parser.statements.next_if(|_| is_outside || has_header) {
                Some(head) if is_outside => Node::simple(head),
                head => parser.construct(Kind::Unit, head.unwrap_or(implied))?,
            });
        }
        Ok(Self { units, ends_labelled_loop: parser.is_refused })
    }
}

struct Parser {
    statements: Peekable<vec::IntoIter<Statement>>,
    /// The label of the statement that was read last, at which one or more DO loops may end.
    last_label: Option<u32>,
    last_loop_had_label: bool,
    is_refused: bool,
}

impl Parser {
    fn next(&mut self, within: &Statement) -> Result<Statement, Statement> {
        let statement = self.statements.next().ok_or_else(|| within.clone())?;
        self.last_label = statement.label;
        Ok(statement)
    }

    fn node(&mut self, head: Statement, parent: Kind) -> Result<Node, Statement> {
        match kind_of(&head, parent) {
            Kind::Simple => Ok(Node::simple(head)),
            Kind::Do => self.do_loop(head),
            Kind::Loop => self.loop_directive(head),
            kind => self.construct(kind, head),
        }
    }

    fn construct(&mut self, kind: Kind, head: Statement) -> Result<Node, Statement> {
        let (mut body, mut holds_units) = (Vec::new(), kind == Kind::Interface);
        let region = Directive::of(&head).map(|directive| format!("!$acc end {}", directive.name));
        loop {
            let statement = self.next(&head)?;
            if region.as_ref().map_or_else(|| ends(kind, &statement), |end| statement.is(end)) {
                return Ok(Node { kind, head, body, end: Some(statement) });
            }
            holds_units |= kind == Kind::Unit && statement.is("contains");
            let lists = |keyword| statement.after(keyword).is_some();
            let only_lists =
                kind == Kind::Interface && (lists("module procedure") || lists("procedure"));
            body.push(match holds_units && !only_lists && Header::of(&statement).is_some() {
                true => self.construct(Kind::Unit, statement)?,
                false => self.node(statement, kind)?,
            });
        }
    }

    fn do_loop(&mut self, mut head: Statement) -> Result<Node, Statement> {
        let control = head.loop_control().unwrap_or_default();
        let (label, control) =
            tokens::label(control).map_or((None, control), |it| (Some(it.0), it.1));
        head.text = format!("do {}", after(control, ",").unwrap_or(control));
        let mut body = Vec::new();
        let line = loop {
            let statement = self.next(&head)?;
            let line = statement.line;
            if statement.after("end do").is_some() {
                let target = Statement { label: statement.label, ..statement.beside("continue") };
                body.extend(statement.label.map(|_| Node::simple(target)));
                break line;
            }
            body.push(self.node(statement, Kind::Do)?);
            if label.is_some() && self.last_label == label {
                break line;
            }
        };
        self.last_loop_had_label = label.is_some();
        let end = Statement::new(line, &format!("end do {}", head.name.as_deref().unwrap_or("")));
        Ok(Node { kind: Kind::Do, head, body, end: Some(end) })
    }

    fn loop_directive(&mut self, head: Statement) -> Result<Node, Statement> {
        let mut body = Vec::new();
        let first = loop {
            match self.next(&head)? {
                hint if hint.is_directive() && !hint.is_openacc() => body.push(Node::simple(hint)),
                first if first.loop_control().is_some() => break first,
                _ => return Err(head),
            }
        };
        body.push(self.do_loop(first)?);
        let directive = Directive::of(&head).expect("it was found to be a loop directive");
        let names = [Some(directive.name), directive.compute()];
        let is_end =
            |it: &Statement| names.iter().flatten().any(|name| it.is(&format!("!$acc end {name}")));
        self.is_refused |= self.statements.next_if(is_end).is_some() && self.last_loop_had_label;
        Ok(Node { kind: Kind::Loop, head, body, end: None })
    }
}

fn kind_of(head: &Statement, parent: Kind) -> Kind {
    let is_only = |keyword| head.group_after(keyword).is_some_and(|(_, rest)| rest.is_empty());
    let is_guard = || parent == Kind::Select && head.group_after("type is").is_some();
    match Directive::of(head) {
        Some(directive) if directive.is_loop() => Kind::Loop,
        Some(it) if it.compute().is_some() || matches!(it.name, "data" | "host_data") => {
            Kind::Region
        }
        _ if head.loop_control().is_some() => Kind::Do,
        _ if head.is("block") => Kind::Block,
        _ if is_only("associate") => Kind::Associate,
        _ if ["select case", "select type", "select rank"].into_iter().any(is_only) => Kind::Select,
        _ if is_only("forall") => Kind::Forall,
        _ if head.after("interface").or(head.after("abstract interface")).is_some() => {
            Kind::Interface
        }
        _ if head.after("type").is_some_and(|it| !it.starts_with('(')) && !is_guard() => Kind::Type,
        _ => Kind::Simple,
    }
}

fn ends(kind: Kind, statement: &Statement) -> bool {
    let Some(rest) = statement.after("end") else { return false };
    let words: &[&str] = match kind {
        Kind::Unit if rest.is_empty() => return true,
        Kind::Unit => {
            &["program", "module", "submodule", "subroutine", "function", "procedure", "block data"]
        }
        Kind::Interface => &["interface"],
        Kind::Type => &["type"],
        Kind::Block => &["block"],
        Kind::Associate => &["associate"],
        Kind::Select => &["select"],
        Kind::Forall => &["forall"],
        Kind::Simple | Kind::Do | Kind::Region | Kind::Loop => &[],
    };
    words.iter().any(|word| after(rest, word).is_some())
}
