//! The categories of memrefs.

use crate::support::*;

#[test]
fn a_memref_s_category_follows_its_rank_and_element() {
    let context = Context::new();
    let acc = set_up(&context);
    let rows = [
        (
            TypeCategory::SCALAR,
            &[
                "memref<i1>",
                "memref<index>",
                "memref<f16>",
                "memref<complex<f32>>",
                "memref<f32, 3>",
            ][..],
        ),
        (
            TypeCategory::ARRAY,
            &["memref<1xf32>", "memref<0xf32>", "memref<?x4xi8, strided<[?, 2]>>"],
        ),
        (
            TypeCategory::UNCATEGORIZED,
            &["memref<*xf32>", "memref<vector<4xf32>>", "memref<memref<f32>>", "!llvm.ptr"],
        ),
    ];
    for (category, types) in rows {
        for r#type in types {
            assert_eq!(
                acc.category(marked(&module_with(acc, r#type), "v")[0]).unwrap(),
                category,
                "{type}"
            );
        }
    }
}

#[test]
fn a_view_takes_its_base_s_category() {
    let context = Context::new();
    let acc = set_up(&context);
    let module = acc
        .parse(
            "func.func @f(%a: memref<8xf32>, %s: memref<f32>) {
              %element = memref.subview %a[2][1][1] {v} : memref<8xf32> to memref<f32, strided<[], offset: 2>>
              %cast = memref.cast %element {v} : memref<f32, strided<[], offset: 2>> to memref<f32, strided<[], offset: ?>>
              %scalar = memref.cast %s {v} : memref<f32> to memref<f32, strided<[], offset: ?>>
              return
            }",
        )
        .unwrap();
    let categories: Vec<String> = marked(&module, "v")
        .into_iter()
        .map(|value| acc.category(value).unwrap().to_string())
        .collect();
    assert_eq!(categories, ["array", "array", "scalar"]);
}

#[test]
fn the_bits_are_upstream_s() {
    let all = [
        TypeCategory::UNCATEGORIZED,
        TypeCategory::SCALAR,
        TypeCategory::ARRAY,
        TypeCategory::COMPOSITE,
        TypeCategory::NONSCALAR,
        TypeCategory::AGGREGATE,
    ];
    assert_eq!(all.map(|category| category.bits()), [0, 1, 2, 4, 8, 14]);
}
