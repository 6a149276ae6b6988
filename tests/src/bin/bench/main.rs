//! Times the ready operations beside their peers, on the GPU.

mod blas;
mod drawn_relayouts;
mod examples;
mod fused;
mod gemm;
mod graphs;
mod harness;
mod host_time;
mod movement;
mod permutations;
mod products;
mod relayout;

use clap::{Parser, Subcommand};
use harness::Bench;

/// Times Tilery's operations beside their peers. Every result is checked before it is timed.
#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    suite: Suite,
    /// Print one JSON object for each case
    #[arg(long, global = true)]
    json: bool,
    /// Seeds the data, and the drawn shapes of `relayout`, `permutations` and `products`
    #[arg(long, global = true, default_value_t = 1)]
    seed: u64,
    /// Run only the cases whose name contains this
    #[arg(long, global = true, value_name = "TEXT")]
    only: Option<String>,
}

#[derive(Subcommand)]
enum Suite {
    /// 19 transposes, permutations, slices, joins and scatters beside memcpy, and then drawn joins
    /// of short rows, gathers along the last axis, and small transposes
    Relayout,
    /// Random permutations of rank 2 to 6 and about 256 MB, beside memcpy
    Permutations {
        /// How many
        #[arg(long, default_value_t = 50)]
        count: usize,
    },
    /// The host's time for a first call, a repeated one, and a copy of a new shape
    HostTime,
    /// Fused array expressions and sums beside memcpy, and the time to compile and launch them
    Fused,
    /// Products in bf16, beside cuBLAS
    Gemm {
        /// Time this size in all four transposes, in place of the usual cases; may be repeated
        #[arg(long, value_name = "MxNxK", value_parser = gemm::parse_size)]
        size: Vec<[usize; 3]>,
    },
    /// Products of drawn shapes in bf16, f16, f32 and f64, beside cuBLAS
    Products(products::Options),
    /// The example transpose beside memcpy, and each step of the example GEMM beside cuBLAS
    Examples,
    /// BLAS in f32 and f64, and Strassen's product, beside cuBLAS
    Blas,
}

fn main() -> anyhow::Result<()> {
    let Arguments {
        suite,
        json,
        seed,
        only,
    } = Arguments::parse();
    let open = |name| Bench::open(name, json, seed, only);
    match suite {
        Suite::Relayout => relayout::run(open("relayout")?),
        Suite::Permutations { count } => permutations::run(open("permutations")?, count),
        Suite::HostTime => host_time::run(open("host-time")?),
        Suite::Fused => {
            // SAFETY: no other thread has started.
            unsafe { std::env::set_var("CUDA_CACHE_DISABLE", "1") };
            fused::run(open("fused")?)
        }
        Suite::Gemm { size } => gemm::run(open("gemm")?, &size),
        Suite::Products(options) => products::run(open("products")?, &options),
        Suite::Examples => examples::run(open("examples")?),
        Suite::Blas => blas::run(open("blas")?),
    }
}
