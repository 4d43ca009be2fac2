use super::*;
use crate::pm4::{CompareFunction, Select};

/// A passthrough draw of triangles with these further registers.
fn registers(values: &[(Register, u32)]) -> Registers {
    let mut registers = Registers::default();
    registers.set(Register::VGT_SHADER_STAGES_EN, 0x0241_2010);
    registers.set(Register::VGT_PRIMITIVE_TYPE, 4);
    registers.set(Register::CB_COLOR_CONTROL, 0x00cc_0010);
    for &(register, value) in values {
        registers.set(register, value);
    }
    registers
}

fn draw(values: &[(Register, u32)]) -> Result<DrawState, Refusal> {
    DrawState::decode(&registers(values))
}

#[test]
fn clear_state_resets_only_context_registers() {
    let mut registers =
        registers(&[(Register::CB_TARGET_MASK, 1), (Register::COMPUTE_PGM_LO, 2), (Register(0x98f8), 3)]);
    registers.clear_state();
    let after = [Register::CB_TARGET_MASK, Register::COMPUTE_PGM_LO, Register(0x98f8), Register::VGT_SHADER_STAGES_EN];
    assert_eq!(after.map(|register| registers.get(register)), [u32::MAX, 2, 3, 0]);
}

#[test]
fn a_pixel_program_has_two_attributes_until_told_otherwise() {
    let state = draw(&[(Register::SPI_SHADER_PGM_LO_PS, 1), (Register::SPI_PS_INPUT_CNTL_0.plus(1), 5)]).unwrap();
    let parameters: Vec<_> = state.pixel.unwrap().attributes.iter().map(|attribute| attribute.parameter).collect();
    assert_eq!(parameters, [Some(0), Some(5)]);
}

#[test]
fn primitive_ids_that_no_pixel_can_see_are_no_obstacle() {
    assert!(draw(&[(Register::VGT_SHADER_STAGES_EN, 0x0241_2010), (Register::VGT_PRIMITIVEID_EN, 1)]).is_ok());
}

#[test]
fn what_cannot_be_replayed_is_refused_by_name() {
    let msaa_target = [
        (Register::CB_COLOR0_BASE, 1),
        (Register::CB_COLOR0_INFO, 10 << 2),
        (Register::CB_COLOR0_ATTRIB, 2 << 12),
        (Register::SPI_SHADER_COL_FORMAT, 4),
    ];
    for (values, kind, name) in [
        (&[(Register::VGT_SHADER_STAGES_EN, 0x0041_2030)][..], RefusalKind::UnsupportedStage, "geometry"),
        (&[(Register::VGT_SHADER_STAGES_EN, 0x0261_210d)], RefusalKind::UnsupportedStage, "tessellation"),
        (&[(Register::VGT_STRMOUT_CONFIG, 15)], RefusalKind::UnsupportedState, "transform feedback"),
        (&[(Register::VGT_PRIMITIVEID_EN, 5)], RefusalKind::UnsupportedState, "primitive ids"),
        (&msaa_target, RefusalKind::UnsupportedState, "MSAA"),
    ] {
        let refusal = draw(values).unwrap_err();
        assert!(refusal.kind == kind && refusal.message.contains(name), "{refusal}");
    }
}

#[test]
fn exports_are_numbered_without_holes() {
    let second = |register: Register| register.plus(15);
    let state = draw(&[
        (second(Register::CB_COLOR0_BASE), 1),
        (second(Register::CB_COLOR0_INFO), 1 << 11 | 3 << 2),
        (Register::CB_SHADER_MASK, 0xf0),
        (Register::SPI_SHADER_COL_FORMAT, 4),
    ]);
    let target = state.unwrap().colour[1].unwrap();
    assert_eq!((target.export, target.export_format, target.write_mask), (0, ExportFormat::Half, 15));
    assert_eq!(target.select, [Select::X, Select::Zero, Select::Zero, Select::Y]);
}

#[test]
fn scissors_intersect_and_follow_the_window_offset() {
    let state = draw(&[
        (Register::PA_SC_WINDOW_OFFSET, 0xfffc),
        (Register::PA_SC_WINDOW_SCISSOR_TL, 2 << 16 | 10),
        (Register::PA_SC_GENERIC_SCISSOR_BR, 1 << 16 | 50),
    ]);
    assert_eq!(state.unwrap().scissor, Scissor { start: [6, 2], end: [50, 2] });
}

#[test]
fn a_stencil_operand_becomes_the_reference_only_where_the_test_allows() {
    let replacing_with_operand = |compare: CompareFunction| {
        draw(&[
            (Register::DB_STENCIL_INFO, 1),
            (Register::DB_DEPTH_CONTROL, (compare as u32) << 8 | 1),
            (Register::DB_STENCIL_CONTROL, 4 << 4),
            (Register::DB_STENCILREFMASK, 0x07ff_ff03),
        ])
    };
    let [front, _] = replacing_with_operand(CompareFunction::Always).unwrap().depth_stencil.stencil.unwrap();
    assert_eq!((front.pass, front.reference), (StencilOperation::Replace, 7));
    assert_eq!(replacing_with_operand(CompareFunction::Equal).unwrap_err().kind, RefusalKind::UnsupportedState);
}

#[test]
fn the_restart_index_is_as_wide_as_the_indices() {
    let restart = |enable| {
        let state =
            draw(&[(Register::GE_MULTI_PRIM_IB_RESET_EN, enable), (Register::VGT_MULTI_PRIM_IB_RESET_INDX, !0)]);
        state.unwrap().restart_index(IndexFormat::U16)
    };
    assert_eq!([0, 1, 3].map(restart), [None, Some(0xffff), None]);
}

#[test]
fn a_partial_group_limits_the_threads() {
    let registers = registers(&[(Register::COMPUTE_NUM_THREAD_X, 5 << 16 | 64), (Register::COMPUTE_START_X, 1)]);
    let state = DispatchState::decode(&registers, DispatchCall { dimensions: [3, 2, 1], initiator: 3 }).unwrap();
    assert_eq!((state.first_group, state.groups, state.thread_limit), ([1, 0, 0], [2, 2, 1], [133, 2, 1]));
}

#[test]
fn any_register_values_decode_or_are_refused() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut decoded = 0;
    for _ in 0..2000 {
        let mut registers = registers(&[]);
        for _ in 0..200 {
            let bank = [Register::SH_BASE, Register::CONTEXT_BASE][random.usize(..2)];
            registers.set(bank.plus(random.u32(..1024)), random.u32(..));
        }
        let call = DispatchCall { dimensions: [u32::MAX; 3], initiator: random.u32(..) };
        decoded +=
            usize::from(DrawState::decode(&registers).is_ok() && DispatchState::decode(&registers, call).is_ok());
    }
    assert!(decoded > 200, "only {decoded} reached the end");
}
