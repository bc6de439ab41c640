#include "lab/races/stage.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"

namespace freshet::lab {

using Place = Step::Place;

Stage::Stage(Site& site, const StrategyInfo& strategy, Contender& contender, RowId row, Props props)
    : site_(site), strategy_(strategy), contender_(contender), row_(row), props_(props) {
  contender_.hold_helper(true);
}

Stage::~Stage() {
  site_.interceptor().direct_reader(nullptr);
  site_.interceptor().direct_writer(nullptr);
  try {
    if (holding_) props_.hold->release();
    if (replica_) props_.replica->resume();
  } catch (const Error& error) {
    log::debug("cannot put a throwaway server back as it was: {}", error.what());
  }
  for (const Part& part : parts_) part.actor->dismiss();
}

void Stage::start_cached() {
  contender_.read(row_);
  if (!site_.cached(row_)) throw Error("a read did not fill its key. Is Redis out of memory? Run with -v to see.");
  note({}, Place::none, "The key is cached");
}

void Stage::start_uncached() {
  note({}, Place::none, "The key is not cached");
}

Stage::Part& Stage::cast(const std::string& name, std::function<Version()> work) {
  return parts_.emplace_back(
      Part{.name = name, .actor = std::make_shared<Actor>(std::move(work)), .floor = acknowledged_});
}

void Stage::advance(Part& part) {
  part.actor->go();
  part.ended = !part.actor->halts();
}

Stage::Part& Stage::begin_write(const std::string& name) {
  Part& writer = cast(name, [this] { return contender_.write(row_); });
  site_.interceptor().direct_writer(writer.actor);
  advance(writer);
  if (writer.ended) {
    acknowledged_ = writer.actor->version();
    note(name, Place::redis, fmt::format("queues {}, and is told OK", acknowledged_));
  } else if (!strategy_.before.empty()) {
    note(name, Place::redis, std::string(strategy_.before));
  }
  return writer;
}

void Stage::commit(Part& writer) {
  if (writer.ended) return;
  site_.interceptor().direct_writer(writer.actor);
  advance(writer);
  acknowledged_ = site_.table().version(row_);
  note(writer.name, Place::database, fmt::format("commits {}", acknowledged_));
}

void Stage::finish_write(Part& writer) {
  if (writer.ended) return;
  site_.interceptor().direct_writer(writer.actor);
  while (!writer.ended) advance(writer);
  if (!strategy_.after.empty()) note(writer.name, Place::redis, std::string(strategy_.after));
}

void Stage::write(const std::string& name) {
  Part& writer = begin_write(name);
  commit(writer);
  finish_write(writer);
}

void Stage::commit_invisibly(Part& writer) {
  holding_ = true;
  props_.hold->hold();
  if (writer.ended) {
    contender_.hold_helper(false);
  } else {
    writer.actor->go();
  }
  site_.await("a commit to be held", [this] { return props_.hold->is_holding(); });
  note(writer.ended ? std::string(strategy_.helper) : writer.name, Place::database, "sends a commit: logged, but held");
  if (writer.ended) return;
  contender_.hold_helper(false);
  contender_.await_log();
  note_helper("leaves the key alone");
}

void Stage::reveal(Part& writer) {
  if (!writer.ended) contender_.hold_helper(true);
  props_.hold->release();
  holding_ = false;
  if (writer.ended) {
    // The commit was the helper's, which cannot be halted between that and its cache step.
    contender_.await_helper();
    contender_.hold_helper(true);
  } else {
    writer.ended = !writer.actor->halts();
  }
  note({}, Place::none, "The commit is released");
  acknowledged_ = std::max(acknowledged_, held().database);
}

void Stage::abandon(const Part& writer) {
  const bool in_gateway = strategy_.mechanism == Mechanism::write_through;
  note(writer.name, Place::none, in_gateway ? "dies, in the gateway" : "dies");
}

Stage::Part& Stage::begin_read(const std::string& name) {
  Part& reader = cast(name, [this] { return contender_.read(row_); });
  site_.interceptor().direct_reader(reader.actor);
  advance(reader);
  const Version version = reader.actor->version();
  if (reader.ended) {
    note(name, Place::redis, fmt::format("hits, and returns {}", version), version < reader.floor);
  } else {
    // The two servers have different versions by now, so the version tells which one answered.
    const bool from_replica = held().replica == version;
    const std::string_view origin = from_replica ? " from the replica" : " from the primary";
    note(name, from_replica ? Place::replica : Place::database,
         fmt::format("{}, and loads {}{}", held().cached ? "distrusts the key" : "misses", version,
                     replica_ ? origin : ""));
  }
  return reader;
}

Version Stage::finish_read(Part& reader) {
  if (reader.ended) return reader.actor->version();
  site_.interceptor().direct_reader(reader.actor);
  while (!reader.ended) advance(reader);
  const Version version = reader.actor->version();
  const bool stored = held().cached != version && site_.cached(row_) == version;
  note(reader.name, stored ? Place::redis : Place::none,
       fmt::format("{} {}", stored ? "stores and returns" : "stores nothing, and returns", version),
       version < reader.floor);
  return version;
}

void Stage::run_helper() {
  contender_.hold_helper(false);
  contender_.await_helper();
  contender_.hold_helper(true);
  note_helper("catches up, and changes nothing");
}

void Stage::note_helper(std::string_view if_nothing_changed) {
  if (strategy_.helper.empty()) return;
  const std::string helper(strategy_.helper);
  const Holdings found = look();
  if (found.database != held().database) {
    note(helper, Place::database, fmt::format("commits {}, and invalidates", found.database));
  } else if (found.cached != held().cached) {
    note(helper, Place::redis, found.cached ? fmt::format("sets {}", *found.cached) : "deletes the key");
  } else {
    note(helper, Place::none, std::string(if_nothing_changed));
  }
}

void Stage::write_plain_sql() {
  acknowledged_ = site_.table().raise(row_);
  note("Console", Place::database, fmt::format("commits {}, by plain SQL", acknowledged_));
}

void Stage::pause_replica() {
  props_.replica->pause();
  replica_.emplace(props_.replica->url(), site_.name(), 1, true);
  note({}, Place::none, "The replica is paused");
}

void Stage::evict() {
  if (!held().cached) return;
  site_.call({"UNLINK", site_.key(row_)});
  note({}, Place::none, "The key is evicted");
}

void Stage::remember_redis() {
  snapshot_.emplace(site_, row_);
}

void Stage::roll_redis_back() {
  snapshot_->restore();
  note({}, Place::none, "Redis goes back to its state before the write");
}

Timeline Stage::conclude() {
  read("Next reader");
  run_helper();
  note({}, Place::none, "All is quiet");
  const Version last = read("Next reader");
  const auto judge = [&] {
    if (held().database < acknowledged_) return Outcome::write_lost;
    if (last < held().database) return Outcome::stale_until_ttl;
    return std::ranges::any_of(steps_, &Step::stale) ? Outcome::stale_briefly : Outcome::fresh;
  };
  return {judge(), steps_};
}

Holdings Stage::look() {
  return {.cached = site_.cached(row_),
          .pending = helper_commits() ? site_.pending(row_) : std::nullopt,
          .database = site_.table().version(row_),
          .replica = replica_ ? std::optional(replica_->version(row_)) : std::nullopt};
}

void Stage::note(const std::string& actor, Place place, std::string action, bool stale) {
  steps_.push_back({actor, place, std::move(action), look(), stale});
}

}  // namespace freshet::lab
