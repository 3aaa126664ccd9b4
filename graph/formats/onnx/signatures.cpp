#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>
#include <stridewise/graph/formats/onnx/signatures.hpp>

namespace stridewise::onnx {
namespace {

/// A bit for each DType.
using Types = unsigned;

template <DType... Each>
constexpr Types types = ((1U << static_cast<unsigned>(Each)) | ...);

constexpr Types f32 = types<DType::f32>;
constexpr Types f64 = types<DType::f64>;
constexpr Types f16 = types<DType::f16>;
constexpr Types bf16 = types<DType::bf16>;
constexpr Types f8 = types<DType::f8e4m3, DType::f8e5m2>;
constexpr Types i32 = types<DType::i32>;
constexpr Types i64 = types<DType::i64>;
constexpr Types boolean = types<DType::boolean>;
constexpr Types bytes = types<DType::i8, DType::u8>;
constexpr Types shorts = types<DType::i16, DType::u16>;
constexpr Types floats = f64 | f32 | f16;
constexpr Types indices = i32 | i64;
constexpr Types signed_integers = types<DType::i8, DType::i16> | indices;
constexpr Types wide_integers = indices | types<DType::u32, DType::u64>;
constexpr Types integers = bytes | shorts | wide_integers;
constexpr Types numbers = floats | integers;
constexpr Types plain = numbers | boolean;

using Input = std::vector<Dated<Types>>;

struct Signature {
  Dated<std::vector<std::string_view>> ops;
  /// The last stands for all that follow it.
  std::vector<Input> inputs;
  /// Only those that some opset of the op lacks.
  std::vector<Dated<std::string_view>> attributes;
  /// How many inputs the op needs in those opsets, where its translation needs fewer.
  Dated<std::size_t> needed_inputs{0};
};

std::vector<Signature> signatures() {
  const Input index{{indices}};
  const Input size{{i64}};
  const Input math{{floats}, {bf16, 13}};
  const Input layer{{floats}, {bf16, 22}};
  const Input any_float{{floats | bf16}};
  const Input data{{plain}, {bf16, 13}};
  const Input viewed{{plain}, {bf16, 13}, {f8, 19}};
  const Input moved{{plain}, {bf16, 13}, {f8, 21}};
  const Input number{{numbers}, {bf16, 13}};
  const Input product{{floats}, {wide_integers, 9}, {bf16, 13}};
  const Input reduced{{floats | wide_integers}, {bf16, 13}};
  const Input ordered{{floats}, {integers, 12}, {bf16, 13}};
  const Input quantised{{bytes}, {f8, 19}, {shorts, 21}};
  const Input dequantised{{bytes | i32}, {f8, 19}, {shorts, 21}};
  const Input byte{{bytes}};
  const Input linear{{bytes}, {f8, 21}};
  const Input scale{{f32}, {f16 | bf16, 21}};
  const Input padded{{floats}, {integers, 11}, {bf16 | boolean, 13}, {f8, 21}};
  const Input chosen{{plain}, {bf16, 16}};
  const Input cached{{plain | bf16 | f8}};
  const Input rotated{{f32 | f16 | bf16}};
  const std::vector<Dated<std::string_view>> reducing{{"axes", 0, 17}, {"noop_with_empty_axes", 18}};
  const std::vector<Dated<std::string_view>> casting{{"saturate", 19}, {"round_mode", 24}};
  return {
      {{{"Ceil", "Exp", "Floor", "Hardmax", "LRN", "Log", "LogSoftmax", "Mean", "Reciprocal", "Sigmoid", "Softmax",
         "Sqrt", "Sum", "Tanh"}},
       {math}},
      {{{"Acos", "Asin", "Atan", "Conv", "ConvTranspose", "Cos", "Elu", "GlobalAveragePool", "GlobalLpPool",
         "GlobalMaxPool", "HardSigmoid", "InstanceNormalization", "LpNormalization", "Selu", "Sin", "Softplus",
         "Softsign", "Tan"}},
       {layer}},
      {{{"Acosh", "Asinh", "Atanh", "Cosh", "Sinh"}, 9}, {layer}},
      {{{"Round"}, 11}, {layer}},
      {{{"HardSwish"}, 14}, {layer}},
      {{{"Bernoulli"}, 15}, {layer}},
      {{{"Mish"}, 18}, {layer}},
      {{{"Gelu"}, 20}, {any_float}},
      {{{"RMSNormalization"}, 23}, {any_float}},
      {{{"Swish"}, 24}, {any_float}},
      {{{"SwiGLU"}, 28}, {any_float}},
      {{{"Expm1", "GeGLU", "Log1p"}, 29}, {any_float}},
      {{{"GroupNormalization"}, 18}, {any_float}, {{"stash_type", 21}}},
      // ONNX Runtime has these three in every opset, and writes the first into older models.
      {{{"LayerNormalization"}}, {any_float}},
      {{{"ThresholdedRelu"}}, {layer}},
      {{{"MeanVarianceNormalization"}}, {math}, {{"epsilon", 29}}},
      {{{"BatchNormalization"}}, {{{floats}, {bf16, 14}}}, {{"spatial", 0, 8}, {"training_mode", 14}}},
      {{{"Celu"}, 12}, {{{f32}, {floats | bf16, 28}}}},
      {{{"Relu"}}, {{{floats}, {bf16, 13}, {signed_integers, 14}}}},
      {{{"LeakyRelu"}}, {{{floats}, {bf16, 16}}}},
      {{{"PRelu"}}, {{{floats}, {wide_integers, 9}, {bf16, 16}}}},
      {{{"Shrink"}, 9}, {{{numbers}}}},
      {{{"Erf"}, 9}, {{{floats}, {integers, 0, 12}, {bf16, 13}}}},
      {{{"Dropout"}},
       {{{floats}, {bf16, 13}, {f8, 22}}, {{floats, 12}, {bf16 | f8, 22}}, {{boolean, 12}}},
       {{"ratio", 0, 11}, {"seed", 12}}},

      {{{"Add", "Div", "Mul", "Sub"}}, {{{floats | wide_integers}, {bf16, 13}, {integers, 14}}}},
      {{{"Abs"}}, {number}},
      {{{"Sign"}, 9}, {number}},
      {{{"Mod"}, 10}, {number}},
      {{{"Neg"}}, {{{floats | signed_integers}, {bf16, 13}}}},
      {{{"Max", "Min"}}, {ordered}},
      {{{"Clip"}}, {ordered, {{floats, 11}, {integers, 12}, {bf16, 13}}}, {{"min", 0, 10}, {"max", 0, 10}}},
      {{{"Pow"}}, {{{floats}, {indices, 12}, {bf16, 13}}, {{floats}, {integers, 12}, {bf16, 15}}}},
      {{{"And", "Not", "Or", "Xor"}}, {{{boolean}}}},
      {{{"BitShift"}, 11}, {{{integers & ~signed_integers}, {integers, 28}}}},
      {{{"BitwiseAnd", "BitwiseNot", "BitwiseOr", "BitwiseXor"}, 18}, {{{integers}}}},
      {{{"Equal"}}, {{{indices | boolean}, {numbers, 11}, {bf16, 13}}}},
      {{{"Greater", "Less"}}, {{{floats}, {integers, 9}, {bf16, 13}}}},
      {{{"GreaterOrEqual", "LessOrEqual"}, 12}, {{{numbers}, {bf16, 16}}}},
      {{{"IsInf"}, 10}, {{{f32 | f64}, {f16 | bf16 | f8, 20}}}},
      {{{"IsNaN"}, 9}, {{{floats}, {bf16, 13}, {f8, 20}}}},
      {{{"Where"}, 9}, {{{boolean}}, chosen}},
      {{{"Cast"}}, {viewed}, casting},
      {{{"CastLike"}, 15}, {viewed}, casting},
      {{{"QuantizeLinear"}, 10},
       {{{f32 | i32}, {f16 | bf16, 19}}, {{f32}, {f16 | bf16 | i32, 19}}, quantised},
       {{"axis", 13}, {"saturate", 19}, {"block_size", 21}, {"output_dtype", 21}, {"precision", 23}}},
      {{{"DequantizeLinear"}, 10},
       {dequantised, {{f32}, {f16 | bf16, 19}}, dequantised},
       {{"axis", 13}, {"block_size", 21}, {"output_dtype", 23}}},

      {{{"Identity", "Size"}}, {viewed}},
      {{{"Shape"}}, {viewed}, {{"start", 15}, {"end", 15}}},
      {{{"Reshape"}}, {viewed, size}, {{"allowzero", 14}}},
      {{{"Transpose"}}, {moved}},
      {{{"Squeeze", "Unsqueeze"}}, {moved, {{i64, 13}}}, {{"axes", 0, 12}}},
      {{{"Flatten"}}, {{{floats}, {plain, 9}, {bf16, 13}, {f8, 21}}}},
      {{{"Concat"}}, {data}},
      {{{"Tile"}}, {data, size}},
      {{{"Expand"}, 8}, {data, size}},
      {{{"Split"}}, {data, {{i64, 13}}}, {{"split", 0, 12}, {"num_outputs", 18}}},
      {{{"Slice"}}, {data, {{indices, 10}}}, {{"starts", 0, 9}, {"ends", 0, 9}, {"axes", 0, 9}}},
      {{{"Pad"}},
       {padded, {{i64, 11}}, {{numbers, 11}, {bf16 | boolean, 13}, {f8, 21}}, {{indices, 18}}},
       {{"pads", 0, 10}, {"value", 0, 10}}},
      {{{"DepthToSpace"}}, {data}, {{"mode", 11}}},
      {{{"SpaceToDepth"}}, {data}, {{"mode", 28}}},
      {{{"Trilu"}, 14}, {data, size}},
      {{{"ConstantOfShape"}, 9}, {size}},
      {{{"EyeLike"}, 9}, {{{plain}, {bf16, 22}}}},
      {{{"RandomNormalLike", "RandomUniformLike"}}, {{{plain}, {bf16, 22}}}},
      {{{"Range"}, 11}, {{{f32 | f64 | indices | types<DType::i16>}, {f16 | bf16, 27}}}, {{"stash_type", 27}}},

      {{{"Gather"}}, {data, index}},
      {{{"GatherElements"}, 11}, {data, index}},
      {{{"GatherND"}, 11}, {data, {{i64}, {i32, 29}}}, {{"batch_dims", 12}}},
      {{{"Scatter"}, 9, 10}, {data, index, data}},
      {{{"ScatterElements"}, 11}, {data, index, data}, {{"reduction", 16}}},
      {{{"ScatterND"}, 11}, {data, {{i64}, {i32, 29}}, data}, {{"reduction", 16}}},
      {{{"TensorScatter"}, 24}, {cached, cached, size}},
      {{{"OneHot"}, 9}, {{{numbers}}, {{numbers}}, {{plain}, {bf16, 28}}}},
      {{{"TopK"}},
       {{{floats}, {integers, 11}, {bf16, 24}}, {{i64, 10}}},
       {{"k", 0, 9}, {"largest", 11}, {"sorted", 11}}},
      {{{"ConcatFromSequence", "SequenceConstruct", "SequenceEmpty", "SequenceLength"}, 11}, {{{plain}}}},
      {{{"SequenceAt", "SequenceErase"}, 11}, {index}},
      {{{"SequenceInsert"}, 11}, {{}, {{plain}}, index}},
      {{{"SplitToSequence"}, 11}, {{{plain}, {bf16, 24}}, index}},

      {{{"ArgMax", "ArgMin"}}, {number}, {{"select_last_index", 12}}},
      {{{"CumSum"}, 11}, {{{f32 | f64 | wide_integers}, {f16 | bf16, 14}}, index}},
      {{{"ReduceSum"}}, {reduced, {{i64, 13}}}, {{"axes", 0, 12}, {"noop_with_empty_axes", 13}}},
      {{{"ReduceL1", "ReduceL2", "ReduceMean", "ReduceProd", "ReduceSumSquare"}}, {reduced, {{i64, 18}}}, reducing},
      {{{"ReduceLogSum", "ReduceLogSumExp"}}, {{{floats}, {wide_integers, 0, 27}, {bf16, 13}}, {{i64, 18}}}, reducing},
      {{{"ReduceMax", "ReduceMin"}},
       {{{floats | wide_integers}, {bytes, 12}, {bf16, 13}, {boolean, 20}}, {{i64, 18}}},
       reducing},

      {{{"MatMul"}}, {product}},
      {{{"ConvInteger", "MatMulInteger"}, 10}, {byte}},
      {{{"QLinearMatMul"}, 10}, {linear, scale, linear, linear, scale, linear, scale, linear}, {}, {8}},
      {{{"DynamicQuantizeLinear"}, 11}, {{{f32}}}},
      {{{"RoiAlign"}, 10}, {layer, layer, size}, {{"coordinate_transformation_mode", 16}}},
      {{{"GRU", "LSTM", "RNN"}}, {layer, layer, layer, layer, {{i32}}, layer}, {{"layout", 14}}},
      {{{"Gemm"}}, {product}, {}, {3, 0, 10}},
      {{{"Einsum"}, 12}, {{{numbers}, {bf16, 28}}}},
      {{{"Attention"}, 23},
       {any_float, any_float, any_float, data, any_float, any_float, {{i64, 24}}},
       {{"left_window_size", 25}, {"right_window_size", 25}}},
      {{{"RotaryEmbedding"}, 23}, {rotated, rotated, rotated, size}},
      {{{"AveragePool"}}, {layer}, {{"ceil_mode", 10}, {"dilations", 19}}},
      {{{"LpPool"}}, {layer}, {{"ceil_mode", 18}, {"dilations", 18}}},
      {{{"MaxPool"}},
       {{{floats}, {bytes, 12}, {bf16, 22}}},
       {{"storage_order", 8}, {"ceil_mode", 10}, {"dilations", 10}}},
      {{{"Upsample"}, 0, 9}, {data, {{f32, 9}}}, {{"scales", 0, 8}}},
      {{{"Resize"}, 10},
       {data, {{f32}, {floats, 11}}, {{f32, 11}}, {{i64, 11}}},
       {{"coordinate_transformation_mode", 11},
        {"cubic_coeff_a", 11},
        {"exclude_outside", 11},
        {"extrapolation_value", 11},
        {"nearest_mode", 11},
        {"antialias", 18},
        {"axes", 18},
        {"keep_aspect_ratio_policy", 18}},
       {3, 11, 12}},
  };
}

const Signature* signature_of(std::string_view op) {
  static const std::vector<Signature> table = signatures();
  static const auto by_op = [] {
    std::unordered_map<std::string_view, const Signature*> rows;
    for (const Signature& signature : table) {
      for (const std::string_view name : signature.ops.feature) rows.emplace(name, &signature);
    }
    return rows;
  }();
  const auto found = by_op.find(op);
  return found == by_op.end() ? nullptr : found->second;
}

bool takes(const Input& input, DType type, Int opset) {
  return std::ranges::any_of(input, [&](const Dated<Types>& allowed) {
    return allowed.is_in(opset) && (allowed.feature >> static_cast<unsigned>(type) & 1U) != 0;
  });
}

}  // namespace

std::vector<std::string> lacked_by_opset(const Operation& node, Int opset,
                                         std::span<const std::optional<DType>> input_types) {
  const Signature* signature = node.domain.empty() ? signature_of(node.op) : nullptr;
  if (signature == nullptr) return {};
  if (!signature->ops.is_in(opset)) return {node.op};

  std::vector<std::string> lacked;
  for (std::size_t position = 0; position < input_types.size(); ++position) {
    const Input& input = signature->inputs[std::min(position, signature->inputs.size() - 1)];
    if (const std::optional<DType> type = input_types[position]; type && !takes(input, *type, opset))
      lacked.push_back(fmt::format("{} on {}", node.op, info(*type).name));
  }
  const Dated<std::size_t>& needed = signature->needed_inputs;
  const auto given = static_cast<std::size_t>(std::ranges::find(node.inputs, "") - node.inputs.begin());
  if (needed.is_in(opset) && given < needed.feature)
    lacked.push_back(fmt::format("{} without each of its first {} inputs", node.op, needed.feature));
  for (const Dated<std::string_view>& attribute : signature->attributes) {
    if (!attribute.is_in(opset) && std::ranges::count(node.attributes, attribute.feature, &Attribute::name) > 0)
      lacked.push_back(fmt::format("{} with the attribute '{}'", node.op, attribute.feature));
  }
  return lacked;
}

}  // namespace stridewise::onnx
