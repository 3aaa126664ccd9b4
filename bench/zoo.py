"""Models with random weights, exported by PyTorch and rewritten by real optimisers. Files are made once and kept."""

import argparse
import contextlib
import io
import json
import logging
import subprocess
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import torch
import transformers

Call = Callable[[Any, dict[str, Any]], list[Any]]


@dataclass
class Input:
    """`shape` names the dynamic axes. With `below` the elements are integers under it."""

    shape: list[int | str]
    below: int | None = None


@dataclass
class Architecture:
    build: Callable[[], Any]
    inputs: dict[str, Input]
    call: Call = lambda model, inputs: [model(**inputs)[0]]


EXAMPLE_SIZES = {"batch": 2, "seq": 5, "past": 3, "total": 8, "source": 7}
TOKENS = {"input_ids": Input(["batch", "seq"], 50), "attention_mask": Input(["batch", "seq"], 2)}
SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}
TEXT = {**SMALL, "vocab_size": 50, "max_position_embeddings": 64, "pad_token_id": 0}
TWO_STACKS = {
    "d_model": 32,
    "vocab_size": 50,
    "pad_token_id": 0,
    **{f"{stack}_layers": 2 for stack in ("encoder", "decoder")},
    **{f"{stack}_attention_heads": 4 for stack in ("encoder", "decoder")},
    **{f"{stack}_ffn_dim": 64 for stack in ("encoder", "decoder")},
}


def pretrainable(kind: str, attention: str = "eager", /, **settings: Any) -> Callable[[], Any]:
    return lambda: transformers.AutoModel.from_config(
        transformers.AutoConfig.for_model(kind, **{"use_cache": False, **settings}), attn_implementation=attention
    )


def pixels(side: int) -> dict[str, Input]:
    return {"pixel_values": Input(["batch", 3, side, side])}


def with_cache(model: Any, inputs: dict[str, Any]) -> list[Any]:
    cache = transformers.DynamicCache()
    for layer in range(2):
        cache.update(inputs[f"key{layer}"], inputs[f"value{layer}"], layer)
    result = model(inputs["input_ids"], attention_mask=inputs["attention_mask"], past_key_values=cache, use_cache=True)
    return [result[0], *(part for layer in result.past_key_values.layers for part in (layer.keys, layer.values))]


def cached_inputs(heads: int) -> dict[str, Input]:
    cache = {f"{part}{layer}": Input(["batch", heads, "past", 8]) for layer in range(2) for part in ("key", "value")}
    return {"input_ids": TOKENS["input_ids"], "attention_mask": Input(["batch", "total"], 2), **cache}


DECODER_IDS = {"decoder_input_ids": Input(["batch", "seq"], 50)}
SOURCE = {"input_ids": Input(["batch", "source"], 50), "attention_mask": Input(["batch", "source"], 2)}
SMALL_MODELS = {
    "t5": Architecture(
        pretrainable("t5", d_model=32, d_kv=8, d_ff=64, num_layers=2, num_heads=4, vocab_size=50),
        {**SOURCE, **DECODER_IDS},
    ),
    "swin": Architecture(
        pretrainable("swin", image_size=32, patch_size=2, embed_dim=16, depths=[2, 2], num_heads=[2, 4], window_size=4),
        pixels(32),
    ),
    "neox": Architecture(pretrainable("gpt_neox", "sdpa", **TEXT), TOKENS),
    "whisper": Architecture(
        pretrainable("whisper", num_mel_bins=8, max_source_positions=12, max_target_positions=32, **TWO_STACKS),
        {"input_features": Input(["batch", 8, 24]), **DECODER_IDS, "decoder_attention_mask": TOKENS["attention_mask"]},
    ),
    "llama-cache": Architecture(pretrainable("llama", num_key_value_heads=2, **TEXT), cached_inputs(2), with_cache),
    "gpt2-cache": Architecture(pretrainable("gpt2", "sdpa", **TEXT), cached_inputs(4), with_cache),
    "roberta": Architecture(pretrainable("roberta", "sdpa", **TEXT), TOKENS),
    "bart": Architecture(pretrainable("bart", max_position_embeddings=64, **TWO_STACKS), {**SOURCE, **DECODER_IDS}),
    "gemma": Architecture(pretrainable("gemma2", num_key_value_heads=2, head_dim=8, **TEXT), TOKENS),
    "convnext": Architecture(pretrainable("convnext", num_stages=2, hidden_sizes=[8, 16], depths=[1, 1]), pixels(32)),
    "mobilenet": Architecture(pretrainable("mobilenet_v2", depth_multiplier=0.1, image_size=32), pixels(32)),
    "resnet": Architecture(
        pretrainable("resnet", embedding_size=8, hidden_sizes=[16, 32], depths=[2, 2]),
        {"pixel_values": Input(["batch", 3, "total", "source"])},
    ),
}
FULL_MODELS = {
    "bert-base": Architecture(pretrainable("bert"), TOKENS),
    "gpt2": Architecture(pretrainable("gpt2"), TOKENS),
    "resnet-50": Architecture(pretrainable("resnet"), pixels(224)),
}


def bert_with(layers: int) -> Architecture:
    sizes = {"hidden_size": 256, "num_attention_heads": 4, "intermediate_size": 1024, "vocab_size": 1000}
    return Architecture(pretrainable("bert", num_hidden_layers=layers, **sizes), TOKENS)


def example_of(inputs: dict[str, Input], sizes: dict[str, int]) -> dict[str, Any]:
    def draw(wanted: Input) -> Any:
        shape = [sizes[extent] if isinstance(extent, str) else extent for extent in wanted.shape]
        return torch.randn(shape) if wanted.below is None else torch.randint(wanted.below, shape)

    return {name: draw(wanted) for name, wanted in inputs.items()}


class Exportable(torch.nn.Module):  # type: ignore[misc]  # PyTorch is not installed where the types are checked.
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.model = architecture.build().eval()
        # Fresh biases are 0 and fresh scales 1, which would hide what an optimiser does to them.
        for name, tensor in self.model.state_dict().items():
            if tensor.is_floating_point() and tensor.dim() == 1:
                tensor.add_(torch.rand_like(tensor) / 8 if "var" in name else torch.randn_like(tensor) / 8)

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        return tuple(self.architecture.call(self.model, dict(zip(self.architecture.inputs, inputs, strict=True))))


def export(architecture: Architecture, path: Path, dynamo: bool) -> None:
    """Without the exporter's own optimiser, so that its work is left to the one under test."""
    inputs = architecture.inputs
    axes = {
        name: {axis: extent for axis, extent in enumerate(wanted.shape) if isinstance(extent, str)}
        for name, wanted in inputs.items()
    }
    options: dict[str, Any] = (
        {"dynamic_shapes": (tuple(axes.values()),), "optimize": False, "external_data": False}
        if dynamo
        else {"dynamic_axes": axes, "opset_version": 17, "do_constant_folding": False}
    )
    example = tuple(example_of(inputs, EXAMPLE_SIZES).values())
    module = Exportable(architecture).eval()
    torch.onnx.export(module, example, path, input_names=list(inputs), dynamo=dynamo, **options)


def by_onnxruntime(level: Any) -> Callable[[Path, Path], None]:
    def optimise(source: Path, result: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = level
        options.optimized_model_filepath = str(result)
        onnxruntime.InferenceSession(source, options)

    return optimise


def by_onnxscript(source: Path, result: Path) -> None:
    from onnxscript import optimizer

    onnx.save(optimizer.optimize(onnx.load(source)), result)


def by_onnxslim(source: Path, result: Path) -> None:
    import onnxslim

    onnx.save(onnxslim.slim(onnx.load(source)), result)


OPTIMISERS = {
    "ort-basic": by_onnxruntime(onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC),
    "ort-extended": by_onnxruntime(onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED),
    "onnxscript": by_onnxscript,
    "onnxslim": by_onnxslim,
}


def made(path: Path, make: Callable[[Path], None]) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial.onnx")
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            make(partial)
        partial.rename(path)
    return path


def pair(folder: Path, architecture: Architecture, dynamo: bool, optimiser: str, seed: int = 0) -> tuple[Path, Path]:
    logging.disable(logging.ERROR)
    onnxruntime.set_default_logger_severity(3)
    torch.manual_seed(seed)
    before = made(folder / "before.onnx", lambda path: export(architecture, path, dynamo))
    return before, made(folder / f"{optimiser}.onnx", lambda path: OPTIMISERS[optimiser](before, path))


def verify(program: Path, before: Path, after: Path) -> tuple[dict[str, Any], float]:
    """The report, and the seconds that the command took."""
    command: list[str | Path] = [program, "verify", before, after, "--json"]
    start = time.perf_counter()
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return {"verdict": "error", **json.loads(output or "{}")}, time.perf_counter() - start


def command_line(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--program", type=Path, required=True)
    parser.add_argument("--models", type=Path, required=True, help="where the files are kept")
    parser.add_argument("--seed", type=int, default=0, help="of the weights")
    parser.add_argument("--quick", action="store_true")
    return parser
