#include <algorithm>
#include <array>

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <stridewise/graph/formats/onnx/files.hpp>
#include <stridewise/graph/formats/onnx/messages.hpp>
#include <stridewise/graph/formats/onnx/metadata.hpp>

namespace stridewise::onnx {

std::string encoded_metadata(const std::filesystem::path& path) {
  using google::protobuf::internal::WireFormatLite;
  using Message = proto::ModelProto;
  constexpr std::array<int, 4> fields{Message::kDomainFieldNumber, Message::kModelVersionFieldNumber,
                                      Message::kDocStringFieldNumber, Message::kMetadataPropsFieldNumber};
  const Bytes file = map_file(path);
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(file.span.data());
  google::protobuf::io::CodedInputStream stream(bytes, static_cast<int>(file.span.size()));
  std::string kept;
  for (int start = 0; const std::uint32_t tag = stream.ReadTag(); start = stream.CurrentPosition()) {
    if (WireFormatLite::SkipField(&stream, tag) &&
        std::ranges::count(fields, WireFormatLite::GetTagFieldNumber(tag)) > 0)
      kept.append(bytes + start, bytes + stream.CurrentPosition());
  }
  return kept;
}

}  // namespace stridewise::onnx
