#pragma once

#include <atomic>
#include <list>
#include <map>
#include <string>
#include <thread>

#include "redis/client/endpoint.h"
#include "redis/client/layout.h"

namespace freshet::redis {

/// The primaries that a ClusterStore does without. Each is asked on a thread of its own whether it is back, so that no
/// delete waits for one that hangs. Not thread-safe.
class AbsentShards {
 public:
  explicit AbsentShards(Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

  void add(const Node& node, std::string failure);

  struct Absence {
    Host host;
    std::string failure;
  };
  /// By the node's id.
  const std::map<std::string, Absence>& all() const { return absences_; }

  /// Throws ConnectionError once one of them serves again.
  void require_none_back() const;

 private:
  void await(const Node& node, const std::stop_token& stop);

  Endpoint endpoint_;
  std::map<std::string, Absence> absences_;
  std::atomic<bool> some_back_ = false;
  std::list<std::jthread> threads_;
};

}  // namespace freshet::redis
