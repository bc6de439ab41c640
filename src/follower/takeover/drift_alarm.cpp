#include "follower/takeover/drift_alarm.h"

#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "follower/takeover/rule_drift.h"

namespace freshet::follower {

DriftAlarm::DriftAlarm(const rules::Rules& rules, OpenStore open_store)
    : rules_(rules),
      open_store_(std::move(open_store)),
      thread_([this](const std::stop_token& stop) { keep_looking(stop); }) {}

void DriftAlarm::keep_looking(const std::stop_token& stop) {
  DriftProbe probe(rules_);
  std::unique_ptr<model::Store> store;
  std::vector<std::string> logged;
  while (sleep_unless_stopped(std::chrono::seconds(1), stop)) {
    if (!standing_by_) {
      store.reset();
      logged.clear();
      continue;
    }
    try {
      if (!store) store = open_store_();
      const std::string watermark = store->read_watermark();
      if (watermark.empty()) continue;
      const std::optional<Drift> drift = probe.read(*store, model::Watermark::decode(watermark));
      if (!drift || drift->all() == logged) continue;
      logged = drift->all();
      for (const std::string& message : logged) log::warning("{}", message);
      if (logged.empty()) log::info("the leader now has the same rules as this process");
    } catch (const Error& error) {
      store.reset();
      log::debug("cannot look at the leader's rules: {}", error.what());
    }
  }
}

}  // namespace freshet::follower
