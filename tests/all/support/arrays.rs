//! One array, stored in each of the ways that the models know.

use super::*;
use melior::ir::attribute::DenseI64ArrayAttribute;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    Static,
    Dynamic,
    /// Every other element of a buffer, from an offset, with all of that in the type.
    Strided,
    /// The same, with none of it in the type.
    DynamicallyStrided,
    Reversed,
    InMemorySpace,
    /// A variable of `firlike` or of `fir`.
    Fortran(&'static str, Holder),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holder {
    Static,
    ExplicitShape,
    /// Every other element of a buffer.
    AssumedShape,
    Allocatable,
    Pointer,
}

impl Storage {
    pub const MEMREFS: [Self; 6] = [
        Self::Static,
        Self::Dynamic,
        Self::Strided,
        Self::DynamicallyStrided,
        Self::Reversed,
        Self::InMemorySpace,
    ];

    pub fn all_of(dialect: &'static str) -> [Self; 5] {
        [
            Holder::Static,
            Holder::ExplicitShape,
            Holder::AssumedShape,
            Holder::Allocatable,
            Holder::Pointer,
        ]
        .map(|holder| Self::Fortran(dialect, holder))
    }

    /// All that the JIT can run.
    pub fn all() -> Vec<Self> {
        Self::MEMREFS
            .into_iter()
            .chain(Self::all_of("firlike").into_iter().filter(|_| cfg!(feature = "firlike")))
            .collect()
    }
}

/// Extents and indices are innermost first, and indices count from zero.
#[derive(Clone)]
pub struct Array<'a> {
    pub value: Value<'a>,
    pub extents: Vec<i64>,
    storage: Storage,
    element: Type<'a>,
    shape: Option<Value<'a>>,
    declared_extents: Vec<Value<'a>>,
    heap: Option<Value<'a>>,
}

/// The subscript of the first element of a Fortran array, in every dimension.
const LOWER_BOUND: i64 = -2;

fn indices<'a>(
    builder: &Builder<'a>,
    values: impl IntoIterator<Item = i64>,
) -> Result<Vec<Value<'a>>> {
    values.into_iter().map(|value| builder.index(value)).collect()
}

/// The strides of every other element of a buffer, and the buffer's length.
fn spread(extents: &[i64]) -> (Vec<i64>, i64) {
    let (mut strides, mut length) = (Vec::new(), 1);
    for extent in extents {
        strides.push(2 * length);
        length *= 2 * extent.max(&1);
    }
    (strides, length)
}

impl<'a> Array<'a> {
    pub fn new(
        builder: &Builder<'a>,
        storage: Storage,
        element: Type<'a>,
        extents: &[i64],
    ) -> Result<Self> {
        let placeholder = builder.index(0)?;
        let declared_extents = indices(builder, extents.iter().copied())?;
        let mut array = Self {
            value: placeholder,
            extents: extents.to_vec(),
            storage,
            element,
            shape: None,
            declared_extents,
            heap: None,
        };
        array.value = match storage {
            Storage::Fortran(dialect, holder) => array.new_fortran(builder, dialect, holder)?,
            _ => array.new_memref(builder)?,
        };
        Ok(array)
    }

    fn new_memref(&self, builder: &Builder<'a>) -> Result<Value<'a>> {
        let (acc, element) = (builder.acc(), self.element);
        let sizes: Vec<i64> = self.extents.iter().rev().copied().collect();
        let is_dynamic = matches!(self.storage, Storage::Dynamic | Storage::DynamicallyStrided);
        let spell = |value: &i64| if is_dynamic { "?".into() } else { value.to_string() };
        let shape: String = sizes.iter().map(|size| spell(size) + "x").collect();
        let dynamic =
            |values: &[i64]| indices(builder, values.iter().copied().filter(|_| is_dynamic));
        let alloca = |r#type: String, sizes: &[Value<'a>]| builder.alloca(ty(acc, &r#type), sizes);
        let (mut strides, length) = spread(&self.extents);
        strides.reverse();
        let offset = match self.storage {
            Storage::Static | Storage::Dynamic => {
                return alloca(format!("memref<{shape}{element}>"), &dynamic(&sizes)?);
            }
            Storage::InMemorySpace => return alloca(format!("memref<{shape}{element}, 1>"), &[]),
            Storage::Reversed => {
                strides.iter_mut().for_each(|stride| *stride = -*stride);
                length
            }
            _ => 3,
        };
        let fixed = |values: &[i64]| {
            DenseI64ArrayAttribute::new(
                builder.context(),
                &values
                    .iter()
                    .map(|&value| if is_dynamic { i64::MIN } else { value })
                    .collect::<Vec<_>>(),
            )
        };
        let layout = format!(
            "strided<[{}], offset: {}>",
            strides.iter().map(spell).collect::<Vec<_>>().join(", "),
            spell(&offset)
        );
        let buffer = alloca(format!("memref<{}x{element}>", length + 4), &[])?;
        builder
            .op("memref.reinterpret_cast")
            .operand_groups(&[
                &[buffer],
                &dynamic(&[offset])?,
                &dynamic(&sizes)?,
                &dynamic(&strides)?,
            ])
            .attribute("static_offsets", fixed(&[offset]))
            .attribute("static_sizes", fixed(&sizes))
            .attribute("static_strides", fixed(&strides))
            .value(ty(acc, &format!("memref<{shape}{element}, {layout}>")))
    }

    fn new_fortran(
        &mut self,
        builder: &Builder<'a>,
        dialect: &str,
        holder: Holder,
    ) -> Result<Value<'a>> {
        let (acc, element, rank, is_fir) =
            (builder.acc(), self.element, self.extents.len(), dialect == "fir");
        let wrap = |name: &str, inner: Type<'a>| ty(acc, &format!("!{dialect}.{name}<{inner}>"));
        let array_of = |extents: Vec<i64>| match (rank, is_fir) {
            (0, _) => element,
            (_, true) => ty(
                acc,
                &format!(
                    "!fir.array<{}{element}>",
                    extents
                        .iter()
                        .map(|extent| format!("{extent}x").replace("-1", "?"))
                        .collect::<String>()
                ),
            ),
            (_, false) => ty(acc, &format!("!firlike.array<{element}, {extents:?}>")),
        };
        let op = |name: &str, operands: &[Value<'a>], result| {
            builder.op(&format!("{dialect}.{name}")).operands(operands).value(result)
        };
        let allocate = |name: &str, kind: &str, data: Type<'a>| match is_fir {
            true => builder
                .op(&format!("fir.{name}"))
                .operand_groups(&[&[], &[]])
                .type_attribute("in_type", data)
                .value(wrap(kind, data)),
            false => op(name, &[], wrap(kind, data)),
        };
        let lower = builder.index(LOWER_BOUND)?;
        let shape_of = |extents: &[Value<'a>]| {
            let pairs: Vec<Value> = extents.iter().flat_map(|&extent| [lower, extent]).collect();
            let r#type = || {
                ty(
                    acc,
                    &format!(
                        "!{dialect}.{}<{rank}>",
                        if is_fir { "shapeshift" } else { "shape_shift" }
                    ),
                )
            };
            (rank > 0).then(|| op("shape_shift", &pairs, r#type())).transpose()
        };
        let embox = |address, shape: Option<Value<'a>>, third: &[Value<'a>], r#type| {
            let groups = [&[address], shape.as_slice(), third, &[], &[]];
            builder
                .op(&format!("{dialect}.embox"))
                .operand_groups(&groups[..if is_fir { 5 } else { 3 }])
                .value(r#type)
        };
        let (fixed, open, shape) = (
            array_of(self.extents.clone()),
            array_of(vec![-1; rank]),
            shape_of(&self.declared_extents)?,
        );

        let variable = match holder {
            Holder::Static | Holder::ExplicitShape => {
                self.shape = shape;
                op(
                    "convert",
                    &[allocate("alloca", "ref", fixed)?],
                    wrap("ref", if holder == Holder::Static { fixed } else { open }),
                )?
            }
            Holder::AssumedShape => {
                let doubled: Vec<i64> = self.extents.iter().map(|extent| 2 * extent).collect();
                let buffer = allocate("alloca", "ref", array_of(doubled.clone()))?;
                if is_fir && rank > 0 {
                    let triples = indices(
                        builder,
                        doubled
                            .iter()
                            .flat_map(|extent| [LOWER_BOUND, LOWER_BOUND + extent - 1, 2]),
                    )?;
                    let slice = builder
                        .op("fir.slice")
                        .operand_groups(&[&triples, &[], &[]])
                        .value(ty(acc, &format!("!fir.slice<{rank}>")))?;
                    let sliced = embox(
                        buffer,
                        shape_of(&indices(builder, doubled)?)?,
                        &[slice],
                        wrap("box", open),
                    )?;
                    let shift =
                        op("shift", &vec![lower; rank], ty(acc, &format!("!fir.shift<{rank}>")))?;
                    builder
                        .op("fir.rebox")
                        .operand_groups(&[&[sliced], &[shift], &[]])
                        .value(wrap("box", open))?
                } else {
                    embox(
                        buffer,
                        shape,
                        &indices(builder, spread(&self.extents).0)?,
                        wrap("box", open),
                    )?
                }
            }
            Holder::Allocatable | Holder::Pointer => {
                let address = wrap(if holder == Holder::Pointer { "ptr" } else { "heap" }, open);
                let heap = *self.heap.insert(allocate("allocmem", "heap", fixed)?);
                let descriptor =
                    embox(op("convert", &[heap], address)?, shape, &[], wrap("box", address))?;
                let slot = allocate("alloca", "ref", descriptor.r#type())?;
                builder.set(slot, descriptor).map(|()| slot)?
            }
        };
        let declare = format!("{dialect}.declare");
        match is_fir {
            true => builder
                .op(&declare)
                .operand_groups(&[&[variable], self.shape.as_slice(), &[], &[], &[]])
                .text("uniq_name", "a"),
            false => builder
                .op(&declare)
                .operands(&[variable])
                .operands(self.shape.as_slice())
                .text("name", "a"),
        }
        .value(variable.r#type())
    }

    /// The whole array, or a section given by inclusive ranges.
    pub fn variable(
        &self,
        builder: &Builder<'a>,
        section: Option<&[(i64, i64)]>,
    ) -> Result<Variable<'a>> {
        let bound = |(dimension, &(first, last)): (usize, &(i64, i64))| {
            let (lower, upper) = (builder.index(first)?, builder.index(last)?);
            builder.bounds(match self.storage {
                Storage::Fortran(_, Holder::ExplicitShape) => {
                    Bounds::inclusive(lower, upper).array_extent(self.declared_extents[dimension])
                }
                _ if dimension % 2 == 0 => Bounds::inclusive(lower, upper),
                _ => Bounds::counted(lower, builder.index(last - first + 1)?),
            })
        };
        Ok(Variable::new(self.value).name("a").bounds(
            &section
                .unwrap_or_default()
                .iter()
                .enumerate()
                .map(bound)
                .collect::<Result<Vec<_>>>()?,
        ))
    }

    fn address(
        &self,
        builder: &Builder<'a>,
        dialect: &str,
        holder: Holder,
        at: &[i64],
    ) -> Result<Value<'a>> {
        let base = if matches!(holder, Holder::Allocatable | Holder::Pointer) {
            builder.get(self.value)?
        } else {
            self.value
        };
        let address_of =
            |kind: &str| ty(builder.acc(), &format!("!{dialect}.{kind}<{}>", self.element));
        let box_addr = |kind: &str| {
            builder.op(&format!("{dialect}.box_addr")).operands(&[base]).value(address_of(kind))
        };
        let subscripts = indices(builder, at.iter().map(|index| index + LOWER_BOUND))?;
        match (at, holder, dialect) {
            ([], Holder::Static | Holder::ExplicitShape, _) => Ok(base),
            ([], Holder::AssumedShape, _) => box_addr("ref"),
            ([], Holder::Allocatable, _) => box_addr("heap"),
            ([], Holder::Pointer, _) => box_addr("ptr"),
            (_, _, "firlike") => builder
                .op("firlike.element")
                .operand_groups(&[&[base], self.shape.as_slice(), &subscripts])
                .value(address_of("ref")),
            _ => {
                // Unlike `firlike.element`, `fir.array_coor` does not read a box's lower bounds.
                let lower_bound = |dimension| {
                    builder
                        .op("fir.box_dims")
                        .operands(&[base, builder.index(dimension)?])
                        .results(&[builder.index_type(); 3])
                        .build()
                        .map(|op| op.result(0).unwrap())
                };
                let shift = || {
                    let bounds =
                        (0..at.len() as i64).map(lower_bound).collect::<Result<Vec<_>>>()?;
                    builder
                        .op("fir.shift")
                        .operands(&bounds)
                        .value(ty(builder.acc(), &format!("!fir.shift<{}>", at.len())))
                };
                let shape = self.shape.map_or_else(shift, Ok)?;
                builder
                    .op("fir.array_coor")
                    .operand_groups(&[&[base], &[shape], &[], &subscripts, &[]])
                    .value(address_of("ref"))
            }
        }
    }

    pub fn load(&self, builder: &Builder<'a>, at: &[i64]) -> Result<Value<'a>> {
        match self.storage {
            Storage::Fortran(dialect, holder) => {
                builder.get(self.address(builder, dialect, holder, at)?)
            }
            _ => builder.load(self.value, &indices(builder, at.iter().rev().copied())?),
        }
    }

    pub fn store(&self, builder: &Builder<'a>, at: &[i64], value: Value<'a>) -> Result<()> {
        match self.storage {
            Storage::Fortran(dialect, holder) => {
                builder.set(self.address(builder, dialect, holder, at)?, value)
            }
            _ => builder.store(value, self.value, &indices(builder, at.iter().rev().copied())?),
        }
    }

    /// Records every element, and frees the array.
    pub fn finish(self, builder: &Builder<'a>) -> Result<()> {
        elements(&whole(&self.extents))
            .iter()
            .try_for_each(|at| builder.record(self.load(builder, at)?))?;
        self.heap.map_or(Ok(()), |heap| {
            builder.acc().pointer_like(heap.r#type())?.free(builder, heap, heap)
        })
    }
}
