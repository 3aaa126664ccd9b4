#include <algorithm>
#include <cfloat>

#include <stridewise/graph/formats/onnx/signatures.hpp>

namespace stridewise::onnx {
namespace {

using Names = std::vector<std::string_view>;

struct Default {
  std::string_view attribute;
  std::variant<Int, float, std::string, std::vector<std::string>> value;
  Dated<Names> ops;
};

std::vector<Default> defaults() {
  const Names reductions{"ReduceL1",   "ReduceL2",  "ReduceLogSum", "ReduceLogSumExp", "ReduceMax",
                         "ReduceMean", "ReduceMin", "ReduceProd",   "ReduceSum",       "ReduceSumSquare"};
  const Names softmaxes{"Hardmax", "LogSoftmax", "Softmax"};
  const Names recurrences{"GRU", "LSTM", "RNN"};
  const Names windows{"BlackmanWindow", "HammingWindow", "HannWindow"};
  const Names quantisers{"DequantizeLinear", "QuantizeLinear"};
  const Names convolutions{"Conv", "ConvInteger", "ConvTranspose", "QLinearConv"};
  const Names pools{"AveragePool", "LpPool", "MaxPool"};
  return {
      {"axis", -1, {{"LayerNormalization", "LpNormalization", "OneHot", "RMSNormalization", "TopK"}}},
      {"axis",
       0,
       {{"ArgMax", "ArgMin", "Gather", "GatherElements", "Scatter", "ScatterElements", "Split", "SplitToSequence"}}},
      {"axis", 1, {{"DequantizeLinear", "Flatten", "QuantizeLinear"}}},
      {"axis", 1, {softmaxes, 0, 12}},
      {"axis", -1, {softmaxes, 13}},
      {"keepdims", 1, {reductions}},
      {"keepdims", 1, {{"ArgMax", "ArgMin", "SplitToSequence"}}},
      {"noop_with_empty_axes", 0, {reductions}},
      {"select_last_index", 0, {{"ArgMax", "ArgMin"}}},
      {"exclusive", 0, {{"CumProd", "CumSum"}}},
      {"reverse", 0, {{"CumProd", "CumSum"}}},
      {"largest", 1, {{"TopK"}}},
      {"sorted", 1, {{"TopK", "Unique"}}},

      {"allowzero", 0, {{"Reshape"}}},
      {"start", 0, {{"Shape"}}},
      {"new_axis", 0, {{"ConcatFromSequence"}}},
      {"batch_dims", 0, {{"GatherND"}}},
      {"reduction", "none", {{"ScatterElements", "ScatterND"}}},
      {"mode", "DCR", {{"DepthToSpace", "SpaceToDepth"}}},
      {"mode", "constant", {{"Pad"}}},
      {"value", 0.0F, {{"Pad"}}},
      {"upper", 1, {{"Trilu"}}},
      {"k", 0, {{"EyeLike"}}},
      {"batch_axis", 1, {{"ReverseSequence"}}},
      {"time_axis", 0, {{"ReverseSequence"}}},

      {"alpha", 1.0F, {{"Celu", "Elu", "Gemm", "Swish", "ThresholdedRelu"}}},
      {"alpha", 0.01F, {{"LeakyRelu"}}},
      {"alpha", 0.2F, {{"HardSigmoid"}}},
      {"beta", 0.5F, {{"HardSigmoid"}}},
      {"approximate", "none", {{"Gelu"}}},
      {"min", -FLT_MAX, {{"Clip"}}},
      {"max", FLT_MAX, {{"Clip"}}},
      {"fmod", 0, {{"Mod"}}},
      {"detect_negative", 1, {{"IsInf"}}},
      {"detect_positive", 1, {{"IsInf"}}},
      {"saturate", 1, {{"Cast", "CastLike", "QuantizeLinear"}}},
      {"round_mode", "up", {{"Cast", "CastLike"}}},
      {"block_size", 0, {quantisers}},
      {"output_dtype", 0, {quantisers}},
      {"precision", 0, {{"QuantizeLinear"}}},

      {"beta", 1.0F, {{"Gemm"}}},
      {"transA", 0, {{"Gemm"}}},
      {"transB", 0, {{"Gemm"}}},
      {"auto_pad", "NOTSET", {convolutions}},
      {"auto_pad", "NOTSET", {pools}},
      {"group", 1, {convolutions}},
      {"group", 1, {{"DeformConv"}}},
      {"offset_group", 1, {{"DeformConv"}}},
      {"ceil_mode", 0, {pools}},
      {"count_include_pad", 0, {{"AveragePool"}}},
      {"storage_order", 0, {{"MaxPool"}}},
      {"p", 2, {{"GlobalLpPool", "LpNormalization", "LpPool"}}},
      {"epsilon",
       1e-5F,
       {{"BatchNormalization", "GroupNormalization", "InstanceNormalization", "LayerNormalization",
         "RMSNormalization"}}},
      {"stash_type", 1, {{"GroupNormalization", "LayerNormalization", "RMSNormalization"}}},
      {"momentum", 0.9F, {{"BatchNormalization"}}},
      {"training_mode", 0, {{"BatchNormalization"}}},

      {"mode", "nearest", {{"Resize", "Upsample"}}},
      {"nearest_mode", "round_prefer_floor", {{"Resize"}}},
      {"coordinate_transformation_mode", "half_pixel", {{"Resize"}}},
      {"keep_aspect_ratio_policy", "stretch", {{"Resize"}}},
      {"cubic_coeff_a", -0.75F, {{"Resize"}}},
      {"extrapolation_value", 0.0F, {{"Resize"}}},
      {"exclude_outside", 0, {{"Resize"}}},
      {"antialias", 0, {{"Resize"}}},
      {"align_corners", 0, {{"AffineGrid", "GridSample"}}},
      {"padding_mode", "zeros", {{"GridSample"}}},
      {"mode", "bilinear", {{"GridSample"}, 0, 19}},
      {"mode", "linear", {{"GridSample"}, 20}},
      {"mode", "avg", {{"RoiAlign"}}},
      {"coordinate_transformation_mode", "half_pixel", {{"RoiAlign"}, 16}},
      {"output_height", 1, {{"RoiAlign"}}},
      {"output_width", 1, {{"RoiAlign"}}},
      {"sampling_ratio", 0, {{"RoiAlign"}}},
      {"spatial_scale", 1.0F, {{"MaxRoiPool", "RoiAlign"}}},
      {"center_point_box", 0, {{"NonMaxSuppression"}}},

      {"direction", "forward", {recurrences}},
      {"layout", 0, {recurrences}},
      {"input_forget", 0, {{"LSTM"}}},
      {"linear_before_reset", 0, {{"GRU"}}},
      {"activations", std::vector<std::string>{"Tanh", "Tanh"}, {{"RNN"}}},
      {"axis", 1, {{"DFT"}, 0, 19}},
      {"inverse", 0, {{"DFT"}}},
      {"onesided", 0, {{"DFT"}}},
      {"onesided", 1, {{"STFT"}}},
      {"periodic", 1, {windows}},
      {"output_datatype", 1, {windows}},
      {"reduction", "mean", {{"NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"}}},
  };
}

}  // namespace

bool restates_default(const Operation& node, Int opset, const Attribute& attribute) {
  static const std::vector<Default> table = defaults();
  const auto is_given = [&]<class Kind>(const Kind& value) {
    return attribute.as<Kind>() != nullptr && *attribute.as<Kind>() == value;
  };
  return node.domain.empty() && attribute.reference.empty() && std::ranges::any_of(table, [&](const Default& row) {
           return row.attribute == attribute.name && row.ops.is_in(opset) &&
                  std::ranges::count(row.ops.feature, node.op) > 0 && std::visit(is_given, row.value);
         });
}

}  // namespace stridewise::onnx
