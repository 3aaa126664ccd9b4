"""The default passes of onnxoptimizer, for `stridewise fuzz`."""

import onnx
import onnxoptimizer
from adapter import serve

serve(lambda source, target: onnx.save(onnxoptimizer.optimize(onnx.load(source)), target))
