//! Branches, calls, barriers, waits and hints.

use super::{LowerFn, Lowering, always, nothing, plain};
use crate::isa::micro::{GeometryMessage, Half, Op, Value};
use crate::isa::{Fields, Opcode, Sgpr};

fn branch(taken: fn(&Lowering) -> Value) -> LowerFn {
    always(move |l| {
        l.push(Op::Branch(taken(l)));
    })
}

pub(super) fn rule(opcode: Opcode) -> Option<LowerFn> {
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
        // Other messages reserve room for exports or raise interrupts.
        SSendmsg => plain(|l| {
            if let Fields::Immediate(immediate) = l.instruction.fields {
                _ = GeometryMessage::new(immediate).map(|message| l.push(Op::Message(message)));
            }
        }),
        SGetpcB64 | SSwappcB64 | SCallB64 => plain(|l| {
            // The next offset may belong to another routine, so the address is made from the instruction's own.
            let [low, high] = code_address(l, l.instruction.offset.0);
            let (low, carry) = l.add_carrying(low, l.constant(l.instruction.length), None);
            l.write(&[low, l.select(carry, l.offset(high, 1), high)]);
        }),
        // Jumps and ends are block terminators, so they need no operation.
        SBranch | SSetpcB64 | SEndpgm | SEndpgmSaved | SEndpgmOrderedPsDone => nothing(),
        SNop | SWaitcnt | SWaitcntVscnt | SWaitcntVmcnt | SWaitcntExpcnt | SWaitcntLgkmcnt | SWaitcntDepctr
        | SWaitIdle | SSleep | SWakeup | SSetprio | SIcacheInv | SIncperflevel | SDecperflevel | STtracedata
        | STtracedataImm | SInstPrefetch | SClause | SVersion => nothing(),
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
