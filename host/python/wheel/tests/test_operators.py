"""The operations as PyTorch's operators: under autograd, `torch.compile` and CUDA graphs."""

import subprocess
import sys

import pytest

import tilery


@pytest.fixture
def operators(torch):
    import tilery.torch

    torch.manual_seed(0)
    torch.compiler.reset()
    return tilery.torch


def backend(device):
    """Inductor needs a C++ compiler on the CPU."""
    return "inductor" if device == "cuda" else "aot_eager"


# The shapes of the tensors, of which the last is written, and the call through a namespace.
WRITING = {
    "copy": ([(5, 7), (7, 5)], lambda ops, x, out: ops.copy(x.T, out)),
    "concat": ([(3, 2), (3, 4), (3, 6)], lambda ops, x, y, out: ops.concat([x, y], out, axis=-1)),
    "gather": ([(4, 3), (2, 3)], lambda ops, x, out: ops.gather(x, [-1, 1], out)),
    "scatter_assign": (
        [(3, 2), (3, 4)],
        lambda ops, x, out: ops.scatter_assign(x, [3, 0], out, axis=1),
    ),
    "gemm": ([(5, 3), (3, 4), (5, 4)], lambda ops, *all: ops.gemm(*all, alpha=2.0, beta=0.5)),
    "strassen": ([(8, 8)] * 3, lambda ops, *all: ops.strassen(*all, leaf=4)),
    "gemv": ([(5, 3), (3,), (5,)], lambda ops, *all: ops.gemv(*all, beta=1.0)),
    "ger": ([(5,), (3,), (5, 3)], lambda ops, *all: ops.ger(*all)),
    "dot": ([(9,), (9,), (1,)], lambda ops, *all: ops.dot(*all)),
    "axpy": ([(9,), (9,)], lambda ops, *all: ops.axpy(*all, alpha=3)),
    "scal": ([(9,)], lambda ops, x: ops.scal(x, alpha=0.5)),
}


def case(torch, name, device):
    """The call, its tensors, and what the direct call leaves in the last."""
    shapes, call = WRITING[name]
    tensors = [torch.randn(shape, dtype=torch.float64, device=device) for shape in shapes]
    wanted = tensors[-1].clone()
    call(tilery, *tensors[:-1], wanted)
    assert not torch.equal(wanted, tensors[-1])
    return call, tensors, wanted


def test_the_wheel_imports_no_pytorch():
    script = "import sys, tilery; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", WRITING)
def test_a_writing_operator_passes_opcheck(torch, operators, device, name):
    class Checked:
        def __getattr__(self, name):
            packet = getattr(torch.ops.tilery, name)
            operator = getattr(packet, "listed", packet.default)
            return lambda *args, **kwargs: torch.library.opcheck(operator, args, kwargs)

    call, tensors, wanted = case(torch, name, device)
    call(Checked(), *tensors)
    call(torch.ops.tilery, *tensors)
    assert torch.equal(tensors[-1], wanted)


@pytest.mark.parametrize("name", WRITING)
def test_a_direct_call_compiles_into_one_graph(torch, operators, device, name):
    call, tensors, wanted = case(torch, name, device)

    @torch.compile(fullgraph=True, backend=backend(device))
    def doubled(*tensors):
        call(tilery, *tensors)
        return 2 * tensors[-1]

    assert torch.equal(doubled(*tensors), 2 * wanted)
    assert torch.equal(tensors[-1], wanted)


@pytest.mark.parametrize("name", WRITING)
def test_a_cuda_graph_captures_an_operator(cuda, operators, name):
    call, tensors, wanted = case(cuda, name, "cuda")
    call(cuda.ops.tilery, *tensors[:-1], tensors[-1].clone())
    graph = cuda.cuda.CUDAGraph()
    with cuda.cuda.graph(graph):
        call(cuda.ops.tilery, *tensors)
    graph.replay()
    assert cuda.equal(tensors[-1], wanted)


def test_tensors_of_indices_and_slices_compile(torch, operators, device):
    def shuffle(x, indices, out):
        rows = x.new_empty(2, 4)
        tilery.gather(x, indices, rows)
        tilery.scatter_assign(rows, indices - 1, out)
        tilery.slice_assign(rows[0, :3], (..., -1), out)
        tilery.slice_assign(rows[1], (0, slice(None, None, -1)), out)

    x, indices = torch.randn(3, 4, device=device), torch.tensor([2, 0], device=device)
    wanted, found = torch.zeros_like(x), torch.zeros_like(x)
    shuffle(x, indices, wanted)
    torch.compile(shuffle, fullgraph=True, backend=backend(device))(x, indices, found)
    assert torch.equal(found, wanted) and torch.equal(found[0], x[0].flip(0))
    torch.library.opcheck(torch.ops.tilery.gather.default, (x, indices, found[:2].clone()))
    torch.library.opcheck(torch.ops.tilery.scatter_assign.default, (x[:2], indices, found))
    torch.library.opcheck(torch.ops.tilery.slice_assign.default, (x[0], [1, 0, 0], found))


@pytest.mark.parametrize("way", ["direct", "operator", "compiled"])
def test_a_parameter_is_taken_only_while_autograd_is_off(torch, operators, device, way):
    def step(gradient, weight):
        (torch.ops.tilery if way == "operator" else tilery).axpy(gradient, weight, alpha=-1.0)

    if way == "compiled":
        step = torch.compile(step, fullgraph=True, backend=backend(device))
    weight = torch.nn.Parameter(torch.full((4,), 3.0, device=device))
    square = (weight * weight).sum()
    with pytest.raises((BufferError, RuntimeError), match="requires grad"):
        step(torch.ones_like(weight), weight)
    with torch.no_grad():
        step(torch.ones_like(weight), weight)
    assert weight.tolist() == [2] * 4
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        square.backward()


def differentiable(torch, operators, name, device):
    """An operator, its arguments, and what it should equal."""

    def leaf(*shape):
        return torch.randn(shape, dtype=torch.float64, device=device, requires_grad=True)

    return {
        "contiguous": (
            operators.contiguous,
            (leaf(3, 5).T.detach().requires_grad_(),),
            torch.clone,
        ),
        "cat": (operators.cat, ([leaf(2, 3), leaf(2, 1)], -1), torch.cat),
        "index_select": (
            operators.index_select,
            (leaf(2, 4), 1, torch.tensor([3, -1, 0], device=device)),
            lambda x, _, indices: x[:, indices],
        ),
        "matmul": (operators.matmul, (leaf(4, 3), leaf(3, 5)), torch.matmul),
        "batch": (operators.matmul, (leaf(2, 4, 3), leaf(3, 5)), torch.matmul),
    }[name]


@pytest.mark.parametrize("name", ["contiguous", "cat", "index_select", "matmul", "batch"])
def test_gradients_are_pytorchs(torch, operators, device, name):
    operator, args, plain = differentiable(torch, operators, name, device)
    leaves = args[0] if name == "cat" else [a for a in args if getattr(a, "requires_grad", False)]
    torch.library.opcheck(operator, args)

    def results(function):
        out = function(*args)
        return out, torch.autograd.grad(out.sin().sum(), leaves)

    compiled = torch.compile(lambda *args: operator(*args), fullgraph=True, backend=backend(device))
    torch.testing.assert_close(results(operator), results(plain))
    torch.testing.assert_close(results(compiled), results(plain))


def test_compiled_cuda_graphs_see_new_values(cuda, operators):
    def layer(x, w, indices):
        return operators.index_select(operators.matmul(x, w).relu(), 0, indices).sin()

    compiled = cuda.compile(layer, fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        args = (*cuda.randn(2, 64, 64, device="cuda"), cuda.randint(64, (9,), device="cuda"))
        cuda.testing.assert_close(compiled(*args), layer(*args))


def test_shapes_that_do_not_fit_are_named(torch, operators):
    x = torch.zeros(2, 3)
    with pytest.raises(ValueError, match=r"not \(2, 3\) and \(2, 3\)"):
        operators.matmul(x, x)
    with pytest.raises(IndexError, match="out of range"):
        operators.cat([x, x], 2)
    with pytest.raises(IndexError, match="5"):
        operators.index_select(x, 0, torch.tensor([5]))
