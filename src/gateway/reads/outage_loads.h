#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "gateway/io/workers.h"
#include "gateway/services.h"

namespace freshet::gateway {

/// Loads keys while their Redis is down, and stores nothing. A key has one load at a time. A read shares the one that
/// is running if its level allows for that load's age, and otherwise the next, whichever loop has begun it. Only for
/// the loop's thread.
class OutageLoads {
 public:
  /// `error` is a reply, or empty.
  using OnLoaded = std::function<void(std::string_view error, const model::Value& value)>;
  struct Wanted {
    std::shared_ptr<const rules::Route> route;
    std::string key;
    model::Level level;
    OnLoaded then;
  };

  /// The loads that are running, for all loops.
  class Flights {
   public:
    /// For when all loops have stopped.
    void clear() { by_name_.clear(); }

   private:
    friend class OutageLoads;

    struct Waiter {
      EventLoop* loop = nullptr;  ///< Only it may call or destroy `then`.
      OnLoaded then;
    };
    struct Flight {
      Instant began = now();  ///< Its snapshot is no older.
      std::vector<Waiter> sharing;
      std::vector<Waiter> next;
    };

    std::mutex mutex_;
    std::map<std::string, Flight> by_name_;
  };

  OutageLoads(const Services& services, EventLoop& loop, Workers& workers, Flights& flights)
      : services_(services), loop_(loop), workers_(workers), flights_(flights) {}

  /// Those of one rule share a query. No callback is called from within this.
  void load(std::vector<Wanted> wanted);

 private:
  struct Batch;

  void begin(const std::shared_ptr<const rules::Route>& route, std::span<const std::string> keys);
  void end(const std::shared_ptr<const Batch>& batch, std::string_view error);

  const Services& services_;
  EventLoop& loop_;
  Workers& workers_;
  Flights& flights_;
};

}  // namespace freshet::gateway
