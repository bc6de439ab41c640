#include "follower/gate.h"

#include <gmock/gmock.h>

#include "fakes/manual_clock.h"
#include "support/labels.h"

namespace freshet::follower {
namespace {

using namespace std::chrono_literals;

LABEL_FILE({quick});

class FullGate : public testing::Test {
 protected:
  static constexpr std::size_t kCapacity = 10'000;

  static std::vector<model::Entry> commit_of(model::Offset commit, std::size_t bytes) {
    const model::Change change{.relation = std::make_shared<model::Relation>(), .bytes = std::string(bytes, 'x')};
    return {{.transaction = commit, .commit = commit, .changes = {change}}};
  }

  /// Makes all commits visible, and returns the kinds of the changes that pass.
  std::vector<model::Change::Kind> open() {
    visible = true;
    std::vector<model::Change::Kind> kinds;
    for (const model::Entry& entry : gate.pass({})) {
      for (const model::Change& change : entry.changes) kinds.push_back(change.kind);
    }
    visible = false;
    return kinds;
  }

  bool visible = false;
  fakes::ManualClock clock;
  Gate gate{[this](auto transactions) { return std::vector<bool>(transactions.size(), visible); }, clock, kCapacity};
};

TEST_F(FullGate, KeepsTheChangesOfCommitsThatAreSoonVisible) {
  gate.pass(commit_of(1, kCapacity / 2));
  EXPECT_FALSE(gate.is_full());
  gate.pass(commit_of(2, kCapacity / 2));
  clock.sleep(999ms);
  gate.pass({});
  EXPECT_TRUE(gate.is_full());
  EXPECT_THAT(open(), testing::ElementsAre(model::Change::Kind::insert, model::Change::Kind::insert));
  EXPECT_FALSE(gate.is_full());
}

TEST_F(FullGate, HoldsUpTheLogOnlyOnceForACommitThatStaysInvisible) {
  gate.pass(commit_of(1, kCapacity));
  clock.sleep(1s);
  gate.pass({});
  EXPECT_FALSE(gate.is_full());
  gate.pass(commit_of(2, kCapacity));
  EXPECT_FALSE(gate.is_full());
  EXPECT_THAT(open(), testing::ElementsAre(model::Change::Kind::overflow, model::Change::Kind::overflow));

  gate.pass(commit_of(3, kCapacity));
  EXPECT_TRUE(gate.is_full());
}

}  // namespace
}  // namespace freshet::follower
