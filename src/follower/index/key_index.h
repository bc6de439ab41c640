#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "follower/index/rule_index.h"
#include "model/store/index_report.h"
#include "model/store/store.h"
#include "rules/mapping/mapper.h"

namespace freshet::follower {

/// Whether the rule's changes do not name their keys: it has a wildcard, or MySQL's cascades reach it.
bool needs_index(const rules::Mapper& mapper, std::size_t rule);

/// The keys that Redis has of each rule that needs_index(). It scans Redis once, and hears of every write from then on.
///
/// It lags behind Redis. A rule's index is whole only after catch_up(), and only while ready() has it.
class KeyIndex {
 public:
  /// It keeps to about `memory` bytes, and scans no more than about `rate` keys a second on each shard.
  KeyIndex(const rules::Rules& rules, model::Store& store, const Clock& clock, std::size_t memory, std::uint32_t rate);

  /// Says which rules need it, and what their keys are like. It is cheap while the schema stays the same.
  void adopt(const rules::Mapper& mapper);

  /// Does a bounded share of what is due: it takes announcements, builds, and forgets keys that have gone.
  void step();
  Instant due() const;

  /// Null while the rule has to be swept. The result lasts until the next adopt(), step() or catch_up().
  RuleIndex* ready(std::size_t rule);
  RuleIndex* ready(const model::KeyPattern& whole);

  /// Of a rule that is ready, has that pattern and keeps its keys' ancestors; otherwise null.
  Ancestry* ancestry(std::size_t rule, const model::KeyPattern& whole);

  /// See Ancestry.
  void relink(model::Ancestor ancestor);
  void relink(std::size_t rule, const rules::Drop& moved);
  void forget_suspects_before(Instant time);

  /// Goes up whenever ready() changes its answer.
  std::uint64_t revision() const { return revision_; }

  /// Adds every key that has been written by now, and returns those that were not there. See
  /// model::KeyTracker::catch_up(). Rules may cease to be ready.
  std::set<const IndexedKey*> catch_up();

  /// The rules that need an index and have none.
  std::map<std::size_t, model::Fallback::Cause> fallbacks() const;

  std::size_t ready_rules() const;
  std::size_t keys() const;
  std::size_t unresolved() const;
  std::size_t bytes() const;

 private:
  struct Wanted {
    rules::KeyForm form;
    bool cascades = false;
    std::unique_ptr<RuleIndex> index;  ///< Null until a scan begins for it.
    std::optional<model::Fallback::Cause> fallback = model::Fallback::Cause::building;
    Instant retry{};
    Duration pause{};  ///< Before the last retry.
  };

  void tracking(const std::function<void()>& work);
  void begin_build();
  void build_page();
  void check_page();
  void add(std::span<const std::string> names, bool doubted, std::set<const IndexedKey*>* added = nullptr);
  void keep_to_memory();
  void give_up(Wanted& wanted, model::Fallback::Cause cause, Duration shortest_pause, Duration longest_pause);

  const rules::Rules& rules_;
  model::Store& store_;
  const Clock& clock_;
  std::size_t memory_;
  Duration key_time_;
  std::shared_ptr<const db::Schema> schema_;
  std::map<std::size_t, Wanted> wanted_;
  std::multimap<std::string, Wanted*, std::less<>> by_prefix_;
  std::set<std::size_t> prefix_sizes_;
  std::vector<Wanted*> cascaded_;

  std::unique_ptr<model::KeyTracker> tracker_;
  std::optional<std::uint64_t> cursor_;  ///< Of the scan that is under way.
  std::string failure_;                  ///< The last to be logged.
  std::uint64_t revision_ = 0;
  Instant built_{};
  Instant next_build_ = Instant::max();
  Instant next_page_{};
  Instant next_take_{};
  Instant next_checks_{};
  bool checking_ = false;
};

}  // namespace freshet::follower
