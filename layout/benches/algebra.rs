//! What the algebra costs at run time and in the compiler: `cargo bench -p tilery-layout --bench algebra`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use tilery_layout::{
    Error, Layout, by_mode, complement, composition, logical_divide, right_inverse, tiler,
    try_layout,
};
use tilery_test_layouts::Scratch;

/// The least of several timings, as other work on the machine only ever adds.
fn fastest(rounds: usize, mut work: impl FnMut()) -> Duration {
    let time = |_| {
        let start = Instant::now();
        work();
        start.elapsed()
    };
    (0..rounds).map(time).min().unwrap()
}

fn report(name: &str, operation: impl Fn() -> Result<Layout, Error>) {
    operation().unwrap();
    let thousand = fastest(300, || {
        for _ in 0..1000 {
            black_box(&operation());
        }
    });
    println!("{name:<44}{:>6} ns", thousand.as_nanos() / 1000);
}

fn run_time() -> Result<(), Error> {
    for n in [8i64, 1 << 10, 1 << 28] {
        let a = try_layout!(({n}, {n}):({n + 8}, 1))?;
        let b = try_layout!(({n * 2}, {n / 2}):({n / 2}, 1))?;
        report(&format!("composition, {n} x {n}"), || {
            composition(black_box(&a), black_box(&b))
        });
    }
    let tile = try_layout!((16, 256):(1, 4096))?;
    let fragments = try_layout!(((4, 8, 4), (2, 2, 8)):((128, 1, 16), (64, 8, 512)))?;
    report("composition, with a 6-leaf MMA layout", || {
        composition(black_box(&tile), black_box(&fragments))
    });
    report("complement", || complement(black_box(&tile), 1 << 24));
    report("right_inverse", || right_inverse(black_box(&fragments)));
    let rows = try_layout!(8:2)?;
    report("logical_divide", || {
        logical_divide(black_box(&tile), black_box(&rows))
    });
    report("zipped_divide, by (8,64)", || {
        by_mode::zipped_divide(black_box(&tile), black_box(&tiler!((8, 64))))
    });
    Ok(())
}

fn compile_time() {
    let definition = |k: i64| {
        let expression = match k % 4 {
            0 | 1 => format!(
                "composition((16,{}):({},1), (32,4):(4,1))",
                8 * k + 8,
                8 * k + 16
            ),
            2 => format!("logical_divide((64,{k}):({k},1), 8:2)"),
            _ => format!("zipped_divide((128,{}):(1,136), (32,8))", 8 * k),
        };
        format!("tilery_layout::layout! {{ pub type Layout{k} = {expression}; }}\n")
    };
    let scratch = Scratch::new(env!("CARGO_TARGET_TMPDIR"), "statics");
    for count in [0, 200] {
        let source: String = (0..count).map(definition).collect();
        let time = fastest(7, || {
            assert!(scratch.cargo("build", &source).status.success())
        });
        println!(
            "{:<44}{:>6} ms",
            format!("cargo build, {count} static operations"),
            time.as_millis()
        );
    }
}

fn main() -> Result<(), Error> {
    run_time()?;
    compile_time();
    Ok(())
}
