// User data: the V#s of the view and of the fireflies. Each is a point that shrinks with distance.
    buffer_load_dwordx4 v[10:13], v5, s[12:15], 0 idxen
    s_buffer_load_dwordx16 s[32:47], s[8:11], VIEW_MATRIX
    s_waitcnt vmcnt(0) lgkmcnt(0)
    transform 16, 32, 10
    v_rcp_f32 v20, v19
    v_mul_f32 v20, 52.0, v20
    v_sin_f32 v21, v13
    v_fma_f32 v21, v21, 0.5, 0.5
    exp pos0 v16, v17, v18, v19
    exp pos1 v20, off, off, off done
    exp param1 v21, off, off, off
