// The start of every pixel program. User data: the view's V#, the materials' V#, the draw's own T#, the address of
// the shared descriptors, and two words that each program uses in its own way.
.set view, 0
.set materials, 4
.set own, 8
.set table, 16
.set argument, 18
.set covered, 21
.set clamped, 24
.set repeated, 28
.set eye, 32
.set time, 35
.set sun, 36
.set light, 40
.set image, 48

// Byte offsets in the shared descriptors.
.set SKY, 0x00
.set NOISE, 0x20
.set STARS, 0x40
.set SHADOW, 0x60
.set BLOOM, 0x80
.set SAMPLERS, 0xa0
.set SHADOW_SAMPLER, 0xc0

.macro use_image offset
    s_load_dwordx8 s[image:image+7], s[table:table+1], \offset
    s_waitcnt lgkmcnt(0)
.endm
.macro sample to, channels, at, texture, sampler
    image_sample v[\to:\to+\channels-1], v[\at:\at+1], s[\texture:\texture+7], s[\sampler:\sampler+3] dmask:(1<<\channels)-1 dim:SQ_RSRC_IMG_2D
    s_waitcnt vmcnt(0)
.endm
// The sky's colour in a direction, as if that pointed up by `height`. SKY must be in use.
.macro sky to, direction, height
    dot_scalar \to, sun, \direction
    v_fma_f32 v[\to], v[\to], -0.5, 0.5 clamp
    v_sqrt_f32 v[\to], v[\to]
    v_max_f32 v[\to+1], 0, \height
    v_sqrt_f32 v[\to+1], v[\to+1]
    sample \to, 3, \to, image, clamped
.endm
.macro output colour
    s_and_b32 exec_lo, exec_lo, s[covered]
    v_cvt_pkrtz_f16_f32 v0, v[\colour], v[\colour+1]
    v_cvt_pkrtz_f16_f32 v1, v[\colour+2], 1.0
    exp mrt0 v0, v0, v1, v1 done compr vm
.endm

    s_mov_b32 s[covered], exec_lo
    s_wqm_b32 exec_lo, exec_lo
    s_load_dwordx8 s[clamped:repeated+3], s[table:table+1], SAMPLERS
    s_buffer_load_dwordx8 s[eye:sun+3], s[view:view+3], EYE_AND_TIME
    s_buffer_load_dwordx4 s[light:light+3], s[view:view+3], EYE_AND_TIME+0x20
    s_waitcnt lgkmcnt(0)
