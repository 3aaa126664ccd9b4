"""The optimiser of onnxscript, which PyTorch's exporter runs, for `stridewise fuzz`."""

import onnx
import onnxscript.optimizer
from adapter import serve

serve(lambda source, target: onnx.save(onnxscript.optimizer.optimize(onnx.load(source)), target))
