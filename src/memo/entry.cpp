#include "memo/entry.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/text.h"
#include "model/guard.h"
#include "model/record.h"

namespace freshet::memo {

std::string Entry::encode() const {
  const auto hex_of = [](Micros time) { return model::fixed_hex(static_cast<std::uint64_t>(time.count())); };
  std::string text;
  model::append_record(text, {"v1", hex_of(began), hex_of(expires)});
  if (!name.empty()) model::append_record(text, {"name", name});
  for (const auto& [key, held] : stamps)
    model::append_record(text, {"stamp", std::string_view(key).substr(model::kStampPrefix.size()), held});
  if (value) text.append(1, '\0').append(*value);
  return text;
}

std::optional<Entry> Entry::decode(std::string text) try {
  const std::size_t end = text.find('\0');
  const std::vector<model::Record> records = model::parse_records(std::string_view(text).substr(0, end), 1, "entry");
  const auto time_at = [&](std::size_t field) {
    return Micros(static_cast<Micros::rep>(records.front().number(field)));
  };
  Entry entry{.began = time_at(1), .expires = time_at(2)};
  for (const model::Record& record : records) {
    if (record.name() == "name") entry.name = record.text(1);
    if (record.name() == "stamp")
      entry.stamps.emplace_hint(entry.stamps.end(), std::string(model::kStampPrefix) + record.text(1), record.text(2));
  }
  if (end != std::string::npos) entry.value = std::move(text.erase(0, end + 1));
  return entry;
} catch (const Error&) {
  return std::nullopt;
}

std::string entry_key(std::string_view follower, std::string_view session, std::string_view name) {
  return fmt::format("{}{}:memo:{}", model::kOwnPrefix, follower,
                     sha256(std::string(session) + '\0' + std::string(name)));
}

}  // namespace freshet::memo
