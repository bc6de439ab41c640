#include "redis/resp/framer.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "redis/resp/resp.h"

namespace freshet::redis {

std::string too_long_reply(std::size_t max_output) {
  return fmt::format("-ERR the reply is over the gateway's max_output of {}\r\n", format_bytes(max_output));
}

std::optional<std::string_view> Framer::next(std::string_view& input) {
  if (input.empty()) return std::nullopt;
  if (values_missing_ == 0) {
    frame_.clear();
    size_ = 0;
    is_dropped_ = false;
    values_missing_ = 1;
  }
  const std::string_view start = input;
  while (values_missing_ > 0 && !input.empty()) {
    if (bytes_missing_ == 0) {
      read_header(input);
      continue;
    }
    const std::size_t taken = std::min(bytes_missing_, input.size());
    input.remove_prefix(taken);
    bytes_missing_ -= taken;
    if (bytes_missing_ == 0) --values_missing_;
  }
  const std::string_view bytes = start.substr(0, start.size() - input.size());
  size_ += bytes.size();
  if (size_ + bytes_missing_ > most_bytes_ && !is_dropped_) drop(too_long_reply(most_bytes_));
  if (values_missing_ == 0 && frame_.empty()) return bytes;
  if (!is_dropped_) append_part(frame_, bytes, bytes_missing_);
  return values_missing_ == 0 ? std::optional<std::string_view>(frame_) : std::nullopt;
}

void Framer::drop(std::string error) {
  frame_.swap(error);
  is_dropped_ = true;
}

void Framer::read_header(std::string_view& input) {
  constexpr std::size_t kLongestHeader = 24;
  const std::size_t end = input.find('\n');
  std::string_view header = input.substr(0, std::min(end, kLongestHeader - header_.size()));
  if (end == std::string_view::npos || !header_.empty()) header = header_.append(header);
  input.remove_prefix(end == std::string_view::npos ? input.size() : end + 1);
  if (end == std::string_view::npos) return;

  if (header.ends_with('\r')) header.remove_suffix(1);
  const char marker = header.empty() ? '\n' : header.front();
  std::int64_t count = -1;
  if (marker == '$' || std::string_view("=!*~>%|").find(marker) != std::string_view::npos) {
    const auto number = parse_integer<std::int64_t>(header.substr(1));
    if (!number) throw FormatError("a length is not a number");
    count = *number;
  } else if (std::string_view("+-:_#,(").find(marker) == std::string_view::npos) {
    throw FormatError(fmt::format("a reply begins with {}", quoted(header.substr(0, 1))));
  }
  header_.clear();
  const auto size = static_cast<std::size_t>(std::max<std::int64_t>(count, 0));
  if (count >= 0 && (marker == '$' || marker == '=' || marker == '!')) {
    bytes_missing_ = size + 2;
    return;
  }
  values_missing_ += marker == '%' || marker == '|' ? 2 * size : size;
  // Attributes come before the value that they are of.
  if (marker != '|') --values_missing_;
}

std::optional<std::vector<std::string_view>> elements_of(std::string_view frame) {
  if ((!frame.starts_with('*') && !frame.starts_with('>')) || frame.starts_with("*-")) return std::nullopt;
  frame.remove_prefix(frame.find('\n') + 1);
  std::vector<std::string_view> elements;
  elements.reserve(std::min<std::size_t>(frame.size() / 4, 256));
  Framer framer(frame.size());
  while (const std::optional<std::string_view> element = framer.next(frame)) elements.push_back(*element);
  return elements;
}

}  // namespace freshet::redis
