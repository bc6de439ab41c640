#include "model/record.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"

namespace freshet::model {

void append_record(std::string& text, std::initializer_list<std::string_view> fields) {
  for (const std::string_view field : fields) {
    for (const char byte : field) {
      if (byte > ' ' && byte <= '~' && byte != '%') {
        text += byte;
      } else {
        text += fmt::format("%{:02x}", static_cast<unsigned char>(byte));
      }
    }
    text += ' ';
  }
  text.back() = '\n';
}

std::string fixed_hex(std::uint64_t number) {
  return fmt::format("{:016x}", number);
}

Record::Record(std::string_view line) : fields_(split(line, ' ')) {
  if (fields_.empty()) throw FormatError("a line is empty");
}

std::string_view Record::field(std::size_t index) const {
  if (index >= fields_.size()) throw FormatError(fmt::format("the line {} is too short", quoted(name())));
  return fields_[index];
}

std::string Record::text(std::size_t index) const {
  const std::string_view encoded = field(index);
  std::string bytes;
  for (std::size_t at = 0; at < encoded.size(); ++at) {
    if (encoded[at] != '%') {
      bytes += encoded[at];
      continue;
    }
    const std::string_view digits = encoded.substr(at + 1, 2);
    const auto byte = parse_integer<unsigned char>(digits, 16);
    if (digits.size() != 2 || !byte) throw FormatError(fmt::format("the line {} has a bad escape", quoted(name())));
    bytes += static_cast<char>(*byte);
    at += 2;
  }
  return bytes;
}

std::uint64_t Record::number(std::size_t index) const {
  const auto value = parse_integer<std::uint64_t>(field(index), 16);
  if (!value) throw FormatError(fmt::format("the line {} has a bad number", quoted(name())));
  return *value;
}

std::vector<Record> parse_records(std::string_view text, int version, std::string_view what) {
  const std::string_view first = text.substr(0, text.find_first_of(" \n"));
  const auto written = first.starts_with('v') ? parse_integer<int>(first.substr(1)) : std::nullopt;
  if (written > version) {
    throw ConfigError(
        fmt::format("the {} in Redis has format {}, but this release reads only up to {}. Upgrade Freshet.", what,
                    *written, version));
  }
  if (written != version || !text.ends_with('\n')) throw FormatError(fmt::format("the {} is not Freshet's", what));
  std::vector<Record> records;
  for (const std::string_view line : split(text.substr(0, text.size() - 1), '\n')) records.emplace_back(line);
  return records;
}

}  // namespace freshet::model
