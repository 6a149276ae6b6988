use crate::stream;
use static_assertions::{assert_eq_size, assert_not_impl_any};
use std::path::PathBuf;
use tilery::Kernel;
use tilery_device::prelude::*;
use tilery_roundtrip::{Columns, Threads16x2, Values2x4};
use tilery_test_kernels::registers::*;

assert_eq_size!(TiledCopy<LdMatrix<4>, Threads16x2, Values2x4>, ());
assert_eq_size!(Staging<f16, Columns, RowMajor, ColumnMajor, 128>, ());
assert_eq_size!(Columns, ());
// Each of these would let a thread's own value, or a second owner of a tile, into safe code.
assert_not_impl_any!(Shared<u16, Columns>: Clone, Send);
assert_not_impl_any!(Fragment<u16, ()>: std::fmt::Debug, PartialEq, Send);
assert_not_impl_any!(Block<()>: Clone, Default, Send, Sync);

#[test]
fn all_fourteen_round_trips_pass() {
    let (stream, cases) = (stream(), tilery_roundtrip::host::cases());
    assert_eq!(cases.len(), 14);
    for case in cases {
        if let Err(error) = case.check(&stream) {
            panic!("{}: {error}", case.title);
        }
    }
}

/// Each thread's registers. Every input is its own offset, so these are offsets too.
fn registers<L: StaticLayout>(
    kernel: Kernel<(Global<u16, L>, GlobalMut<u16, L>)>,
) -> Vec<Vec<u16>> {
    let (stream, size) = (stream(), L::LAYOUT.size() as u16);
    let src = stream.upload(&Vec::from_iter(0..size)).unwrap();
    let dst = stream.upload(&vec![u16::MAX; size.into()]).unwrap();
    stream.launch(kernel, 1, (&src, &dst)).unwrap();
    let all = stream.download(&dst).unwrap();
    all.chunks(all.len() / 32).map(<[u16]>::to_vec).collect()
}

fn all_registers() -> [Vec<Vec<u16>>; 11] {
    [
        registers(dump_interleaved_x1()),
        registers(dump_interleaved_x2()),
        registers(dump_interleaved_x4()),
        registers(dump_interleaved_plain()),
        registers(dump_square_x1()),
        registers(dump_square_x2()),
        registers(dump_square_x4()),
        registers(dump_square_plain()),
        registers(dump_transposed_x1()),
        registers(dump_transposed_x2()),
        registers(dump_transposed_x4()),
    ]
}

/// The offset of value `v` of thread `t`, worked out without the algebra.
fn expected_offset(case: usize, t: u16, v: u16) -> u16 {
    match case {
        0..4 => 2 * t + v % 2 + 64 * (v / 2),
        4..8 => 2 * (t % 16) + v % 2 + 32 * (4 * (t / 16) + v / 2 % 4 + 8 * (v / 8)),
        _ => {
            let held = 2 << (case - 8);
            let row = held * (t % 4) + v % held + 4 * held * (v % 8 / held);
            32 * row + t / 4 + 8 * (v / 8)
        }
    }
}

#[test]
fn every_thread_holds_the_values_that_its_layouts_name() {
    for (case, threads) in all_registers().iter().enumerate() {
        for (thread, values) in (0..).zip(threads) {
            let expected = (0..values.len() as u16).map(|v| expected_offset(case, thread, v));
            assert_eq!(
                *values,
                Vec::from_iter(expected),
                "case {case}, thread {thread}"
            );
        }
    }
}

#[test]
fn every_thread_holds_the_values_that_cute_gives_it() {
    let beside = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/vectors");
    let folder = std::env::var_os("TILERY_VECTORS").map_or(beside.into(), PathBuf::from);
    let Ok(text) = std::fs::read_to_string(folder.join("partition.jsonl")) else {
        return tilery_skip::skip!("there are no reference vectors");
    };
    let records = text
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let tables = Vec::from_iter(
        records
            .take(22)
            .filter(|record| record["op"] == "partition_dst"),
    );
    assert_eq!(tables.len(), 11);
    for (record, found) in tables.iter().zip(all_registers()) {
        assert_eq!(
            record["table"],
            serde_json::json!(found),
            "{}",
            record["args"]
        );
    }
}
