#include "protocol/manifest.h"

#include "protocol/record.h"

namespace freshet::protocol {

std::string Manifest::encode() const {
  std::string text;
  append_record(text, {"v1"});
  for (const auto& [definition, pattern] : rules)
    append_record(text, {"rule", definition, pattern.prefix, pattern.rest});
  for (const auto& [name, members] : tables) {
    append_record(text, {"table", name});
    for (const auto& [id, fingerprint] : members) append_record(text, {"member", name, fixed_hex(id), fingerprint});
  }
  return text;
}

Manifest Manifest::decode(std::string_view text) {
  Manifest manifest;
  for (const Record& record : parse_records(text, 1, "rule list")) {
    if (record.name() == "rule") manifest.rules[record.text(1)] = {record.text(2), record.text(3)};
    if (record.name() == "table") manifest.tables.try_emplace(record.text(1));
    if (record.name() == "member") manifest.tables[record.text(1)][record.number(2)] = record.text(3);
  }
  return manifest;
}

}  // namespace freshet::protocol
