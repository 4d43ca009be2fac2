//! The opcodes of type-3 packets.

use std::fmt;

use crate::pm4::Register;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PacketOpcode(pub u8);

macro_rules! opcodes {
    ($($name:ident = $number:literal,)*) => {
        impl PacketOpcode {
            $(pub const $name: Self = Self($number);)*

            pub const fn name(self) -> Option<&'static str> {
                match self {
                    $(Self::$name => Some(stringify!($name)),)*
                    _ => None,
                }
            }
        }
    };
}

opcodes! {
    NOP = 0x10,
    SET_BASE = 0x11,
    CLEAR_STATE = 0x12,
    INDEX_BUFFER_SIZE = 0x13,
    DISPATCH_DIRECT = 0x15,
    DISPATCH_INDIRECT = 0x16,
    ATOMIC_GDS = 0x1d,
    ATOMIC_MEM = 0x1e,
    OCCLUSION_QUERY = 0x1f,
    SET_PREDICATION = 0x20,
    REG_RMW = 0x21,
    COND_EXEC = 0x22,
    PRED_EXEC = 0x23,
    DRAW_INDIRECT = 0x24,
    DRAW_INDEX_INDIRECT = 0x25,
    INDEX_BASE = 0x26,
    DRAW_INDEX_2 = 0x27,
    CONTEXT_CONTROL = 0x28,
    INDEX_TYPE = 0x2a,
    DRAW_INDIRECT_MULTI = 0x2c,
    DRAW_INDEX_AUTO = 0x2d,
    NUM_INSTANCES = 0x2f,
    DRAW_INDEX_MULTI_AUTO = 0x30,
    INDIRECT_BUFFER_CONST = 0x33,
    STRMOUT_BUFFER_UPDATE = 0x34,
    DRAW_INDEX_OFFSET_2 = 0x35,
    DRAW_PREAMBLE = 0x36,
    WRITE_DATA = 0x37,
    DRAW_INDEX_INDIRECT_MULTI = 0x38,
    MEM_SEMAPHORE = 0x39,
    DISPATCH_DRAW_PREAMBLE = 0x3a,
    WAIT_REG_MEM = 0x3c,
    INDIRECT_BUFFER = 0x3f,
    COPY_DATA = 0x40,
    CP_DMA = 0x41,
    PFP_SYNC_ME = 0x42,
    SURFACE_SYNC = 0x43,
    ME_INITIALIZE = 0x44,
    COND_WRITE = 0x45,
    EVENT_WRITE = 0x46,
    EVENT_WRITE_EOP = 0x47,
    EVENT_WRITE_EOS = 0x48,
    RELEASE_MEM = 0x49,
    PREAMBLE_CNTL = 0x4a,
    DISPATCH_MESH_INDIRECT_MULTI = 0x4c,
    DISPATCH_TASKMESH_GFX = 0x4d,
    DMA_DATA = 0x50,
    CONTEXT_REG_RMW = 0x51,
    PERFMON_CONTROL = 0x54,
    ACQUIRE_MEM = 0x58,
    REWIND = 0x59,
    PRIME_UTCL2 = 0x5d,
    LOAD_UCONFIG_REG = 0x5e,
    LOAD_SH_REG = 0x5f,
    LOAD_CONFIG_REG = 0x60,
    LOAD_CONTEXT_REG = 0x61,
    LOAD_SH_REG_INDEX = 0x63,
    LOAD_UCONFIG_REG_INDEX = 0x64,
    SET_CONFIG_REG = 0x68,
    SET_CONTEXT_REG = 0x69,
    SET_CONTEXT_REG_INDEX = 0x6a,
    SET_SH_REG = 0x76,
    SET_SH_REG_OFFSET = 0x77,
    SET_QUEUE_REG = 0x78,
    SET_UCONFIG_REG = 0x79,
    SET_UCONFIG_REG_INDEX = 0x7a,
    LOAD_CONST_RAM = 0x80,
    WRITE_CONST_RAM = 0x81,
    DUMP_CONST_RAM = 0x83,
    INCREMENT_CE_COUNTER = 0x84,
    INCREMENT_DE_COUNTER = 0x85,
    WAIT_ON_CE_COUNTER = 0x86,
    WAIT_ON_DE_COUNTER_DIFF = 0x88,
    SWITCH_BUFFER = 0x8b,
    DISPATCH_DRAW = 0x8d,
    GET_LOD_STATS = 0x8e,
    FRAME_CONTROL = 0x90,
    INDEX_ATTRIBUTES_INDIRECT = 0x91,
    WAIT_FOR_WRITE_CONFIRM = 0x92,
    WAIT_REG_MEM64 = 0x93,
    HDP_FLUSH = 0x95,
    INVALIDATE_TLBS = 0x98,
    DMA_DATA_FILL_MULTI = 0x9a,
    SET_SH_REG_INDEX = 0x9b,
    DRAW_INDIRECT_COUNT_MULTI = 0x9c,
    DRAW_INDEX_INDIRECT_COUNT_MULTI = 0x9d,
    DUMP_CONST_RAM_OFFSET = 0x9e,
    LOAD_CONTEXT_REG_INDEX = 0x9f,
    DISPATCH_TASK_STATE_INIT = 0xa9,
    DISPATCH_TASKMESH_DIRECT_ACE = 0xaa,
    CONTEXT_PUSH = 0xab,
    CONTEXT_POP = 0xac,
    DISPATCH_TASKMESH_INDIRECT_MULTI_ACE = 0xad,
    EXECUTE_INDIRECT = 0xae,
    BUILD_UNTYPED_SRD = 0xaf,
}

impl PacketOpcode {
    /// The register that offset 0 names, in a packet that sets or loads registers.
    pub const fn register_base(self) -> Option<Register> {
        Some(match self {
            Self::SET_CONFIG_REG | Self::LOAD_CONFIG_REG => Register(0x8000),
            Self::SET_SH_REG | Self::SET_SH_REG_INDEX | Self::LOAD_SH_REG | Self::LOAD_SH_REG_INDEX => {
                Register::SH_BASE
            }
            Self::SET_CONTEXT_REG
            | Self::SET_CONTEXT_REG_INDEX
            | Self::LOAD_CONTEXT_REG
            | Self::LOAD_CONTEXT_REG_INDEX
            | Self::CONTEXT_REG_RMW => Register::CONTEXT_BASE,
            Self::SET_UCONFIG_REG
            | Self::SET_UCONFIG_REG_INDEX
            | Self::LOAD_UCONFIG_REG
            | Self::LOAD_UCONFIG_REG_INDEX => Register::UCONFIG_BASE,
            _ => return None,
        })
    }

    /// Whether the body is a register offset and then the values of consecutive registers.
    pub const fn sets_registers(self) -> bool {
        matches!(
            self,
            Self::SET_CONFIG_REG
                | Self::SET_SH_REG
                | Self::SET_SH_REG_INDEX
                | Self::SET_CONTEXT_REG
                | Self::SET_CONTEXT_REG_INDEX
                | Self::SET_UCONFIG_REG
                | Self::SET_UCONFIG_REG_INDEX
        )
    }

    pub const fn is_draw(self) -> bool {
        matches!(
            self,
            Self::DRAW_INDEX_2
                | Self::DRAW_INDEX_AUTO
                | Self::DRAW_INDEX_OFFSET_2
                | Self::DRAW_INDIRECT
                | Self::DRAW_INDIRECT_MULTI
                | Self::DRAW_INDEX_INDIRECT
                | Self::DRAW_INDEX_INDIRECT_MULTI
                | Self::DRAW_INDEX_MULTI_AUTO
        )
    }

    pub const fn is_dispatch(self) -> bool {
        matches!(self, Self::DISPATCH_DIRECT | Self::DISPATCH_INDIRECT)
    }
}

impl fmt::Display for PacketOpcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.pad(name),
            None => f.pad(&format!("packet {:#04x}", self.0)),
        }
    }
}

impl fmt::Debug for PacketOpcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
