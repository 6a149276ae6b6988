"""Times the wheel beside eager PyTorch and torch.compile. Every result is checked first."""

import argparse
from pathlib import Path

import gemm
import host_time
import relayout
import small_transposes
import torch
from harness import Table, rust_seconds

SUITES = ["relayout", "gemm", "host-time"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--suite", choices=SUITES, help="run only this one")
    parser.add_argument("--only", default="", metavar="TEXT", help="run the cases that have this")
    parser.add_argument("--rust", type=Path, metavar="BENCH", help="also run the Rust benchmark")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU")
    torch.manual_seed(1)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")

    sizes = [f"--size={size}x{size}x{size}" for size in gemm.SIZES]
    for suite, run, flags in [("relayout", relayout.run, []), ("gemm", gemm.run, sizes)]:
        if options.suite in (None, suite):
            rust = rust_seconds(options.rust, suite, f"--only={options.only}", *flags)
            table = Table(f"{suite}: Tilery's time, and its speed as a multiple of others'", rust)
            for times in run(options.only):
                table.add(times)
            table.finish()
            if suite == "relayout" and rust:
                print("\nsmall transposes from Rust: time, and speed as a multiple of eager's")
                print(*small_transposes.lines(rust), sep="\n")
    if options.suite in (None, "host-time"):
        host_time.run(options.only)


if __name__ == "__main__":
    main()
