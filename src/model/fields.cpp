#include "model/fields.h"

#include "base/error.h"

namespace freshet::model {
namespace {

constexpr std::size_t kLengthBytes = 4;

std::string_view take_sized(std::string_view& packed) {
  std::size_t size = 0;
  for (const char byte : packed.substr(0, kLengthBytes)) size = size << 8U | static_cast<unsigned char>(byte);
  if (packed.size() < kLengthBytes + size) throw FormatError("the value is not a hash. Was its rule's format changed?");
  const std::string_view bytes = packed.substr(kLengthBytes, size);
  packed.remove_prefix(kLengthBytes + size);
  return bytes;
}

}  // namespace

void append_field(std::string& packed, std::string_view name, std::string_view value) {
  for (const std::string_view bytes : {name, value}) {
    for (const unsigned shift : {24U, 16U, 8U, 0U}) packed += static_cast<char>(bytes.size() >> shift);
    packed += bytes;
  }
}

Fields unpack_fields(std::string_view packed) {
  Fields fields;
  while (!packed.empty()) {
    const std::string_view name = take_sized(packed);
    fields.emplace_back(name, take_sized(packed));
  }
  return fields;
}

}  // namespace freshet::model
