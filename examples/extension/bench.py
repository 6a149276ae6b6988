"""Checks each kernel on the GPU, then times it in turn with its peer."""

import argparse

import torch

# isort: split
from suites import attention, fused, llama, narrow, rows
from suites.harness import Bench

SUITES = {
    "fused": fused.run,
    "attention": attention.run,
    "narrow": narrow.run,
    "rows": rows.run,
    "llama": llama.run,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", default="fused", choices=SUITES)
    parser.add_argument("--json", action="store_true", help="print an object for each case")
    parser.add_argument("--seed", type=int, default=0, help="for the data and any drawn shapes")
    arguments = parser.parse_args()
    torch.manual_seed(arguments.seed)
    bench = Bench(arguments.suite, arguments.json, arguments.seed)
    SUITES[arguments.suite](bench)
    bench.summarize()
