#include "redis/store/scan_gauge.h"

#include <utility>

#include "base/text.h"
#include "model/store/store.h"
#include "redis/store/commands.h"

namespace freshet::redis {
namespace {

bool has_table_for_each_slot(Connection& node) {
  const auto ask = [&node](std::initializer_list<std::string_view> command) {
    return node.exchange(Pipeline().add(command), now() + node.timeout()).front();
  };
  // No ACL withholds HELLO.
  std::string version = field(ask({"HELLO"}), "version").text;
  // Valkey can be set to give this one, whatever its own.
  if (version.empty() || version == "7.2.4") {
    const std::string info = ask({"INFO", "server"}).text;
    for (const std::string_view name : {"redis_version", "valkey_version"}) {
      if (std::string found = info_field(info, name); !found.empty()) version = std::move(found);
    }
  }
  const std::vector<std::string_view> numbers = split(version, '.');
  return numbers.size() < 2 || std::pair(parse_integer<int>(numbers[0]).value_or(0),
                                         parse_integer<int>(numbers[1]).value_or(0)) >= std::pair(7, 4);
}

}  // namespace

ScanGauge::ScanGauge(Connection& node) : goes_by_slot_(has_table_for_each_slot(node)) {}

double ScanGauge::fraction(std::uint64_t cursor, const model::SlotSet& slots) const {
  if (!goes_by_slot_) return model::scanned_fraction(cursor);
  if (slots.none()) return 0;
  const std::size_t slot = cursor % model::kSlots;
  const std::size_t before = (slots << (model::kSlots - slot)).count();
  const double within = slots[slot] ? model::scanned_fraction(cursor / model::kSlots) : 0;
  return (static_cast<double>(before) + within) / static_cast<double>(slots.count());
}

}  // namespace freshet::redis
