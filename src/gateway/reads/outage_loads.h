#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gateway/io/workers.h"
#include "gateway/services.h"

namespace freshet::gateway {

/// Loads keys while their Redis is down, and stores nothing. A key has one load at a time. A read shares the one that
/// is running if its level allows for that load's age, and otherwise the next. Only for the loop's thread.
class OutageLoads {
 public:
  OutageLoads(const Services& services, Workers& workers) : services_(services), workers_(workers) {}

  /// `error` is a reply, or empty.
  using OnLoaded = std::function<void(std::string_view error, const model::Value& value)>;
  struct Wanted {
    std::shared_ptr<const rules::Route> route;
    std::string key;
    model::Level level;
    OnLoaded then;
  };

  /// Those of one rule share a query. No callback is called from within this.
  void load(std::vector<Wanted> wanted);

 private:
  struct Flight {
    Instant began = now();  ///< Its snapshot is no older.
    std::vector<OnLoaded> sharing;
    std::vector<OnLoaded> next;
  };
  struct Batch;

  void begin(const std::shared_ptr<const rules::Route>& route, std::span<const std::string> keys);
  void end(const Batch& batch, std::string_view error);

  const Services& services_;
  Workers& workers_;
  std::map<std::pair<const rules::Route*, std::string>, Flight> flights_;
};

}  // namespace freshet::gateway
