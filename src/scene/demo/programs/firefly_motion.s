// Moves each firefly along a slow current. User data: the V# of their places and phases. s4 is the group.
    v_lshl_add_u32 v0, s4, 6, v0
    buffer_load_dwordx4 v[4:7], v0, s[0:3], 0 idxen
    s_waitcnt vmcnt(0)
    v_add_f32 v7, 0.021, v7
    v_fma_f32 v8, v6, 0.2, v7
    v_fma_f32 v9, v4, 0.3, v7
    v_fma_f32 v10, v5, 0.4, v7
    v_sin_f32 v8, v8
    v_cos_f32 v9, v9
    v_cos_f32 v10, v10
    each_with v_fmac_f32, 4, 0.018, 8
    buffer_store_dwordx4 v[4:7], v0, s[0:3], 0 idxen
