//! Turning nodes into launches.

use crate::element::Type;
use crate::graph::{self, Expr, MAX_WEIGHT, Node, Source};
use crate::plan::{BoundArray, Plan};
use crate::program::{Fold, Program, Role, Step};
use crate::{Context, context::Launched};
use std::collections::HashMap;
use std::sync::Arc;
use tilery::__private::{Geometry, Storage};
use tilery::Result;

/// The most outputs of one kernel.
const MAX_OUTPUTS: usize = 32;

/// Gives each of `roots` its value, with one kernel for those of one shape.
pub fn evaluate(roots: &[Arc<Node>]) -> Result<()> {
    let mut groups: Vec<Vec<Arc<Node>>> = Vec::new();
    for root in roots.iter().filter(|root| root.value().is_none()) {
        if let Expr::Reduce(fold, axis, input) = root.expr() {
            reduce(root, fold, axis, &input)?;
            continue;
        }
        let alike = |group: &&mut Vec<Arc<Node>>| {
            group[0].shape == root.shape && group[0].context.device() == root.context.device()
        };
        match groups.iter_mut().find(alike) {
            Some(group) => group.push(root.clone()),
            None => groups.push(vec![root.clone()]),
        }
    }
    let mut kernels = groups.iter().flat_map(|group| group.chunks(MAX_OUTPUTS));
    kernels.try_for_each(map)
}

fn map(roots: &[Arc<Node>]) -> Result<()> {
    let halves = || roots.chunks(roots.len().div_ceil(2)).try_for_each(map);
    if roots.len() > 1 && graph::exact_weight(roots) > 4 * MAX_WEIGHT {
        return halves();
    }
    let (context, shape) = (&roots[0].context, &roots[0].shape);
    let mut job = Job::new(context, shape);
    let mut outputs: Vec<(&Arc<Node>, u16)> = Vec::new();
    for root in roots {
        let is_new = outputs.iter().all(|(other, _)| !Arc::ptr_eq(root, other));
        if is_new && root.value().is_none() {
            outputs.push((root, job.step(root)?));
        }
    }
    let (dense, first) = (Arc::new(Geometry::dense(0, shape)?), job.operands.len());
    for &(root, step) in &outputs {
        job.output(step, root.element, dense.clone());
        job.allocate(shape.iter().product())?;
    }
    if !shape.contains(&0) && !outputs.is_empty() {
        let plan = Plan::map(&job.program, &job.operands, shape);
        match (job.launch(plan)?, roots) {
            (Launched::Yes, _) => {}
            (Launched::TooManyParameters, [root]) => {
                evaluate(&root.pending_operands())?;
                return map(roots);
            }
            (Launched::TooManyParameters, _) => return halves(),
        }
    }
    let mut results = outputs.iter().zip(job.operands.drain(first..));
    results.try_for_each(|((root, _), output)| root.settle(output.into_storage()))
}

fn reduce(root: &Arc<Node>, fold: Fold, axis: Option<usize>, input: &Arc<Node>) -> Result<()> {
    let (context, shape, len) = (&root.context, &input.shape, root.shape.iter().product());
    if shape.contains(&0) {
        let zeros = Node::new(context, root.element, &root.shape, Expr::Scalar(0))?;
        map(std::slice::from_ref(&zeros))?;
        return root.settle(zeros.value().expect("it was evaluated").0.clone());
    }
    let mut job = Job::new(context, shape);
    let step = job.step(input)?;
    let reduced = |k: usize| axis.is_none_or(|axis| axis == k);
    let kept = Vec::from_iter((0..shape.len()).map(|k| if reduced(k) { 1 } else { shape[k] }));
    let spread = job.spread(&Arc::new(Geometry::dense(0, &kept)?))?;
    job.output(step, root.element, spread);
    let plan = Plan::reduce(&job.program, &job.operands, shape, fold, reduced);
    // Blocks that share an output each write a part of it, in full precision.
    let (parts, working) = (plan.parts, root.element.working());
    if parts > 1 {
        job.program.operands.last_mut().expect("the output").1 = working;
    }
    job.allocate(parts * len)?;
    if let Launched::TooManyParameters = job.launch(plan)? {
        evaluate(std::slice::from_ref(input))?;
        return reduce(root, fold, axis, input);
    }
    let result = job.operands.pop().expect("the output").into_storage();
    if parts == 1 {
        return root.settle(result);
    }
    let by_part = Geometry::dense(0, &[parts, len])?;
    let by_part = Node::read(context, working, Source::Memory(result), by_part)?;
    reduce(root, fold, Some(0), &by_part)
}

/// A kernel's program with its arguments.
struct Job<'a> {
    context: &'a Context,
    shape: &'a [usize],
    program: Program,
    operands: Vec<BoundArray>,
    scalars: Vec<u64>,
    /// The step of each node so far, which is held so that its address stays its own.
    steps: HashMap<*const Node, (u16, Arc<Node>)>,
}

impl<'a> Job<'a> {
    fn new(context: &'a Context, shape: &'a [usize]) -> Self {
        Self {
            context,
            shape,
            program: Program::default(),
            operands: Vec::new(),
            scalars: Vec::new(),
            steps: HashMap::with_capacity(28),
        }
    }

    /// The step that computes `node`. Reductions under it are launched first.
    fn step(&mut self, node: &Arc<Node>) -> Result<u16> {
        if let Some((step, _)) = self.steps.get(&Arc::as_ptr(node)) {
            return Ok(*step);
        }
        let step = match node.expr() {
            Expr::Scalar(bits) => {
                let scalar = Step::Scalar(self.scalars.len());
                self.scalars.push(bits);
                self.program.push(scalar, node.element)
            }
            Expr::Read(source, geometry) => self.read(node.element, source, &geometry)?,
            Expr::Reduce(..) => {
                let dense = Arc::new(Geometry::dense(0, &node.shape)?);
                self.read(node.element, Source::Pending(node.clone()), &dense)?
            }
            Expr::Apply(op, operands) => {
                let mut steps = [None; 3];
                for (step, operand) in steps.iter_mut().zip(&operands) {
                    *step = Some(self.step(operand)?);
                }
                self.program.push(Step::Apply(op, steps), node.element)
            }
        };
        self.steps.insert(Arc::as_ptr(node), (step, node.clone()));
        Ok(step)
    }

    fn read(&mut self, element: Type, source: Source, geometry: &Arc<Geometry>) -> Result<u16> {
        let (role, storage) = match source {
            Source::Memory(storage) => (Role::Input, Some(storage)),
            Source::Index => (Role::Index, None),
            Source::Pending(node) => {
                evaluate(std::slice::from_ref(&node))?;
                (Role::Input, node.value().map(|value| value.0.clone()))
            }
        };
        let geometry = self.spread(geometry)?;
        self.operands.push(BoundArray {
            storage,
            geometry,
            element,
        });
        Ok(self.program.read(role, element))
    }

    fn spread(&self, geometry: &Arc<Geometry>) -> Result<Arc<Geometry>> {
        if geometry.shape() == self.shape {
            return Ok(geometry.clone());
        }
        graph::derive(self.context, geometry, |view| view.broadcast(self.shape)).map(Arc::new)
    }

    fn output(&mut self, step: u16, element: Type, geometry: Arc<Geometry>) {
        self.program.operands.push((Role::Output(step), element));
        let storage = None;
        self.operands.push(BoundArray {
            storage,
            geometry,
            element,
        });
    }

    /// Gives the last output its memory, all of which the kernel writes.
    fn allocate(&mut self, len: usize) -> Result<()> {
        let last = self.operands.len() - 1;
        let bytes = len as u128 * self.program.operands[last].1.bytes() as u128;
        self.operands[last].storage = Some(Storage::uncleared(self.context.stream(), bytes)?);
        Ok(())
    }

    fn launch(&mut self, plan: Plan) -> Result<Launched> {
        let program = std::mem::take(&mut self.program);
        (self.context).launch(program, &plan, &self.operands, &self.scalars)
    }
}
