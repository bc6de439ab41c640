#pragma once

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
};

/// Through all of Redis, twice; with `strays`, only in those slots.
class ScanWalk final : public Walk {
 public:
  ScanWalk(model::Store& store, model::StraySlots* strays) : store_(store), strays_(strays) {}

  void begin(const model::SweepList& patterns) override;
  Page page() override;

  /// Goes on with a part of the patterns that it began with.
  void narrow(const model::SweepList& patterns);

  /// From 0 to 1.
  double progress() const { return ((guards_ ? 0 : 1) + scanned_) / 2; }

 private:
  model::Store& store_;
  model::StraySlots* strays_;
  model::PatternSet patterns_;
  bool guards_ = true;
  std::uint64_t cursor_ = 0;
  double scanned_ = 0;  ///< Of this pass.
};

/// Through the keys that an index has under the patterns' prefixes. It must have caught up just before begin(), and be
/// ready for each of the rules at each page.
class IndexWalk final : public Walk {
 public:
  explicit IndexWalk(KeyIndex* index) : index_(index) {}

  void begin(const model::SweepList& patterns) override;
  Page page() override;

 private:
  struct Range {
    model::KeyPattern whole;
    std::string prefix;
    std::string from;
  };

  KeyIndex* index_;
  model::PatternSet patterns_;
  std::deque<Range> ranges_;
};

}  // namespace freshet::follower
