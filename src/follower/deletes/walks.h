#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "follower/index/key_index.h"
#include "model/store/store.h"
#include "model/sweep_list.h"

namespace freshet::follower {

/// Finds the keys that patterns match, a page at a time. Each page's keys must be dropped before the next is asked for.
class Walk {
 public:
  static constexpr std::size_t kPageKeys = 1000;

  virtual ~Walk() = default;

  virtual void begin(const model::SweepList& patterns) = 0;

  struct Page {
    std::vector<std::string> keys;
    bool last = false;
  };

  virtual Page page() = 0;

  /// From 0 to 1.
  virtual double progress() const = 0;
};

/// Through all of Redis, twice; with `strays`, only in those slots.
class ScanWalk final : public Walk {
 public:
  ScanWalk(model::Store& store, model::StraySlots* strays) : store_(store), strays_(strays) {}

  void begin(const model::SweepList& patterns) override;
  Page page() override;

  /// Goes on with a part of the patterns that it began with.
  void narrow(const model::SweepList& patterns);

  double progress() const override { return ((guards_ ? 0 : 1) + model::scanned_fraction(cursor_)) / 2; }

 private:
  model::Store& store_;
  model::StraySlots* strays_;
  model::PatternSet patterns_;
  bool guards_ = true;
  std::uint64_t cursor_ = 0;
};

/// Through the keys that an index has under the patterns' prefixes. It must have caught up just before begin(), and be
/// ready for each of the rules at each page.
class IndexWalk final : public Walk {
 public:
  explicit IndexWalk(KeyIndex* index) : index_(index) {}

  void begin(const model::SweepList& patterns) override;
  Page page() override;
  double progress() const override { return std::min(1.0, static_cast<double>(seen_) / static_cast<double>(all_ + 1)); }

 private:
  struct Range {
    model::KeyPattern whole;
    std::string prefix;
    std::string from;
  };

  KeyIndex* index_;
  model::PatternSet patterns_;
  std::deque<Range> ranges_;
  std::size_t all_ = 0;  ///< The keys that its rules had at the beginning.
  std::size_t seen_ = 0;
};

}  // namespace freshet::follower
