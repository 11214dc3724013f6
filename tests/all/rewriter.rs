//! A lowering can move and erase IR, and no misuse of that crashes or changes the module.

use crate::support::*;
use melior_acc::language::{Block, uses};

const SOURCE: &str = "func.func @f(%c: i1, %x: i64) -> i64 {
  %twice = arith.addi %x, %x : i64
  scf.execute_region { scf.yield }
  cf.br ^last(%twice : i64)
^last(%y: i64):
  return %y : i64
}";

/// The parts of `SOURCE`.
#[derive(Clone, Copy)]
struct Parts<'a> {
    function: Op<'a>,
    twice: Op<'a>,
    wrapper: Op<'a>,
    branch: Op<'a>,
    entry: Block<'a>,
    last: Block<'a>,
}

type Edit = for<'a> fn(&Rewriter<'a>, Parts<'a>) -> Result<()>;

struct OnFunction(Edit);

impl Lowering for OnFunction {
    fn rewrite_op<'a>(
        &self,
        rewriter: &Rewriter<'a>,
        op: Op<'a>,
    ) -> Result<Option<Vec<Value<'a>>>> {
        if let ("func.func", &[entry, last]) = (op.name(), &op.blocks_in(0)[..]) {
            let [twice, wrapper, branch] = Vec::from_iter(entry.ops()).try_into().unwrap();
            self.0(rewriter, Parts { function: op, twice, wrapper, branch, entry, last })?;
        }
        Ok(None)
    }
}

/// The module after `edit`. If that fails, the module must be as it was.
fn apply(edit: Edit) -> Result<String> {
    let context = Context::new();
    let acc = Acc::new(&context)?;
    let mut module = acc.parse(SOURCE)?;
    let before = text(&module);
    let result = acc.apply_lowering(&mut module, &OnFunction(edit));
    assert!(result.is_ok() || text(&module) == before);
    result.map(|()| text(&module))
}

#[test]
fn two_blocks_merge_and_what_was_erased_can_still_be_read() {
    let merged = apply(|rewriter, Parts { twice, wrapper, branch, entry, last, .. }| {
        let argument = last.arguments()[0];
        rewriter.replace_uses(argument, twice.result(0).unwrap())?;
        rewriter.erase(branch)?;
        rewriter.erase(wrapper)?;
        let end = rewriter.at_end_of(entry)?;
        last.ops().try_for_each(|op| rewriter.move_op(op, &end))?;
        rewriter.erase_block(last)?;
        assert_eq!((branch.name(), wrapper.descendants().len()), ("cf.br", 1));
        assert!(argument.r#type().is_integer() && uses(argument).is_empty());
        assert!(last.parent().is_none());
        Ok(())
    });
    let checks = "CHECK: [[SUM:%.*]] = arith.addi\nCHECK-NEXT: return [[SUM]]";
    file_check(&merged.unwrap(), checks);
}

#[test]
fn a_change_that_would_corrupt_the_module_is_refused() {
    let cases: [(Edit, &str); 9] = [
        (|rewriter, it| rewriter.erase(it.twice), "still used by `cf.br`"),
        (|rewriter, it| rewriter.erase(it.wrapper).and(rewriter.erase(it.wrapper)), "undone"),
        (|rewriter, it| rewriter.erase(it.function.parent().unwrap()), "not inside the module"),
        (|rewriter, it| rewriter.erase_block(it.last), "still in use"),
        (
            |rewriter, it| rewriter.erase_block(it.function.block().unwrap()),
            "not inside the module",
        ),
        (|rewriter, it| rewriter.move_block(it.entry, it.wrapper, 0), "into itself"),
        (|rewriter, it| rewriter.move_block(it.last, it.wrapper, 1), "no region 1"),
        (
            |rewriter, it| rewriter.move_op(it.function, &rewriter.at_end_of(it.last)?),
            "into itself",
        ),
        (
            |rewriter, it| {
                let inside = rewriter.at_start_of(it.wrapper.blocks_in(0)[0])?;
                rewriter.erase(it.wrapper)?;
                rewriter.move_op(it.twice, &inside)
            },
            "undone",
        ),
    ];
    for (edit, words) in cases {
        assert_fails(apply(edit), ErrorKind::InvalidArgument, words);
    }
}

#[test]
fn a_branch_that_is_left_without_its_target_fails_the_lowering() {
    let cases: [Edit; 3] = [
        |rewriter, it| rewriter.move_block(it.last, it.wrapper, 0),
        |rewriter, it| rewriter.move_block(it.last, it.wrapper, 0).and(rewriter.erase(it.wrapper)),
        |rewriter, it| {
            rewriter.move_op(it.branch, &rewriter.at_end_of(it.wrapper.blocks_in(0)[0])?)
        },
    ];
    for edit in cases {
        assert_fails(apply(edit), ErrorKind::Model, "a branch to another region");
    }
}

#[test]
fn a_move_that_leaves_invalid_ir_is_taken_back() {
    let result = apply(|rewriter, it| rewriter.move_op(it.twice, &rewriter.at_start_of(it.last)?));
    assert_fails(result, ErrorKind::InvalidIr, "does not verify");
}

#[test]
fn an_operation_that_is_erased_ahead_of_its_turn_gets_none() {
    struct EraseSource;
    impl Lowering for EraseSource {
        fn rewrite_op<'a>(
            &self,
            rewriter: &Rewriter<'a>,
            op: Op<'a>,
        ) -> Result<Option<Vec<Value<'a>>>> {
            assert_ne!(op.name(), "arith.addi");
            if op.name() == "cf.br" {
                let twice = Op::defining(op.operand(0).unwrap()).unwrap();
                rewriter.replace(twice, &[twice.operand(0).unwrap()])?;
            }
            Ok(None)
        }
    }
    let context = Context::new();
    let acc = Acc::new(&context).unwrap();
    let mut module = acc.parse(SOURCE).unwrap();
    acc.apply_lowering(&mut module, &EraseSource).unwrap();
    assert!(text(&module).contains("cf.br ^bb1(%arg1"), "{}", text(&module));
}
