//! A module in the form that the machine runs: every name is resolved and every modifier is read.

use crate::{
    registers::{Computation, Register, Row, Source},
    types::{Space, Type},
};
use std::ops::Range;

pub const MOST_THREADS: u32 = 1024;
pub const MOST_SHARED_BYTES: usize = 48 << 10;
pub const MOST_LOCAL_BYTES: usize = 512 << 10;
/// The index of the shared variable whose size the launch gives.
pub const DYNAMIC_SHARED: usize = 0;

/// An index into [`Program::code`].
pub type Pc = u32;

#[derive(Default)]
pub struct Program {
    pub code: Vec<Instruction>,
    /// The line of each instruction and its range in `text`, for messages.
    pub places: Vec<(u32, Range<usize>)>,
    pub text: String,
    pub constants: Vec<Row>,
    pub functions: Vec<Function>,
    pub kernels: Vec<Kernel>,
    /// The name and the addresses of each variable in global or constant memory.
    pub variables: Vec<(String, Range<u64>)>,
    pub barriers_and_fences: usize,
}

#[derive(Default)]
pub struct Function {
    pub entry: Pc,
    pub registers: usize,
    pub frame_bytes: usize,
    pub frame_alignment: usize,
    /// Offsets in the frame, or for a kernel in the buffer of its parameters.
    pub parameters: Vec<Range<usize>>,
    pub results: Vec<Range<usize>>,
    /// Whether a call may reach it: it has a body, and is no kernel.
    pub is_callable: bool,
}

pub struct Kernel {
    pub name: String,
    pub function: usize,
    pub most_threads: u32,
    pub required_block: Option<[u32; 3]>,
    /// Where each shared variable of the module is in a block's memory. Unused ones are empty.
    pub shared: Vec<Range<usize>>,
    pub shared_bytes: usize,
}

pub struct Instruction {
    pub operation: Operation,
    pub guard: Option<Predicate>,
    /// Of a warp's lanes that have diverged, those at the lowest rank run first.
    pub rank: u32,
    /// The rank for lanes that come back here from a later rank, which is that of the loop's end.
    pub repeat_rank: u32,
}

#[derive(Clone, Copy)]
pub struct Predicate {
    pub source: Source,
    pub is_negated: bool,
}

pub enum Operation {
    Nothing,
    Compute(Computation),
    Special(Register, Special),
    /// Reads a kernel's parameter at a known offset.
    Argument(Register, Type, u32),
    Window(Box<Window>),
    Access(Box<Access>),
    Fence(Ordering),
    Branch(Pc),
    Switch(Source, Box<[Pc]>),
    Call(Box<Call>),
    Return,
    Exit,
    Trap,
    Stack(Stack),
    Barrier(Box<Barrier>),
    Collective(Box<Collective>),
}

#[derive(Clone, Copy)]
pub enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Warp,
    /// A function of the lane's number.
    OfLane(fn(u64) -> u64),
    ActiveMask,
    DynamicSharedBytes,
}

/// `(base & mask) + offset`. The mask is that of the register, which may have 32 bits.
#[derive(Clone, Copy)]
pub struct Address {
    pub base: Source,
    pub mask: u64,
    pub offset: u64,
}

/// Relates an address to the window that a space has among generic addresses.
pub struct Window {
    pub result: Register,
    pub address: Address,
    pub space: Space,
    pub question: WindowQuestion,
}

#[derive(Clone, Copy)]
pub enum WindowQuestion {
    ToGeneric,
    FromGeneric,
    IsInside,
}

pub struct Access {
    pub space: Space,
    pub address: Address,
    pub element: Type,
    /// The elements of the vector, or 1.
    pub count: usize,
    pub action: Action,
    /// Only a strong access has one: an atomic or volatile one.
    pub ordering: Option<Ordering>,
    /// Whether it is `ld.global.nc`, which may miss what the same launch wrote.
    pub is_noncoherent: bool,
    /// Whether it is to a parameter of a call, which a GPU keeps in a register.
    pub is_argument: bool,
}

pub enum Action {
    Load(Vec<Register>),
    Store(Vec<Source>),
    /// The update makes the new value from the old one and the two sources.
    Atomic(Register, [Source; 2], Update),
}

pub type Update = Box<dyn Fn(u64, u64, u64) -> u64 + Send + Sync>;

#[derive(Clone, Copy, Default)]
pub struct Ordering {
    pub acquires: bool,
    pub releases: bool,
    /// Whether its scope is `.cta`, and not the whole device.
    pub is_for_block: bool,
}

pub struct Call {
    pub callee: Source,
    /// Offsets in the caller's frame.
    pub arguments: Vec<Range<usize>>,
    pub results: Vec<Range<usize>>,
}

#[derive(Clone, Copy)]
pub enum Stack {
    Save(Register),
    Restore(Source),
    Allocate { result: Register, bytes: Source, alignment: u32 },
}

pub struct Barrier {
    pub number: Source,
    /// Whether all threads must arrive by the same instruction.
    pub is_aligned: bool,
    pub reduction: Option<(Register, Predicate, Tally)>,
}

/// Makes a result from how many threads' predicates hold, and how many threads there are.
pub type Tally = fn(u32, u32) -> u64;

/// An instruction at which the named lanes of a warp wait for each other.
pub struct Collective {
    pub members: Source,
    pub exchange: Exchange,
    /// What each lane brings.
    pub value: Source,
    pub is_negated: bool,
    pub result: Register,
    pub flag: Register,
}

#[derive(Clone, Copy)]
pub enum Exchange {
    /// `bar.warp.sync`, the only one of these that orders memory.
    Barrier,
    Shuffle {
        mode: Shuffle,
        lane: Source,
        bounds: Source,
    },
    /// Makes a result from the lanes whose predicates hold, and all that take part.
    Vote(fn(u32, u32) -> u64),
    MatchAny(Type),
    MatchAll(Type),
}

#[derive(Clone, Copy)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

impl Program {
    /// An instruction as its module spells it, with its line.
    pub fn describe(&self, pc: Pc) -> String {
        let (line, range) = &self.places[pc as usize];
        describe(*line, &self.text[range.clone()])
    }
}

pub fn describe(line: u32, text: &str) -> String {
    format!("`{}` at line {line}", Vec::from_iter(text.split_whitespace()).join(" "))
}

impl Function {
    /// Whether a call's arguments and results have the sizes of its own.
    pub fn accepts(&self, call: &Call) -> bool {
        let agree = |a: &[Range<usize>], b: &[Range<usize>]| {
            a.iter().map(Range::len).eq(b.iter().map(Range::len))
        };
        agree(&call.arguments, &self.parameters) && agree(&call.results, &self.results)
    }

    pub fn parameter_bytes(&self) -> usize {
        self.parameters.last().map_or(0, |last| last.end)
    }
}

impl Operation {
    /// Whether it is a barrier or a fence, and has no other effect.
    pub fn orders_memory(&self) -> bool {
        match self {
            Self::Fence(_) => true,
            Self::Barrier(barrier) => barrier.reduction.is_none(),
            Self::Collective(collective) => matches!(collective.exchange, Exchange::Barrier),
            _ => false,
        }
    }
}

impl Access {
    /// The bytes of each lane's vector.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.element.bytes() * self.count
    }
}

impl Action {
    pub fn reads(&self) -> bool {
        !matches!(self, Self::Store(_))
    }

    pub fn writes(&self) -> bool {
        !matches!(self, Self::Load(_))
    }
}
