//! Models that stand on their fields' models, and values that are made of several variables.

use crate::support::*;
use melior::ir::attribute::DenseI64ArrayAttribute;
use melior_acc_runtime::{Device, DeviceType};

/// A `record` has a `StructModel`, a `wrapper` a `MappableModel` of its own, and a `zip` no model.
const DIALECT: &str = "
irdl.dialect @rec {
  irdl.type @record { %0 = irdl.any  irdl.parameters(fields: %0) }
  irdl.type @wrapper { %0 = irdl.any  irdl.parameters(fields: %0) }
  irdl.type @zip { %0 = irdl.any  irdl.parameters(fields: %0) }
  irdl.operation @pack {
    %0 = irdl.any  %1 = irdl.any  %2 = irdl.any
    irdl.operands(first: %0, second: optional %1)  irdl.results(whole: %2)
  }
  irdl.operation @field { %0 = irdl.any  %1 = irdl.any  irdl.operands(whole: %0)  irdl.results(field: %1) }
}";

fn field_types(r#type: Type<'_>) -> Vec<Type<'_>> {
    let [Parameter::List(list)] = &DynamicType::of(r#type).unwrap().parameters[..] else {
        panic!()
    };
    list.iter().map(|it| if let Parameter::Type(it) = it { *it } else { panic!() }).collect()
}

fn pack<'a>(builder: &Builder<'a>, name: &str, fields: &[Value<'a>]) -> Result<Value<'a>> {
    let types = fields.iter().map(|field| Parameter::Type(field.r#type())).collect();
    let r#type = builder.acc().dynamic_type("rec", name, &[Parameter::List(types)])?;
    Record.assemble(builder, r#type, fields)
}

fn field<'a>(builder: &Builder<'a>, whole: Value<'a>, index: usize) -> Result<Value<'a>> {
    let op = builder.op("rec.field").operands(&[whole]).number("index", index as i64);
    op.value(field_types(whole.r#type())[index])
}

struct Record;

impl StructModel for Record {
    fn fields<'a>(&self, builder: &Builder<'a>, whole: Value<'a>) -> Result<Vec<Variable<'a>>> {
        let named =
            |index| Ok(Variable::new(field(builder, whole, index)?).name(&format!("f{index}")));
        (0..field_types(whole.r#type()).len()).map(named).collect()
    }

    fn assemble<'a>(&self, at: &Builder<'a>, to: Type<'a>, of: &[Value<'a>]) -> Result<Value<'a>> {
        at.op("rec.pack").operands(of).value(to)
    }
}

/// Holds one variable, which takes all of each request.
struct Wrapper;

impl MappableModel for Wrapper {
    type Info = ();

    fn category<'a>(&self, _: Acc<'a>, _: Value<'a>) -> Result<TypeCategory> {
        Ok(TypeCategory::ARRAY)
    }

    fn private_init<'a>(
        &self,
        builder: &Builder<'a>,
        original: Value<'a>,
        request: &Privatization<'a>,
        _: &(),
    ) -> Result<Allocation<'a>> {
        let copy = request.init_field(builder, field(builder, original, 0)?)?;
        Ok(Allocation::of_fields(pack(builder, "wrapper", &[copy.value])?, &[copy]))
    }

    fn private_destroy<'a>(
        &self,
        builder: &Builder<'a>,
        private: Value<'a>,
        request: &Privatization<'a>,
        _: &(),
    ) -> Result<()> {
        request.destroy_field(builder, field(builder, private, 0)?)
    }

    fn copy<'a>(
        &self,
        builder: &Builder<'a>,
        from: Value<'a>,
        to: Value<'a>,
        request: &Privatization<'a>,
        _: &(),
    ) -> Result<()> {
        request.copy_field(builder, field(builder, from, 0)?, field(builder, to, 0)?)
    }

    fn combine<'a>(
        &self,
        builder: &Builder<'a>,
        into: Value<'a>,
        from: Value<'a>,
        request: &Privatization<'a>,
        _: &(),
    ) -> Result<()> {
        request.combine_field(builder, field(builder, into, 0)?, field(builder, from, 0)?)
    }
}

struct ToLlvm;

fn lowered<'a>(acc: Acc<'a>, r#type: Type<'a>) -> Type<'a> {
    match r#type.to_string().as_str() {
        "index" => ty(acc, "i64"),
        "memref<i64>" => ty(acc, "!llvm.struct<(ptr, ptr, i64)>"),
        "memref<?xi64>" => ty(acc, "!llvm.struct<(ptr, ptr, i64, array<1 x i64>, array<1 x i64>)>"),
        text if text.starts_with("!rec.") => {
            let fields = Vec::from_iter(field_types(r#type).into_iter().map(|it| lowered(acc, it)));
            melior::dialect::llvm::r#type::r#struct(acc.context(), &fields, false)
        }
        _ => r#type,
    }
}

impl Lowering for ToLlvm {
    fn lower_op<'a>(&self, builder: &Builder<'a>, op: Op<'a>) -> Result<Option<Vec<Value<'a>>>> {
        let Some(name) = op.name().strip_prefix("rec.") else { return Ok(None) };
        let (acc, context) = (builder.acc(), builder.context());
        let r#type = lowered(acc, op.result(0).unwrap().r#type());
        let mut operands =
            op.operands().map(|it| builder.reinterpret(it, lowered(acc, it.r#type())));
        let at = |name, index, operands: &[Value<'a>]| {
            let position = DenseI64ArrayAttribute::new(context, &[index]);
            builder.op(name).attribute("position", position).operands(operands).value(r#type)
        };
        Ok(Some(vec![if name == "field" {
            at("llvm.extractvalue", op.number("index").unwrap(), &[operands.next().unwrap()?])?
        } else {
            let insert =
                |whole, (index, it): (_, Result<_>)| at("llvm.insertvalue", index, &[whole, it?]);
            (0..).zip(operands).try_fold(builder.op("llvm.mlir.zero").value(r#type)?, insert)?
        }]))
    }

    fn lower_type<'a>(&self, acc: Acc<'a>, r#type: Type<'a>) -> Result<Option<Type<'a>>> {
        Ok(DynamicType::of(r#type).map(|_| lowered(acc, r#type)))
    }
}

fn load(context: &Context) -> Acc<'_> {
    let acc = Acc::new(context).unwrap();
    acc.load_irdl(DIALECT).unwrap();
    acc.attach_struct(ty(acc, "!rec.record<[]>"), Record).unwrap();
    acc.attach_mappable(ty(acc, "!rec.wrapper<[]>"), Wrapper).unwrap();
    acc.describe_op("rec.pack", OpModel::new().view_of_operands()).unwrap();
    acc.describe_op("rec.field", OpModel::new().part_of(0).effects(&[])).unwrap();
    acc
}

/// Hides from the analysis what a value was made of.
fn opaque<'a>(builder: &Builder<'a>, value: Value<'a>) -> Result<Value<'a>> {
    builder.select(builder.integer(builder.integer_type(1), 1)?, value, value)
}

const LENGTH: usize = 5;

/// Two arrays that start as 1 to 5 and 10 to 50, and a number that starts as 100.
type Data<'a> = [Value<'a>; 3];
type Outcome = ([i64; LENGTH], [i64; LENGTH], i64);
const START: Outcome = ([1, 2, 3, 4, 5], [10, 20, 30, 40, 50], 100);

fn module_of<'c>(
    acc: Acc<'c>,
    body: impl for<'a> FnOnce(&Builder<'a>, Data<'a>) -> Result<()>,
) -> Module<'c> {
    let location = Location::new(acc.context(), "test", 1, 1);
    let module = Module::new(location);
    let top = acc.module_builder(&module, location).unwrap();
    let types = ["memref<?xi64>", "memref<?xi64>", "memref<i64>"].map(|text| ty(acc, text));
    let function = top.function("f", &types, |builder, data| {
        body(builder, data.try_into().unwrap()).map(|()| vec![])
    });
    top.export(function.unwrap()).unwrap();
    module
}

/// What the data becomes on threads, on `check` and on `opencl`.
#[track_caller]
fn outcomes(body: impl for<'a> FnOnce(&Builder<'a>, Data<'a>) -> Result<()>) -> [Outcome; 3] {
    let context = Context::new();
    let acc = load(&context);
    let mut module = module_of(acc, body);
    let options = DeviceOptions::new().host(HostOptions::new().threads(true));
    let options = options.device(DeviceTarget::Check).device(DeviceTarget::OpenCl);
    acc.lower_to_device(&mut module, &options).unwrap();
    acc.apply_lowering(&mut module, &ToLlvm).unwrap();
    let program = acc.compile(&mut module, &JitOptions::new().optimization_level(2)).unwrap();
    [DeviceType::Host, DeviceType::Check, DeviceType::OpenCl].map(|device| {
        let mut data = START;
        Device::select(device).unwrap();
        // SAFETY: no test goes past `LENGTH`.
        unsafe { program.call::<()>("f", (&mut data.0, &mut data.1, &mut data.2)) }.unwrap();
        data
    })
}

#[track_caller]
fn refusal(words: &str, body: impl for<'a> FnOnce(&Builder<'a>, Data<'a>) -> Result<()>) {
    let context = Context::new();
    let acc = load(&context);
    let mut module = module_of(acc, body);
    let before = text(&module);
    let options = DeviceOptions::new().device(DeviceTarget::Check);
    let error = acc.lower_to_device(&mut module, &options).unwrap_err();
    assert!(error.message().contains(words) && error.location().is_some(), "{error}");
    assert_eq!(text(&module), before);
}

fn each<'a>(
    builder: &Builder<'a>,
    body: impl FnOnce(&Builder<'a>, &[Value<'a>]) -> Result<()>,
) -> Result<()> {
    let range = builder.index(0)?..builder.index(LENGTH as i64)?;
    builder.loop_over([range]).gang().build(body).map(drop)
}

fn add_to<'a>(at: &Builder<'a>, array: Value<'a>, i: &[Value<'a>], term: Value<'a>) -> Result<()> {
    at.store(at.add(at.load(array, i)?, term)?, array, i)
}

#[test]
fn a_data_clause_copies_each_field() {
    // { { a, 7 }, b }, of which `b` is only copied in.
    let outcomes = outcomes(|builder, [a, b, _]| {
        let inner = opaque(builder, pack(builder, "record", &[a, builder.i64(7)?])?)?;
        let whole = opaque(builder, pack(builder, "record", &[inner, b])?)?;
        builder.enter_data().data(DataClause::CopyIn, whole).build()?;
        builder.parallel().data(DataClause::Present, whole).build(|builder| {
            each(builder, |builder, i| {
                let (inner, b) =
                    (field(builder, opaque(builder, whole)?, 0)?, field(builder, whole, 1)?);
                let term = builder.add(builder.load(b, i)?, field(builder, inner, 1)?)?;
                add_to(builder, field(builder, inner, 0)?, i, term)?;
                builder.store(builder.i64(0)?, b, i)
            })
        })?;
        builder.update().data(DataClause::UpdateHost, inner).build()?;
        builder.exit_data().data(DataClause::Delete, whole).build().map(drop)
    });
    let a = [18, 29, 40, 51, 62];
    assert_eq!(outcomes, [(a, [0; LENGTH], 100), (a, START.1, 100), (a, START.1, 100)]);
}

#[test]
fn declare_and_host_data_take_a_struct() {
    let outcomes = outcomes(|builder, [a, b, number]| {
        let whole = opaque(builder, pack(builder, "record", &[a, b])?)?;
        builder.declare().data(DataClause::CopyIn, whole).build(|builder| {
            builder.parallel().default_present().build(|builder| {
                each(builder, |at, i| at.store(at.i64(0)?, field(at, whole, 1)?, i))
            })?;
            builder.host_data().data(DataClause::UseDevice, whole).build(|builder| {
                let address = |array| {
                    let op = builder.op("memref.extract_aligned_pointer_as_index");
                    op.operands(&[array]).value(builder.index_type())
                };
                let moved = address(field(builder, opaque(builder, whole)?, 1)?)?;
                let differs = builder.compare(moved, Comparison::NotEqual, address(b)?)?;
                builder.set(number, builder.select(differs, builder.i64(1)?, builder.i64(0)?)?)
            })
        })?;
        Ok(())
    });
    let on_device = (START.0, START.1, 1);
    assert_eq!(outcomes, [(START.0, [0; LENGTH], 0), on_device, on_device]);
}

#[test]
fn a_struct_with_no_clause_is_copied_with_its_scalars() {
    let outcomes = outcomes(|builder, [a, b, number]| {
        let whole = pack(builder, "record", &[a, number])?;
        builder
            .serial()
            .build(|builder| builder.increase(field(builder, whole, 1)?, builder.i64(1)?))?;
        let selected = field(builder, whole, 1)?;
        builder.serial().build(|builder| builder.increase(selected, builder.i64(2)?))?;
        // A field's own clause holds, and the other field is copied.
        let both = opaque(builder, pack(builder, "record", &[a, b])?)?;
        builder.parallel().data(DataClause::CopyIn, field(builder, both, 0)?).build(|builder| {
            each(builder, |builder, i| {
                (0..2).try_for_each(|at| {
                    add_to(builder, field(builder, both, at)?, i, builder.i64(1)?)
                })
            })
        })?;
        Ok(())
    });
    let on_device = (START.0, [11, 21, 31, 41, 51], 103);
    assert_eq!(outcomes, [([2, 3, 4, 5, 6], on_device.1, 103), on_device, on_device]);
}

#[test]
fn a_struct_is_reduced_and_made_private_field_by_field() {
    let outcomes = outcomes(|builder, [a, b, number]| {
        let sums = opaque(builder, pack(builder, "record", &[a, number])?)?;
        let zero = [builder.index(0)?];
        let construct = builder.parallel().num_gangs(builder.index(3)?);
        construct.reduction(sums, ReductionOperator::Add).build(|builder| {
            each(builder, |builder, i| {
                builder.increase(field(builder, sums, 1)?, builder.i64(1)?)?;
                add_to(
                    builder,
                    field(builder, opaque(builder, sums)?, 0)?,
                    &zero,
                    builder.load(b, i)?,
                )
            })
        })?;
        // The variable that a field was made of is private too.
        let scratch = pack(builder, "record", &[pack(builder, "record", &[b])?, b])?;
        let selected = field(builder, field(builder, scratch, 0)?, 0)?;
        builder.serial().firstprivate(scratch).build(|builder| {
            add_to(builder, selected, &zero, builder.i64(1)?)?;
            add_to(builder, b, &zero, builder.i64(2)?)?;
            builder.store(
                builder.load(field(builder, scratch, 1)?, &zero)?,
                a,
                &[builder.index(1)?],
            )
        })?;
        Ok(())
    });
    assert_eq!(outcomes, [([151, 13, 3, 4, 5], START.1, 105); 3]);
}

#[test]
fn a_loop_takes_a_struct_in_its_clauses() {
    let outcomes = outcomes(|builder, [a, b, number]| {
        let (count, held) = (builder.cell(0)?, [builder.cell(0)?, builder.cell(0)?]);
        let sums = opaque(builder, pack(builder, "record", &[number, count])?)?;
        let scratch = opaque(builder, pack(builder, "record", &held)?)?;
        let range = builder.index(0)?..builder.index(LENGTH as i64)?;
        builder.parallel().build(|builder| {
            let r#loop = builder.loop_over([range]).gang().private(scratch);
            r#loop.reduction(sums, ReductionOperator::Add).build(|at, i| {
                at.set(field(at, scratch, 1)?, at.load(b, i)?)?;
                at.increase(field(at, sums, 0)?, at.get(field(at, scratch, 1)?)?)?;
                at.increase(field(at, sums, 1)?, at.i64(1)?)
            })
        })?;
        builder.store(builder.get(count)?, a, &[builder.index(0)?])?;
        builder.store(builder.get(held[1])?, a, &[builder.index(1)?])
    });
    assert_eq!(outcomes, [([5, 0, 3, 4, 5], START.1, 250); 3]);
}

#[test]
fn the_bounds_of_a_field_go_into_the_clause() {
    /// Only the second and third elements of its array are its own.
    struct Window;
    impl StructModel for Window {
        fn fields<'a>(&self, at: &Builder<'a>, whole: Value<'a>) -> Result<Vec<Variable<'a>>> {
            Ok(vec![Variable::new(field(at, whole, 0)?).bounds(&[at.between(1, 2)?])])
        }

        fn assemble<'a>(
            &self,
            at: &Builder<'a>,
            to: Type<'a>,
            of: &[Value<'a>],
        ) -> Result<Value<'a>> {
            Record.assemble(at, to, of)
        }
    }
    let outcomes = outcomes(|builder, [a, b, _]| {
        builder.acc().attach_struct(ty(builder.acc(), "!rec.zip<[]>"), Window)?;
        let [first, second] = [pack(builder, "zip", &[a])?, pack(builder, "zip", &[b])?];
        let (whole, one) =
            (opaque(builder, pack(builder, "record", &[first])?)?, [builder.index(1)?]);
        let construct = builder.serial().data(DataClause::CopyOutZero, whole);
        construct.reduction(second, ReductionOperator::Mul).build(|at| {
            add_to(at, field(at, field(at, whole, 0)?, 0)?, &one, at.i64(7)?)?;
            add_to(at, field(at, second, 0)?, &one, at.i64(1)?)
        })?;
        Ok(())
    });
    let b = [10, 40, 30, 40, 50];
    let on_device = ([1, 7, 0, 4, 5], b, 100);
    assert_eq!(outcomes, [([1, 9, 3, 4, 5], b, 100), on_device, on_device]);
}

#[test]
fn a_view_of_two_variables_leads_to_their_copies() {
    let outcomes = outcomes(|builder, [a, b, number]| {
        for name in ["zip", "record"] {
            let both = pack(builder, name, &[a, pack(builder, name, &[number, b])?])?;
            let selected = field(builder, field(builder, both, 1)?, 0)?;
            builder.parallel().firstprivate(number).num_gangs(builder.index(2)?).build(
                |builder| {
                    builder.increase(selected, builder.i64(1)?)?;
                    each(builder, |at, i| add_to(at, field(at, both, 0)?, i, at.get(number)?))
                },
            )?;
        }
        Ok(())
    });
    assert_eq!(outcomes, [([203, 204, 205, 206, 207], START.1, 100); 3]);
}

#[test]
fn the_analysis_knows_what_a_view_is_made_of() {
    // A firstprivate whose original the region writes is copied once, ahead of the gangs.
    let schedule = |is_reached: bool| {
        let context = Context::new();
        let acc = load(&context);
        let mut module = module_of(acc, |builder, _| {
            let [x, y, z] = [builder.cell(0)?, builder.cell(0)?, builder.cell(0)?];
            let both = pack(builder, "zip", &[x, if is_reached { z } else { y }])?;
            let hidden = opaque(builder, both)?;
            let construct = builder.parallel().data(DataClause::Copy, x).firstprivate(z);
            construct.build(|builder| {
                each(builder, |at, _| at.set(field(at, hidden, 1)?, at.get(z)?))
            })?;
            Ok(())
        });
        let stages =
            ["prepare", "resolve", "schedule"].map(|it| format!("acc-{it}{{threads=true}}"));
        run_passes(&context, &mut module, &stages.join(",")).unwrap();
        text(&module)
    };
    assert!(schedule(true).contains("acc.isolated"), "{}", schedule(true));
    assert!(!schedule(false).contains("acc.isolated"), "{}", schedule(false));
}

#[test]
fn a_model_hands_its_request_to_a_field() {
    let context = Context::new();
    let acc = load(&context);
    let module = program(acc, |builder| {
        let (one, two) = ([builder.index(1)?], [builder.index(2)?]);
        let array = builder.alloca(ty(acc, "memref<?xi64>"), &[builder.index(3)?])?;
        builder.store(builder.i64(5)?, array, &one)?;
        builder.store(builder.i64(6)?, array, &two)?;
        let wrapper = opaque(builder, pack(builder, "wrapper", &[array])?)?;
        let section = Variable::new(wrapper).bounds(&[builder.between(1, 1)?]);
        builder.serial().reduction(section, ReductionOperator::Mul).build(|builder| {
            let copy = field(builder, wrapper, 0)?;
            add_to(builder, copy, &one, builder.i64(2)?)?;
            builder.store(builder.i64(0)?, copy, &two)
        })?;
        builder.record(builder.load(array, &one)?)?;
        builder.record(builder.load(array, &two)?)?;

        // One field's copy is on the heap and the other's on the stack.
        let record = opaque(builder, pack(builder, "record", &[array, builder.cell(8)?])?)?;
        let nest = opaque(builder, pack(builder, "wrapper", &[record])?)?;
        builder.serial().firstprivate(nest).build(|builder| {
            let record = field(builder, nest, 0)?;
            let (array, cell) = (field(builder, record, 0)?, field(builder, record, 1)?);
            add_to(builder, array, &one, builder.get(cell)?)?;
            builder.record(builder.load(array, &one)?)
        })?;
        builder.record(builder.load(array, &one)?)
    });
    acc.add_host_lowering(HostStage::After, ToLlvm);
    let run = run(acc, module, HostOptions::new());
    assert_eq!((run.values, run.allocations), (vec![15, 6, 23, 15], vec![24, 24]));
}

#[test]
fn what_has_no_one_meaning_is_refused() {
    refusal("a struct has no sections", |builder, [a, b, _]| {
        let whole = Variable::new(pack(builder, "record", &[a, b])?);
        let section = whole.bounds(&[builder.between(0, 1)?]);
        builder.serial().data(DataClause::Copy, section).build(|_| Ok(())).map(drop)
    });
    refusal("both by itself and as a field", |builder, [a, _, number]| {
        let whole = pack(builder, "record", &[a, number])?;
        builder.serial().build(|at| at.increase(field(at, whole, 1)?, at.get(number)?)).map(drop)
    });
    refusal("may reach the original", |builder, [_, _, number]| {
        let wrapper = pack(builder, "wrapper", &[number])?;
        builder.serial().private(wrapper).build(|at| at.set(number, at.i64(1)?)).map(drop)
    });
    refusal("may reach the original", |builder, [_, _, number]| {
        let wrapper = pack(builder, "wrapper", &[number])?;
        let construct = builder.serial().data(DataClause::Copy, wrapper).private(number);
        construct.build(|at| at.set(field(at, wrapper, 0)?, at.i64(1)?)).map(drop)
    });
}

#[test]
fn a_struct_that_holds_itself_is_an_error() {
    /// Its only field is a struct of its own type, or is the very same value.
    struct Endless {
        is_same: bool,
    }
    impl StructModel for Endless {
        fn fields<'a>(&self, at: &Builder<'a>, whole: Value<'a>) -> Result<Vec<Variable<'a>>> {
            Ok(vec![if self.is_same { whole } else { opaque(at, whole)? }.into()])
        }

        fn assemble<'a>(
            &self,
            _: &Builder<'a>,
            _: Type<'a>,
            of: &[Value<'a>],
        ) -> Result<Value<'a>> {
            Ok(of[0])
        }
    }
    for is_same in [false, true] {
        let context = Context::new();
        let acc = load(&context);
        acc.attach_struct(ty(acc, "!rec.zip<[]>"), Endless { is_same }).unwrap();
        let mut module = module_of(acc, |builder, [a, ..]| {
            let whole = pack(builder, "zip", &[a])?;
            assert_fails(
                builder.serial().private(whole).build(|_| Ok(())),
                ErrorKind::LimitExceeded,
                "deep",
            );
            builder.serial().data(DataClause::Copy, whole).build(|_| Ok(())).map(drop)
        });
        assert_fails(
            acc.lower_to_host(&mut module, &HostOptions::new()),
            ErrorKind::LimitExceeded,
            "deep",
        );
    }
}
