#include "redis/resp/resp.h"

#include <array>
#include <charconv>

namespace freshet::redis {
namespace {

constexpr std::size_t kUsualPipelineBytes = 256;

}  // namespace

const Reply& field(const Reply& map, std::string_view name) {
  static const Reply kMissing;
  for (std::size_t at = 0; at + 1 < map.elements.size(); at += 2) {
    if (map.elements[at].text == name) return map.elements[at + 1];
  }
  return kMissing;
}

void append_header(std::string& bytes, char marker, std::size_t count) {
  std::array<char, 24> header;  // The marker, up to 20 digits and the line's end.
  header[0] = marker;
  char* end = std::to_chars(header.data() + 1, header.data() + header.size() - 2, count).ptr;
  *end++ = '\r';
  *end++ = '\n';
  bytes.append(header.data(), static_cast<std::size_t>(end - header.data()));
}

void append_part(std::string& text, std::string_view bytes, std::size_t missing) {
  const std::size_t size = text.size() + bytes.size();
  if (size > text.capacity() && missing / 3 <= size) text.reserve(size + missing);
  text += bytes;
}

void append_bulk(std::string& bytes, std::string_view value) {
  append_header(bytes, '$', value.size());
  bytes.append(value);
  bytes.push_back('\r');
  bytes.push_back('\n');
}

Pipeline& Pipeline::add_all(std::span<const std::string> arguments) {
  begin(arguments.size());
  for (const std::string_view bytes : arguments) argument(bytes);
  return *this;
}

Pipeline& Pipeline::add_encoded(std::string_view command) {
  bytes_ += command;
  ++commands_;
  return *this;
}

void Pipeline::begin_script(std::string_view script, std::size_t keys, std::size_t arguments) {
  begin(3 + keys + arguments);
  argument("EVAL");
  argument(script);
  argument(std::to_string(keys));
}

Pipeline& Pipeline::add(std::initializer_list<std::string_view> arguments) {
  begin(arguments.size());
  for (const std::string_view bytes : arguments) argument(bytes);
  return *this;
}

void Pipeline::begin(std::size_t arguments) {
  if (commands_ == 0) bytes_.reserve(kUsualPipelineBytes);
  append_header(bytes_, '*', arguments);
  ++commands_;
}

void Pipeline::argument(std::string_view bytes) {
  append_bulk(bytes_, bytes);
}

void Pipeline::clear() {
  bytes_.clear();
  commands_ = 0;
}

}  // namespace freshet::redis
