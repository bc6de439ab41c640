#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <random>

#include "base/time.h"
#include "lab/races/actor.h"

namespace freshet::lab {

/// Sits between every strategy and the database. Under load it counts queries and slows readers; in a race it is where
/// actors halt. Thread-safe.
class QueryInterceptor {
 public:
  struct Counts {
    std::uint64_t loads = 0;
    std::uint64_t queries = 0;  ///< Loads included.
  };

  /// A reader has its row, and has yet to store it.
  void loaded(Version version);

  /// A writer is about to send its SQL, or has been told of its commit and done nothing since.
  void around_commit();

  void count_queries(std::size_t count = 1) { queries_ += count; }
  Counts counts() const { return {loads_, queries_}; }

  /// Whose halts those are from now on. Null: nobody's.
  void direct_reader(std::shared_ptr<Actor> actor);
  void direct_writer(std::shared_ptr<Actor> actor);

  /// From now on each load is followed by a random pause of up to `longest`.
  void slow_readers(Millis longest, std::uint64_t seed);

 private:
  std::atomic<std::uint64_t> loads_ = 0;
  std::atomic<std::uint64_t> queries_ = 0;
  std::mutex mutex_;
  std::shared_ptr<Actor> reader_;
  std::shared_ptr<Actor> writer_;
  Micros longest_pause_{0};
  std::mt19937_64 random_;
};

}  // namespace freshet::lab
