// The argument is the number of a material: a colour and how metallic it is, then its gloss and how much haze it takes.
.set position, 8
.set normal, 11
.set coordinate, 14
.set shadow, 16
.set albedo, 20
.set ray, 24
.set mirrored, 28
.set colour, 32
.set other, 36
.set distance, 40
.set sunlit, 41
.set amount, 42
.set facing, 43
.set tint, 56
.set metal, 59
.set gloss, 60
.set haze, 61

// Both loads use the same descriptor and offset register, so they share one computed slot.
    s_lshl_b32 s22, s[argument], 5
    s_buffer_load_dwordx4 s[tint:metal], s[materials:materials+3], s22
    s_buffer_load_dwordx2 s[gloss:haze], s[materials:materials+3], s22 offset:0x10
    s_load_dwordx4 s[44:47], s[table:table+1], SHADOW_SAMPLER

    interpolate position, 0, 3
    interpolate normal, 1, 3
    interpolate coordinate, 2, 2
    interpolate shadow, 3, 3
    normalize normal
    each_scalar v_subrev_f32, ray, eye, position
    normalize ray
    v_rcp_f32 v[distance], v[spare]
    sample albedo, 3, coordinate, own, repeated
    use_image SHADOW
    each_scalar v_mul_f32, albedo, tint, albedo
    image_sample_c_lz v[sunlit], [v[shadow+2], v[shadow], v[shadow+1]], s[image:image+7], s[44:47] dmask:1 dim:SQ_RSRC_IMG_2D
    s_waitcnt vmcnt(0)

// Diffuse light: from the sky, the sun, and the glow at the middle of the pavilion.
    v_fmaak_f32 v[amount], 0.5, v[normal+1], 0.8
    v_mul_f32 v[colour], 0.09, v[amount]
    v_mul_f32 v[colour+1], 0.085, v[amount]
    v_mul_f32 v[colour+2], 0.19, v[amount]
    dot_scalar amount, light, normal
    v_mul_f32_e64 v[amount], v[amount], v[sunlit] clamp
    add_colour colour, v[amount], 3.0, 1.3, 0.45
    each_with v_mul_f32, other, -1.0, position
    v_add_f32 v[other+1], 1.9, v[other+1]
    normalize other
    dot amount, other, normal
    v_fma_f32 v[amount], v[amount], 1.0, 0.18 clamp
    v_min_f32 v[spare], 0.6, v[spare]
    v_mul_f32 v[spare], v[spare], v[spare]
    v_mul_f32 v[amount], v[amount], v[spare]
    add_colour colour, v[amount], 3.4, 1.7, 0.5
    each v_mul_f32, colour, colour, albedo

// Reflections of the sky and the sun. Metal tints them; on stone they grow at grazing angles.
    dot facing, ray, normal
    v_mul_f32 v[amount], -2.0, v[facing]
    each_with v_mul_f32, mirrored, v[amount], normal
    each v_add_f32, mirrored, mirrored, ray
    use_image SKY
    v_mul_f32_e64 v[amount], |v[mirrored+1]|, 0.5
    sky other, mirrored, v[amount]
    dot_scalar amount, light, mirrored
    v_max_f32 v[amount], 0.001, v[amount]
    v_log_f32 v[amount], v[amount]
    v_mul_f32 v[amount], 24.0, v[amount]
    v_exp_f32 v[amount], v[amount]
    v_mul_f32 v[amount], v[amount], v[sunlit]
    add_colour other, v[amount], 4.0, 2.6, 1.2
    v_add_f32_e64 v[amount], 1.0, v[facing] clamp
    v_mul_f32 v[amount], v[amount], v[amount]
    v_mul_f32 v[amount], v[amount], v[amount]
    v_mul_f32 v[amount], s[gloss], v[amount]
    each_with v_fmac_f32, colour, v[amount], other
    v_fma_f32 v[amount], v[mirrored+1], 2.0, 0.8 clamp
    each_with v_mul_f32, other, v[amount], other
    v_fma_f32 v[amount], v[mirrored+2], 2.0, -1.0 clamp
    add_colour other, v[amount], 0.9, 0.75, 0.5
    each v_mul_f32, other, other, albedo
    mix colour, other, s[metal]

// Haze, which is thickest over the water.
    v_fmaak_f32 v[amount], 2.0, v[ray+1], 0.1
    sky other, ray, v[amount]
    v_mul_f32 v[amount], -0.07, v[position+1]
    v_exp_f32 v[amount], v[amount]
    v_add_f32 v[amount], 0.5, v[amount]
    v_mul_f32 v[amount], v[amount], v[distance]
    v_mul_f32_e64 v[amount], -s[haze], v[amount]
    v_exp_f32 v[amount], v[amount]
    v_sub_f32 v[amount], 1.0, v[amount]
    mix colour, other, v[amount]
    output colour
