#include "redis/cluster/slotless_primaries.h"

#include "base/log.h"

namespace freshet::redis {

void SlotlessPrimaries::hear_of(const std::set<Host>& hosts) {
  // Deletes wait meanwhile.
  constexpr Duration kAnswerWithin = Millis(250);
  std::erase_if(known_, [&hosts](const auto& entry) { return !hosts.contains(entry.first); });
  for (const Host& host : hosts) {
    if (!known_.contains(host)) known_[host].pool = std::make_unique<ServerPool>(endpoint_.at(host), kAnswerWithin);
  }
}

void SlotlessPrimaries::survey() {
  for (auto& [host, primary] : known_) {
    if (now() < primary.due) continue;
    try {
      const Reply nodes =
          primary.pool->use([](Connection& connection) { return connection.call({"CLUSTER", "NODES"}); });
      primary.importing = Survey::parse(nodes.text).moving;
    } catch (const Error& error) {
      log::debug("a primary without slots does not say whether it is importing: {}", error.what());
      primary.due = now() + std::chrono::seconds(5);
    }
  }
}

model::SlotSet SlotlessPrimaries::importing() const {
  model::SlotSet slots;
  for (const auto& [host, primary] : known_) slots |= primary.importing;
  return slots;
}

}  // namespace freshet::redis
