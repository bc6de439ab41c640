#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "lab/catalog.h"
#include "lab/site/site.h"

namespace freshet::lab {

/// These servers cannot run a strategy, a race or a workload. The message says what they lack.
class Unfit : public Error {
 public:
  using Error::Error;
};

struct Conditions {
  Millis ttl = std::chrono::hours(1);
  Millis delay{50};         ///< Before a second delete.
  std::size_t width = 20;   ///< Of a cached value.
  bool stepped = false;     ///< For races: nothing may happen just because time has passed.
  std::string replica_url;  ///< If there is one, loads go to it unless the strategy has the means to know better.
};

/// A strategy at work on a Site. Its helper, if it has one, runs from its construction to its destruction, which
/// removes whatever it added to the servers. Calls throw Error. The first three are thread-safe.
class Contender {
 public:
  virtual ~Contender() = default;

  virtual Version read(RowId row) = 0;

  /// What read() would return if it is a hit. It loads nothing and stores nothing.
  virtual std::optional<Version> peek(RowId row) = 0;

  /// Makes the row's next version, and returns it once the write is acknowledged.
  virtual Version write(RowId row) = 0;

  /// Once this has returned, a helper that is held does nothing about later writes. Only if stepped.
  virtual void hold_helper(bool /*held*/) {}

  /// Returns once the helper, which must not be held, has done all that the writes so far call for.
  virtual void await_helper() {}

  /// Returns once a helper that reads the log has seen all of it, even commits that are not visible yet.
  virtual void await_log() {}
};

/// Throws Unfit, or another Error.
using MakeContender = std::function<std::unique_ptr<Contender>(Site&, const StrategyInfo&, const Conditions&)>;

}  // namespace freshet::lab
