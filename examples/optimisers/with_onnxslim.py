"""The default passes of onnxslim, for `stridewise fuzz`."""

import onnx
import onnxslim
from adapter import serve

serve(lambda source, target: onnx.save(onnxslim.slim(onnx.load(source)), target))
