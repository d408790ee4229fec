//! Makes each thread block run several work-groups, one in each *turn*.
//!
//! A GPU starts blocks at a fixed rate. A kernel with many short work-groups waits for that, and for
//! nothing else.

use super::statements::{Instruction, Module, Statement, statements};

const MOST_TURNS: usize = 8;
/// Enough blocks must remain to fill the GPU evenly.
const FEWEST_BLOCKS_PER_UNIT: usize = 64;
/// An H100's compute unit starts a block every 80 ns. A kernel that needs much longer for each gains
/// nothing from turns, and loses registers to the loop.
const SHORT_NANOSECONDS: u64 = 140;

/// How many turns suit a launch that took this long.
pub fn count(groups: [usize; 3], nanoseconds: u64, compute_units: usize) -> usize {
    let each_unit = groups.iter().product::<usize>() / compute_units;
    match nanoseconds < each_unit as u64 * SHORT_NANOSECONDS {
        true => (each_unit / FEWEST_BLOCKS_PER_UNIT).clamp(1, MOST_TURNS.min(groups[0])),
        false => 1,
    }
}

/// Whether a thread that has finished one work-group can safely go on to the next.
///
/// The hardware's barriers and shuffles do not wait for a thread that has returned, and kernels rely on
/// that. So every thread must meet each of them exactly once.
pub fn are_possible(module: &Module<'_>) -> bool {
    let body = &module.body;
    let mut jumps = Vec::new();
    for (at, statement) in body.iter().enumerate() {
        let Some(instruction) = statement.instruction() else {
            continue;
        };
        match instruction.operation() {
            "call" | "exit" | "brx" | "activemask" | "alloca" => return false,
            "ret" => jumps.push(at..=body.len()),
            "bra" => {
                let label = Statement::Label(instruction.operands.concat());
                let targets = (0..body.len()).filter(|&to| body[to] == label);
                jumps.extend(targets.map(|to| at.min(to)..=at.max(to)));
            }
            _ if instruction
                .operands
                .iter()
                .skip(1)
                .any(|it| is_other_grid_register(it)) =>
            {
                return false;
            }
            _ => {}
        }
    }
    body.iter().enumerate().all(|(at, statement)| {
        let collective = statement.instruction().filter(|it| is_collective(it));
        collective.is_none_or(|it| it.guard.is_empty() && !jumps.iter().any(|j| j.contains(&at)))
    })
}

/// The registers that would show the loop, and that [`add`] does not replace.
fn is_other_grid_register(operand: &str) -> bool {
    let is_plain = operand.starts_with("%ctaid.") || operand.starts_with("%nctaid.");
    !is_plain && (operand.contains("ctaid") || operand.contains("cluster"))
}

fn is_collective(instruction: &Instruction) -> bool {
    instruction.opcode.contains(".sync") || instruction.operation().contains("bar")
}

/// Adds the loop, for launches with `groups` work-groups along `x`.
///
/// A block takes neighbouring work-groups. So one that waits for an earlier work-group, as in a
/// single-pass scan, still waits only for a block that has started.
pub fn add(module: &mut Module<'_>, groups: u64, turns: usize) {
    let shares = |it: &Instruction| is_collective(it) || it.opcode.contains(".shared");
    let must_wait = module.instructions().any(shares) || module.surroundings_have(".shared");
    module.replace(|instruction| {
        let text = instruction.to_string();
        match instruction.operation() {
            "ret" => Some(format!("{} bra $turn_end;", instruction.guard)),
            _ => text.contains("ctaid.x").then(|| {
                (text.replace("%ctaid.x", "%group")).replace("%nctaid.x", &groups.to_string())
            }),
        }
    });
    let start = format!(
        ".reg .b32 %group, %end_group; .reg .pred %has_more; \
         mov.u32 %group, %ctaid.x; mul.lo.u32 %group, %group, {turns}; \
         add.u32 %end_group, %group, {turns}; min.u32 %end_group, %end_group, {groups}; \
         $turn: .pragma \"nounroll\";"
    );
    let waits = |it: &Statement| {
        it.instruction()
            .is_some_and(|it| it.operation() == "griddepcontrol")
    };
    let once = module.body.iter().take_while(|it| waits(it)).count();
    module.body.splice(once..once, statements(&start));
    // The next work-group reuses the local memory.
    let barrier = if must_wait { "barrier.sync 0;" } else { "" };
    module.body.extend(statements(&format!(
        "$turn_end: {barrier} add.u32 %group, %group, 1; \
         setp.lt.u32 %has_more, %group, %end_group; @%has_more bra $turn; ret;"
    )));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_kernel<T>(body: &str, inspect: impl FnOnce(Module<'_>) -> T) -> T {
        inspect(Module::parse(&format!(".entry k()\n{{{body}}}")).unwrap())
    }

    #[test]
    fn only_many_short_work_groups_take_turns() {
        assert_eq!(count([1 << 20, 1, 1], 800_000, 128), MOST_TURNS);
        assert_eq!(count([3, 1 << 10, 1 << 10], 800_000, 128), 3);
        assert_eq!(count([1 << 20, 1, 1], 8_000_000, 128), 1);
        assert_eq!(count([1 << 12, 1, 1], 1_000, 128), 1);
    }

    #[test]
    fn every_thread_must_meet_each_barrier_once() {
        let possible = |body| with_kernel(body, |module| are_possible(&module));
        assert!(possible(
            "@%p1 bra A; st.shared.b8 [s], 1; A: bar.sync 0; @%p2 ret; B: @%p3 bra B; ret;"
        ));
        for body in [
            "@%p1 ret; bar.sync 0; ret;",
            "@%p1 bra A; shfl.sync.idx.b32 %r1, %r2, 0, 31, -1; A: ret;",
            "A: barrier.sync 0; @%p1 bra A; ret;",
            "@%p1 bar.sync 0; ret;",
            "call.uni f, (); ret;",
            "mov.u32 %r1, %clusterid.x; ret;",
        ] {
            assert!(!possible(body), "{body}");
        }
    }

    #[test]
    fn the_body_sees_the_work_groups_of_the_launch() {
        let looped = |body| {
            with_kernel(body, |mut module| {
                add(&mut module, 1001, 8);
                module.to_string()
            })
        };
        let text =
            looped("griddepcontrol.wait; mov.u32 %r1, %ctaid.x; mov.u32 %r2, %nctaid.x; @%p1 ret;");
        assert!(text.contains("{\n\tgriddepcontrol.wait;") && !text.contains("barrier"));
        assert!(text.contains("mov.u32 %r1, %group;\n\tmov.u32 %r2, 1001;\n\t@%p1 bra $turn_end;"));
        assert!(looped("st.shared.b8 [s], 1; ret;").contains("$turn_end:\n\tbarrier.sync 0;"));
    }
}
