//! Every field of every packet that is run, and its verdict. The bit positions are those of AMD's PAL for gfx10.

use super::PacketOpcode as Op;
use super::field::FieldPosition::{Bits, Count, Hex, Named, Pointer, Rest, Wide};
use super::field::{PacketFieldInfo, inert, noted, refused, replayed, reserved};

const CACHES: &str = "The replay's memory is always coherent.";
const ORDER: &str = "The replay runs everything in order.";
const SPEED: &str = "It changes only speed.";
const SYSTEM: &str = "It is for the operating system and the firmware.";
const COUNTERS: &str = "It concerns only counters and traces.";

const COMPARISONS: &[&str] = &["always", "<", "<=", "==", "!=", ">=", ">"];
const WAITS: &[&str] = &["wait", "write, wait, write", "conditional", "preemptable"];
const SPACES: &[&str] = &["register", "memory"];
const SOURCES: &[&str] = &[
    "register",
    "memory",
    "L2",
    "GDS",
    "counter",
    "value",
    "atomic result",
    "GDS atomic",
    "GDS atomic",
    "clock",
    "clock",
];
const DESTINATIONS: &[&str] = &["register", "memory", "L2", "GDS", "counter", "memory"];
const DATA_KINDS: &[&str] = &["none", "32 bits", "64 bits", "clock", "clock", "GDS", "", "32-bit add"];
const INDEX_SOURCES: &[&str] = &["index buffer", "packet", "counted"];

const fn comparison(low: u32) -> PacketFieldInfo {
    refused("function", Named(0, low, low + 2, COMPARISONS), &[0, 1, 2, 3, 4, 5, 6], "an undefined comparison")
}

const fn cache_policy(word: usize, low: u32) -> PacketFieldInfo {
    inert("cache policy", Bits(word, low, low + 1), CACHES)
}

/// The constant engine runs ahead of the others, and the replay runs it in the stream's order.
const ENGINE: PacketFieldInfo =
    noted("engine", Named(0, 30, 31, &["ME", "PFP", "CE"]), &[0, 1], "the constant engine running ahead");
const CONFIRM: PacketFieldInfo = inert("confirm", Bits(0, 20, 20), ORDER);
/// An event flushes, waits or counts. One that stores its counts has an address.
const EVENT: [PacketFieldInfo; 2] =
    [inert("event type", Bits(0, 0, 5), ORDER), inert("event index", Bits(0, 8, 11), ORDER)];
const REGISTER_OFFSET: PacketFieldInfo = replayed("register offset", Bits(0, 0, 15));
const ARGUMENTS: PacketFieldInfo = replayed("argument offset", Hex(0));
const BASE_VERTEX: PacketFieldInfo = replayed("base vertex register", Bits(1, 0, 15));
const FIRST_INDEX: PacketFieldInfo = replayed("first index register", Bits(1, 16, 31));
const FIRST_INSTANCE: PacketFieldInfo = replayed("instance register", Bits(2, 0, 15));

/// A draw's fields, and then VGT_DRAW_INITIATOR in `$word`. `$sources` are the sources of indices that fit the packet.
macro_rules! draw {
    ($word:literal, $sources:expr; $($field:expr),* $(,)?) => {
        &[
            $($field,)*
            noted("index source", Named($word, 0, 1, INDEX_SOURCES), $sources, "another source of indices"),
            noted("major mode", Bits($word, 2, 3), &[0], "the legacy primitive setup"),
            noted("R6xx sprites", Bits($word, 4, 4), &[0], "R6xx point sprites"),
            inert("not end of pipe", Bits($word, 5, 5), ORDER),
            replayed("opaque", Bits($word, 6, 6)),
            noted("unrolled instances", Bits($word, 7, 7), &[0], "unrolled instances"),
            inert("no skew decrement", Bits($word, 8, 8), SPEED),
            refused("target slice", Bits($word, 29, 31), &[0], "a slice chosen by the draw"),
            reserved($word, 0x1fff_fe00),
        ]
    };
}

/// The fields of WAIT_REG_MEM and WAIT_REG_MEM64, whose last word is `$last`.
macro_rules! wait {
    ($last:literal; $($field:expr),*) => {
        &[
            comparison(0),
            refused("space", Named(0, 4, 5, SPACES), &[0, 1], "an undefined address space"),
            noted("operation", Named(0, 6, 7, WAITS), &[0, 3], "a wait that also writes"),
            inert("engine", Bits(0, 8, 9), ORDER),
            inert("scheduler", Bits(0, 22, 24), SYSTEM),
            cache_policy(0, 25),
            reserved(0, 0xf83f_fc08),
            replayed("polled", Pointer(1, 0)),
            $($field,)*
            inert("interval", Bits($last, 0, 15), ORDER),
            inert("offload", Bits($last, 31, 31), ORDER),
            reserved($last, 0x7fff_0000),
        ]
    };
}

/// The fields of a body of `words` words, or `None` if the packet is not run.
#[rustfmt::skip]
pub(super) const fn layout(opcode: Op, words: usize) -> Option<&'static [PacketFieldInfo]> {
    Some(match opcode {
        // The index says how the firmware passes the value on. For an SH register, 1 has it insert the VMID.
        Op::SET_CONTEXT_REG | Op::SET_CONTEXT_REG_INDEX | Op::SET_UCONFIG_REG | Op::SET_UCONFIG_REG_INDEX => const { &[
            REGISTER_OFFSET, noted("index", Bits(0, 28, 31), &[0, 1, 2, 3, 4], "a value that the firmware changes"),
            reserved(0, 0xfff_0000), replayed("values", Rest(1)),
        ] },
        Op::SET_CONFIG_REG | Op::SET_SH_REG | Op::SET_SH_REG_INDEX => const { &[
            REGISTER_OFFSET, inert("VMID shift", Bits(0, 23, 27), SYSTEM),
            noted("index", Bits(0, 28, 31), &[0, 3], "a value that the firmware changes"), reserved(0, 0x7f_0000),
            replayed("values", Rest(1)),
        ] },
        Op::CONTEXT_REG_RMW => const { &[
            REGISTER_OFFSET, reserved(0, 0xffff_0000), replayed("mask", Hex(1)), replayed("value", Hex(2)),
        ] },
        Op::REG_RMW => const { &[
            replayed("register", Bits(0, 0, 17)), noted("shadow", Bits(0, 24, 25), &[0], "a store to the shadow table"),
            replayed("or from a register", Bits(0, 30, 30)), replayed("and from a register", Bits(0, 31, 31)),
            reserved(0, 0x3cfc_0000), replayed("and", Hex(1)), replayed("or", Hex(2)),
        ] },
        Op::CLEAR_STATE => const { &[
            refused("command", Named(0, 0, 3, &["clear", "push", "pop", "push and clear"]), &[0, 1, 2, 3],
                "an undefined command"),
            reserved(0, 0xffff_fff0),
        ] },
        Op::CONTEXT_CONTROL => const { &[
            replayed("load config", Bits(0, 0, 0)), replayed("load context", Bits(0, 1, 1)),
            replayed("load uconfig", Bits(0, 15, 15)), replayed("load graphics SH", Bits(0, 16, 16)),
            replayed("load compute SH", Bits(0, 24, 24)), inert("load constant RAM", Bits(0, 28, 28), SYSTEM),
            replayed("update loads", Bits(0, 31, 31)), reserved(0, 0x6efe_7ffc),
            noted("shadow config", Bits(1, 0, 0), &[0], "registers stored in guest memory"),
            noted("shadow context", Bits(1, 1, 1), &[0], "registers stored in guest memory"),
            noted("shadow uconfig", Bits(1, 15, 15), &[0], "registers stored in guest memory"),
            noted("shadow graphics SH", Bits(1, 16, 16), &[0], "registers stored in guest memory"),
            noted("shadow compute SH", Bits(1, 24, 24), &[0], "registers stored in guest memory"),
            replayed("update shadows", Bits(1, 31, 31)), reserved(1, 0x7efe_7ffc),
        ] },
        Op::LOAD_CONFIG_REG | Op::LOAD_SH_REG | Op::LOAD_CONTEXT_REG | Op::LOAD_UCONFIG_REG => const { &[
            replayed("table", Pointer(0, 2)), reserved(0, 0x3), replayed("offsets and counts", Rest(2)),
        ] },
        Op::LOAD_SH_REG_INDEX | Op::LOAD_CONTEXT_REG_INDEX | Op::LOAD_UCONFIG_REG_INDEX => const { &[
            refused("addressing", Named(0, 0, 1, &["direct", "from SET_BASE", "indirect"]), &[0, 1],
                "an address that is read from memory"),
            replayed("source", Pointer(0, 2)), replayed("register offset", Bits(2, 0, 15)),
            replayed("source holds", Named(2, 31, 31, &["values", "offsets and values"])), reserved(2, 0x7fff_0000),
            replayed("count", Bits(3, 0, 13)), reserved(3, 0xffff_c000),
        ] },
        // Commands 2 and 3 enclose new defaults for CLEAR_STATE.
        Op::PREAMBLE_CNTL => const { &[
            noted("command", Named(0, 28, 31, &["begin", "end", "begin defaults", "end defaults"]), &[0, 1],
                "new defaults for CLEAR_STATE"),
            reserved(0, 0xfff_ffff),
        ] },

        // Only packets that are refused read the other bases.
        Op::SET_BASE => const { &[
            replayed("base", Named(0, 0, 3, &["", "indirect arguments", "constant dumps", "", "register loads"])),
            reserved(0, 0xffff_fff0), replayed("address", Pointer(1, 0)),
        ] },
        Op::INDEX_BUFFER_SIZE => const { &[replayed("indices", Count(0))] },
        Op::INDEX_BASE => const { &[replayed("indices", Pointer(0, 0))] },
        // The indexed draws that follow a byte swap are refused.
        Op::INDEX_TYPE => const { &[
            replayed("index size", Named(0, 0, 1, &["16 bits", "32 bits", "8 bits"])),
            noted("byte swap", Bits(0, 2, 3), &[0], "indices with swapped bytes"),
            inert("fetch policy", Bits(0, 4, 13), CACHES), inert("no instance packing", Bits(0, 14, 14), SPEED),
            reserved(0, 0xffff_8000),
        ] },
        Op::INDEX_ATTRIBUTES_INDIRECT => const { &[
            refused("relative address", Bits(0, 0, 0), &[0], "an address within EXECUTE_INDIRECT"),
            replayed("attributes", Pointer(0, 4)), reserved(0, 0xe), replayed("entry", Bits(2, 0, 15)),
            reserved(2, 0xffff_0000),
        ] },
        Op::NUM_INSTANCES => const { &[replayed("instances", Count(0))] },
        // The register table has the verdicts on COMPUTE_DISPATCH_INITIATOR.
        Op::DISPATCH_DIRECT => const { &[
            replayed("x", Count(0)), replayed("y", Count(1)), replayed("z", Count(2)), replayed("initiator", Hex(3)),
        ] },
        Op::DISPATCH_INDIRECT if words > 2 => const { &[
            replayed("arguments", Pointer(0, 0)), replayed("initiator", Hex(2)),
        ] },
        Op::DISPATCH_INDIRECT => const { &[ARGUMENTS, replayed("initiator", Hex(1))] },
        Op::DRAW_INDEX_AUTO => const { draw![1, &[2]; replayed("count", Count(0))] },
        Op::DRAW_INDEX_2 => const { draw![4, &[0];
            replayed("capacity", Count(0)), replayed("indices", Pointer(1, 0)), replayed("count", Count(3)),
        ] },
        Op::DRAW_INDEX_OFFSET_2 => const { draw![3, &[0];
            replayed("capacity", Count(0)), replayed("first index", Count(1)), replayed("count", Count(2)),
        ] },
        Op::DRAW_INDIRECT => const { draw![3, &[2];
            ARGUMENTS, BASE_VERTEX, reserved(1, 0xffff_0000), FIRST_INSTANCE, reserved(2, 0xffff_0000),
        ] },
        // A console's library says "counted" in indexed indirect draws too.
        Op::DRAW_INDEX_INDIRECT => const { draw![3, &[0, 2];
            ARGUMENTS, BASE_VERTEX, FIRST_INDEX, FIRST_INSTANCE, inert("no DMA state machine", Bits(2, 26, 26), SPEED),
            replayed("write first index", Bits(2, 27, 28)), reserved(2, 0xe3ff_0000),
        ] },
        Op::DRAW_INDIRECT_MULTI => const { draw![8, &[2];
            ARGUMENTS, BASE_VERTEX, reserved(1, 0xffff_0000), FIRST_INSTANCE, reserved(2, 0xffff_0000),
            replayed("draw index register", Bits(3, 0, 15)),
            refused("arguments in VGPRs", Bits(3, 27, 27), &[0], "arguments in VGPRs"),
            inert("trace marker", Bits(3, 29, 29), COUNTERS), replayed("count from memory", Bits(3, 30, 30)),
            replayed("write draw index", Bits(3, 31, 31)), reserved(3, 0x17ff_0000), replayed("most draws", Count(4)),
            replayed("count address", Pointer(5, 2)), reserved(5, 0x3), replayed("stride", Count(7)),
        ] },
        Op::DRAW_INDEX_INDIRECT_MULTI => const { draw![8, &[0, 2];
            ARGUMENTS, BASE_VERTEX, FIRST_INDEX, FIRST_INSTANCE, replayed("write first index", Bits(2, 27, 27)),
            reserved(2, 0xf7ff_0000), replayed("draw index register", Bits(3, 0, 15)),
            inert("no DMA state machine", Bits(3, 26, 26), SPEED),
            refused("arguments in VGPRs", Bits(3, 27, 27), &[0], "arguments in VGPRs"),
            replayed("write first index", Bits(3, 28, 28)), inert("trace marker", Bits(3, 29, 29), COUNTERS),
            replayed("count from memory", Bits(3, 30, 30)), replayed("write draw index", Bits(3, 31, 31)),
            reserved(3, 0x3ff_0000), replayed("most draws", Count(4)), replayed("count address", Pointer(5, 2)),
            reserved(5, 0x3), replayed("stride", Count(7)),
        ] },

        Op::INDIRECT_BUFFER | Op::INDIRECT_BUFFER_CONST if words > 3 => const { &[
            refused("mode", Named(0, 0, 1, &["", "if", "if and else"]), &[1, 2], "an undefined kind of branch"),
            comparison(8), reserved(0, 0xffff_f8fc), replayed("compared", Pointer(1, 2)), reserved(1, 0x3),
            replayed("mask", Wide(3)), replayed("reference", Wide(5)), replayed("then", Pointer(7, 2)),
            reserved(7, 0x3), replayed("then words", Bits(9, 0, 19)), cache_policy(9, 28), reserved(9, 0xcff0_0000),
            replayed("else", Pointer(10, 2)), reserved(10, 0x3), replayed("else words", Bits(12, 0, 19)),
            cache_policy(12, 28), reserved(12, 0xcff0_0000),
        ] },
        // A capture has one address space, whatever the VMID.
        Op::INDIRECT_BUFFER | Op::INDIRECT_BUFFER_CONST => const { &[
            replayed("buffer", Pointer(0, 2)), reserved(0, 0x3), replayed("words", Bits(2, 0, 19)),
            replayed("chain", Bits(2, 20, 20)), inert("preemptable", Bits(2, 21, 21), SYSTEM),
            inert("valid", Bits(2, 23, 23), SYSTEM), inert("VMID", Bits(2, 24, 27), SYSTEM), cache_policy(2, 28),
            noted("resume", Bits(2, 30, 30), &[0], "resuming after preemption"),
            inert("privileged", Bits(2, 31, 31), SYSTEM), reserved(2, 0x40_0000),
        ] },
        Op::COND_EXEC => const { &[
            replayed("condition", Pointer(0, 2)), reserved(0, 0x3), cache_policy(2, 25), reserved(2, 0xf9ff_ffff),
            replayed("words", Bits(3, 0, 13)), reserved(3, 0xffff_c000),
        ] },
        Op::PRED_EXEC => const { &[
            replayed("words", Bits(0, 0, 13)), replayed("devices", Bits(0, 24, 31)), reserved(0, 0xff_c000),
        ] },
        Op::SET_PREDICATION => const { &[
            replayed("run if", Named(0, 8, 8, &["zero", "not zero"])), inert("do not wait", Bits(0, 12, 12), ORDER),
            refused("operation", Named(0, 16, 18, &["clear", "depth pass", "primitive count", "64-bit flag",
                "32-bit flag"]), &[0, 1, 2, 3, 4], "an undefined operation"),
            replayed("continue", Bits(0, 31, 31)),
            reserved(0, 0x7ff8_eeff), replayed("address", Pointer(1, 2)), reserved(1, 0x3),
        ] },
        Op::WAIT_REG_MEM => const { wait![5; replayed("reference", Hex(3)), replayed("mask", Hex(4))] },
        Op::WAIT_REG_MEM64 => const { wait![7; replayed("reference", Wide(3)), replayed("mask", Wide(5))] },
        // Until it is valid, the CPU may still be writing the packets that follow.
        Op::REWIND => const { &[
            inert("offload", Bits(0, 24, 24), ORDER),
            noted("valid", Bits(0, 31, 31), &[1], "a wait for the CPU to finish the buffer"), reserved(0, 0x7eff_ffff),
        ] },

        Op::COND_WRITE => const { &[
            comparison(0), replayed("space", Named(0, 4, 4, SPACES)),
            refused("destination kind", Named(0, 8, 9, &["register", "memory", "scratch"]), &[0, 1],
                "a write outside memory and registers"),
            CONFIRM, reserved(0, 0xffef_fce8), replayed("polled", Pointer(1, 0)), replayed("reference", Hex(3)),
            replayed("mask", Hex(4)), replayed("destination", Pointer(5, 0)), replayed("value", Hex(7)),
        ] },
        Op::WRITE_DATA => const { &[
            refused("destination kind", Named(0, 8, 11, DESTINATIONS), &[0, 1, 2, 3, 5],
                "a write outside memory, GDS and registers"),
            replayed("one address", Bits(0, 16, 16)), inert("resume VF", Bits(0, 19, 19), SYSTEM), CONFIRM,
            cache_policy(0, 25), ENGINE, reserved(0, 0x39e6_f0ff), replayed("destination", Pointer(1, 0)),
            replayed("data", Rest(3)),
        ] },
        // Drivers write privileged registers as if they were counters.
        Op::COPY_DATA => const { &[
            refused("source kind", Named(0, 0, 3, SOURCES), &[0, 1, 2, 3, 5, 6, 9, 10],
                "a read outside memory, GDS and registers"),
            refused("destination kind", Named(0, 8, 11, DESTINATIONS), &[0, 1, 2, 3, 4, 5],
                "a write outside memory, GDS and registers"),
            cache_policy(0, 13), replayed("size", Named(0, 16, 16, &["32 bits", "64 bits"])), CONFIRM,
            cache_policy(0, 25), inert("queue status", Bits(0, 29, 29), SYSTEM), ENGINE, reserved(0, 0x19ee_90f0),
            replayed("source", Pointer(1, 0)), replayed("destination", Pointer(3, 0)),
        ] },
        // A fixed address is replayed for registers. The walker refuses it in memory.
        Op::DMA_DATA => const { &[
            inert("engine", Bits(0, 0, 0), ORDER),
            refused("indirect source", Bits(0, 1, 1), &[0], "an indirect address"),
            refused("indirect destination", Bits(0, 2, 2), &[0], "an indirect address"), cache_policy(0, 13),
            replayed("source kind", Named(0, 29, 30, &["memory", "GDS", "value", "L2"])),
            replayed("destination kind", Named(0, 20, 21, &["memory", "GDS", "nowhere (a prefetch)", "L2"])),
            cache_policy(0, 25), inert("synchronise", Bits(0, 31, 31), ORDER), reserved(0, 0x19cf_9ff8),
            replayed("source", Pointer(1, 0)), replayed("destination", Pointer(3, 0)),
            replayed("bytes", Bits(5, 0, 25)), replayed("from a register", Bits(5, 26, 26)),
            replayed("to a register", Bits(5, 27, 27)), replayed("fixed source", Bits(5, 28, 28)),
            replayed("fixed destination", Bits(5, 29, 29)), inert("wait for writes", Bits(5, 30, 30), ORDER),
            inert("do not confirm", Bits(5, 31, 31), ORDER),
        ] },
        Op::ATOMIC_MEM => const { &[
            refused("operation", Named(0, 0, 4, &["", "float compare-and-swap", "float min", "float max", "", "", "",
                "swap", "compare-and-swap", "flushing float compare-and-swap", "flushing float min",
                "flushing float max", "", "", "", "add", "subtract", "signed min", "unsigned min", "signed max",
                "unsigned max", "and", "or", "xor", "increment", "decrement"]), &[1, 2, 3, 7, 8, 9, 10, 11, 15, 16,
                17, 18, 19, 20, 21, 22, 23, 24, 25], "an undefined operation"),
            replayed("size", Named(0, 5, 5, &["32 bits", "64 bits"])), replayed("no result", Bits(0, 6, 6)),
            refused("command", Named(0, 8, 11, &["once", "loop", "confirm", "send"]), &[0, 1, 2, 3],
                "an undefined command"),
            cache_policy(0, 25), ENGINE, reserved(0, 0x39ff_f080), replayed("address", Pointer(1, 2)), reserved(1, 0x3),
            replayed("operand", Wide(3)), replayed("comparand", Wide(5)), inert("interval", Bits(7, 0, 12), ORDER),
            reserved(7, 0xffff_e000),
        ] },
        Op::RELEASE_MEM => const { &[
            EVENT[0], inert("wait for DMA", Bits(0, 7, 7), ORDER), EVENT[1],
            inert("cache control", Bits(0, 12, 24), CACHES), cache_policy(0, 25),
            inert("execute", Bits(0, 28, 28), SYSTEM), reserved(0, 0xe800_0040),
            refused("destination kind", Named(1, 16, 17, &["memory", "L2"]), &[0, 1],
                "a write outside memory and registers"),
            inert("scheduler", Bits(1, 20, 23), SYSTEM), replayed("interrupt", Bits(1, 24, 26)),
            refused("writes", Named(1, 29, 31, DATA_KINDS), &[0, 1, 2, 3, 4, 5, 7], "an undefined source"),
            reserved(1, 0x180c_ffff), replayed("address", Pointer(2, 2)), reserved(2, 0x3), replayed("data", Wide(4)),
            inert("interrupt context", Hex(6), SYSTEM),
        ] },
        Op::EVENT_WRITE_EOP => const { &[
            EVENT[0], EVENT[1], inert("cache control", Bits(0, 12, 27), CACHES), reserved(0, 0xf000_00c0),
            replayed("address", Bits(1, 2, 31)), reserved(1, 0x3), replayed("address, high", Bits(2, 0, 15)),
            refused("destination kind", Named(2, 16, 17, &["memory", "L2"]), &[0, 1],
                "a write outside memory and registers"),
            replayed("interrupt", Bits(2, 24, 26)),
            refused("writes", Named(2, 29, 31, DATA_KINDS), &[0, 1, 2, 3, 4], "data from GDS or an undefined source"),
            reserved(2, 0x18fc_0000), replayed("data", Wide(3)),
        ] },
        Op::EVENT_WRITE_EOS => const { &[
            EVENT[0], EVENT[1], reserved(0, 0xffff_f0c0), replayed("address", Bits(1, 2, 31)), reserved(1, 0x3),
            replayed("address, high", Bits(2, 0, 15)),
            refused("writes", Named(2, 29, 31, &["append count", "GDS", "32 bits"]), &[1, 2],
                "an append count or an undefined source"),
            reserved(2, 0x1fff_0000), replayed("data", Hex(3)),
        ] },
        Op::STRMOUT_BUFFER_UPDATE => const { &[
            replayed("store", Bits(0, 0, 0)),
            replayed("offset from", Named(0, 1, 2, &["packet", "filled size", "memory", "nowhere"])),
            replayed("unit", Named(0, 7, 7, &["words", "bytes"])), replayed("buffer", Bits(0, 8, 9)),
            reserved(0, 0xffff_fc78), replayed("destination", Pointer(1, 2)), reserved(1, 0x3),
            replayed("source", Pointer(3, 0)),
        ] },
        Op::EVENT_WRITE => const { &[
            replayed("event type", Bits(0, 0, 5)), EVENT[1], inert("offload", Bits(0, 31, 31), ORDER),
            reserved(0, 0x7fff_f0c0), replayed("address", Pointer(1, 0)),
        ] },
        Op::GET_LOD_STATS => const { &[
            replayed("bytes", Count(0)), replayed("address", Pointer(1, 6)), reserved(1, 0x3f),
            inert("interval", Bits(3, 2, 9), ORDER), inert("resets", Bits(3, 10, 19), COUNTERS), cache_policy(3, 28),
            reserved(3, 0xcff0_0003),
        ] },

        Op::WRITE_CONST_RAM => const { &[
            replayed("offset", Bits(0, 0, 15)), reserved(0, 0xffff_0000), replayed("data", Rest(1)),
        ] },
        Op::LOAD_CONST_RAM => const { &[
            replayed("source", Pointer(0, 2)), reserved(0, 0x3), replayed("words", Bits(2, 0, 14)),
            reserved(2, 0xffff_8000), replayed("offset", Bits(3, 0, 15)), cache_policy(3, 25), reserved(3, 0xf9ff_0000),
        ] },
        Op::DUMP_CONST_RAM => const { &[
            replayed("offset", Bits(0, 0, 15)), cache_policy(0, 25), replayed("count up", Bits(0, 30, 30)),
            inert("count up for compute", Bits(0, 31, 31), ORDER), reserved(0, 0x39ff_0000),
            replayed("words", Bits(1, 0, 14)), reserved(1, 0xffff_8000), replayed("destination", Pointer(2, 2)),
            reserved(2, 0x3),
        ] },
        Op::INCREMENT_CE_COUNTER => const { &[
            replayed("count up", Bits(0, 0, 0)), inert("count up for compute", Bits(0, 1, 1), ORDER),
            reserved(0, 0xffff_fffc),
        ] },
        Op::WAIT_ON_CE_COUNTER => const { &[inert("synchronise", Bits(0, 0, 1), ORDER), reserved(0, 0xffff_fffc)] },
        Op::WAIT_ON_DE_COUNTER_DIFF => const { &[replayed("difference", Count(0))] },

        Op::ACQUIRE_MEM => const { &[
            inert("coherence control", Hex(0), CACHES), inert("size / 256", Wide(1), CACHES),
            inert("base / 256", Wide(3), CACHES), inert("interval", Bits(5, 0, 15), ORDER), reserved(5, 0xffff_0000),
            inert("cache control", Bits(6, 0, 18), CACHES), reserved(6, 0xfff8_0000),
        ] },
        Op::FRAME_CONTROL => const { &[
            noted("encrypted memory", Bits(0, 0, 0), &[0], "encrypted memory"),
            inert("command", Bits(0, 28, 31), SYSTEM), reserved(0, 0xfff_fffe),
        ] },
        Op::NOP | Op::PFP_SYNC_ME | Op::SURFACE_SYNC | Op::PRIME_UTCL2 | Op::ME_INITIALIZE | Op::SWITCH_BUFFER
        | Op::INCREMENT_DE_COUNTER | Op::HDP_FLUSH | Op::INVALIDATE_TLBS | Op::WAIT_FOR_WRITE_CONFIRM => const { &[
            inert("body", Rest(0), ORDER),
        ] },
        _ => return None,
    })
}
