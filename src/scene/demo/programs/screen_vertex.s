// One triangle over the whole target, on the far plane. It exports the texture coordinate and the ray from the eye.
// User data: the view's V#.
    s_buffer_load_dwordx16 s[32:47], s[8:11], RAYS
    v_and_b32 v10, 1, v5
    v_lshrrev_b32 v11, 1, v5
    v_cvt_f32_u32_e64 v10, v10 mul:2
    v_cvt_f32_u32_e64 v11, v11 mul:2
    v_fma_f32 v12, v10, 2.0, -1.0
    v_fma_f32 v13, v11, 2.0, -1.0
    v_mov_b32 v14, 1.0
    s_waitcnt lgkmcnt(0)
    transform 16, 32, 12
    exp pos0 v12, v13, v14, v14 done
    exp param0 v10, v11, off, off
    exp param1 v16, v17, v18, off
