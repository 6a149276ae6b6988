//! Products of drawn shapes beside cuBLAS, in CUDA graphs and with a cold L2.

mod numbers;
mod shapes;

use crate::graphs::{self, COLD_BYTES};
use crate::harness::{Bench, Times, median};
use anyhow::{Context as _, Result, ensure};
use cudarc::driver::CudaGraph;
use numbers::{Number, peer};
use serde_json::json;
use shapes::{MAX_BYTES, Shape};
use std::collections::HashMap;
use std::ffi::c_void;
use std::time::Duration;
use tilery::{Buffer, Stream, View, bf16, f16};
use tilery_array::Context;
use tilery_ops::__private::Survey;
use tilery_ops::Gemm;
use tilery_tests::cublas;
use tilery_tests::cublas::Cublas;

/// What NVIDIA recommends on Hopper.
const CUBLAS_WORKSPACE: usize = 32 << 20;

/// Which types a run takes.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Types {
    /// bf16 and f16
    Half,
    /// f32 and f64
    Real,
    /// Both pairs
    All,
}

#[derive(clap::Args)]
pub struct Options {
    /// How many shapes each pair of types takes
    #[arg(long, default_value_t = 100)]
    count: usize,
    /// Which types
    #[arg(long, default_value = "all")]
    types: Types,
    /// Also time up to this many of each product's plans, and print each as JSON with its estimate
    #[arg(long, default_value_t = 0)]
    plans: usize,
}

pub fn run(mut bench: Bench, options: &Options) -> Result<()> {
    if options.types != Types::Real {
        let first = bench.cases();
        of_type::<bf16>(&mut bench, options, 0)?;
        of_type::<f16>(&mut bench, options, 1)?;
        bench.sum_up_capped(first, "in bf16 and f16");
    }
    if options.types != Types::Half {
        let first = bench.cases();
        of_type::<f32>(&mut bench, options, 0)?;
        of_type::<f64>(&mut bench, options, 1)?;
        bench.sum_up_capped(first, "in f32 and f64");
    }
    ensure!(bench.cases() > 0, "no case of `products` was selected");
    Ok(())
}

/// The two types of a pair take turns by sixes, so that each gets every kind of shape.
fn of_type<T: Number>(bench: &mut Bench, options: &Options, turn: usize) -> Result<()> {
    let stream = bench.stream.fork()?;
    let (cx, cublas) = (Context::new(&stream)?, Cublas::new(&stream)?);
    let workspace = stream.zeros::<u8>(CUBLAS_WORKSPACE)?;
    stream.synchronize()?;
    // SAFETY: that is the function's type, and the workspace outlives every call.
    unsafe {
        let address = View::from(&workspace).address() as *mut c_void;
        cublas!(cublas, "cublasSetWorkspace_v2", address => *mut c_void, workspace.len() => usize)?;
    }
    let len = (MAX_BYTES + COLD_BYTES) / size_of::<T>();
    let inputs = stream.scratch(len)?;
    let normal = cx.normal::<f32>(&[len], bench.seed).cast::<T>();
    tilery_ops::copy(&stream, normal.view()?, View::from(&inputs))?;
    drop(normal);
    let outputs = [stream.zeros(len)?, stream.zeros(len)?];
    let memory = Memory {
        inputs: &inputs,
        outputs: &outputs,
    };
    let mut planning = Vec::new();
    for index in (0..options.count).filter(|index| index / 6 % 2 == turn) {
        let mut random = fastrand::Rng::with_seed(bench.seed << 32 | index as u64);
        let shape = Shape::draw(&mut random, index, size_of::<T>(), T::FLOPS);
        let name = format!("{} {shape}", T::NAME);
        if bench.wants(&name) {
            let case = Case {
                stream: &stream,
                cx: &cx,
                cublas: &cublas,
                memory,
                shape,
                name,
            };
            case.measure(bench, options.plans)
                .with_context(|| case.name.clone())?;
            planning.push(case.survey(0)?.planning_time(&stream));
        }
    }
    if let Some(&longest) = planning.iter().max() {
        bench.report_time(
            &format!("planning in {}, median", T::NAME),
            median(planning),
        );
        bench.report_time(&format!("planning in {}, longest", T::NAME), longest);
    }
    Ok(stream.synchronize()?)
}

/// Normal random numbers, and room for our results and the peer's.
#[derive(Clone, Copy)]
struct Memory<'a, T> {
    inputs: &'a Buffer<T>,
    outputs: &'a [Buffer<T>; 2],
}

struct Case<'a, T> {
    stream: &'a Stream,
    cx: &'a Context,
    cublas: &'a Cublas<'a>,
    memory: Memory<'a, T>,
    shape: Shape,
    name: String,
}

impl<'a, T: Number> Case<'a, T> {
    /// The elements from one set of matrices to the next. Each matrix starts on a multiple of 256 bytes.
    fn lengths(&self) -> [usize; 3] {
        self.shape.lengths().map(|len| len.next_multiple_of(128))
    }

    /// How many calls a graph has, each with its own matrices.
    fn calls(&self) -> usize {
        COLD_BYTES.div_ceil(size_of::<T>() * self.lengths().iter().sum::<usize>())
    }

    /// The matrices of one call, with the output of one `side`.
    fn views(&self, call: usize, side: usize) -> Result<[View<'a, T>; 3]> {
        let ([m, n, k], batches, [a, b, c]) = (self.shape.size, self.shape.batches, self.lengths());
        let factor = |start: usize, [rows, columns]: [usize; 2], transposed: bool| {
            let [down, across] = if transposed { [1, rows] } else { [columns, 1] };
            let strides = [rows * columns, down, across].map(|stride| stride as i64);
            (self.memory.inputs).strided(start, &[batches, rows, columns], &strides)
        };
        let strides = [m * n, n, 1].map(|stride| stride as i64);
        Ok([
            factor(call * (a + b), [m, k], self.shape.transposed[0])?,
            factor(call * (a + b) + a, [k, n], self.shape.transposed[1])?,
            self.memory.outputs[side].strided(call * c, &[batches, m, n], &strides)?,
        ])
    }

    fn survey(&self, call: usize) -> Result<Survey<'a, T, T, T::Sum>> {
        let [a, b, c] = self.views(call, 0)?;
        Ok(Survey::new(
            T::PRECISION,
            [a, b],
            c,
            [1.0, self.shape.beta].map(T::Sum::from),
        )?)
    }

    /// Gives the first C of one side random values, or NaNs if they must not be read.
    fn prepare(&self, side: usize) -> Result<()> {
        let c = self.views(0, side)?[2];
        let old = self.memory.inputs.view(c.shape())?;
        let poison = (self.cx.full(&[1], f32::NAN)).cast::<T>();
        let old = if self.shape.beta == 0.0 {
            poison.view()?.broadcast(c.shape())?
        } else {
            old
        };
        Ok(tilery_ops::copy(self.stream, old, c)?)
    }

    /// Compares every element of our first C with the peer's.
    fn check(&self) -> Result<()> {
        let len = self.shape.lengths()[2];
        let [ours, theirs] = self.memory.outputs.each_ref().map(|all| all.view(&[len]));
        let [ours, theirs] = [ours?, theirs?].map(|own| self.cx.array(own).cast::<f64>());
        let error = (ours - theirs).abs().max_all().to_vec()?[0];
        let allowed = T::TOLERANCE * (self.shape.size[2] as f64).sqrt();
        ensure!(error <= allowed, "an element is {error} from cuBLAS's");
        Ok(())
    }

    fn measure(&self, bench: &mut Bench, plans: usize) -> Result<()> {
        let (stream, shape, mut gemm) = (self.stream, self.shape, Gemm::new());
        let mut ours = |call| {
            Ok(T::multiply(
                &mut gemm,
                stream,
                shape.beta,
                self.views(call, 0)?,
            )?)
        };
        let mut theirs = |call| peer(self.cublas, shape, self.views(call, 1)?);
        (0..2).try_for_each(|side| self.prepare(side))?;
        ours(0)?;
        theirs(0)?;
        self.check()?;
        let graphs = [self.graph(&mut ours)?, self.graph(&mut theirs)?];
        let [ours, peer] = self.time(&graphs)?;
        bench.report(
            &self.name,
            "cuBLAS",
            Times { ours, peer },
            shape.flops() / 1e12,
            "TFLOP/s",
        );
        if plans > 0 {
            // The replays have changed the peer's C, unless β is 0.
            self.prepare(1)?;
            theirs(0)?;
            // Long products take most of the time, and have few good plans.
            let is_long = peer > Duration::from_millis(1);
            self.time_plans(if is_long { plans.div_ceil(2) } else { plans }, peer)?;
        }
        Ok(())
    }

    fn time_plans(&self, most: usize, peer: Duration) -> Result<()> {
        let surveys = Result::<Vec<_>>::from_iter((0..self.calls()).map(|call| self.survey(call)))?;
        let (stream, mut workspace) = (self.stream, Default::default());
        // A kernel's later plans count as slower, so that the model's favourite does not take all.
        let mut plans = surveys[0].plans(stream.device().arch());
        let (least, mut seen) = (plans[0].cycles, HashMap::new());
        plans.retain(|plan| plan.cycles < 2.0 * least);
        plans.sort_by_cached_key(|plan| {
            let earlier = seen.entry((plan.kernel, plan.swapped)).or_insert(0);
            *earlier += 1;
            // An estimate is positive, so its bits are in order.
            (plan.cycles * 1.12_f32.powi(*earlier)).to_bits()
        });
        for plan in plans.iter().take(most) {
            let mut run = |call: usize| Ok(surveys[call].run(stream, plan, &mut workspace)?);
            self.prepare(0)?;
            run(0)?;
            self.check().with_context(|| format!("{plan:?}"))?;
            let [time] = self.time(&[self.graph(&mut run)?])?;
            let line = json!({
                "product": self.name, "kernel": plan.kernel, "swapped": plan.swapped,
                "packs": plan.packs, "cut_tiles": plan.cut_tiles, "parts": plan.parts, "spread": plan.spread,
                "cycles": plan.cycles, "seconds": time.as_secs_f64(), "peer_seconds": peer.as_secs_f64(),
            });
            println!("{line}");
        }
        Ok(())
    }

    fn graph(&self, call: &mut dyn FnMut(usize) -> Result<()>) -> Result<CudaGraph> {
        graphs::capture(self.stream, self.calls(), call)
    }

    fn time<const N: usize>(&self, graphs: &[CudaGraph; N]) -> Result<[Duration; N]> {
        graphs::time(self.stream, self.calls(), graphs)
    }
}
