"""ONNX Runtime sessions, quiet and on one thread."""

import onnxruntime

FATAL_ONLY = 4


def open_session(model: str | bytes, optimised_path: str | None = None) -> onnxruntime.InferenceSession:
    """Runs the model as it is, unless there is a path to write the optimised one to."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = FATAL_ONLY
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if optimised_path is not None:
        # The level above this one only adds layouts for the processor at hand.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = optimised_path
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"], enable_fallback=False)
