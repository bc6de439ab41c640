#include "reader/read.h"

#include <gmock/gmock.h>

#include "fakes/manual_clock.h"
#include "model/guard.h"
#include "support/labels.h"

namespace freshet::reader {
namespace {

LABEL_FILE({quick});

using enum Read::Step;
using Names = std::vector<std::string_view>;

/// Reads that a gateway begins. With no watermark, a cached value will do only at `eventual`.
class GlancedRead : public testing::Test {
 protected:
  static model::Seen cached() { return model::Seen::of("old", ""); }

  Read begin(const std::vector<model::Seen>& glances, const model::Level& level = {}) {
    Read read(std::span(names_).first(glances.size()), {.level = level}, patience_, counters_);
    for (std::size_t index = 0; index < glances.size(); ++index) read.glanced(index, glances[index], {});
    return read;
  }

  static void look_at(Read& read, std::vector<model::Seen> seen) {
    ASSERT_EQ(read.step(), look);
    ASSERT_EQ(read.keys().size(), seen.size());
    read.looked(seen, std::vector<model::Evidence>(seen.size()));
  }

  /// Leases, loads and fills, and returns the keys of that load.
  static Names load_once(Read& read) {
    EXPECT_EQ(read.step(), lease);
    const std::size_t count = read.keys().size();
    read.leased(std::vector(count, model::Claim::taken), std::vector<model::Evidence>(count));
    EXPECT_EQ(read.step(), load);
    Names loaded = read.keys();
    read.begin_load();
    std::vector<model::Value> values(loaded.size(), "new");
    read.loaded(values, std::vector(loaded.size(), true));
    EXPECT_EQ(read.step(), fill);
    read.filled(count);
    return loaded;
  }

  const model::Level within_{.kind = model::Level::Kind::within, .age = std::chrono::seconds(1)};
  const Names names_{"a", "b", "c", "d", "e"};
  fakes::ManualClock clock_;
  Patience patience_{clock_, std::chrono::seconds(5), {}, std::chrono::seconds(1)};
  ReaderCounters counters_{};
};

TEST_F(GlancedRead, OfAHitTakesNoStep) {
  Read read = begin({cached()});
  EXPECT_TRUE(read.is_done());
  EXPECT_EQ(read.result(0).value, model::Value("old"));
}

TEST_F(GlancedRead, BatchesOnlyItsMisses) {
  Read read = begin({{}, cached(), {}, {}, cached()});
  read.resume(2);
  EXPECT_EQ(load_once(read), (Names{"a", "c"}));
  EXPECT_FALSE(read.is_done());
  read.resume(2);
  EXPECT_EQ(load_once(read), Names{"d"});
  EXPECT_TRUE(read.is_done());
}

TEST_F(GlancedRead, ReleasesTheLeaseOfAFailedBatchAndCanThenOnlyLook) {
  Read read = begin({{}, {}, {}});
  read.resume(1);
  load_once(read);
  read.resume(1);
  read.leased({{model::Claim::taken}}, {{model::Evidence()}});
  read.load_failed();
  ASSERT_EQ(read.step(), release);
  EXPECT_EQ(read.keys(), Names{"b"});
  read.released();

  read.stop_loading();
  read.resume();
  look_at(read, {cached(), {}});
  EXPECT_TRUE(read.is_done());
  EXPECT_EQ(read.result(0).value, model::Value("new"));
  EXPECT_EQ(read.result(1).value, model::Value("old"));
  EXPECT_FALSE(read.has_all_values());
}

TEST_F(GlancedRead, LooksAgainAtAValueThatWasTooOldBeforeItQueued) {
  Read read = begin({cached()}, within_);
  read.resume();
  look_at(read, {cached()});
  ASSERT_TRUE(read.awaits_load());
  read.relax();
  read.resume();
  look_at(read, {cached()});
  EXPECT_TRUE(read.is_done());
  EXPECT_EQ(counters_.hits, 1);
}

TEST_F(GlancedRead, LoadsWhatIsMissingAndWhatIsTooOldTogether) {
  Read read = begin({cached(), {}}, within_);
  read.resume();
  look_at(read, {cached(), {}});
  EXPECT_EQ(load_once(read), (Names{"a", "b"}));
}

TEST_F(GlancedRead, LooksAtTheGuardBeforeItLoadsWithoutALease) {
  Read read = begin({{}});
  read.resume();
  read.leased({{model::Claim::unusable}}, {{model::Evidence()}});
  look_at(read, {model::Seen::of(std::nullopt, std::string(model::kNoRow))});
  EXPECT_TRUE(read.is_done());
  EXPECT_EQ(counters_.bypasses, 0);
}

}  // namespace
}  // namespace freshet::reader
