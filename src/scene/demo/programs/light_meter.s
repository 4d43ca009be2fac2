// Shows one of 66 readings in each column of its box. The offset register changes between the loads, so each takes a
// computed slot of its own, and the program is refused unless the slot limit is raised.
    interpolate 8, 0, 1
    v_mul_f32 v8, 66.0, v8
    v_cvt_u32_f32 v8, v8
    v_lshlrev_b32 v8, 2, v8
    v_mov_b32 v12, 0
    s_mov_b32 s22, 0
    .rept 66
    s_buffer_load_dword s23, s[materials:materials+3], s22
    v_cmp_ne_u32 vcc_lo, s22, v8
    s_add_u32 s22, s22, 4
    s_waitcnt lgkmcnt(0)
    v_cndmask_b32 v12, s23, v12, vcc_lo
    .endr
    v_mul_f32 v13, 0.6, v12
    v_mul_f32 v14, 0.2, v12
    output 12
