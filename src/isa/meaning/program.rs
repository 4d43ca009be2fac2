//! Branches, calls, barriers, waits, hints and writes to hardware registers.

use super::{Lowering, Outcome, Rule, Unsupported, always, nothing, plain};
use crate::isa::micro::{Half, Op, Value};
use crate::isa::{Fields, Opcode, Sgpr};

fn branch(taken: fn(&Lowering) -> Value) -> Rule {
    always(move |l| {
        l.push(Op::Branch(taken(l)));
    })
}

pub(super) fn rule(opcode: Opcode) -> Option<Rule> {
    use Opcode::*;
    Some(match opcode {
        SCbranchScc0 => branch(|l| l.not(l.scc())),
        SCbranchScc1 => branch(|l| l.scc()),
        SCbranchVccz => branch(|l| l.mask_is_zero(Sgpr::VCC_LO)),
        SCbranchVccnz => branch(|l| l.not(l.mask_is_zero(Sgpr::VCC_LO))),
        SCbranchExecz => branch(|l| l.mask_is_zero(Sgpr::EXEC_LO)),
        SCbranchExecnz => branch(|l| l.not(l.mask_is_zero(Sgpr::EXEC_LO))),
        // No hardware debugger is attached.
        SCbranchCdbgsys | SCbranchCdbguser | SCbranchCdbgsysOrUser | SCbranchCdbgsysAndUser => {
            branch(|l| l.constant(false))
        }
        SBarrier => plain(|l| {
            l.push(Op::Barrier);
        }),
        SGetpcB64 | SSwappcB64 | SCallB64 => plain(|l| {
            // The next offset may belong to another routine, so the address is made from the instruction's own.
            let [low, high] = code_address(l, l.instruction.offset.0);
            let (low, carry) = l.add_carrying(low, l.constant(l.instruction.length), None);
            l.write(&[low, l.select(carry, l.offset(high, 1), high)]);
        }),
        SRoundMode => Box::new(|l| keep_rounding(Some(immediate(l).into()))),
        SSetregB32 | SSetregImm32B32 => Box::new(set_register),
        // Jumps and ends are in the shape of the program, not in its operations.
        SBranch | SSetpcB64 | SEndpgm | SEndpgmSaved | SEndpgmOrderedPsDone => nothing(),
        SNop | SWaitcnt | SWaitcntVscnt | SWaitcntVmcnt | SWaitcntExpcnt | SWaitcntLgkmcnt | SWaitcntDepctr
        | SWaitIdle | SSleep | SWakeup | SSetprio | SSendmsg | SIcacheInv | SIncperflevel | SDecperflevel
        | STtracedata | STtracedataImm | SInstPrefetch | SClause | SVersion | SDenormMode => nothing(),
        _ => return None,
    })
}

fn code_address(l: &Lowering, offset: u32) -> [Value; 2] {
    [Half::Low, Half::High].map(|half| l.push(Op::CodeAddress { offset, half }))
}

pub(super) fn test_target(l: &Lowering, target: u32) {
    // The program counter has 48 bits.
    let [low, high] = l.source_pair(0);
    l.push(Op::Branch(l.equal_wide([low, l.and(high, 0xffff)], code_address(l, target))));
}

fn immediate(l: &Lowering) -> u16 {
    match l.instruction.fields {
        Fields::Immediate(bits) => bits,
        _ => 0,
    }
}

/// `mode` is the new MODE register, if it is known. Its low two bits choose how 32-bit floats round.
fn keep_rounding(mode: Option<u64>) -> Outcome {
    match mode {
        Some(mode) if mode & 3 == 0 => Ok(()),
        _ => Err(Unsupported("floats can only round to nearest even")),
    }
}

fn set_register(l: &Lowering) -> Outcome {
    const MODE: u16 = 1;
    const FLAT_SCRATCH: [u16; 2] = [20, 21];
    let (register, first_bit) = (immediate(l) & 63, immediate(l) >> 6 & 31);
    match register {
        MODE if first_bit < 2 => keep_rounding(l.instruction.sources[0].constant().map(|bits| bits << first_bit)),
        MODE => Ok(()),
        // Each lane has scratch memory of its own here, wherever the program says that it is.
        _ if FLAT_SCRATCH.contains(&register) => Ok(()),
        _ => Err(Unsupported("of the hardware registers, only MODE and FLAT_SCR can be set")),
    }
}
