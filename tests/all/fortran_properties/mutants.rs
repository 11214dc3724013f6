//! `check` must say nothing of a valid case, and must notice when one lacks a clause or a directive.

use super::{
    BATCH,
    case::{Case, FILES},
    case_at, outputs, project_of, setting,
};
use crate::support::*;
use std::collections::BTreeMap;

/// What a case printed on `check` if it came to its end, and what was reported about it.
type Outcome = (Option<String>, Vec<String>);

fn run_on_check(cases: &[Case], level: &str) -> Vec<Outcome> {
    let project = project_of(cases);
    project.build(&format!("-w {level} --acc-targets=check {}", FILES.join(" ")));
    let (mut outcomes, mut next) = (vec![Outcome::default(); cases.len()], 0);
    while next < cases.len() {
        let output = project.program("check").arg(next.to_string()).feed("");
        for printed in outputs(&String::from_utf8_lossy(&output.stdout)) {
            (outcomes[next].0, next) = (Some(printed), next + 1);
        }
        for report in String::from_utf8_lossy(&output.stderr).split("OpenACC ").skip(1) {
            let index = case_at(&project, report).unwrap_or(next.min(cases.len() - 1));
            outcomes[index].1.push(report.into());
        }
        next += usize::from(!output.status.success());
    }
    outcomes
}

/// A deleted need may be in code that this input never runs, or change nothing, as an update of
/// values that are the same does. So not all can be found. With `--nocapture` this prints the shares.
#[test]
fn check_finds_deleted_needs_and_nothing_else() {
    let first = setting("FORTRAN_SEED", 1);
    let all = (first..first + setting("FORTRAN_CASES", 20)).map(Case::new);
    let all = Vec::from_iter(all.filter(|case| !case.needs.is_empty()));
    let (mut shares, mut wrong) = (BTreeMap::<_, [usize; 2]>::new(), Vec::new());
    for (cases, level) in all.chunks(BATCH).zip(["-O2", "-O0"].into_iter().cycle()) {
        let need_of = |case: &Case| case.seed as usize % case.needs.len();
        let mutants = Vec::from_iter(cases.iter().map(|case| case.without(need_of(case))));
        let outcomes = run_on_check(cases, level).into_iter().zip(run_on_check(&mutants, level));
        for (case, ((right, alarms), (printed, reports))) in cases.iter().zip(outcomes) {
            let (seed, need) = (case.seed, &case.needs[need_of(case)]);
            wrong.extend(alarms.iter().map(|it| format!("{seed} at {level}: a false alarm: {it}")));
            if reports.is_empty() && printed != right {
                wrong.push(format!("{seed} at {level}: silently wrong without {need:?}"));
            } else if reports.is_empty() {
                println!("{seed}: nothing shows without {need:?}");
            }
            let [found, total] = shares.entry(need.kind).or_default();
            (*found, *total) = (*found + usize::from(!reports.is_empty()), *total + 1);
        }
    }
    println!("found and deleted: {shares:?}");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    let [found, total] = [0, 1].map(|it| shares.values().map(|share| share[it]).sum::<usize>());
    assert!(3 * found > total, "{shares:?}");
}
