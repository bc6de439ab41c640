#include "redis/resp.h"

#include <array>
#include <charconv>

namespace freshet::redis {
namespace {

constexpr std::size_t kUsualPipelineBytes = 256;

void append_resp_header(std::string& bytes, char marker, std::size_t count) {
  std::array<char, 24> header;  // The marker, up to 20 digits and the line's end.
  header[0] = marker;
  char* end = std::to_chars(header.data() + 1, header.data() + header.size() - 2, count).ptr;
  *end++ = '\r';
  *end++ = '\n';
  bytes.append(header.data(), static_cast<std::size_t>(end - header.data()));
}

}  // namespace

Pipeline& Pipeline::add(std::initializer_list<std::string_view> arguments) {
  begin(arguments.size());
  for (const std::string_view bytes : arguments) argument(bytes);
  return *this;
}

void Pipeline::begin(std::size_t arguments) {
  if (commands_ == 0) bytes_.reserve(kUsualPipelineBytes);
  append_resp_header(bytes_, '*', arguments);
  ++commands_;
}

void Pipeline::argument(std::string_view bytes) {
  append_resp_header(bytes_, '$', bytes.size());
  bytes_.append(bytes);
  bytes_.push_back('\r');
  bytes_.push_back('\n');
}

void Pipeline::clear() {
  bytes_.clear();
  commands_ = 0;
}

}  // namespace freshet::redis
