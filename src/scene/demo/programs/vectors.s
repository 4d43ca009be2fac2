// Vectors of three VGPRs, each named by the number of its first.
.set spare, 63

.macro each operation, to, a, b
    .irp i, 0, 1, 2
    \operation v[\to+\i], v[\a+\i], v[\b+\i]
    .endr
.endm
// Here `a` is any one operand.
.macro each_with operation, to, a, b
    .irp i, 0, 1, 2
    \operation v[\to+\i], \a, v[\b+\i]
    .endr
.endm
// Here `a` is three SGPRs.
.macro each_scalar operation, to, a, b
    .irp i, 0, 1, 2
    \operation v[\to+\i], s[\a+\i], v[\b+\i]
    .endr
.endm
.macro add_colour to, amount, red, green, blue
    v_fmac_f32 v[\to], \red, \amount
    v_fmac_f32 v[\to+1], \green, \amount
    v_fmac_f32 v[\to+2], \blue, \amount
.endm
// Moves `to` towards `goal`, which is overwritten.
.macro mix to, goal, amount
    each v_sub_f32, \goal, \goal, \to
    each_with v_fmac_f32, \to, \amount, \goal
.endm
.macro dot to, a, b
    v_mul_f32 v[\to], v[\a], v[\b]
    v_fmac_f32 v[\to], v[\a+1], v[\b+1]
    v_fmac_f32 v[\to], v[\a+2], v[\b+2]
.endm
.macro dot_scalar to, a, b
    v_mul_f32 v[\to], s[\a], v[\b]
    v_fmac_f32 v[\to], s[\a+1], v[\b+1]
    v_fmac_f32 v[\to], s[\a+2], v[\b+2]
.endm
// Leaves 1 / length in `spare`.
.macro normalize a
    dot spare, \a, \a
    v_rsq_f32 v[spare], v[spare]
    each_with v_mul_f32, \a, v[spare], \a
.endm
// Multiplies a point by the matrix whose rows are in 16 SGPRs.
.macro transform to, rows, point
    .irp row, 0, 1, 2, 3
    dot_scalar \to+\row, \rows+4*\row, \point
    v_add_f32 v[\to+\row], s[\rows+4*\row+3], v[\to+\row]
    .endr
.endm

// Byte offsets in the view's constants.
.set VIEW_MATRIX, 0x00
.set SHADOW_MATRIX, 0x40
.set EYE_AND_TIME, 0x80
.set RAYS, 0xb0
