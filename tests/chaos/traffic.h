#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <random>
#include <shared_mutex>
#include <thread>

#include "chaos/rig.h"
#include "chaos/shelves.h"

namespace freshet::chaos {

/// The first rows, on which writers and readers meet all the time. The others are written so seldom that no later
/// write makes up for a delete that was lost.
inline constexpr int kHotRows = 6;

/// A write-behind write that a gateway answered with OK.
struct Entry {
  Version id = 0;
  Instant began;
  Instant ended;            ///< After it was read back.
  bool was_unseen = false;  ///< The read that followed found nothing.
};

/// Writers in plain SQL and through each gateway, and readers at every level in the library and through each gateway.
/// They run until this object ends, and go on after any failure.
class Traffic {
 public:
  /// With `plain_sets`, half of the fills of own:ROW and page:ROW:PAGE by a gateway's clients are a GET and a SET, in
  /// place of FRESHET.LEASE and FRESHET.FILL.
  Traffic(Rig& rig, support::History& history, unsigned seed, bool plain_sets);

  /// Returns once there have been that many more commits in plain SQL.
  void await_commits(int count) const;

  /// Returns once there have been further reads, writes of every kind, a cascade, and hits at every level, by every
  /// way.
  void await_full_service();

  /// No client writes while the result lives.
  std::unique_lock<std::shared_mutex> pause_writers();

  void stop();

  std::vector<Entry> entries() const;
  const Shelves& shelves() const { return shelves_; }
  int reads() const { return reads_; }
  int hits() const;
  int failures() const { return failures_; }

 private:
  using Read = support::History::Read;
  using Gateway = std::optional<redis::Connection>;

  static constexpr std::size_t kLevels = 4;
  static constexpr std::size_t kHitCounts = 4 * kLevels;
  /// First the hits by level: in the library, on the clients' own keys through each gateway, and of cached functions.
  /// Then each gateway's answered read-throughs, write-throughs and write-behinds.
  using Counts = std::array<std::atomic<int>, kHitCounts + 6>;

  struct Token {
    Instant asked;
    std::string text;
  };
  struct Client {
    std::mt19937 random;
    Sql sql;
    std::size_t node = 0;
    Gateway gateway;
  };

  void start(void (Traffic::*step)(Client&), Millis pause, unsigned seed, std::size_t node);
  redis::Connection& gateway_of(Client& client);

  std::shared_lock<std::shared_mutex> begin_write();
  void write_sql(Client& client);
  void write_through_gateway(Client& client);
  void write_behind(Client& client);
  void change_shelves(Client& client);
  void read_shelves(Client& client);
  void written(int row, Version version);
  void keep(Token token);

  /// Chooses a row and a level. Returns the token too, for `after`.
  std::pair<Read, std::string> plan_read(Client& client);
  void finish(Read read, const std::string& value);
  void read_library(Client& client);
  void read_gateway(Client& client);
  void call_function(Client& client);
  std::string read_own(Client& client, const Read& read);

  Rig& rig_;
  support::History& history_;
  bool plain_sets_;
  Shelves shelves_{rig_};
  Counts counts_{};
  std::atomic<int> commits_ = 0;
  std::atomic<int> reads_ = 0;
  std::atomic<int> failures_ = 0;
  std::shared_mutex writing_;
  std::mutex turn_to_write_;               ///< So that writers that overlap cannot put off a pause for good.
  std::optional<std::size_t> only_level_;  ///< While it is set, readers read one row that never changes.
  mutable std::mutex mutex_;
  std::deque<Token> tokens_;
  std::deque<int> recent_rows_{0};
  std::vector<Entry> entries_;
  std::vector<std::jthread> threads_;
};

}  // namespace freshet::chaos
