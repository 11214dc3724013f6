//! Orders a function's instructions so that lanes which have diverged meet again.
//!
//! The machine runs the lanes at the lowest rank. Ranks follow reverse postorder, with each loop
//! kept in one piece, so both arms of a branch come before their join, and a loop before its exits.
//! Lanes that repeat a loop wait at a rank after its body, for those that are still in the body.
//! The ranks change what a launch counts and how fast it runs, and never what a kernel may assume.

use crate::program::{Instruction, Operation, Pc};

/// Sorts after each position in a loop.
const LOOP_END: usize = usize::MAX;

/// `code` is one function, which starts at `entry`.
pub fn assign(code: &mut [Instruction], entry: Pc) {
    let blocks = basic_blocks(code, entry);
    let order = reverse_postorder(&blocks);
    let mut places = vec![];
    for (position, headers) in enclosing_loops(&blocks, &order).into_iter().enumerate() {
        if headers.last() == Some(&position) {
            places.push(([&headers[..], &[LOOP_END]].concat(), order[position]));
        }
        places.push(([&headers[..], &[position]].concat(), order[position]));
    }
    places.sort();
    let mut ranks = 1..;
    for (key, block) in places {
        let Block { start, end, .. } = blocks[block];
        if key.ends_with(&[LOOP_END]) {
            code[start].repeat_rank = ranks.next().expect("the range has no end");
            continue;
        }
        for (instruction, rank) in code[start..end].iter_mut().zip(&mut ranks) {
            (instruction.rank, instruction.repeat_rank) = (rank, rank);
        }
    }
}

struct Block {
    start: usize,
    end: usize,
    successors: Vec<usize>,
}

/// Where a jump may go, and whether the instruction never goes on to the next.
fn exits(instruction: &Instruction) -> Option<(&[Pc], bool)> {
    let targets = match &instruction.operation {
        Operation::Branch(target) => std::slice::from_ref(target),
        Operation::Switch(_, targets) => targets,
        Operation::Return | Operation::Exit => &[],
        _ => return None,
    };
    Some((targets, instruction.guard.is_none()))
}

fn basic_blocks(code: &[Instruction], entry: Pc) -> Vec<Block> {
    let local = |&target: &Pc| (target - entry) as usize;
    let mut starts = vec![0];
    for (index, instruction) in code.iter().enumerate() {
        if let Some((targets, _)) = exits(instruction) {
            starts.extend(targets.iter().map(local).chain([index + 1]));
        }
    }
    starts.sort_unstable();
    starts.dedup();
    let block = |(&start, &end): (&usize, &usize)| {
        let (targets, always_leaves) = exits(&code[end - 1]).unwrap_or_default();
        let successors = targets.iter().map(local).chain((!always_leaves).then_some(end));
        let successors = successors.map(|pc| starts.partition_point(|&start| start < pc)).collect();
        Block { start, end, successors }
    };
    starts.iter().zip(&starts[1..]).map(block).collect()
}

fn reverse_postorder(blocks: &[Block]) -> Vec<usize> {
    let (mut order, mut is_seen) = (vec![], vec![false; blocks.len()]);
    let mut path = vec![(0, blocks[0].successors.iter())];
    is_seen[0] = true;
    while let Some((block, successors)) = path.last_mut() {
        if let Some(&next) = successors.find(|&&next| !is_seen[next]) {
            is_seen[next] = true;
            path.push((next, blocks[next].successors.iter()));
        } else {
            order.push(*block);
            path.pop();
        }
    }
    order.reverse();
    order
}

/// For each position in `order`, the positions of the headers of its loops, outermost first.
fn enclosing_loops(blocks: &[Block], order: &[usize]) -> Vec<Vec<usize>> {
    let mut positions = vec![0; blocks.len()];
    order.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
    let mut predecessors = vec![vec![]; order.len()];
    for (position, &block) in order.iter().enumerate() {
        blocks[block]
            .successors
            .iter()
            .for_each(|&next| predecessors[positions[next]].push(position));
    }
    let mut headers = vec![vec![]; order.len()];
    for header in 0..order.len() {
        let mut pending = predecessors[header].clone();
        while let Some(member) = pending.pop() {
            if member >= header && headers[member].last() != Some(&header) {
                headers[member].push(header);
                pending.extend(&predecessors[member]);
            }
        }
    }
    headers
}
