//! Carries out the commands that move the debugger.

use std::collections::BTreeMap;

use crate::interpret::{Breakpoint, Debugger, Direction, Watch};
use crate::isa::WaveRegister;
use crate::ui::command::Command;
use crate::ui::context::PanelContext;
use crate::ui::program::ViewedProgram;

pub enum Move {
    Command(Command),
    UntilTrue(Watch),
    /// The number is a VGPR's lane.
    ToLastWrite(WaveRegister, usize),
}

impl Move {
    pub fn carry_out(self, debugger: &mut Debugger, cx: &mut PanelContext, viewed: &ViewedProgram) {
        match self {
            Self::Command(Command::StepInstruction) => debugger.step(Direction::Forwards),
            Self::Command(Command::StepInstructionBack) => debugger.step(Direction::Backwards),
            Self::Command(Command::RunToNan) => cx.inform(match debugger.run_to_first_nan() {
                Some(lane) => format!("The next instruction gives the first NaN, in lane {lane}."),
                None => "No instruction computes, samples or exports a NaN in the stepped lanes.".to_owned(),
            }),
            Self::Command(Command::RunToCursor) if viewed.offset.is_none() => {
                cx.inform("Select the instruction to run to.");
            }
            Self::Command(command) => run(command, debugger, cx, viewed),
            Self::UntilTrue(watch) => {
                if !debugger.run_until(Direction::Forwards, |_| Some(Breakpoint::If(&watch))) {
                    cx.inform("It is not true before any later instruction.");
                }
            }
            Self::ToLastWrite(register, lane) => cx.inform(match debugger.go_to_last_write(register, lane) {
                true => format!("The next instruction is the one that wrote {register}."),
                false => format!("Nothing has written {register}. It still has the value that the wave started with."),
            }),
        }
    }
}

/// A condition that does not parse always stops.
fn run(command: Command, debugger: &mut Debugger, cx: &PanelContext, viewed: &ViewedProgram) {
    let setup = cx.setup();
    let sites = setup.breakpoints.iter().filter(|&&site| site == viewed.site(site.offset));
    let condition = |site| Watch::parse(setup.conditions.get(site)?).ok();
    let mut stops: BTreeMap<_, _> = sites.map(|site| (site.offset, condition(site))).collect();
    stops.extend(viewed.offset.filter(|_| command == Command::RunToCursor).map(|cursor| (cursor, None)));
    let direction = if command == Command::ContinueBack { Direction::Backwards } else { Direction::Forwards };
    debugger
        .run_until(direction, |offset| Some(stops.get(&offset)?.as_ref().map_or(Breakpoint::Always, Breakpoint::If)));
}
