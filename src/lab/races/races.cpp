#include "lab/races/races.h"

#include <array>

#include "lab/races/stage.h"

namespace freshet::lab {
namespace {

void writers_reorder(Stage& stage) {
  stage.start_cached();
  Stage::Part& first = stage.begin_write("Writer A");
  stage.commit(first);
  stage.write("Writer B");
  stage.run_helper();
  stage.finish_write(first);
}

void refill_before_update(Stage& stage) {
  stage.start_cached();
  Stage::Part& writer = stage.begin_write("Writer");
  stage.read("Reader");
  stage.commit(writer);
  stage.finish_write(writer);
}

void read_before_delete(Stage& stage) {
  stage.start_cached();
  Stage::Part& writer = stage.begin_write("Writer");
  stage.commit(writer);
  stage.read("Reader");
  stage.finish_write(writer);
}

void slow_reader(Stage& stage) {
  stage.start_uncached();
  Stage::Part& reader = stage.begin_read("Reader");
  stage.write("Writer");
  stage.run_helper();
  stage.finish_read(reader);
}

void writer_dies(Stage& stage) {
  stage.start_cached();
  Stage::Part& writer = stage.begin_write("Writer");
  stage.commit(writer);
  stage.abandon(writer);
}

void out_of_band_write(Stage& stage) {
  stage.start_cached();
  stage.write_plain_sql();
}

void commit_not_visible(Stage& stage) {
  stage.start_cached();
  Stage::Part& writer = stage.begin_write("Writer");
  stage.commit_invisibly(writer);
  stage.read("Reader");
  stage.reveal(writer);
  stage.finish_write(writer);
}

void lagging_replica(Stage& stage) {
  stage.start_cached();
  stage.pause_replica();
  stage.write("Writer");
  stage.run_helper();
  stage.evict();
  stage.read("Reader");
}

void redis_loses_writes(Stage& stage) {
  stage.start_cached();
  stage.remember_redis();
  stage.write("Writer");
  // The loss comes at the worst moment: after all cache steps, but before a queued write has reached SQL.
  if (!stage.helper_commits()) stage.run_helper();
  stage.roll_redis_back();
}

}  // namespace

std::span<const Race> all_races() {
  using enum Race::Needs;
  static constexpr std::array<Race, 9> kRaces{{
      {"writers-reorder", "A commits 1, B commits 2, B does its cache step, and A does its own.", writers_reorder},
      {"refill-before-update", "A reader comes between a writer's first cache step and its SQL.", refill_before_update},
      {"read-before-delete", "A reader comes between a commit and its cache step.", read_before_delete},
      {"slow-reader", "A reader loads, a whole write happens, and the reader stores.", slow_reader},
      {"writer-dies", "The writer commits, and does nothing more.", writer_dies},
      {"out-of-band-write", "Plain SQL changes the row.", out_of_band_write},
      {"commit-not-visible", "A reader comes while a commit is in the log but not yet visible.", commit_not_visible,
       commit_hold},
      {"lagging-replica", "After a whole write, a reader misses and loads from a paused replica.", lagging_replica,
       replica},
      {"redis-loses-writes", "After a whole write, Redis goes back to its state before it.", redis_loses_writes,
       snapshot},
  }};
  return kRaces;
}

}  // namespace freshet::lab
