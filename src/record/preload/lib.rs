//! The library that the recorder preloads: it shows Mesa an amdgpu render node that is not there.
//!
//! It only answers the driver's questions and passes allocations, submissions and frame ends to the recorder, which
//! shares the GPU's memory and writes the capture. It is a crate of its own, with no dependencies, that `build.rs`
//! compiles and the binary embeds.
//!
//! The program meets it in four roles: in place of `ioctl` and libdrm's device list, as the X server's DRI3 extension,
//! as libglvnd's EGL vendor, and as the Vulkan driver. The loaders call vendors however the program found them,
//! `dlopen` included.

#![cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
#![deny(clippy::undocumented_unsafe_blocks)]

mod buffers;
mod chip;
mod connection;
mod dri3;
mod drm;
mod egl;
mod kernel;
mod native;
mod protocol;
mod syncobj;
mod vulkan;
mod written_pages;
mod xcb;
