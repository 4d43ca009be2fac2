//! A sentence that says what an instruction does, put together from the parts of its mnemonic.

use crate::isa::{Encoding, Opcode, Traits};

/// What an ALU instruction gives, by its mnemonic without the unit and the types. `a`, `b` and `c` are its sources.
const RESULTS: &[(&str, &str)] = &[
    ("mov movk", "a copy of a"),
    ("cmov cmovk", "a copy of a, if scc is set"),
    ("cselect", "a if scc is set, else b"),
    ("cndmask", "b in lanes whose bit of the mask is set, else a"),
    ("add add_nc addk", "a + b"),
    ("sub sub_nc", "a - b"),
    ("subrev subrev_nc", "b - a"),
    ("addc", "a + b + scc"),
    ("subb", "a - b - scc"),
    ("add_co", "a + b, and the carry in a mask"),
    ("sub_co", "a - b, and the borrow in a mask"),
    ("subrev_co", "b - a, and the borrow in a mask"),
    ("add_co_ci", "a + b + the carry in, and the carry out in a mask"),
    ("sub_co_ci", "a - b - the borrow in, and the borrow out in a mask"),
    ("subrev_co_ci", "b - a - the borrow in, and the borrow out in a mask"),
    ("add3", "a + b + c"),
    ("mul mulk mul_lo", "a × b"),
    ("mul_hi", "the high 32 bits of a × b"),
    ("mul_legacy", "a × b, where 0 times anything is 0"),
    ("mullit", "a × b by the rules of Direct3D's LIT"),
    ("fma fmamk fmaak", "a × b + c, rounded once"),
    ("fmac", "a × b + the destination, rounded once"),
    ("mad madmk madak", "a × b + c"),
    ("mac", "a × b + the destination"),
    ("fma_legacy mad_legacy fmac_legacy mac_legacy", "a × b plus a third value, where 0 times anything is 0"),
    ("fma_mix fma_mixlo fma_mixhi", "a × b + c, where each source is a float or a half"),
    ("dot2 dot2c dot4 dot4c dot8", "the dot product of the parts of a and b, plus a third value"),
    ("min min3", "the least source"),
    ("max max3", "the greatest source"),
    ("med3", "the middle one of three sources"),
    ("abs", "|a|"),
    ("absdiff", "|a - b|"),
    ("and", "a & b"),
    ("or", "a | b"),
    ("xor", "a ^ b"),
    ("not", "~a"),
    ("andn1", "~a & b"),
    ("andn2", "a & ~b"),
    ("orn1", "~a | b"),
    ("orn2", "a | ~b"),
    ("nand", "~(a & b)"),
    ("nor", "~(a | b)"),
    ("xnor", "~(a ^ b)"),
    ("or3", "a | b | c"),
    ("xor3", "a ^ b ^ c"),
    ("and_or", "(a & b) | c"),
    ("xad", "(a ^ b) + c"),
    ("lshl", "a << b"),
    ("lshr", "a >> b"),
    ("ashr", "a >> b, keeping the sign"),
    ("lshlrev", "b << a"),
    ("lshrrev", "b >> a"),
    ("ashrrev", "b >> a, keeping the sign"),
    ("lshl_add", "(a << b) + c"),
    ("lshl_or", "(a << b) | c"),
    ("add_lshl", "(a + b) << c"),
    ("lshl1_add lshl2_add lshl3_add lshl4_add", "a shifted left by the number in the name, plus b"),
    ("alignbit", "the 64 bits a:b shifted right by c"),
    ("alignbyte", "the 64 bits a:b shifted right by c bytes"),
    ("bfe", "a bit field of a"),
    ("bfi", "the bits of b where a is set, and of c elsewhere"),
    ("bfm", "a mask of a bits, starting at bit b"),
    ("brev bfrev", "a with its bits reversed"),
    ("bcnt", "the number of set bits in a, plus b"),
    ("bcnt0", "the number of clear bits in a"),
    ("bcnt1", "the number of set bits in a"),
    ("ff0", "the place of the lowest clear bit of a, or -1"),
    ("ff1 ffbl", "the place of the lowest set bit of a, or -1"),
    ("flbit ffbh", "how many bits from the top of a are zero (if signed, equal to the sign), or -1 for all"),
    ("bitset0", "the destination with bit a cleared"),
    ("bitset1", "the destination with bit a set"),
    ("bitreplicate", "each bit of a, twice"),
    ("sext", "the low bits of a, extended with their sign"),
    ("pack pack_ll pack_lh pack_hh", "16 bits of a and 16 of b in one word"),
    ("perm", "the bytes of a:b that the bytes of c select"),
    ("lerp", "the average of each byte of a and b"),
    ("sad sad_hi qsad_pk", "the sum of absolute differences between the parts of a and b, plus c"),
    ("msad mqsad mqsad_pk", "the sum of absolute differences from the non-zero bytes of b, plus c"),
    ("wqm", "the mask a, widened to whole 2×2 quads"),
    ("quadmask", "a bit for each quad that has a lane in the mask a"),
    ("mbcnt_lo mbcnt_hi", "how many bits of the mask a are set for lanes before this one, plus b"),
    ("floor", "a rounded down"),
    ("ceil", "a rounded up"),
    ("trunc", "a rounded toward zero"),
    ("rndne", "a rounded to the nearest whole number, ties to even"),
    ("fract", "a - floor(a)"),
    ("exp", "2 to the power a"),
    ("log", "the base-2 logarithm of a"),
    ("rcp rcp_iflag", "1 / a"),
    ("rsq", "1 / √a"),
    ("sqrt", "√a"),
    ("sin", "the sine of a, which is in turns, not radians"),
    ("cos", "the cosine of a, which is in turns, not radians"),
    ("ldexp", "a × 2 to the power b"),
    ("frexp_mant", "the mantissa of a, from 0.5 up to 1"),
    ("frexp_exp", "the exponent of a"),
    ("cubeid", "the cube face that the direction (a, b, c) points at"),
    ("cubesc cubetc", "a coordinate on the cube face that (a, b, c) points at, before the division"),
    ("cubema", "twice the longest component of (a, b, c)"),
    ("div_scale", "a, scaled so that dividing c by b produces no denormal"),
    ("div_fmas", "a × b + c, scaled back in lanes whose bit of vcc is set"),
    ("div_fixup", "the quotient a of c / b, with zeros, infinities and NaNs fixed up"),
    ("trig_preop", "segment b of 2/π, for reducing the angle a"),
    ("cvt", "a converted from the second type to the first"),
    ("cvt_ubyte0 cvt_ubyte1 cvt_ubyte2 cvt_ubyte3", "one byte of a, as a float"),
    ("cvt_flr", "a rounded down to an integer"),
    ("cvt_rpi", "a + 0.5 rounded down to an integer"),
    ("cvt_off", "the low four bits of a, signed, in sixteenths"),
    ("cvt_norm cvt_pknorm", "each source as a 16-bit normalised integer"),
    ("cvt_pkrtz", "a and b as two halves in one word, rounded toward zero"),
    ("cvt_pk sat_pk", "narrower integers, saturated and packed into one word"),
];

/// Whole sentences, by the start of the mnemonic. The first match counts.
const SENTENCES: &[(&str, &str)] = &[
    ("s_endpgm", "Ends the wave."),
    ("s_branch", "Jumps."),
    ("s_cbranch_scc0", "Jumps if scc is clear."),
    ("s_cbranch_scc1", "Jumps if scc is set."),
    ("s_cbranch_vccz", "Jumps if vcc is zero."),
    ("s_cbranch_vccnz", "Jumps if vcc is not zero."),
    ("s_cbranch_execz", "Jumps if no lane is active."),
    ("s_cbranch_execnz", "Jumps if any lane is active."),
    ("s_cbranch_cdbg", "Jumps if a hardware debugger asks for it."),
    ("s_barrier", "Waits until every wave of the workgroup has arrived."),
    ("s_wait", "Waits until earlier operations have finished."),
    ("s_nop v_nop ds_nop s_version", "Does nothing."),
    (
        "s_sleep s_wakeup s_setprio s_clause s_inst_prefetch s_atc_probe v_pipeflush",
        "A hint about timing; it changes no value.",
    ),
    ("s_icache s_dcache s_gl1 buffer_gl", "Invalidates or writes back a cache."),
    ("s_incperf s_decperf s_ttrace", "Feeds the hardware's profiler."),
    ("s_sendmsg", "Sends a message to the fixed hardware, such as how many vertices and primitives will be exported."),
    ("s_round_mode s_denorm_mode v_clrexcp", "Changes the floating-point mode or flags."),
    ("s_setreg", "Writes a field of a hardware register."),
    ("s_getreg s_get_waveid", "Reads a field of a hardware register."),
    ("s_memtime s_memrealtime", "Reads a 64-bit clock."),
    ("s_getpc", "Gives the address of the next instruction."),
    ("s_setpc", "Jumps to the address in a register pair."),
    ("s_swappc s_call", "Calls a function, and saves the address to return to."),
    ("s_trap s_rfe s_sethalt s_setkill", "Enters or leaves the trap handler, or stops the wave."),
    ("v_illegal", "Raises an illegal-instruction fault; a word of zeros decodes as this."),
    ("s_code_end", "Pads the end of a program; it is never run."),
    ("s_subvector", "Runs a loop body once for each half of a 64-lane wave."),
    ("s_bitcmp0", "Sets scc if bit b of a is clear."),
    ("s_bitcmp1", "Sets scc if bit b of a is set."),
    ("s_movrel v_movrel", "Copies between registers whose numbers are offset by m0."),
    ("v_swap", "Exchanges two vector registers."),
    ("v_readfirstlane", "Copies the first active lane's value to a scalar register."),
    ("v_readlane", "Copies lane b of a to a scalar register, whatever exec holds."),
    ("v_writelane", "Copies a to lane b of a vector register, whatever exec holds."),
    ("v_permlane16", "Each lane reads a chosen lane of its own row of 16."),
    ("v_permlanex16", "Each lane reads a chosen lane of the neighbouring row of 16."),
    ("v_interp_p1", "The first step of interpolating an attribute: P0 + i × P10."),
    ("v_interp_p2", "The second step of interpolating an attribute: adds j × P20."),
    ("v_interp_mov", "Reads an attribute at a vertex, without interpolating."),
    ("ds_swizzle", "Moves values between lanes in a fixed pattern, without touching LDS."),
    ("ds_bpermute", "Each lane reads the lane that its address names, among its own 32."),
    ("ds_permute", "Each lane sends its value to the lane that its address names, among its own 32."),
    ("ds_gws ds_ordered", "Synchronises waves across workgroups, through GDS."),
    ("ds_append ds_consume", "Moves a counter by the number of active lanes, and returns its old value."),
    ("image_get_resinfo", "Gives an image's size at a mip level, and its number of levels."),
    ("image_get_lod", "Gives the mip level that a sample would use."),
    ("image_bvh", "Tests a ray against a node of an acceleration structure."),
    ("exp", "Hands a position, a parameter, a primitive, a colour or a depth to the fixed hardware."),
    (".long", "These words are not an instruction."),
];

const RELATIONS: &[(&str, &str)] = &[
    ("f", "never"),
    ("t tru", "always"),
    ("lt", "if a < b"),
    ("le", "if a ≤ b"),
    ("gt", "if a > b"),
    ("ge", "if a ≥ b"),
    ("eq", "if a = b"),
    ("ne lg", "if a < b or a > b"),
    ("o", "if neither a nor b is NaN"),
    ("u", "if a or b is NaN"),
    ("nlt", "unless a < b"),
    ("nle", "unless a ≤ b"),
    ("ngt", "unless a > b"),
    ("nge", "unless a ≥ b"),
    ("neq", "unless a = b"),
    ("nlg", "unless a < b or a > b"),
    ("class", "if a is of a class (NaN, infinite, normal, denormal, zero) that the mask b names"),
];

const SAMPLE_OPTIONS: &[(&str, &str)] = &[
    ("c", ", comparing each texel with a reference"),
    ("l", ", at a given mip level"),
    ("lz", ", at the base level"),
    ("b", ", with a level bias"),
    ("d cd", ", with given derivatives"),
    ("cl", ", with a minimum level"),
    ("o", ", with texel offsets"),
];

fn find(table: &[(&str, &'static str)], matches: impl Fn(&str) -> bool) -> Option<&'static str> {
    table.iter().find(|(keys, _)| keys.split(' ').any(&matches)).map(|&(_, text)| text)
}

/// What the instruction does, for a tooltip.
pub fn describe(opcode: Opcode) -> String {
    sentence(opcode).unwrap_or_else(|| format!("{opcode} has no description."))
}

fn sentence(opcode: Opcode) -> Option<String> {
    use Encoding::*;
    let mnemonic = opcode.mnemonic();
    if let Some(sentence) = find(SENTENCES, |start| mnemonic.starts_with(start)) {
        return Some(sentence.into());
    }
    let parts: Vec<&str> = mnemonic.split('_').skip(1).collect();
    match opcode.encoding() {
        Smem | Ds | Mubuf | Mtbuf | Flat | Global | Scratch => Some(memory(opcode, &parts)),
        Mimg => Some(image(opcode, &parts)),
        _ => alu(mnemonic.starts_with("s_"), &parts),
    }
}

fn type_name(part: &str) -> Option<String> {
    let (kind, bits) = part.split_at_checked(1)?;
    let bits: u8 = bits.parse().ok()?;
    let kind = find(&[("b", "words"), ("u", "unsigned"), ("i", "signed"), ("f", "float")], |key| key == kind)?;
    Some(format!("{bits}-bit {kind}"))
}

fn alu(scalar: bool, parts: &[&str]) -> Option<String> {
    let types = parts.iter().filter_map(|part| type_name(part)).collect::<Vec<_>>().join(" from ");
    let words: Vec<&str> = parts.iter().copied().filter(|part| type_name(part).is_none()).collect();
    let result = |words: &[&str]| find(RESULTS, |key| key == words.join("_"));
    let action = match *words {
        [verb @ ("cmp" | "cmpk" | "cmpx"), relation] => {
            let target = if scalar {
                "scc"
            } else if verb == "cmpx" {
                "each active lane's bit of exec"
            } else {
                "each active lane's bit of a mask"
            };
            format!("Sets {target} {}", find(RELATIONS, |key| key == relation)?)
        }
        [gate, "saveexec"] => format!("Saves exec, then sets it to {}, where b is exec", result(&[gate])?),
        [gate, "wrexec"] => format!("Sets exec and the destination to {}, where b is exec", result(&[gate])?),
        ["pk", ref rest @ ..] => format!("In each half of each active lane: {}", result(rest)?),
        _ if scalar => format!("Once for the wave: {}", result(&words)?),
        _ => format!("In each active lane: {}", result(&words)?),
    };
    Some(format!("{action} ({types})."))
}

fn memory(opcode: Opcode, parts: &[&str]) -> String {
    let has = |start: &str| parts.iter().any(|part| part.starts_with(start));
    let place = match opcode.encoding() {
        Encoding::Smem if has("buffer") => "a buffer, once for the wave",
        Encoding::Smem => "a 64-bit address, once for the wave",
        Encoding::Ds if opcode.has(Traits::TWO_ADDRESSES) => "two places in the workgroup's LDS",
        Encoding::Ds => "the workgroup's LDS",
        Encoding::Mtbuf => "a buffer, converting by the instruction's format",
        Encoding::Mubuf if has("format") => "a buffer, converting by the descriptor's format",
        Encoding::Mubuf => "a buffer, within the descriptor's bounds",
        Encoding::Scratch => "the lane's own scratch memory",
        _ => "each lane's 64-bit address",
    };
    let half = if has("d16") { " Each value takes half a register." } else { "" };
    if has("load") || has("read") {
        format!("Loads from {place}.{half}")
    } else if has("store") || has("write") {
        format!("Stores to {place}.{half}")
    } else {
        let returns = if has("atomic") {
            " With glc it returns the old value."
        } else if has("rtn") {
            " It returns the old value."
        } else {
            ""
        };
        let operation = parts.iter().find(|part| !["buffer", "atomic"].contains(part)).unwrap_or(&"update");
        format!("An atomic {operation} on {place}.{returns}")
    }
}

fn image(opcode: Opcode, parts: &[&str]) -> String {
    let level = if opcode.has(Traits::LEVEL) { ", at a given mip level" } else { "" };
    if opcode.has(Traits::SAMPLER) {
        let action = if opcode.has(Traits::GATHER) {
            "Fetches one channel of four neighbouring texels"
        } else {
            "Samples an image through a sampler"
        };
        let options: String = parts.iter().filter_map(|part| find(SAMPLE_OPTIONS, |key| key == *part)).collect();
        format!("{action}{options}.")
    } else if opcode.has(Traits::ATOMIC) {
        format!("An atomic {} on a texel. With glc it returns the old value.", parts[1])
    } else if opcode.has(Traits::STORES) {
        format!("Stores a texel by integer coordinates{level}.")
    } else {
        format!("Loads a texel by integer coordinates, without filtering{level}.")
    }
}
