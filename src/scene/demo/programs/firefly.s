// A soft spot. Attribute 0 is the sprite's coordinate, and attribute 1 its brightness.
    interpolate 8, 0, 2
    interpolate 10, 1, 1
    v_fma_f32 v8, v8, 2.0, -1.0
    v_fma_f32 v9, v9, 2.0, -1.0
    v_fma_f32 v8, -v8, v8, 1.0
    v_fma_f32 v8, -v9, v9, v8 clamp
    v_mul_f32 v8, v8, v8
    v_mul_f32 v8, v8, v8
    v_mul_f32 v8, v8, v10
    v_mul_f32 v12, 2.6, v8
    v_mul_f32 v13, 1.7, v8
    v_mul_f32 v14, 0.4, v8
    output 12
