"""The emulator's counts for a call."""

import numpy as np
import pytest

import tilery


def test_a_transpose_counts_its_bytes_by_line():
    x, out = np.arange(128 * 256, dtype=np.float32).reshape(128, 256), np.zeros((256, 128), "f")
    report = tilery.report(tilery.copy, x.T, dst=out)
    assert (out == x.T).all()
    assert report.launches == 1
    assert report.bank_conflicts == sum(line.bank_conflicts for line in report.lines)
    assert sum(line.wavefronts for line in report.lines) >= 2 * x.nbytes // 128
    assert sum(line.ideal_sectors for line in report.lines) >= 2 * x.nbytes // 32
    first = report.lines[0]
    assert first.file.endswith(".rs") and f"{first.file}:{first.line}" in str(report)


def test_launches_add_up():
    x, out = np.ones((64, 64)), np.zeros((64, 64))
    inner = []
    twice = tilery.report(lambda: inner.extend(tilery.report(tilery.copy, x, out) for _ in "ab"))
    assert twice.launches == 2
    assert [line.sectors for line in twice.lines] == [2 * line.sectors for line in inner[0].lines]


def test_a_call_that_launches_nothing_or_fails_has_no_report():
    with pytest.raises(ValueError, match="ran no kernel of this package"):
        tilery.report(lambda: None)
    with pytest.raises(TypeError, match="dtype"):
        tilery.report(tilery.copy, np.zeros(2, "f"), np.zeros(2, "d"))
