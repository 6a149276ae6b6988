//! The graph of pending work.
//!
//! No node has more than [`MAX_WEIGHT`] pending under it: before that happens, its operands are
//! evaluated. This bounds the kernels, the buffers that a graph keeps alive, the time that one
//! operation takes, and the depth of every walk over a graph, dropping it included.

use crate::element::Type;
use crate::program::{Fold, Op};
use crate::{Context, eval};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use tilery::__private::{Geometry, Storage};
use tilery::{Error, Result, View};

/// An operation or a scalar weighs 1.
pub const MAX_WEIGHT: usize = 160;
/// The weight of a read, a maths function or a reduction.
pub const HEAVY: usize = 4;

pub struct Node {
    pub context: Context,
    pub element: Type,
    pub shape: Vec<usize>,
    /// At least the weight of the distinct nodes that are pending under it, itself included.
    weight: usize,
    expr: Mutex<Expr>,
    /// Its elements, row-major from an offset.
    value: OnceLock<(Storage, usize)>,
}

#[derive(Clone)]
pub enum Expr {
    Scalar(u64),
    Read(Source, Arc<Geometry>),
    /// Its operands broadcast to the node's shape.
    Apply(Op, Vec<Arc<Node>>),
    /// Along one axis, or all.
    Reduce(Fold, Option<usize>, Arc<Node>),
}

#[derive(Clone)]
pub enum Source {
    Memory(Storage),
    /// Each element is its own offset, as an `i64`.
    Index,
    /// The result of a reduction.
    Pending(Arc<Node>),
}

impl Expr {
    fn operands(&self) -> &[Arc<Node>] {
        match self {
            Self::Apply(_, operands) => operands,
            Self::Reduce(.., node) | Self::Read(Source::Pending(node), _) => {
                std::slice::from_ref(node)
            }
            _ => &[],
        }
    }

    fn own_weight(&self) -> usize {
        match self {
            Self::Apply(op, _) => op.weight(),
            Self::Scalar(_) => 1,
            Self::Read(..) | Self::Reduce(..) => HEAVY,
        }
    }
}

impl Node {
    pub fn new(context: &Context, element: Type, shape: &[usize], expr: Expr) -> Result<Arc<Self>> {
        let operands = expr.operands();
        if (operands.iter()).any(|node| node.context.device() != context.device()) {
            return Err(Error::WrongDevice("an array"));
        }
        let mut below = operands.iter().map(|node| node.weight()).sum();
        while below + expr.own_weight() > MAX_WEIGHT {
            below = exact_weight(operands);
            if below + expr.own_weight() > MAX_WEIGHT {
                let heaviest = operands.iter().max_by_key(|node| node.weight());
                eval::evaluate(&[heaviest.expect("a leaf is light").clone()])?;
            }
        }
        let value = match &expr {
            Expr::Read(Source::Memory(storage), geometry) if is_dense(geometry) => {
                OnceLock::from((storage.clone(), geometry.offset()))
            }
            _ => OnceLock::new(),
        };
        Ok(Arc::new(Self {
            context: context.clone(),
            element,
            shape: shape.to_vec(),
            weight: below + expr.own_weight(),
            expr: Mutex::new(expr),
            value,
        }))
    }

    pub fn read(context: &Context, element: Type, from: Source, at: Geometry) -> Result<Arc<Self>> {
        tilery::__private::check_array_rank(at.shape().len())?;
        let at = Arc::new(at);
        Self::new(context, element, at.shape(), Expr::Read(from, at.clone()))
    }

    /// `op` of `operands`, of which there is at least one.
    pub fn apply(op: Op, element: Type, operands: Vec<Arc<Node>>) -> Result<Arc<Self>> {
        let mut shape = operands[0].shape.clone();
        for operand in &operands[1..] {
            shape = broadcast(&shape, &operand.shape)?;
        }
        let context = operands[0].context.clone();
        Self::new(&context, element, &shape, Expr::Apply(op, operands))
    }

    pub fn scalar(context: &Context, element: Type, bits: u64) -> Result<Arc<Self>> {
        Self::new(context, element, &[], Expr::Scalar(bits))
    }

    pub fn expr(&self) -> Expr {
        self.lock().clone()
    }

    pub fn value(&self) -> Option<&(Storage, usize)> {
        self.value.get()
    }

    /// Gives it its value, and lets go of the graph under it. Of two threads the first wins.
    pub fn settle(&self, storage: Storage) -> Result<()> {
        // Whoever sees the value must then see it in the expression too.
        let mut expr = self.lock();
        let (storage, offset) = self.value.get_or_init(|| (storage, 0));
        let geometry = Arc::new(Geometry::dense(*offset, &self.shape)?);
        *expr = Expr::Read(Source::Memory(storage.clone()), geometry);
        Ok(())
    }

    pub fn pending_operands(&self) -> Vec<Arc<Node>> {
        let mut operands = self.lock().operands().to_vec();
        operands.retain(|node| node.value().is_none());
        operands
    }

    /// The node that is computed in the same way from reads that `change` has rearranged.
    pub fn rearranged(
        self: &Arc<Self>,
        change: &dyn Fn(&Geometry) -> Result<Geometry>,
    ) -> Result<Arc<Self>> {
        let dense = change(&Geometry::dense(0, &self.shape)?)?;
        let mut rebuild = Rebuild {
            from: &self.shape,
            to: dense.shape(),
            change,
            done: HashMap::new(),
        };
        rebuild.node(self).or_else(|_| {
            // No strides describe some read after the change, as they do a dense array.
            eval::evaluate(std::slice::from_ref(self))?;
            rebuild.node(self)
        })
    }

    fn weight(&self) -> usize {
        self.value().map_or(self.weight, |_| HEAVY)
    }

    fn lock(&self) -> MutexGuard<'_, Expr> {
        self.expr.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Rebuild<'a> {
    from: &'a [usize],
    to: &'a [usize],
    change: &'a dyn Fn(&Geometry) -> Result<Geometry>,
    /// Each old node, held so that its address stays its own, with the new one.
    done: HashMap<*const Node, [Arc<Node>; 2]>,
}

impl Rebuild<'_> {
    fn node(&mut self, old: &Arc<Node>) -> Result<Arc<Node>> {
        if let Some([_, new]) = self.done.get(&Arc::as_ptr(old)) {
            return Ok(new.clone());
        }
        let expr = match old.expr() {
            Expr::Scalar(bits) => Expr::Scalar(bits),
            Expr::Read(source, geometry) => self.read(old, source, &geometry)?,
            Expr::Reduce(..) => {
                let dense = Geometry::dense(0, &old.shape)?;
                self.read(old, Source::Pending(old.clone()), &dense)?
            }
            Expr::Apply(op, operands) => {
                let operands = operands.iter().map(|operand| self.node(operand));
                Expr::Apply(op, operands.collect::<Result<_>>()?)
            }
        };
        let new = Node::new(&old.context, old.element, self.to, expr)?;
        (self.done).insert(Arc::as_ptr(old), [old.clone(), new.clone()]);
        Ok(new)
    }

    fn read(&self, old: &Node, source: Source, geometry: &Geometry) -> Result<Expr> {
        let whole = derive(&old.context, geometry, |view| view.broadcast(self.from))?;
        Ok(Expr::Read(source, Arc::new((self.change)(&whole)?)))
    }
}

/// What `change`, which calls only methods of `View` that make views, makes of `geometry`.
pub fn derive(
    context: &Context,
    geometry: &Geometry,
    change: impl FnOnce(View<u8>) -> Result<View<u8>>,
) -> Result<Geometry> {
    // SAFETY: this crate passes no closure that launches or keeps the view.
    unsafe { geometry.change(context.device(), change) }
}

/// The stride between neighbours in row-major order, if there is only one.
pub fn linear_stride(geometry: &Geometry) -> Option<i64> {
    let axes = (0..geometry.shape().len()).rev();
    let mut modes = (axes.flat_map(|axis| geometry.modes(axis))).filter(|mode| mode.extent > 1);
    let Some(first) = modes.next().filter(|_| !geometry.shape().contains(&0)) else {
        return Some(1);
    };
    let mut end = first.stride.checked_mul(first.extent as i64)?;
    for mode in modes {
        if mode.stride != end {
            return None;
        }
        end = end.checked_mul(mode.extent as i64)?;
    }
    Some(first.stride)
}

fn is_dense(geometry: &Geometry) -> bool {
    linear_stride(geometry) == Some(1)
}

/// The weight of the distinct nodes under `roots`.
pub fn exact_weight(roots: &[Arc<Node>]) -> usize {
    let (mut seen, mut pending, mut weight) = (HashMap::new(), roots.to_vec(), 0);
    while let Some(node) = pending.pop() {
        if seen.insert(Arc::as_ptr(&node), node.clone()).is_none() {
            let expr = node.lock();
            weight += expr.own_weight();
            pending.extend_from_slice(expr.operands());
        }
    }
    weight
}

fn broadcast(left: &[usize], right: &[usize]) -> Result<Vec<usize>> {
    let (long, short) = match left.len() < right.len() {
        true => (right, left),
        false => (left, right),
    };
    let mut shape = long.to_vec();
    for (extent, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *extent == 1 {
            *extent = other;
        } else if other != 1 && other != *extent {
            return Err(Error::Shape(format!(
                "shapes {left:?} and {right:?} do not broadcast: counted from the last, each pair \
                 of axes must match or hold a 1"
            )));
        }
    }
    if shape != long {
        // It may have too many elements.
        Geometry::dense(0, &shape)?;
    }
    Ok(shape)
}
