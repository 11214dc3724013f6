//! The variables of a case: how each is declared, and where its current value is.

use super::generator::Generator;

pub const ELEMENTS: [&str; 3] = ["integer(4)", "integer(8)", "real(8)"];

#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    Fixed,
    /// An assumed-shape dummy argument.
    Shaped,
    Allocatable,
    Pointer,
}

/// Where a name is declared. The directives are in the procedure `work`, which `run` calls.
#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Local,
    Dummy,
    /// In `run`, which then contains `work`.
    Host,
    /// In the module of `work`.
    Near,
    /// In a module of the other file.
    Far,
}

/// The record whose component `c` holds a variable's data. Each has a type of its own.
#[derive(Clone)]
pub struct Record {
    pub holder: Holder,
    pub is_class: bool,
    /// The module of the type.
    pub module: Home,
    pub bindings: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Host,
    Device,
}

#[derive(Clone, Default)]
pub struct State {
    pub is_present: bool,
    /// The side that lacks the current value.
    pub stale: Option<Side>,
    /// The queues that may still use the variable, each with whether it writes.
    pub queues: Vec<(u8, bool)>,
    /// The lower bound of the last dimension.
    pub lower: i32,
    /// The name that an ASSOCIATE gives the data.
    pub alias: Option<String>,
}

/// A scalar, or an array of `n` elements or of `n` columns with `m` rows.
#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub element: &'static str,
    pub rank: usize,
    pub holder: Holder,
    pub record: Option<Record>,
    pub home: Home,
    pub is_target: bool,
    pub is_declared: bool,
    /// For an OPTIONAL argument, whether it is passed.
    pub optional: Option<bool>,
    /// The lower bound that it starts with.
    pub first_lower: i32,
    /// A variable that nothing uses is left out of the program.
    pub is_used: bool,
    pub state: State,
}

impl Generator {
    pub fn variable(&mut self, rank: usize) -> Variable {
        use {Holder::*, Home::*};
        let outer = if self.is_internal { Host } else { Local };
        let far = if self.may("other file", 100) { Far } else { Near };
        let home = self.pick(&[Local, outer, Dummy, Dummy, Near, far]);
        let record = (rank > 0 && self.may("record", 35)).then(|| {
            let holder =
                if home == Dummy { Fixed } else { self.pick(&[Fixed, Allocatable, Pointer]) };
            let is_class = (home == Dummy || holder != Fixed) && self.may("class", 60);
            let module = if home == Far { Far } else { self.pick(&[Near, Near, far]) };
            Record { holder, is_class, module, bindings: String::new() }
        });
        let shaped = if home == Dummy && record.is_none() { Shaped } else { Allocatable };
        let holder =
            if rank == 0 { Fixed } else { self.pick(&[Fixed, shaped, Allocatable, Pointer]) };
        let is_plain = record.is_none();
        let may_declare = matches!(home, Near | Far) && is_plain && holder != Pointer;
        let is_declared = may_declare && self.may("declare", 60);
        let is_optional = home == Dummy && is_plain && rank > 0 && self.may("optional", 35);
        let lower = self.pick(&[1, 1, 0, -3]);
        let stale = is_declared.then_some(Side::Device);
        Variable {
            name: self.name("v"),
            element: self.pick(&ELEMENTS),
            is_target: self.chance(40),
            optional: is_optional.then(|| self.chance(60)),
            first_lower: lower,
            is_used: false,
            state: State { is_present: is_declared, stale, lower, ..State::default() },
            rank,
            holder,
            record,
            home,
            is_declared,
        }
    }
}

impl Variable {
    /// The data, by its own name.
    pub fn path(&self) -> String {
        format!("{}{}", self.name, if self.record.is_some() { "%c" } else { "" })
    }

    /// The data, as the code that is being generated names it.
    pub fn data(&self) -> String {
        self.state.alias.clone().unwrap_or_else(|| self.path())
    }

    /// The record, unless the code reaches the data without it.
    pub fn parent(&self) -> Option<&Record> {
        self.record.as_ref().filter(|_| self.state.alias.is_none())
    }

    /// An element, or a column if `row` is `:`. Both subscripts count from 1.
    pub fn at(&self, row: &str, column: &str) -> String {
        let column = match self.state.lower - 1 {
            0 => column.into(),
            shift => format!("{column} - {}", -shift),
        };
        match self.rank {
            0 => self.data(),
            1 => format!("{}({column})", self.data()),
            _ => format!("{}({row}, {column})", self.data()),
        }
    }

    pub fn can_be_aimed_at(&self) -> bool {
        let is_pointer = self.record.as_ref().is_some_and(|it| it.holder == Holder::Pointer);
        self.is_target || is_pointer || self.holder == Holder::Pointer
    }

    /// A list of bounds in brackets, whose first is left out for one dimension.
    pub fn shape(&self, rows: &str, columns: &str) -> String {
        match self.rank {
            0 => String::new(),
            1 => format!("({columns})"),
            _ => format!("({rows}, {columns})"),
        }
    }

    pub fn bounds(&self, lower: i32) -> String {
        self.shape("1:m", &format!("{lower}:n - {}", 1 - lower))
    }

    fn entity(&self, name: &str, holder: Holder, attributes: &str) -> String {
        let shape = match holder {
            Holder::Fixed => self.bounds(self.first_lower),
            Holder::Shaped => self.shape(":", &format!("{}:", self.first_lower)),
            _ => self.shape(":", ":"),
        };
        format!("{}{}{attributes} :: {name}{shape}\n", self.element, holder.attribute())
    }

    pub fn declaration(&self, is_dummy: bool) -> String {
        let name = &self.name;
        let holder = self.record.as_ref().map_or(self.holder, |record| record.holder);
        let target = if self.is_target && holder != Holder::Pointer { ", target" } else { "" };
        let optional = if is_dummy && self.optional.is_some() { ", optional" } else { "" };
        let Some(record) = &self.record else {
            let holder = if holder == Holder::Shaped && !is_dummy { Holder::Fixed } else { holder };
            let declare = self.is_declared.then(|| format!("!$acc declare create({name})\n"));
            return self.entity(name, holder, &[target, optional].concat())
                + &declare.unwrap_or_default();
        };
        let r#type = match (record.is_class, is_dummy || holder != Holder::Fixed) {
            (true, true) => format!("class({name}_type)"),
            (true, false) => format!("type({name}_child)"),
            (false, _) => format!("type({name}_type)"),
        };
        format!("{type}{}{target} :: {name}\n", holder.attribute())
    }

    pub fn types(&self, record: &Record) -> String {
        let (name, data) = (&self.name, self.entity("c", self.holder, ""));
        let contains = if record.bindings.is_empty() { "" } else { "contains\n" };
        let child =
            format!("type, extends({name}_type) :: {name}_child\ninteger :: more = 5\nend type\n");
        let child = if record.is_class { &child } else { "" };
        let bindings = &record.bindings;
        format!("type {name}_type\ninteger :: k = 3\n{data}{contains}{bindings}end type\n{child}")
    }

    /// Declares what a pointer is aimed at.
    pub fn store(&self) -> String {
        format!("{}, target :: {}_store{}\n", self.element, self.name, self.shape("m", "n + 9"))
    }

    /// Gives the data its memory, if it is an allocatable or a pointer.
    pub fn allocation(&self, lower: i32, offset: usize) -> String {
        let (name, path) = (&self.name, self.path());
        match self.holder {
            Holder::Allocatable => format!("allocate ({path}{})\n", self.bounds(lower)),
            Holder::Pointer => {
                let part = self.shape(":", &format!("{}:n + {offset}", offset + 1));
                format!("{path}{} => {name}_store{part}\n", self.shape("1:", &format!("{lower}:")))
            }
            _ => String::new(),
        }
    }

    pub fn fill(&self, seed: usize) -> String {
        format!("call fill({}, {seed})\n", self.path())
    }

    pub fn start(&self, seed: usize) -> String {
        let name = &self.name;
        let record = self.record.as_ref().filter(|record| record.holder != Holder::Fixed);
        let record = record.map_or(String::new(), |record| match record.is_class {
            true => format!("allocate ({name}_child :: {name})\n"),
            false => format!("allocate ({name})\n"),
        });
        record + &self.allocation(self.first_lower, 2) + &self.fill(seed)
    }

    pub fn show(&self) -> String {
        format!("call show('{}', {})\n", self.name, self.path())
    }
}

impl Holder {
    fn attribute(self) -> &'static str {
        match self {
            Self::Allocatable => ", allocatable",
            Self::Pointer => ", pointer",
            Self::Fixed | Self::Shaped => "",
        }
    }
}
