//! Makes all copies of the library in a process act as one.
//!
//! Each executable and shared library holds a copy, and the dynamic linker merges none that were
//! opened with `RTLD_LOCAL`. So each copy has an ELF note, by which the others find it. The first in
//! the loader's order does all the work. Every other copy passes each C call on to it, since only
//! the C interface is the same in two builds.
//!
//! No copy that has been used is unloaded. Its file's kernels may still be queued, and `dlclose`
//! cannot wait for them: it holds the loader's lock, which a queue's thread needs.

use crate::{
    Error, ErrorKind, Result, Site,
    c::exports::symbols,
    loader::{self, Object},
    version,
};
use melior_acc_abi::{Runtime, VERSION};
use std::{
    arch::global_asm,
    ptr, slice,
    sync::atomic::{AtomicPtr, AtomicUsize, Ordering},
};

/// What a copy's note leads to. No version of the ABI may change this.
#[repr(C)]
struct Copy {
    version: u32,
    /// The address of the function whose symbol is the given bytes, or 0.
    find: unsafe extern "C" fn(*const u8, usize) -> usize,
}

static THIS: Copy = Copy { version: VERSION, find };

pub const NOTE_NAME: &[u8] = b"melior-acc\0";

// The note's contents are the distance from them to `THIS`, which needs no relocation at run time.
global_asm!(
    r#".pushsection .note.melior-acc, "a", %note"#,
    ".balign 4",
    ".long 11, 4, 1",
    r#".asciz "melior-acc""#,
    ".balign 4",
    ".long {this} - .",
    ".popsection",
    ".hidden {this}",
    this = sym THIS,
);

unsafe extern "C" fn find(symbol: *const u8, bytes: usize) -> usize {
    // SAFETY: `resolve` passes a string's parts.
    let symbol = unsafe { slice::from_raw_parts(symbol, bytes) };
    symbols().iter().find(|(name, _)| name.as_bytes() == symbol).map_or(0, |&(_, it)| it as usize)
}

/// The copy that does the work, or null until that has been looked for. Looking takes the loader's
/// lock, which a constructor that calls the library holds, so no thread may wait for another here.
static FIRST: AtomicPtr<Copy> = AtomicPtr::new(ptr::null_mut());

const UNKNOWN: usize = 0;
const HERE: usize = 1;
/// For each function, one of those two or its address in the first copy.
static ADDRESSES: [AtomicUsize; Runtime::ALL.len()] = [const { AtomicUsize::new(UNKNOWN) }; _];

#[inline(always)]
pub fn is_known_to_be_here(function: Runtime) -> bool {
    ADDRESSES[function as usize].load(Ordering::Relaxed) == HERE
}

/// The address of `function` in the copy that does the work, unless that is this one.
#[inline(always)]
pub fn elsewhere(function: Runtime) -> Result<Option<usize>> {
    match ADDRESSES[function as usize].load(Ordering::Relaxed) {
        HERE => Ok(None),
        UNKNOWN => resolve(function),
        address => Ok(Some(address)),
    }
}

#[cold]
fn resolve(function: Runtime) -> Result<Option<usize>> {
    let (mut address, symbol) = (HERE, function.symbol());
    if function != Runtime::AbiVersion
        && let Some(first) = other_first()?
    {
        // SAFETY: the first copy stays loaded.
        address = unsafe { (first.find)(symbol.as_ptr(), symbol.len()) };
    }
    if address == UNKNOWN {
        return Err(Error::new(ErrorKind::WrongVersion, Site::new("", ""), |_| {
            format!("the process's first copy of melior-acc's run-time library has no `{symbol}`")
        }));
    }
    ADDRESSES[function as usize].store(address, Ordering::Relaxed);
    Ok(Some(address).filter(|&address| address != HERE))
}

/// The first copy, if that is another than this one.
fn other_first() -> Result<Option<&'static Copy>> {
    if FIRST.load(Ordering::Acquire).is_null() {
        FIRST.store(ptr::from_ref(find_first()?).cast_mut(), Ordering::Release);
    }
    // SAFETY: the first copy stays loaded.
    Ok(Some(unsafe { &*FIRST.load(Ordering::Acquire) }).filter(|&first| !ptr::eq(first, &THIS)))
}

/// # Safety
/// `note` is the contents of a copy's note, in a file that stays loaded for `'c`.
unsafe fn copy_at<'c>(note: usize) -> &'c Copy {
    // SAFETY: the caller's promise.
    unsafe { &*(note.wrapping_add_signed(*(note as *const i32) as isize) as *const Copy) }
}

/// # Safety
/// `note` is the contents of a copy's note, in a file that is loaded.
pub unsafe fn version_at(note: usize) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { copy_at(note) }.version
}

fn find_first() -> Result<&'static Copy> {
    let objects = loader::objects(NOTE_NAME);
    if let Some(own) = objects.iter().find(|object| object.holds(&raw const THIS as usize)) {
        own.keep_loaded();
    }
    let is_kept = |object: &&Object| object.note.is_some() && object.keep_loaded();
    let Some(Object { note: Some(note), path, .. }) = objects.iter().find(is_kept) else {
        return Ok(&THIS);
    };
    // SAFETY: the note is as above, and its file now stays loaded.
    let first = unsafe { copy_at(*note) };
    if first.version != VERSION {
        return Err(version::mismatch_with(path, first.version));
    } else if !ptr::eq(first, &THIS) {
        // The first copy looks when it opens a device, which may have been long ago.
        version::check_process()?;
    }
    Ok(first)
}

/// Fails unless this copy has the process's devices. A [`Device`](crate::Device) cannot stand for one
/// of another copy, and compiled code would not see one of its own.
pub fn require_first() -> Result<()> {
    if other_first()?.is_none() {
        return Ok(());
    }
    Err(Error::new(ErrorKind::NoSuchDevice, Site::new("", ""), |_| {
        "the process's devices belong to a copy of the run-time library that was loaded earlier, \
         which only compiled code and OpenACC's routines can reach"
            .into()
    }))
}
