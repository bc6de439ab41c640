#include "gateway/caches.h"

#include <algorithm>

#include "base/log.h"
#include "base/occasional_log.h"
#include "rules/formats.h"

namespace freshet::gateway {
namespace {

using namespace std::chrono_literals;

rules::LoadQuery query_for(const rules::Route& route, const rules::SqlTemplate& sql, Caches::Keys keys,
                           Instant deadline) {
  rules::LoadQuery query{.sql = sql, .deadline = deadline, .of_rule = true};
  for (const std::string_view key : keys) query.runs.push_back(route.arguments(sql, key));
  return query;
}

/// Calls `read` for each batch of `keys`, and joins its results.
template <class Read>
auto in_batches(Caches::Keys keys, const Read& read) {
  decltype(read(keys)) all;
  for (std::size_t first = 0; first < keys.size(); first += Caches::kLargestBatch) {
    auto some = read(keys.subspan(first, std::min(Caches::kLargestBatch, keys.size() - first)));
    all.insert(all.end(), std::make_move_iterator(some.begin()), std::make_move_iterator(some.end()));
  }
  return all;
}

}  // namespace

Caches::Shelf::Shelf(const CachesOptions& options, redis::ValueType type, Caches& owner)
    : store(redis::open_fill_store(options.redis, options.name, std::max(options.timeout / 4, 1ms), type)),
      reader(*store, owner.clock_,
             {.barrier = [&owner] { return owner.barrier(); },
              .on_error = log_now_and_then("going on without the cache"),
              .max_loads = options.loads,
              .timeout = options.timeout,
              .follower_wait = 25ms,
              .fill_wait = 1s}) {}

Caches::Caches(const CachesOptions& options, std::unique_ptr<rules::LoadServers> servers)
    : servers_(std::move(servers)),
      strings_(options, redis::ValueType::string, *this),
      hashes_(options, redis::ValueType::hash, *this),
      anything_(options, redis::ValueType::any, *this),
      timeout_(options.timeout) {}

std::vector<protocol::Value> Caches::read(const rules::Route& route, Keys keys, const protocol::Level& level,
                                          protocol::ReaderCounters* tally) {
  const rules::Rule& rule = route.rule();
  const protocol::Load loader = [&](const protocol::LoadRequest& request) { return load(route, request); };
  return in_batches(keys, [&](Keys some) {
    Shelf& shelf = shelf_of(rule);
    try {
      return shelf.reader.read(some, loader, in_effect(rule.at(level)), rule.ttl, rule.fill_window, tally);
    } catch (const Error&) {
      // The database may have gone since the values were found too old for the default level.
      if (!level.is_default) throw;
      answers_until_ = Instant();
      std::vector<protocol::Value> values;
      for (std::optional<protocol::Value>& value : peek(shelf, some, rule.at(level), tally)) {
        if (!value) throw;
        values.push_back(std::move(*value));
      }
      return values;
    }
  });
}

std::vector<std::optional<protocol::Value>> Caches::peek(const rules::Rule& rule, Keys keys,
                                                         const protocol::Level& level,
                                                         protocol::ReaderCounters* tally) {
  return peek(shelf_of(rule), keys, rule.at(level), tally);
}

std::vector<std::optional<protocol::Value>> Caches::peek_any(const rules::Rule& rule, Keys keys,
                                                             const protocol::Level& level,
                                                             protocol::ReaderCounters* tally) {
  return peek(anything_, keys, rule.at(level), tally);
}

std::vector<std::optional<protocol::Value>> Caches::peek(Shelf& shelf, Keys keys, protocol::Level level,
                                                         protocol::ReaderCounters* tally) {
  using enum protocol::Level::Kind;
  if (level.is_default && level.kind != eventual && !database_answers()) level.kind = eventual;
  return shelf.reader.peek(keys, std::move(level), tally);
}

bool Caches::database_answers() {
  if (now() < answers_until_.load()) return true;
  if (!silence_.allows(timeout_)) return false;
  try {
    barrier();
  } catch (const ConnectionError&) {
    silence_.failed();
    return false;
  } catch (const Overloaded&) {
    silence_.failed();
    return false;
  } catch (const Error& refusal) {
    log::debug("the database gives no position, but it answers: {}", refusal.what());
  }
  silence_.succeeded();
  answers_until_ = now() + 1s;
  return true;
}

std::vector<protocol::Value> Caches::load(const rules::Route& route, const protocol::LoadRequest& request) {
  rules::LoadQuery query = query_for(route, *route.rule().load, request.keys, request.deadline);
  query.replica_floor = request.replica_floor;
  const rules::Loaded loaded = servers_->load(query);
  std::vector<protocol::Value> values;
  values.reserve(loaded.runs.size());
  for (const rules::LoadedRows& rows : loaded.runs) values.push_back(value_of_rows(route.rule(), loaded.columns, rows));
  // If the spelling has changed since the lease was taken, that change names this key, and ends the lease.
  request.storable = spelled_as_stored(route, request.keys, request.deadline);
  return values;
}

rules::Loaded Caches::load_rows(const rules::Route& route, std::string_view key, Instant deadline) {
  return servers_->load(query_for(route, *route.rule().load, {&key, 1}, deadline));
}

void Caches::look_up_spellings(const rules::Route& route, Keys keys, Instant deadline, const EachSpelling& each) {
  for (const rules::SpellingQuery& lookup : route.spelling_queries()) {
    const rules::Loaded found = servers_->load(query_for(route, lookup.sql, keys, deadline));
    for (std::size_t index = 0; index < keys.size(); ++index) {
      std::set<rules::KeyValues> spellings;
      rules::KeyValues values = route.values(keys[index]);
      for (const protocol::Values& row : found.runs[index]) {
        for (std::size_t column = 0; column < row.size(); ++column)
          values[lookup.folding[column]] = row[column].value_or("");
        spellings.insert(values);
      }
      each(index, spellings);
    }
  }
}

std::vector<bool> Caches::spelled_as_stored(const rules::Route& route, Keys keys, Instant deadline) {
  // Only a rule with no SQL gets here with a key that can be split in two ways. No row can be looked up for that.
  const auto is_ambiguous = [&route](std::string_view key) { return !route.ambiguity(key).empty(); };
  if (route.folds() && std::ranges::any_of(keys, is_ambiguous)) return std::vector(keys.size(), false);
  std::vector<bool> alike(keys.size(), !route.folds() || !route.spelling_queries().empty());
  look_up_spellings(route, keys, deadline, [&](std::size_t index, const std::set<rules::KeyValues>& spellings) {
    if (spellings != std::set{route.values(keys[index])}) alike[index] = false;
  });
  return alike;
}

bool Caches::spelled_otherwise(const rules::Route& route, std::string_view key, Instant deadline) {
  bool otherwise = false;
  if (!route.ambiguity(key).empty()) return otherwise;
  look_up_spellings(route, {&key, 1}, deadline, [&](std::size_t, const std::set<rules::KeyValues>& spellings) {
    otherwise = otherwise || spellings.size() > spellings.count(route.values(key));
  });
  return otherwise;
}

std::vector<std::string> Caches::stored_spellings(const rules::Route& route, std::string_view key, Instant deadline) {
  std::vector<std::string> keys;
  if (route.rule().key.has_wildcard()) return keys;
  look_up_spellings(route, {&key, 1}, deadline, [&](std::size_t, const std::set<rules::KeyValues>& spellings) {
    for (const rules::KeyValues& values : spellings) keys.push_back(route.key(values));
  });
  return keys;
}

}  // namespace freshet::gateway
