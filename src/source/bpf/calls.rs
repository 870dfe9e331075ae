//! The commands of `bpf(2)` that are needed, each with its part of `union bpf_attr`. No part has padding, which the
//! kernel wants to be zero.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use rustix::thread::CapabilitySet;

use super::assembler::Instruction;
use crate::source::privilege;

const MAP_CREATE: u32 = 0;
const MAP_UPDATE_ELEM: u32 = 2;
const PROG_LOAD: u32 = 5;
const PROG_TEST_RUN: u32 = 10;
const MAP_LOOKUP_AND_DELETE_BATCH: u32 = 25;
const TEST_RUN_ON_CPU: u32 = 1;
/// Reading a counter takes a licence that is compatible with the kernel's.
const LICENCE: &CStr = c"Dual MIT/GPL";
const NAME: [u8; 16] = *b"papi_exporter\0\0\0";

#[derive(Clone, Copy)]
pub enum MapKind {
    Hash = 1,
    Counters = 4,
    ArrayForEachCpu = 6,
}

#[derive(Clone, Copy)]
pub enum ProgramKind {
    PerfEvent = 7,
    RawTracepoint = 17,
}

/// Runs `calls` with the least capabilities that the kernel takes.
pub fn privileged<T>(calls: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    privilege::with_least(CapabilitySet::BPF | CapabilitySet::PERFMON, calls)
}

pub fn create_map(
    kind: MapKind,
    key_bytes: usize,
    value_bytes: usize,
    entries: usize,
) -> io::Result<OwnedFd> {
    #[repr(C)]
    struct Attributes([u32; 7], [u8; 16]);
    let sizes = [kind as u32, key_bytes as u32, value_bytes as u32, entries as u32, 0, 0, 0];
    // SAFETY: there is no pointer, and the result is a new descriptor.
    unsafe { bpf(MAP_CREATE, &mut Attributes(sizes, NAME)).map(|map| OwnedFd::from_raw_fd(map)) }
}

pub fn load(kind: ProgramKind, code: &[Instruction]) -> io::Result<OwnedFd> {
    #[repr(C)]
    struct Attributes {
        kind: u32,
        length: u32,
        code: u64,
        licence: u64,
        log_and_flags: [u64; 3],
        name: [u8; 16],
    }
    let (length, licence) = (code.len() as u32, LICENCE.as_ptr() as u64);
    let mut attributes = Attributes {
        kind: kind as u32,
        length,
        code: code.as_ptr() as u64,
        licence,
        log_and_flags: [0; 3],
        name: NAME,
    };
    // SAFETY: the kernel reads `length` instructions and a C string, and the result is a new descriptor.
    unsafe { bpf(PROG_LOAD, &mut attributes).map(|program| OwnedFd::from_raw_fd(program)) }
}

/// For a map of [`MapKind::Counters`], which keeps the counter open.
pub fn put_counter(map: &OwnedFd, index: u32, counter: BorrowedFd) -> io::Result<()> {
    #[repr(C)]
    struct Attributes([u32; 2], [u64; 3]);
    let counter = counter.as_raw_fd();
    let pointers = [&raw const index as u64, &raw const counter as u64, 0];
    // SAFETY: the kernel reads a key and a value, each of four bytes in such a map.
    unsafe { bpf(MAP_UPDATE_ELEM, &mut Attributes([map.as_raw_fd() as u32, 0], pointers)).map(drop) }
}

/// Runs a program of [`ProgramKind::RawTracepoint`] on `cpu`, and returns its result.
pub fn run_on(program: &OwnedFd, cpu: u32) -> io::Result<u32> {
    #[repr(C)]
    struct Attributes {
        program: u32,
        result: u32,
        data_and_context: [u64; 7],
        flags: u32,
        cpu: u32,
    }
    let mut attributes = Attributes {
        program: program.as_raw_fd() as u32,
        result: 0,
        data_and_context: [0; 7],
        flags: TEST_RUN_ON_CPU,
        cpu,
    };
    // SAFETY: there is no pointer.
    unsafe { bpf(PROG_TEST_RUN, &mut attributes) }.map(|_| attributes.result)
}

/// A hash map whose keys are two words, and whose values are `words`.
pub struct WordMap<'a> {
    pub map: &'a OwnedFd,
    pub words: usize,
}

impl WordMap<'_> {
    /// Moves all entries to the front of the buffers, which grow as needed. Returns their number.
    pub fn take_all(&self, keys: &mut Vec<[u64; 2]>, values: &mut Vec<u64>) -> io::Result<usize> {
        #[repr(C)]
        struct Attributes {
            from: u64,
            next: u64,
            keys: u64,
            values: u64,
            count: u32,
            map: u32,
            flags: [u64; 2],
        }
        // The kernel takes a bucket whole or not at all.
        const LEAST_ROOM: usize = 64;
        let (mut bucket, mut taken) = (0u64, 0);
        loop {
            if keys.len() < taken + LEAST_ROOM {
                keys.resize(2 * (taken + LEAST_ROOM), [0; 2]);
            }
            values.resize(keys.len() * self.words, 0);
            let cursor = &raw mut bucket as u64;
            let mut attributes = Attributes {
                from: cursor,
                next: cursor,
                keys: keys[taken..].as_mut_ptr() as u64,
                values: values[taken * self.words..].as_mut_ptr() as u64,
                count: (keys.len() - taken) as u32,
                map: self.map.as_raw_fd() as u32,
                flags: [0; 2],
            };
            // SAFETY: both buffers have room for `count` entries of this map's sizes, and the cursor takes four bytes.
            match unsafe { bpf(MAP_LOOKUP_AND_DELETE_BATCH, &mut attributes) } {
                Ok(_) => taken += attributes.count as usize,
                Err(end) if end.kind() == io::ErrorKind::NotFound => {
                    return Ok(taken + attributes.count as usize);
                }
                Err(error) => return Err(error),
            }
        }
    }
}

/// # Safety
///
/// `attributes` must be the command's, and its pointers valid for what the command does with them.
unsafe fn bpf<T>(command: u32, attributes: &mut T) -> io::Result<i32> {
    // SAFETY: the caller's promise.
    let result = unsafe { libc::syscall(libc::SYS_bpf, command, &raw mut *attributes, size_of::<T>()) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result as i32) }
}
