//! The terms that Wavelens uses, each with the explanation that its tooltip and the help sheet give.

macro_rules! terms {
    ($($term:ident $name:literal: $meaning:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Term { $($term),* }

        impl Term {
            pub const ALL: &[Self] = &[$(Self::$term),*];

            pub const fn name(self) -> &'static str {
                match self { $(Self::$term => $name),* }
            }

            pub const fn meaning(self) -> &'static str {
                match self { $(Self::$term => $meaning),* }
            }
        }
    };
}

terms! {
    Event "Event":
        "A draw, a dispatch, or a packet that writes memory. Other packets belong to the event that follows them.",
    Submission "Submission": "A command buffer handed to the graphics or the compute queue.",
    Refusal "Refusal": "The reason why an event or a program was not run. The event is skipped and the frame goes on.",
    Approximation "Approximation": "The event ran, but some of its state has no exact equivalent on this device.",
    DeviceTime "Device time": "Time on the replay's adapter, from timestamp queries. It is not the time on an RDNA2 chip.",
    Fragment "Fragment": "One primitive at one pixel. A pixel that two of a draw's primitives cover has two fragments.",
    UserData "User data": "Words that the command stream places in a program's first scalar registers.",
    Descriptor "Descriptor": "Four or eight words that describe a buffer (V#), an image (T#) or a sampler (S#).",
    Slot "Buffer slot": "One range of memory that a program's buffer accesses go through. A stage has 64 by default.",
    Tracer "Tracer":
        "The pass that tracks whether a scalar register holds user data, a constant, or a word from a known table.",
    Traced "Traced": "The tracer knows every word of the descriptor. Accesses with the same words share a slot anywhere.",
    Computed "Computed":
        "The descriptor is found for each draw by running the program up to the access. Such accesses share a slot \
         only within a basic block, and only if nothing between them may write the registers that they read.",
    Reach "Reach": "The largest constant offset plus width among a slot's accesses; unknown if one adds a VGPR.",
    Block "Basic block": "A run of instructions that is entered only at the top and left only at the bottom.",
    LaneForm "Lane form": "The fast translation: each invocation is a wave in which only its own lane is live.",
    WaveForm "Wave form": "The exact translation, for programs in which lanes exchange values.",
    KeptTexture "Kept texture":
        "A texture held on the device under its key: the hash of its texels, its extent, format, faces, slices, \
         levels and sampler. Its address is not part of the key.",
    Budget "Texture budget":
        "The texel bytes that may be kept. A pipeline miss that finds this much or more kept causes a texture drain.",
    Upload "Upload":
        "Making a texture on the device and copying its texels in. A discrete GPU with room to spare holds on to drained \
         textures: their next upload is counted, but takes no time, and drains do not wait. --no-reuse turns that off.",
    Target "Target":
        "Texels that the device wrote, sampled in place. They are not hashed, and lie outside the budget.",
    PerPipeline "Per pipeline":
        "A texture that has no hash, such as a replacement. It is made for one pipeline, outside the budget.",
    CachedPipeline "Cached pipeline":
        "A device pipeline together with the key of the texture in each slot. Buffers and user data are not part of the key.",
    Build "Build": "A miss in the pipeline cache: the pipeline is put together and its missing textures are uploaded.",
    PeakMemory "Peak memory":
        "The most texel bytes on the device at one time: the kept textures, and the copies that pipelines have of their own.",
    TextureDrain "Texture drain":
        "Waiting for the draws recorded so far, then releasing every kept texture and each pipeline that points at one.",
    PipelineDrain "Pipeline drain":
        "Waiting for the draws recorded so far, then releasing every cached pipeline. Textures stay.",
    WorkingSet "Working set": "The bytes of all the distinct hashed textures that one frame binds.",
    Thrash "Thrash": "Drains that release textures still in use, so that the same texels are uploaded again and again.",
    SamplerCopy "Sampler copy": "The same texels kept a second time because they were bound with another sampler.",
    StaleVersion "Stale version": "A kept texture whose memory has been rewritten since. It stays until the next drain.",
    DeviceWait "Device wait": "A point at which the CPU stops until the device has finished its work.",
}
