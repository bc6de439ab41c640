#include "explorer/world.h"

#include <algorithm>
#include <utility>

#include "model/guard.h"
#include "model/watermark.h"

namespace freshet::explorer {
namespace {

std::vector<std::string> keys_of(Write write) {
  if (write == Write::update_item) return {"item:1", "page:1:a", "page:1:b"};
  if (write == Write::insert_item) return {"item:2", "page:2:a"};
  if (write == Write::truncate_items) return {"item:1", "item:2", "page:1:a", "page:1:b", "page:2:a"};
  return {"film:1"};
}

}  // namespace

model::Position World::end_of_log() const {
  return {"00000000" + std::string(8, static_cast<char>('0' + (breaks(Breach::one_era_for_ever) ? 0 : crashes))),
          offset_of(log.size())};
}

Commits World::before(model::Offset offset) const {
  Commits commits = 0;
  for (std::size_t index = 0; index < log.size() && offset_of(index) < offset; ++index) commits |= log[index].id;
  return commits;
}

Commits World::made_by(Write write) const {
  Commits commits = 0;
  for (const Commit& commit : log) commits |= commit.write == write ? commit.id : 0;
  return commits;
}

Commits World::append(Write write) {
  Shelves::Effect effect =
      Shelves::takes(write) ? shelves(~0U).apply(write) : Shelves::Effect{change_of(write), keys_of(write)};
  std::erase_if(effect.keys, [this](const std::string& key) { return std::ranges::count(layout.keys, key) == 0; });
  log.push_back({next_id, write, std::move(effect.keys), std::move(effect.logged)});
  next_id <<= 1U;
  return log.back().id;
}

void World::reveal(Commits id) {
  const auto commit = std::ranges::find(log, id, &Commit::id);
  if (commit == log.end() || (visible & id) != 0) return;
  if (commit->write != Write::rename_actor || !shows(Write::remove_actor)) {
    for (const std::string& key : commit->keys) changed_by[*std::ranges::find(layout.keys, key)] |= id;
  }
  visible |= id;
}

bool World::locked(Write write) const {
  return std::ranges::any_of(log, [&](const Commit& commit) {
    return (commit.id & visible) == 0 && (commit.write == write || Shelves::conflict(commit.write, write));
  });
}

Shelves World::shelves(Commits snapshot) const {
  Shelves result;
  for (const Commit& commit : log) {
    if ((commit.id & snapshot) != 0) result.apply(commit.write);
  }
  return result;
}

void World::announce() {
  if (near) near->announce();
  if (feeds.empty()) return;
  for (const std::string_view key : layout.keys) {
    const std::pair present(redis.get(key),
                            breaks(Breach::guards_not_indexed) ? std::nullopt : redis.get(model::guard_key(key)));
    if (std::exchange(announced[key], present) == present) continue;
    for (Feed* feed : feeds) {
      if (feed->state == Feed::State::on) feed->sent.emplace(key);
    }
  }
}

void World::crash() {
  if (!log.empty()) {
    lost |= log.back().id;
    visible &= ~lost;
    log.pop_back();
  }
  for (const Commit& commit : log) reveal(commit.id);
  log_start = std::min(log_start, offset_of(log.size()));
  log_holder += log_holder % 2;
  ++crashes;
}

Commits World::truth(std::string_view key, Commits snapshot) const {
  const auto found = changed_by.find(key);
  return found == changed_by.end() ? 0 : found->second & snapshot;
}

model::Value World::value_of(std::string_view key, Commits snapshot) const {
  // Once the actor has left the film, its value is the same with or without any of the actor's new names.
  if (key == "film:1" && (made_by(Write::remove_actor) & snapshot) != 0) snapshot |= made_by(Write::rename_actor);
  const Commits commits = truth(key, snapshot);
  if (commits == 0 && (key == "item:2" || key == "page:2:a" || key == "part:3")) return std::nullopt;
  return spell(commits);
}

std::string World::shown_watermark() {
  std::string text = redis.read_watermark();
  if (text.empty() || !(breaks(Breach::sweeps_not_listed) || breaks(Breach::deferrals_not_listed))) return text;
  model::Watermark mark = model::Watermark::decode(text);
  if (breaks(Breach::deferrals_not_listed)) {
    mark.deferred.clear();
  } else {
    mark.purging.clear();
    mark.sweeping.clear();
  }
  return mark.encode();
}

void World::describe(Fingerprint& fingerprint) const {
  for (const auto& [key, item] : redis.items) {
    fingerprint.add(key);
    fingerprint.add(item.bytes);
  }
  fingerprint.add(redis.history);
  fingerprint.add(flushed + flush_mark.refusal);
  for (const model::KeyWrite& write : backlog.dead) fingerprint.add(*write.value);
  fingerprint.add(token.position.era);
  for (const Commit& commit : log) fingerprint.add(commit.id * 16U + static_cast<unsigned>(commit.write));
  for (const std::string_view key : layout.keys) fingerprint.add(truth(key, ~0U));
  if (near) near->describe(fingerprint);
  for (const Feed* feed : feeds) {
    fingerprint.add(static_cast<std::uint64_t>(feed->state));
    for (const std::set<std::string>* names : {&feed->sent, &feed->arrived}) {
      fingerprint.add(names->size());
      for (const std::string& name : *names) fingerprint.add(name);
    }
  }
  for (const std::uint64_t number : std::initializer_list<std::uint64_t>{
           static_cast<std::uint64_t>(lost_messages), static_cast<std::uint64_t>(redis.clock.count()), redis_resets,
           alarms, crashes, log_start, log_holder, next_id, visible, lost, older_than_a_second, invalidated, returned,
           token.position.offset, token.commits, backlog.appended, backlog.entries.size(), flush_mark.pass.last.millis,
           static_cast<std::uint64_t>(evicted)}) {
    fingerprint.add(number);
  }
}

std::string spell(Commits commits) {
  std::string text = "{";
  for (char letter = 'A'; commits != 0; commits >>= 1U, ++letter) {
    if ((commits & 1U) != 0) text.append(text.size() > 1 ? "," : "") += letter;
  }
  return text + "}";
}

Commits commits_in(const model::Value& value) {
  Commits commits = 0;
  for (const char letter : value.value_or("")) {
    if (letter >= 'A' && letter <= 'Z') commits |= 1U << static_cast<unsigned>(letter - 'A');
  }
  return commits;
}

}  // namespace freshet::explorer
