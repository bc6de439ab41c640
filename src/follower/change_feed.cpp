#include "follower/change_feed.h"

#include "follower/log_translator.h"

namespace freshet::follower {
namespace {

class FeedSink final : public KeySink {
 public:
  explicit FeedSink(const ChangeFeed& feed) : feed_(feed) {}

  void purge(const Purges& purges) override { feed_.purged(purges); }
  void mapped(std::span<const model::Entry> /*entries*/, rules::InvalidationBatch& /*invalidations*/) override {}
  void completed(std::span<const model::Entry> entries, rules::InvalidationBatch& invalidations,
                 bool /*looked_up*/) override {
    feed_.changed(entries.front().changes.front(), invalidations);
  }

 private:
  const ChangeFeed& feed_;
};

}  // namespace

void read_changes(const rules::Rules& rules, db::Database& database, const ChangeFeed& feed) {
  const std::unique_ptr<db::ChangeLog> changes =
      database.follow({.from = feed.only_new ? database.barrier().position.offset : 0});
  SchemaWatch watch(rules, database, {});
  watch.review();
  const SteadyClock clock;
  FeedSink sink(feed);
  LogTranslator translator(database, *changes, watch, clock, sink, {.each_change = true});
  feed.began();

  for (Instant next_review = now();; next_review = now() + std::chrono::seconds(1)) {
    while (now() < next_review) {
      translator.step(next_review);
      changes->confirm(translator.read());
    }
    sink.purge(watch.review());
  }
}

}  // namespace freshet::follower
