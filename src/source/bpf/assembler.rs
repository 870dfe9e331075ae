//! The few BPF instructions that the program needs, as RFC 9669 encodes them.

use std::os::fd::{AsRawFd, OwnedFd};

/// R0 holds results, R1 to R5 a helper's arguments, and R6 to R9 outlast a call.
#[derive(Clone, Copy)]
pub enum Register {
    R0,
    R1,
    R2,
    R3,
    R4,
    R6 = 6,
    R7,
    R8,
    R9,
    /// The top of the stack.
    Frame,
}

#[derive(Clone, Copy)]
pub enum Helper {
    MapLookup = 1,
    MapUpdate = 2,
    CurrentCpu = 8,
    ReadCount = 22,
    ReadCountAndTimes = 55,
    CurrentCgroup = 80,
    AncestorCgroup = 123,
}

#[derive(Clone, Copy)]
pub enum Operation {
    Add = 0x00,
    Subtract = 0x10,
    Multiply = 0x20,
    Xor = 0xa0,
    Move = 0xb0,
}

#[derive(Clone, Copy)]
pub enum Condition {
    Zero,
    NotZero,
    /// A helper gives an error as a small negative number.
    NoError,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Instruction {
    opcode: u8,
    registers: u8,
    offset: i16,
    immediate: i32,
}

const ARITHMETIC_64: u8 = 0x07;
const FROM_REGISTER: u8 = 0x08;
const LOAD_64: u8 = 0x79;
const STORE_64: u8 = 0x7b;
const STORE_IMMEDIATE_64: u8 = 0x7a;
const LOAD_WIDE_IMMEDIATE: u8 = 0x18;
const JUMP_IF_EQUAL: u8 = 0x15;
const JUMP_IF_NOT_EQUAL: u8 = 0x55;
/// Without sign.
const JUMP_IF_AT_LEAST: u8 = 0x35;
const CALL: u8 = 0x85;
const EXIT: u8 = 0x95;
/// As the source of a wide load: the immediate is a map's descriptor.
const MAP_DESCRIPTOR: u8 = 1;

#[derive(Default)]
pub struct Assembler(pub Vec<Instruction>);

impl Assembler {
    pub fn with_number(&mut self, operation: Operation, target: Register, number: i32) {
        self.emit(ARITHMETIC_64 | operation as u8, target as u8, 0, 0, number);
    }

    pub fn with_register(&mut self, operation: Operation, target: Register, source: Register) {
        self.emit(ARITHMETIC_64 | operation as u8 | FROM_REGISTER, target as u8, source as u8, 0, 0);
    }

    pub fn load(&mut self, target: Register, (base, offset): (Register, i16)) {
        self.emit(LOAD_64, target as u8, base as u8, offset, 0);
    }

    pub fn store(&mut self, (base, offset): (Register, i16), source: Register) {
        self.emit(STORE_64, base as u8, source as u8, offset, 0);
    }

    pub fn store_number(&mut self, (base, offset): (Register, i16), number: i32) {
        self.emit(STORE_IMMEDIATE_64, base as u8, 0, offset, number);
    }

    pub fn load_address(&mut self, target: Register, (base, offset): (Register, i16)) {
        self.with_register(Operation::Move, target, base);
        self.with_number(Operation::Add, target, offset.into());
    }

    pub fn load_map(&mut self, target: Register, map: &OwnedFd) {
        self.emit(LOAD_WIDE_IMMEDIATE, target as u8, MAP_DESCRIPTOR, 0, map.as_raw_fd());
        self.emit(0, 0, 0, 0, 0);
    }

    pub fn call(&mut self, helper: Helper) {
        self.emit(CALL, 0, 0, 0, helper as i32);
    }

    /// Returns R0.
    pub fn exit(&mut self) {
        self.emit(EXIT, 0, 0, 0, 0);
    }

    /// Jumps over what `body` emits unless the condition holds.
    pub fn when(&mut self, register: Register, condition: Condition, body: impl FnOnce(&mut Self)) {
        let (opcode, number) = match condition {
            Condition::Zero => (JUMP_IF_NOT_EQUAL, 0),
            Condition::NotZero => (JUMP_IF_EQUAL, 0),
            Condition::NoError => (JUMP_IF_AT_LEAST, -4095),
        };
        let jump = self.0.len();
        self.emit(opcode, register as u8, 0, 0, number);
        body(self);
        self.0[jump].offset = (self.0.len() - jump - 1) as i16;
    }

    fn emit(&mut self, opcode: u8, target: u8, source: u8, offset: i16, immediate: i32) {
        let registers =
            if cfg!(target_endian = "little") { source << 4 | target } else { target << 4 | source };
        self.0.push(Instruction { opcode, registers, offset, immediate });
    }
}
