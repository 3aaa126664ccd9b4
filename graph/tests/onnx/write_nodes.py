"""Models of one random node, as seeds for the parsers' fuzzer. Usage: write_nodes.py FOLDER"""

import random
import sys
from pathlib import Path

import numpy as np
from onnx import numpy_helper
from random_nodes import GENERATORS
from runtime_tests import model_of

for seed, generator in enumerate(GENERATORS * 12):
    random.seed(seed)
    np.random.seed(seed)
    node = generator()
    model = model_of(node)
    given = [np.asarray(array) for array in node.inputs if array is not None]
    # Axes and shapes are read only where they are constants.
    for position, array in reversed(list(enumerate(given))):
        if position > 0 and array.size <= 8:
            model.graph.initializer.append(numpy_helper.from_array(array, model.graph.input.pop(position).name))
    Path(sys.argv[1], f"node-{seed}").write_bytes(model.SerializeToString())
