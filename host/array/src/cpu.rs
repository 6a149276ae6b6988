//! Runs a kernel on the CPU, one instruction at a time for all threads of a block. Every access is
//! checked, so a fault in a plan is a panic here and not a stray write on a GPU.

use crate::element::Type;
use crate::kernel::{Input, Instruction, Kernel, Reg, Space, Transfer};
use crate::plan::BoundArray;
use crate::program::Op;
use std::cell::Cell;
use tilery::{bf16, f16};

type Lanes = [Cell<u64>];

struct Machine<'a> {
    kernel: &'a Kernel,
    words: &'a [u64],
    operands: &'a [BoundArray],
    block: u64,
    /// Each register's value in every thread.
    registers: &'a Lanes,
    shared: Vec<Vec<Cell<u64>>>,
}

/// # Safety
/// The memory of `operands` is the host's, and nothing else uses it meanwhile.
pub unsafe fn run(kernel: &Kernel, blocks: usize, words: &[u64], operands: &[BoundArray]) {
    let mut registers = vec![0; kernel.registers.len() * kernel.threads];
    let array = |bytes: &usize| vec![Cell::new(0); bytes.div_ceil(8)];
    let mut machine = Machine {
        kernel,
        words,
        operands,
        block: 0,
        registers: Cell::from_mut(&mut registers[..]).as_slice_of_cells(),
        shared: kernel.shared.iter().map(array).collect(),
    };
    machine.execute(&kernel.prologue);
    for block in 0..blocks {
        machine.block = block as u64;
        machine.execute(&kernel.body);
    }
}

impl Machine<'_> {
    fn lanes(&self, register: Reg) -> &Lanes {
        &self.registers[register * self.kernel.threads..][..self.kernel.threads]
    }

    fn execute(&self, code: &[Instruction]) {
        let types = &self.kernel.registers;
        for instruction in code {
            match instruction {
                &Instruction::Set(result, input) => {
                    for (thread, lane) in self.lanes(result).iter().enumerate() {
                        lane.set(match input {
                            Input::Constant(bits) => bits,
                            Input::Word(word) => self.words[word] & types[result].mask(),
                            Input::Thread => thread as u64,
                            Input::Block => self.block,
                        });
                    }
                }
                &Instruction::Move(to, from) => {
                    each(self.lanes(to), [self.lanes(from); 2], |x, _| x);
                }
                Instruction::Apply(result, op, operands) => {
                    let (first, last) = (operands[0], operands[operands.len() - 1]);
                    let (out, pair) = (self.lanes(*result), [first, last].map(|r| self.lanes(r)));
                    match op {
                        Op::Select => {
                            for (thread, yes) in self.lanes(operands[1]).iter().enumerate() {
                                let [condition, no] = pair.map(|lanes| lanes[thread].get());
                                out[thread].set(if condition == 0 { no } else { yes.get() });
                            }
                        }
                        Op::Cast => cast(types[first], types[*result], out, pair),
                        _ => apply(*op, types[first], out, pair),
                    }
                }
                Instruction::Load(transfer) => self.transfer(transfer, None, false),
                Instruction::Store(transfer, guard) => self.transfer(transfer, *guard, true),
                Instruction::Barrier => {}
                Instruction::Repeat(count, body) => {
                    (0..self.lanes(*count)[0].get()).for_each(|_| self.execute(body));
                }
            }
        }
    }

    fn transfer(&self, transfer: &Transfer, guard: Option<Reg>, stores: bool) {
        match self.kernel.registers[transfer.values[0]].bytes() {
            1 => self.transfer_of::<1>(transfer, guard, stores),
            2 => self.transfer_of::<2>(transfer, guard, stores),
            4 => self.transfer_of::<4>(transfer, guard, stores),
            _ => self.transfer_of::<8>(transfer, guard, stores),
        }
    }

    fn transfer_of<const BYTES: usize>(
        &self,
        transfer: &Transfer,
        guard: Option<Reg>,
        stores: bool,
    ) {
        let (memory, room, base) = match transfer.space {
            Space::Global(operand, base) => {
                let storage = self.operands[operand].storage.as_ref().expect("no index");
                let memory =
                    std::ptr::with_exposed_provenance_mut::<u8>(storage.address() as usize);
                let base = self.lanes(base)[0].get().wrapping_sub(storage.address());
                (memory, storage.bytes(), base as i64)
            }
            Space::Shared(k) => (self.shared[k].as_ptr() as *mut u8, self.kernel.shared[k], 0),
        };
        let (length, guard) = (transfer.values.len() * BYTES, guard.map(|r| self.lanes(r)));
        let unused = 64 - 8 * self.kernel.registers[transfer.offset].bytes();
        for (thread, offset) in self.lanes(transfer.offset).iter().enumerate() {
            if guard.is_some_and(|guard| guard[thread].get() == 0) {
                continue;
            }
            let start =
                (base + ((offset.get() << unused) as i64 >> unused) * BYTES as i64) as usize;
            assert!(
                start < room && (memory.addr() + start) & (length - 1) == 0,
                "a generated kernel reaches {length} bytes at {start} of {room}"
            );
            // The last vector of an array may stick out, into memory that is not the array's.
            let inside = (room - start) / BYTES;
            assert!(inside * BYTES >= length || matches!(transfer.space, Space::Global(..)));
            for (k, &register) in transfer.values.iter().enumerate().take(inside) {
                let lane = &self.registers[register * self.kernel.threads + thread];
                let mut bytes = if stores { lane.get() } else { 0 }.to_le_bytes();
                // SAFETY: the bytes were checked to be inside memory that only this thread uses.
                unsafe {
                    let place = memory.add(start + k * BYTES);
                    match stores {
                        true => place.copy_from_nonoverlapping(bytes.as_ptr(), BYTES),
                        false => place.copy_to_nonoverlapping(bytes.as_mut_ptr(), BYTES),
                    }
                }
                lane.set(u64::from_le_bytes(bytes));
            }
        }
    }
}

/// A value in a register.
trait Bits {
    fn of(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! bits {
    ($($kind:ty: |$bits:ident| $of:expr, |$value:ident| $to:expr;)*) => {$(
        impl Bits for $kind {
            #[inline(always)]
            fn of($bits: u64) -> Self {
                $of
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                let $value = self;
                $to
            }
        }
    )*};
}

bits! {
    bool: |bits| bits != 0, |value| value.into();
    u64: |bits| bits, |value| value;
    i32: |bits| bits as i32, |value| (value as u32).into();
    i64: |bits| bits as i64, |value| value as u64;
    f32: |bits| f32::from_bits(bits as u32), |value| value.to_bits().into();
    f64: |bits| f64::from_bits(bits), |value| value.to_bits();
}

#[inline(always)]
fn typed<A: Bits, R: Bits>(out: &Lanes, [left, right]: [&Lanes; 2], rule: impl Fn(A, A) -> R) {
    for (out, (left, right)) in out.iter().zip(left.iter().zip(right)) {
        out.set(rule(A::of(left.get()), A::of(right.get())).bits());
    }
}

fn each(out: &Lanes, pair: [&Lanes; 2], rule: impl Fn(u64, u64) -> u64) {
    typed(out, pair, rule);
}

fn apply(op: Op, element: Type, out: &Lanes, pair: [&Lanes; 2]) {
    macro_rules! rules {
        ($kind:ty, $x:ident $y:ident: $($op:ident => $rule:expr,)*) => {
            match op {
                $(Op::$op => typed(out, pair, |$x: $kind, #[allow(unused)] $y: $kind| $rule),)*
                Op::Less => typed(out, pair, |x: $kind, y| x < y),
                Op::LessEqual => typed(out, pair, |x: $kind, y| x <= y),
                Op::Equal => typed(out, pair, |x: $kind, y| x == y),
                Op::NotEqual => typed(out, pair, |x: $kind, y| x != y),
                _ => unreachable!("no instruction does {op:?} of {element:?}"),
            }
        };
    }
    macro_rules! integer {
        ($kind:ty, $unsigned:ty, $double:ty) => {
            rules!($kind, x y:
                Add => x.wrapping_add(y),
                Sub => x.wrapping_sub(y),
                Mul => x.wrapping_mul(y),
                Div => x / y,
                Rem => x % y,
                Min => x.min(y),
                Max => x.max(y),
                Neg => x.wrapping_neg(),
                Abs => x.wrapping_abs(),
                MulHigh => ((x as $unsigned as $double * y as $unsigned as $double)
                    >> <$kind>::BITS) as $kind,
                ShiftLeft => x << y,
                ShiftRight => (x as $unsigned >> y) as $kind,
            )
        };
    }
    macro_rules! float {
        ($kind:ty) => {
            rules!($kind, x y:
                Add => x + y,
                Sub => x - y,
                Mul => x * y,
                Div => x / y,
                Neg => -x,
                Abs => x.abs(),
                Floor => x.floor(),
                Sqrt => x.sqrt(),
            )
        };
    }
    match (op, element) {
        (Op::And, _) => each(out, pair, |x, y| x & y),
        (Op::Or, _) => each(out, pair, |x, y| x | y),
        (Op::Xor, _) => each(out, pair, |x, y| x ^ y),
        (Op::Not, _) => each(out, pair, |x, _| x ^ 1),
        (Op::Call(function), _) => each(out, pair, function.routine(element).host),
        (_, Type::I32) => integer!(i32, u32, u64),
        (_, Type::I64) => integer!(i64, u64, u128),
        (_, Type::F32) => float!(f32),
        _ => float!(f64),
    }
}

fn cast(from: Type, to: Type, out: &Lanes, pair: [&Lanes; 2]) {
    macro_rules! from {
        ($kind:ty) => {
            match to {
                Type::I32 => typed(out, pair, |x: $kind, _| x as i32),
                Type::I64 => typed(out, pair, |x: $kind, _| x as i64),
                Type::F32 => typed(out, pair, |x: $kind, _| x as f32),
                _ => typed(out, pair, |x: $kind, _| x as f64),
            }
        };
    }
    match (from, to) {
        (Type::U8, _) | (_, Type::U8) => each(out, pair, |x, _| x & 0xff),
        (Type::F16, _) => each(out, pair, |x, _| f16::from_bits(x as u16).to_f32().bits()),
        (Type::Bf16, _) => each(out, pair, |x, _| x << 16),
        (_, Type::F16) => each(out, pair, |x, _| {
            f16::from_f32(Bits::of(x)).to_bits().into()
        }),
        (_, Type::Bf16) => each(out, pair, |x, _| {
            bf16::from_f32(Bits::of(x)).to_bits().into()
        }),
        (Type::I32, _) => from!(i32),
        (Type::I64, _) => from!(i64),
        (Type::F32, _) => from!(f32),
        _ => from!(f64),
    }
}
