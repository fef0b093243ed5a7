"""The example notebook runs from top to bottom and ends with key."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

NOTEBOOK = Path(__file__).parents[3] / "docs" / "distillation.ipynb"


@pytest.mark.parametrize("bob_channels", [[1, 2, 3, 4], [2, 1, 4, 3]], ids=["as-is", "singlet"])
def test_the_notebook_runs(bob_channels):
    plt.switch_backend("agg")
    names = {}
    cells = json.loads(NOTEBOOK.read_text())["cells"]
    first, *rest = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    exec(first, names)
    names["bob"] = names["bob"].times, np.take(bob_channels, names["bob"].channels - 1)
    for code in rest:
        exec(code, names)
    assert 1 < names["efficiency"] < 1.3
    assert len(plt.get_fignums()) >= 2
    plt.close("all")
    assert np.array_equal(names["reconciled"].key, names["sifted"].alice)
    assert names["result"].alice_key == names["result"].bob_key != b""
