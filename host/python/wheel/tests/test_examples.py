"""Runs the manual's examples, and those in examples/python."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[4]
PAGES = ["docs/python.md", "docs/pytorch.md", "host/python/wheel/README.md"]
BLOCKS = {
    f"{page}-{number}": code
    for page in PAGES
    for number, code in enumerate(
        re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    )
}


@pytest.mark.parametrize("block", BLOCKS)
def test_manual(request, block):
    if "cuda" in BLOCKS[block]:
        request.getfixturevalue("cuda")
    if "import torch" in BLOCKS[block]:
        request.getfixturevalue("torch")
    exec(BLOCKS[block], {})


def test_sequence_to_heads_in_two_processes(device):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
    example = [ROOT / "examples/python/sequence_to_heads.py", "--device", device]
    done = subprocess.run(
        [*torchrun, "--nproc-per-node=2", *example], stdout=subprocess.PIPE, text=True, check=True
    )
    assert done.stdout.count("is right") == 2


def test_the_manual_quotes_the_template():
    page = (ROOT / PAGES[0]).read_text("utf-8")
    [(file, code)] = re.findall(r"<!-- from (\S+) -->\n```rust\n(.*?)```", page, re.DOTALL)
    assert code in (ROOT / file).read_text("utf-8")


def test_the_page_on_pytorch_quotes_tested_code():
    page = (ROOT / "docs/pytorch.md").read_text("utf-8")
    quotations = re.findall(r"<!-- from (\S+) -->\n```py\n(.*?)```", page, re.DOTALL)
    assert len(quotations) == page.count("```py\n") > 0
    for file, code in quotations:
        assert code in (ROOT / file).read_text("utf-8")
