#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "memo/function_note.h"
#include "memo/leases.h"

namespace freshet::memo {

struct FunctionCounts {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t stored = 0;
  std::uint64_t refused = 0;    ///< A change or another caller came first, or a query was new.
  std::uint64_t abandoned = 0;  ///< It threw, or cannot be cached.
  Micros computing{0};          ///< Of the last three.
  std::string last_error;
  std::set<std::string> shapes;

  std::uint64_t computations() const { return stored + refused + abandoned; }
};

/// What has come of the calls of each cached function through this process. Thread-safe.
class FunctionStats {
 public:
  /// Further ones share one entry.
  static constexpr std::size_t kMostFunctions = 200;
  static constexpr std::string_view kOthers = "(others)";

  enum class Outcome : std::uint8_t { stored, refused, abandoned };

  /// `notes` may be null. Like `clock`, it must outlive this.
  FunctionStats(model::Notes* notes, const Clock& clock) : notes_(notes), clock_(clock) {}

  /// `name` is that of a value.
  void hit(std::string_view name, const Stamps& stamps, const model::ParsedShapes& shapes);
  void missed(std::string_view name);

  /// Now and then it writes the function's note, which is to last at least for `ttl`. `shapes` may be null.
  void computed(const Grant& grant, const Footprint& footprint, Outcome outcome, const model::ParsedShapes* shapes,
                Millis ttl);

  /// By function_of().
  std::map<std::string, FunctionCounts> counts() const;

 private:
  struct Function {
    FunctionCounts counts;
    FunctionNote note;
    Instant next_note{};
    Instant obstacle_until{};
  };

  /// It needs the mutex.
  std::pair<const std::string, Function>& entry_of(std::string_view name);

  model::Notes* notes_;
  const Clock& clock_;
  mutable std::mutex mutex_;
  std::map<std::string, Function, std::less<>> functions_;
};

}  // namespace freshet::memo
