#include "follower/log_translator.h"

#include <gtest/gtest.h>

#include "fakes/empty_database.h"
#include "fakes/manual_clock.h"
#include "support/labels.h"

namespace freshet::follower {
namespace {

LABEL_FILE({quick});

/// Each of its commits is over half of what the gate holds.
class HeavyLog final : public db::ChangeLog {
 public:
  model::Offset start() const override { return 0; }
  std::string gap() const override { return {}; }
  void confirm(model::Offset /*offset*/) override {}

  model::Batch take(Instant /*deadline*/) override {
    const model::Change change{.relation = std::make_shared<model::Relation>(),
                               .bytes = std::string(std::size_t{9} << 20U, 'x')};
    ++taken;
    return {.entries = {{.transaction = taken, .commit = taken, .changes = {change}}}, .through = taken + 1};
  }

  model::Offset taken = 0;
};

class NoSink final : public KeySink {
  void purge(const Purges& /*purges*/) override {}
  void mapped(std::span<const model::Entry> /*entries*/, rules::InvalidationBatch& /*keys*/) override {}
  void completed(std::span<const model::Entry> /*entries*/, rules::InvalidationBatch& /*keys*/,
                 bool /*looked_up*/) override {}
};

TEST(LogTranslator, ReadsNothingForASecondWhileTheGateIsFull) {
  const rules::Rules rules;
  fakes::EmptyDatabase database;
  fakes::ManualClock clock;
  SchemaWatch watch(rules, database, {});
  HeavyLog log;
  NoSink sink;
  LogTranslator translator(database, log, watch, clock, sink, {});

  translator.step(clock.now() + Millis(10), false);
  EXPECT_EQ(log.taken, 0);
  const Instant began = clock.now();
  while (log.taken < 3) translator.step(clock.now() + Millis(10));
  EXPECT_EQ(std::chrono::floor<std::chrono::seconds>(clock.now() - began).count(), 1);
  EXPECT_EQ(translator.handled(), 1);
}

}  // namespace
}  // namespace freshet::follower
