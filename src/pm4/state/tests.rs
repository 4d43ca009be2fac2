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
    let target = [
        (Register::CB_COLOR0_BASE, 1),
        (Register::CB_COLOR0_INFO, 7 << 8 | 4 << 2),
        (Register::SPI_SHADER_COL_FORMAT, 4),
    ];
    let with_target = |more: &[_]| [&target, more].concat();
    let other_samples = with_target(&[(Register::DB_Z_INFO, 2 << 2 | 3)]);
    let logic_on_floats = with_target(&[(Register::CB_COLOR_CONTROL, 0x66_0010)]);
    for (values, kind, name) in [
        (&[(Register::VGT_SHADER_STAGES_EN, 0x0049_2030)][..], RefusalKind::UnsupportedStage, "mesh"),
        (&[(Register::VGT_SHADER_STAGES_EN, 0x0261_210d)], RefusalKind::UnsupportedState, "patches of 0 input"),
        (
            &[(Register::VGT_SHADER_STAGES_EN, 0x2000), (Register::VGT_STRMOUT_CONFIG, 15)],
            RefusalKind::UnsupportedState,
            "stream-out with NGG",
        ),
        (&other_samples, RefusalKind::UnsupportedState, "of 1 and of 4 samples"),
        (&logic_on_floats, RefusalKind::UnsupportedState, "logic operation 0x66"),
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

/// What a draw with a pixel program and a target reports, given these further registers.
fn found(values: &[(Register, u32)]) -> Vec<String> {
    let usual = [
        (Register::PA_CL_VTE_CNTL, 0x43f),
        (Register::SPI_SHADER_PGM_LO_PS, 1),
        (Register::SPI_SHADER_PGM_RSRC1_PS, 1 << 21),
        (Register::SPI_SHADER_PGM_RSRC1_GS, 1 << 21),
        (Register::CB_COLOR0_BASE, 1),
        (Register::CB_COLOR0_INFO, 10 << 2),
        (Register::SPI_SHADER_COL_FORMAT, 4),
    ];
    let mut found = Vec::new();
    _ = DrawState::decode_noting(&registers(&[&usual, values].concat()), &mut found);
    found.iter().map(NotReplayed::to_string).collect()
}

#[test]
fn a_field_that_is_not_replayed_names_itself() {
    assert_eq!(found(&[]), [""; 0]);
    assert_eq!(
        found(&[(Register::PA_SC_CONSERVATIVE_RASTERIZATION_CNTL, 1 << 20 | 1)]),
        [
            "PA_SC_CONSERVATIVE_RASTERIZATION_CNTL.OVER_RAST_ENABLE = 1 asks for conservative rasterisation, which is not replayed"
        ]
    );
    assert!(found(&[(Register::GE_MAX_VTX_INDX, 9)])[0].starts_with("GE_MAX_VTX_INDX.MAX_INDX = 9"));
    assert_eq!(found(&[(Register::GE_MAX_VTX_INDX, u32::MAX)]), [""; 0]);
}

#[test]
fn a_field_is_reported_only_where_it_matters() {
    let count = |values: &[_]| found(values).len();
    let stippled = (Register::PA_SC_MODE_CNTL_0, 1 << 2);
    assert_eq!([count(&[stippled]), count(&[stippled, (Register::VGT_PRIMITIVE_TYPE, 2)])], [0, 1]);
    let wrapped = |attribute| count(&[(Register::SPI_PS_INPUT_CNTL_0.plus(attribute), 1 << 13)]);
    assert_eq!([wrapped(1), wrapped(2)], [1, 0]);
    let swapped = |target: u32| count(&[(Register::CB_COLOR0_INFO.plus(15 * target), 10 << 2 | 1)]);
    assert_eq!([swapped(0), swapped(1)], [1, 0]);
    let blended = |info| count(&[(Register::CB_BLEND0_CONTROL, 1 << 30), (Register::CB_COLOR0_INFO, info)]);
    let (unorm, float, clamp) = (10 << 2, 7 << 8 | 12 << 2, 1 << 15);
    assert_eq!([unorm | clamp, float, unorm, float | clamp].map(blended), [0, 0, 1, 1]);
}

#[test]
fn bits_without_a_name_are_reported_until_they_are_cleared() {
    let (unknown, known) = (Register(0x28620), Register::DB_DEPTH_CONTROL);
    assert!(found(&[(unknown, 3)])[0].starts_with("register 0x28620 has the bits 0x3 set"));
    assert!(found(&[(known, 1 << 12 | 2)])[0].starts_with("register DB_DEPTH_CONTROL has the bits 0x1000 set"));
    assert_eq!(found(&[(unknown, 3), (unknown, 0), (Register::SPI_SHADER_PGM_HI_PS, 0xff_ff80)]), [""; 0]);
    let mut registers = registers(&[(unknown, 3)]);
    registers.clear_state();
    assert!(registers.unnamed().is_empty());
}

#[test]
fn a_dispatch_is_judged_by_its_own_registers_and_initiator() {
    let registers =
        registers(&[(Register::COMPUTE_PGM_RSRC1, 1 << 21), (Register::VGT_STRMOUT_CONFIG, 1), (Register(0x28620), 1)]);
    let decode = |initiator| {
        let mut found = Vec::new();
        let call = DispatchCall { dimensions: [1; 3], initiator };
        (DispatchState::decode_noting(&registers, call, &mut found).is_ok(), found.len())
    };
    assert_eq!([1, 0, 1 << 14 | 1].map(decode), [(true, 0), (true, 1), (false, 1)]);
}

#[test]
fn polygons_end_at_the_guard_band() {
    let scissor = |primitive, band: f32| {
        let mut values = vec![(Register::PA_CL_CLIP_CNTL, 0), (Register::PA_CL_VTE_CNTL, 0x43f)];
        values.extend([(Register::VGT_PRIMITIVE_TYPE, primitive), (Register::PA_CL_GB_HORZ_CLIP_ADJ, band.to_bits())]);
        values.extend(
            (0..).zip([4.0f32, 20.0, -2.0, 10.0]).map(|(n, it)| (Register::PA_CL_VPORT_XSCALE.plus(n), it.to_bits())),
        );
        draw(&values).unwrap().scissor
    };
    assert_eq!(scissor(4, 1.0), Scissor { start: [16, 8], end: [24, 12] });
    assert_eq!(scissor(4, 8.0), Scissor { start: [0, 8], end: [52, 12] });
    assert_eq!(scissor(1, 1.0), Scissor { start: [0; 2], end: [16384; 2] });
}

#[test]
fn a_target_can_opt_out_of_the_logic_operation() {
    let xor = [
        (Register::CB_COLOR_CONTROL, 0x66_0010),
        (Register::CB_COLOR0_BASE, 1),
        (Register::CB_COLOR0_INFO, 10 << 2),
        (Register::SPI_SHADER_COL_FORMAT, 4),
    ];
    let has_logic = |more: &[_]| draw(&[&xor, more].concat()).unwrap().colour[0].unwrap().logic.is_some();
    assert_eq!([has_logic(&[]), has_logic(&[(Register::CB_BLEND0_CONTROL, 1 << 31)])], [true, false]);
}

#[test]
fn a_kept_state_is_the_one_that_decoding_gives() {
    let choices: [(Register, &[u32]); 14] = [
        (Register::SPI_SHADER_USER_DATA_HS_0, &[1, 2]),
        (Register::COMPUTE_PGM_RSRC2, &[1, u32::MAX]),
        (Register::VGT_SHADER_STAGES_EN, &[0x0241_2010, 0]),
        (Register::SPI_SHADER_PGM_LO_PS, &[0, 1]),
        (Register::SPI_SHADER_PGM_RSRC2_PS, &[2 << 1, 1 << 27]),
        (Register::SPI_SHADER_PGM_RSRC2_VS, &[2 << 1]),
        (Register::SPI_SHADER_PGM_RSRC2_GS, &[2 << 1]),
        (Register::SPI_SHADER_USER_DATA_PS_0.plus(31), &[1, 2, 3]),
        (Register::SPI_SHADER_USER_DATA_PS_0, &[1, 2, 3]),
        (Register::SPI_SHADER_USER_DATA_VS_0.plus(1), &[1, 2, 3]),
        (Register::SPI_SHADER_USER_DATA_GS_0, &[1, 2, 3]),
        (Register::SPI_SHADER_USER_DATA_ADDR_LO_GS, &[0, 4]),
        (Register::VGT_PRIMITIVE_TYPE, &[4, 31]),
        (Register::PA_SU_SC_MODE_CNTL, &[1, 1 << 31]),
    ];
    let (mut random, mut registers) = (fastrand::Rng::with_seed(1), registers(&[]));
    let (mut decoded, mut noted) = (std::collections::HashMap::new(), 0);
    for _ in 0..5000 {
        match choices.get(random.usize(..=choices.len())) {
            Some(&(register, values)) => registers.set(register, *random.choice(values).unwrap()),
            None => registers.clear_state(),
        }
        let mut found = Vec::new();
        let fresh = DrawState::decode_noting(&registers, &mut found);
        let fresh = (fresh, Vec::from_iter(found.iter().map(ToString::to_string)));
        let mut kept = decoded.entry(registers.digest()).or_insert_with(|| fresh.clone()).clone();
        kept.0.iter_mut().for_each(|state| state.read_user_data(&registers));
        assert_eq!(kept, fresh);
        noted += found.len();
    }
    assert!(noted > 0);
}
