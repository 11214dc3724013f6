//! The host's side of a kernel on any device: it packs the arguments, and calls the run-time library.

use super::{DeviceCode, Kernel};
use crate::{
    Acc, Error, Op, Result,
    abi::Runtime,
    codegen::{
        emit::{self, Llvm},
        host_module::HostModule,
    },
    ffi::llvm,
    ir::integer_width,
};
use melior::{dialect::llvm::r#type, ir::Type};
use rustc_hash::FxHashMap;

/// How a device's kernels are launched.
pub struct Convention {
    /// The library's function, which takes a site, the queue, the back end's description of the
    /// kernel, and the address and size of an [`ArgumentBlock`].
    pub launch: Runtime,
    /// How many `i64`s a kernel takes ahead of its own arguments. The first is the queue.
    pub leading: usize,
    /// What a message calls those.
    pub leading_meaning: &'static str,
}

impl Convention {
    pub fn check<'a>(&self, acc: Acc<'a>, kernel: &Kernel<'a>) -> Result<()> {
        let (types, result) = llvm::signature(kernel.function).expect("a kernel is a function");
        let words = types.iter().take_while(|&&r#type| integer_width(r#type) == Some(64)).count();
        let fault = if !emit::is_defined(kernel.function) {
            "have a body".into()
        } else if result != r#type::void(acc.context()) {
            "have no result".into()
        } else if words < self.leading {
            format!("take {}, first", self.leading_meaning)
        } else {
            return Ok(());
        };
        let message = format!("the kernel `{}` must {fault}", kernel.name);
        Err(Error::unsupported(message).at(kernel.function.location()))
    }
}

/// A kernel's arguments as one struct, which the run-time library copies.
pub struct ArgumentBlock<'a> {
    types: Vec<Type<'a>>,
    /// The ABI passes some values, such as a wide complex number, as the address of a copy. The block
    /// holds the value, which has this type.
    by_value: Vec<Option<Type<'a>>>,
    record: Type<'a>,
}

impl<'a> ArgumentBlock<'a> {
    pub fn of(acc: Acc<'a>, kernel: &Kernel<'a>) -> Self {
        let (types, _) = llvm::signature(kernel.function).expect("a kernel is a function");
        let by_value = Vec::from_iter(
            (0..types.len()).map(|index| emit::type_passed_by_value(kernel.function, index)),
        );
        let fields = by_value.iter().zip(&types).map(|(copied, &own)| copied.unwrap_or(own));
        let record = r#type::r#struct(acc.context(), &Vec::from_iter(fields), false);
        Self { types, by_value, record }
    }

    /// Defines the function `name`, which takes the block's address and calls `kernel`.
    pub fn define_entry(&self, top: Llvm<'a>, name: &str, kernel: &str) -> Result<Op<'a>> {
        let (entry, inside, block) = top.define(name, &[top.pointer()], top.void())?;
        let mut arguments = Vec::new();
        for (index, (&r#type, by_value)) in self.types.iter().zip(&self.by_value).enumerate() {
            let field = inside.member(block[0], self.record, index)?;
            arguments.push(if by_value.is_some() { field } else { inside.load(field, r#type)? });
        }
        // Inlined into a function that has no debug information, the kernel would lose its own.
        inside.call(kernel, &arguments).flag("no_inline", true).build()?;
        inside.r#return(&[]).map(|()| entry)
    }

    /// Defines the function `name`, which takes a site and the kernel's arguments, and launches it.
    /// The block lives in that function's frame, so a launch in a loop or on many threads is safe.
    fn define_launcher(
        &self,
        host: &mut HostModule<'a>,
        name: &str,
        launch: Runtime,
        description: &str,
    ) -> Result<()> {
        let top = host.top();
        let parameters = [&[top.pointer()], &self.types[..]].concat();
        let (_, inside, values) = top.define(name, &parameters, top.void())?;
        let (site, arguments) = (values[0], &values[1..]);
        let block = inside.alloca(self.record)?;
        for (index, (&argument, by_value)) in arguments.iter().zip(&self.by_value).enumerate() {
            let value = by_value.map_or(Ok(argument), |r#type| inside.load(argument, r#type))?;
            inside.store(value, inside.member(block, self.record, index)?)?;
        }
        let bytes = host.layout.size_of(self.record).expect("a struct has a size");
        let (description, bytes) =
            (inside.address_of(description)?, inside.integer(64, bytes as i64)?);
        host.call_runtime(inside, launch, &[site, arguments[0], description, block, bytes])?;
        inside.r#return(&[])
    }
}

/// The calls of each kernel in host code.
pub struct Launches<'a>(FxHashMap<String, Vec<Op<'a>>>);

impl<'a> Launches<'a> {
    pub fn find(host: &HostModule<'a>, code: &DeviceCode<'a>) -> Result<Self> {
        let names = code.kernels().iter().map(|kernel| (kernel.name.clone(), Vec::new()));
        let mut calls = FxHashMap::from_iter(names);
        for op in host.op.descendants() {
            let Some((_, name)) = emit::reference(op) else { continue };
            let Some(list) = calls.get_mut(&*name) else { continue };
            if op.name() != "llvm.call" {
                let message = format!("the kernel `{name}` can only be launched by a plain call");
                return Err(Error::unsupported(message).at(op.location()));
            }
            list.push(op);
        }
        Ok(Self(calls))
    }

    /// Makes each call of `kernel` give the global `description` to the library's function `launch`.
    pub fn redirect(
        &mut self,
        host: &mut HostModule<'a>,
        kernel: &Kernel<'a>,
        launch: Runtime,
        description: &str,
    ) -> Result<()> {
        let launcher = host.fresh_name(&format!("macc.launch.{}", kernel.name));
        ArgumentBlock::of(host.acc, kernel).define_launcher(
            host,
            &launcher,
            launch,
            description,
        )?;
        for call in self.0.remove(&kernel.name).unwrap_or_default() {
            let at = Llvm::before(host.acc, call);
            let arguments = [vec![host.site(at, "")?], call.operand_group(0)].concat();
            at.call(&launcher, &arguments).build()?;
            call.erase();
        }
        Ok(())
    }
}
