#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <thread>

#include "model/store/store.h"
#include "rules/rule.h"

namespace freshet::follower {

/// Logs how a standby's rules differ from the leader's, whenever that changes. It has its own thread and connection, so
/// that a slow Redis does not keep the standby from seeing the leader go. Thread-safe.
class DriftAlarm {
 public:
  using OpenStore = std::function<std::unique_ptr<model::Store>()>;

  /// `rules` must outlive this.
  DriftAlarm(const rules::Rules& rules, OpenStore open_store);

  /// It looks at Redis only while another follower leads.
  void set_standing_by(bool standing_by) { standing_by_ = standing_by; }

 private:
  void keep_looking(const std::stop_token& stop);

  const rules::Rules& rules_;
  OpenStore open_store_;
  std::atomic<bool> standing_by_ = false;
  std::jthread thread_;
};

}  // namespace freshet::follower
