//! The operations to try. `T` stands for the operands' type, and `BITS` for its width.

/// Lines that compute `%r`.
pub struct Case {
    pub text: String,
    /// The type of `%r`, or for a vector what stands in its brackets.
    pub result: String,
    is_exact: bool,
}

impl Case {
    pub fn exact(text: impl Into<String>, result: &str) -> Self {
        Self { text: text.into(), result: result.into(), is_exact: true }
    }

    /// A device's library may differ from the host's in the last bits, and in the sign of a zero.
    fn close(text: impl Into<String>, result: &str) -> Self {
        Self { is_exact: false, ..Self::exact(text, result) }
    }

    pub fn agrees(&self, r#type: &str, got: u64, wanted: u64) -> bool {
        let element = self.result.rsplit('x').next().unwrap().replace('T', r#type);
        let (tolerance, least) = match &*element {
            "f16" => (2e-3, 1e-7),
            "bf16" => (2e-2, 1e-38),
            "f32" => (1e-5, 1e-38),
            "f64" => (1e-13, 1e-300),
            _ => return got == wanted,
        };
        let (x, y) = (f64::from_bits(got), f64::from_bits(wanted));
        got == wanted
            || x.is_nan() && y.is_nan()
            || !self.is_exact && (x - y).abs() <= tolerance * x.abs().min(y.abs()) + least
    }
}

/// What the cases may use beside `%a`, `%b` and `%c`.
pub fn operands(r#type: &str) -> &'static str {
    const VECTORS: &str = "%u = vector.from_elements %a, %b, %c, %a : vector<4xT>
        %v = vector.from_elements %c, %a, %b, %b : vector<4xT>
        %odd = vector.from_elements %a, %b, %c : vector<3xT>
        %table = vector.shape_cast %u : vector<4xT> to vector<2x2xT>
        %other = vector.shape_cast %v : vector<4xT> to vector<2x2xT>
        %pair = vector.from_elements %b, %c : vector<2xT>
        %few = arith.remui %row, %c4 : index
        %one_or_none = arith.remui %row, %c2 : index
        %row_bits = arith.index_cast %row : index to i8
        %row_mask = llvm.bitcast %row_bits : i8 to vector<8xi1>
        %mask = vector.extract_strided_slice %row_mask {offsets = [0], sizes = [4], strides = [1]} : vector<8xi1> to vector<4xi1>
        %small = arith.index_cast %few : index to i32
        %places = arith.constant dense<[3, 0, 5, 1]> : vector<4xi32>\n";
    let own = match r#type.starts_with('i') {
        // A divisor is neither 0 nor -1, and a shift is by less than the width.
        true => {
            "%zero = arith.constant 0 : T
            %ones = arith.constant -1 : T
            %three = arith.constant 3 : i64
            %is_zero = arith.cmpi eq, %b, %zero : T
            %is_ones = arith.cmpi eq, %b, %ones : T
            %is_bad = arith.ori %is_zero, %is_ones : i1
            %width = arith.constant BITS : i64
            %wide_shift = arith.remui %bits_b, %width : i64
            %wide_divisor = arith.select %is_bad, %three, %bits_b : i64\n"
        }
        false => {
            "%zero = arith.constant 0.0 : T
            %limit = arith.constant 100.0 : T
            %size = math.absf %a : T
            %fits = arith.cmpf olt, %size, %limit : T
            %finite = arith.select %fits, %a, %zero : T
            %positive = math.absf %finite : T\n"
        }
    };
    let casts = match r#type {
        "i64" => {
            "%shift = arith.bitcast %wide_shift : i64 to T\n%divisor = arith.bitcast %wide_divisor : i64 to T\n"
        }
        _ if r#type.starts_with('i') => {
            "%shift = arith.trunci %wide_shift : i64 to T\n%divisor = arith.trunci %wide_divisor : i64 to T\n"
        }
        _ => "",
    };
    [VECTORS, own, casts].concat().leak()
}

/// One case for each of `names`, which takes the place of `OP`.
fn each(names: &str, text: &str, result: &str, make: fn(String, &str) -> Case) -> Vec<Case> {
    names.split_whitespace().map(|name| make(text.replace("OP", name), result)).collect()
}

fn exact(names: &str, text: &str, result: &str) -> Vec<Case> {
    each(names, text, result, Case::exact)
}

fn close(names: &str, text: &str, result: &str) -> Vec<Case> {
    each(names, text, result, Case::close)
}

pub fn integers(r#type: &str) -> Vec<Case> {
    const CHECKED: &str =
        "%both = \"llvm.intr.OP.with.overflow\"(%a, %b) : (T, T) -> !llvm.struct<(T, i1)>";
    let field =
        |index| format!("{CHECKED}\n%r = llvm.extractvalue %both[{index}] : !llvm.struct<(T, i1)>");
    let mut all = vec![
        exact(
            "addi subi muli andi ori xori maxsi maxui minsi minui",
            "%r = arith.OP %a, %b : T",
            "T",
        ),
        exact("shli shrsi shrui", "%r = arith.OP %a, %shift : T", "T"),
        exact("eq ne slt sle sgt sge ult ule ugt uge", "%r = arith.cmpi OP, %a, %b : T", "i1"),
        exact("-", "%r = arith.select %is_bad, %a, %c : T", "T"),
        exact("-", "%sum, %r = arith.addui_extended %a, %b : T, i1", "i1"),
        exact("sitofp uitofp", "%r = arith.OP %a : T to f32", "f32"),
        exact("sitofp uitofp", "%r = arith.OP %a : T to f64", "f64"),
        exact("sitofp uitofp", "%r = arith.OP %a : T to f16", "f16"),
        close("sitofp uitofp", "%r = arith.OP %a : T to bf16", "bf16"),
        exact(
            "index_cast index_castui",
            "%n = arith.OP %a : T to index\n%r = arith.index_cast %n : index to i64",
            "i64",
        ),
        exact("sadd uadd ssub usub smul umul", &field(0), "T"),
        exact("sadd uadd ssub usub smul umul", &field(1), "i1"),
        exact("sadd uadd ssub usub", "%r = llvm.intr.OP.sat(%a, %b) : (T, T) -> T", "T"),
        exact("scmp ucmp", "%r = llvm.intr.OP(%a, %b) : (T, T) -> i8", "i8"),
        exact("-", "%r = llvm.intr.expect %a, %zero : T", "T"),
        exact("-", "%r = \"llvm.intr.is.constant\"(%a) : (T) -> i1", "i1"),
        exact(
            "-",
            "%cells = memref.alloca() : memref<4xT>
             linalg.fill ins(%a : T) outs(%cells : memref<4xT>)
             memref.store %b, %cells[%few] : memref<4xT>
             %r = memref.load %cells[%one_or_none] : memref<4xT>",
            "T",
        ),
        exact(
            "-",
            "%table_of_four = memref.get_global @table : memref<4xT>\n%r = memref.load %table_of_four[%few] : memref<4xT>",
            "T",
        ),
    ];
    if r#type != "i1" {
        all.extend([
            exact("divsi divui remsi remui ceildivsi ceildivui floordivsi", "%r = arith.OP %a, %divisor : T", "T"),
            exact("mulsi mului", "%low, %high = arith.OP_extended %a, %b : T\n%r = vector.from_elements %low, %high : vector<2xT>", "2xT"),
            exact("mulsi mului", "%k = arith.constant -77 : T\n%low, %r = arith.OP_extended %a, %k : T", "T"),
            exact("absi ctlz cttz ctpop", "%r = math.OP %a : T", "T"),
            exact("-", "%r = math.ipowi %a, %shift : T", "T"),
            exact("sshl ushl", "%r = llvm.intr.OP.sat(%a, %shift) : (T, T) -> T", "T"),
            exact("fshl fshr", "%r = llvm.intr.OP(%a, %c, %b) : (T, T, T) -> T", "T"),
            exact(if r#type == "i8" { "bitreverse" } else { "bitreverse bswap" }, "%r = llvm.intr.OP(%a) : (T) -> T", "T"),
            exact("-", "%r = arith.trunci %a : T to i1", "i1"),
        ]);
    }
    all.into_iter().flatten().collect()
}

pub fn floats(r#type: &str) -> Vec<Case> {
    let all = [
        exact("addf subf mulf maximumf minimumf", "%r = arith.OP %a, %b : T", "T"),
        close("divf remf maxnumf minnumf", "%r = arith.OP %a, %b : T", "T"),
        exact(
            "arith.negf math.absf math.ceil math.floor math.round math.roundeven math.trunc",
            "%r = OP %a : T",
            "T",
        ),
        exact(
            "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno",
            "%r = arith.cmpf OP, %a, %b : T",
            "i1",
        ),
        exact("-", "%r = arith.select %fits, %b, %c : T", "T"),
        exact(
            "-",
            "%r = llvm.select %fits, %b, %zero {fastmathFlags = #llvm.fastmath<contract>} : i1, T",
            "T",
        ),
        exact(
            "-",
            "%r = arith.bitcast %finite : T to iBITS",
            &format!("i{}", r#type.trim_start_matches(['b', 'f'])),
        ),
        exact(
            "-",
            "%table_of_four = memref.get_global @table : memref<4xT>\n%r = memref.load %table_of_four[%few] : memref<4xT>",
            "T",
        ),
        exact("-", "%r = arith.fptosi %finite : T to i8", "i8"),
        exact("-", "%r = arith.fptoui %positive : T to i64", "i64"),
        close(
            "acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 log log10 log1p log2 rsqrt sin sinh sqrt tan tanh",
            "%r = math.OP %a : T",
            "T",
        ),
        close("atan2 powf", "%r = math.OP %a, %b : T", "T"),
        exact("-", "%r = math.copysign %a, %finite : T", "T"),
        close("-", "%r = math.fma %a, %b, %c : T", "T"),
        close("-", "%r = math.clampf %finite to [%zero, %limit] : T", "T"),
        close("-", "%r = math.fpowi %a, %small : T, i32", "T"),
        close("-", "%n = arith.extsi %small : i32 to i64\n%r = math.fpowi %a, %n : T, i64", "T"),
        close(
            "-",
            "%sin, %cos = math.sincos %a : T\n%r = vector.from_elements %sin, %cos : vector<2xT>",
            "2xT",
        ),
        exact("isfinite isinf isnan isnormal", "%r = math.OP %a : T", "i1"),
        close("exp10 rint nearbyint", "%r = llvm.intr.OP(%a) : (T) -> T", "T"),
        close("-", "%r = llvm.intr.fmuladd(%finite, %limit, %positive) : (T, T, T) -> T", "T"),
        exact("lround llround lrint llrint", "%r = llvm.intr.OP(%finite) : (T) -> i64", "i64"),
        exact("-", "%r = llvm.intr.ldexp(%a, %small) : (T, i32) -> T", "T"),
        exact(
            "-",
            "%both = llvm.intr.frexp(%a) : (T) -> !llvm.struct<(T, i32)>\n%r = llvm.extractvalue %both[0] : !llvm.struct<(T, i32)>",
            "T",
        ),
        exact(
            "-",
            "%both = llvm.intr.frexp(%finite) : (T) -> !llvm.struct<(T, i32)>\n%r = llvm.extractvalue %both[1] : !llvm.struct<(T, i32)>",
            "i32",
        ),
        exact("fptosi fptoui", "%r = llvm.call_intrinsic \"llvm.OP.sat\"(%a) : (T) -> i8", "i8"),
        exact("fptosi fptoui", "%r = llvm.call_intrinsic \"llvm.OP.sat\"(%a) : (T) -> i64", "i64"),
        close(
            "minimumnum maximumnum",
            "%r = llvm.call_intrinsic \"llvm.OP\"(%a, %b) : (T, T) -> T",
            "T",
        ),
        exact(
            "addf maximumf",
            "%cells = memref.alloc() : memref<2xT>
             vector.store %pair, %cells[%c0] : memref<2xT>, vector<2xT>
             %old = memref.atomic_rmw OP %a, %cells[%one_or_none] : (T, memref<2xT>) -> T
             %r = vector.load %cells[%c0] : memref<2xT>, vector<2xT>
             memref.dealloc %cells : memref<2xT>",
            "2xT",
        ),
    ];
    all.into_iter().flatten().collect()
}

pub fn vectors(r#type: &str) -> Vec<Case> {
    const CELLS: &str = "%cells = memref.alloc(%c6) : memref<?xT>
        %start = vector.shuffle %u, %pair [0, 1, 2, 3, 4, 5] : vector<4xT>, vector<2xT>
        vector.store %start, %cells[%c0] : memref<?xT>, vector<6xT>";
    const FREE: &str = "memref.dealloc %cells : memref<?xT>";
    const GRID: &str = "%grid = memref.alloc(%c2, %c2) : memref<?x?xT>
        vector.store %table, %grid[%c0, %c0] : memref<?x?xT>, vector<2x2xT>";
    let loads = |text: &str| Case::exact(format!("{CELLS}\n%r = {text}\n{FREE}"), "4xT");
    let stores = |text: &str| {
        Case::exact(
            format!(
                "{CELLS}\n{text}\n%r = vector.load %cells[%c0] : memref<?xT>, vector<6xT>\n{FREE}"
            ),
            "6xT",
        )
    };
    let one = |text: &str, result| Case::close(format!("%r = {text}"), result);
    let (kinds, elementwise) = match r#type.starts_with('i') {
        true => ("add mul minsi minui maxsi maxui and or xor", "arith.addi arith.muli arith.maxsi"),
        false => (
            "add mul minnumf maxnumf minimumf maximumf",
            "arith.addf arith.divf arith.minimumf math.atan2",
        ),
    };
    let mut all = vec![
        loads("vector.maskedload %cells[%c1], %mask, %v : memref<?xT>, vector<4xi1>, vector<4xT> into vector<4xT>"),
        loads("vector.expandload %cells[%c1], %mask, %v : memref<?xT>, vector<4xi1>, vector<4xT> into vector<4xT>"),
        loads("vector.gather %cells[%c0][%places], %mask, %v : memref<?xT>, vector<4xi32>, vector<4xi1>, vector<4xT> into vector<4xT>"),
        loads("vector.transfer_read %cells[%few], %c : memref<?xT>, vector<4xT>"),
        loads("vector.transfer_read %cells[%few], %c, %mask : memref<?xT>, vector<4xT>"),
        loads("vector.mask %mask { vector.transfer_read %cells[%few], %c : memref<?xT>, vector<4xT> } : vector<4xi1> -> vector<4xT>"),
        stores("vector.maskedstore %cells[%c1], %mask, %v : memref<?xT>, vector<4xi1>, vector<4xT>"),
        stores("vector.compressstore %cells[%c1], %mask, %v : memref<?xT>, vector<4xi1>, vector<4xT>"),
        stores("vector.scatter %cells[%c0][%places], %mask, %v : memref<?xT>, vector<4xi32>, vector<4xi1>, vector<4xT>"),
        stores("vector.transfer_write %v, %cells[%few] : vector<4xT>, memref<?xT>"),
        Case::exact(format!("{GRID}
            %keep = vector.create_mask %c2, %few : vector<2x3xi1>
            %r = vector.transfer_read %grid[%one_or_none, %c0], %c, %keep : memref<?x?xT>, vector<2x3xT>"), "2x3xT"),
        Case::exact(format!("{GRID}
            %r = vector.transfer_read %grid[%c0, %one_or_none], %c {{permutation_map = affine_map<(i, j) -> (j, i)>}} : memref<?x?xT>, vector<3x2xT>"), "3x2xT"),
        Case::exact(format!("{GRID}
            vector.transfer_write %other, %grid[%one_or_none, %c1] : vector<2x2xT>, memref<?x?xT>
            %r = vector.load %grid[%c0, %c0] : memref<?x?xT>, vector<2x2xT>"), "2x2xT"),
        Case::exact("%cells = memref.alloca() {alignment = 32} : memref<4xT>
            %whole = vector.type_cast %cells : memref<4xT> to memref<vector<4xT>>
            memref.store %u, %whole[] : memref<vector<4xT>>
            %r = memref.load %cells[%few] : memref<4xT>", "T"),
        Case::exact("%bytes = vector.bitcast %places : vector<4xi32> to vector<16xi8>
            %changed = vector.insert %row_bits, %bytes[%few] : i8 into vector<16xi8>
            %r = vector.bitcast %changed : vector<16xi8> to vector<2xi64>", "2xi64"),
        Case::exact("%r = llvm.bitcast %row_mask : vector<8xi1> to i8", "i8"),
        Case::exact("%steps = vector.step : vector<4xindex>\n%r = arith.index_cast %steps : vector<4xindex> to vector<4xi64>", "4xi64"),
        Case::exact("%r, %rest = vector.deinterleave %u : vector<4xT> -> vector<2xT>", "2xT"),
        Case::close("%r, %last = vector.scan <add>, %table, %pair {inclusive = true, reduction_dim = 1 : i64} : vector<2x2xT>, vector<2xT>", "2x2xT"),
        one("vector.broadcast %pair : vector<2xT> to vector<3x2xT>", "3x2xT"),
        one("vector.constant_mask [1, 2] : vector<2x3xi1>", "2x3xi1"),
        one("vector.create_mask %few : vector<5xi1>", "5xi1"),
        one("vector.extract %u[%few] : T from vector<4xT>", "T"),
        one("vector.extract %table[%one_or_none] : vector<2xT> from vector<2x2xT>", "2xT"),
        one("vector.insert %c, %u[%few] : T into vector<4xT>", "4xT"),
        one("vector.insert_strided_slice %pair, %u {offsets = [1], strides = [1]} : vector<2xT> into vector<4xT>", "4xT"),
        one("vector.interleave %u, %v : vector<4xT> -> vector<8xT>", "8xT"),
        one("vector.transpose %table, [1, 0] : vector<2x2xT> to vector<2x2xT>", "2x2xT"),
        one("vector.outerproduct %pair, %odd : vector<2xT>, vector<3xT>", "2x3xT"),
        one("vector.multi_reduction <add>, %table, %pair [0] : vector<2x2xT> to vector<2xT>", "2xT"),
        one("vector.mask %mask { vector.reduction <add>, %u : vector<4xT> into T } : vector<4xi1> -> T", "T"),
        one("arith.select %mask, %u, %v : vector<4xi1>, vector<4xT>", "4xT"),
        one("vector.contract {indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
             iterator_types = [\"parallel\", \"parallel\", \"reduction\"]} %table, %other, %table : vector<2x2xT>, vector<2x2xT> into vector<2x2xT>", "2x2xT"),
    ];
    all.extend(close(kinds, "%r = vector.reduction <OP>, %odd : vector<3xT> into T", "T"));
    all.extend(exact(
        "and or xor add maxui",
        "%r = vector.reduction <OP>, %mask : vector<4xi1> into i1",
        "i1",
    ));
    all.extend(close(elementwise, "%r = OP %table, %other : vector<2x2xT>", "2x2xT"));
    if !r#type.starts_with('i') {
        all.extend(close("exp erf", "%r = math.OP %odd : vector<3xT>", "3xT"));
        let text = "%w = vector.broadcast %positive : T to vector<4xT>\n%r = vector.fma %w, %w, %u : vector<4xT>";
        all.push(Case::close(text, "4xT"));
    }
    all
}
