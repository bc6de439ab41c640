#include "cache/read_through_cache.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "model/record.h"
#include "rules/formats/formats.h"

namespace freshet::cache {
namespace {

using namespace std::chrono_literals;

/// The same for loads of the same keys, until the schema changes.
std::string load_name(const rules::Route& route, ReadThroughCache::Keys keys) {
  std::string text = fmt::format("{}", fmt::ptr(&route));
  for (const std::string_view key : keys) model::append_record(text, {key});
  return digest(text);
}

}  // namespace

ReadThroughCache::TypedReader::TypedReader(const ReadThroughOptions& options, redis::ValueType type,
                                           ReadThroughCache& owner)
    : store(redis::open_fill_store(options.redis, options.name, std::max(options.timeout / 4, 1ms), type)),
      reader(*store, owner.clock_,
             {.barrier = [&owner] { return owner.least_barrier(); },
              .on_error = log_now_and_then("going on without the cache"),
              .max_loads = options.loads,
              .timeout = options.timeout,
              .follower_wait = 25ms,
              .fill_wait = 1s,
              .near = options.near}) {}

ReadThroughCache::ReadThroughCache(const ReadThroughOptions& options, std::unique_ptr<db::LoadServers> servers)
    : servers_(std::move(servers)),
      strings_(options, redis::ValueType::string, *this),
      hashes_(options, redis::ValueType::hash, *this),
      anything_(options, redis::ValueType::any, *this),
      timeout_(options.timeout),
      max_load_(options.max_load),
      split_brain_(options.split_brain) {}

db::LoadQuery ReadThroughCache::query_for(const rules::Route& route, const db::SqlTemplate& sql, Keys keys,
                                          Instant deadline) const {
  db::LoadQuery query = route.query(sql, deadline);
  query.most_bytes = max_load_;
  for (const std::string_view key : keys) query.runs.push_back(route.arguments(sql, key));
  return query;
}

void ReadThroughCache::require_one_primary(const model::Level& level) const {
  if (const std::string problem = level.is_asked() ? split_brain_() : ""; !problem.empty()) throw Error(problem);
}

reader::Read ReadThroughCache::begin(const rules::Route& route, redis::ValueType type, Keys keys,
                                     const model::Level& level, bool loads, reader::ReaderCounters* tally,
                                     reader::NearCache* near) {
  const rules::Rule& rule = route.rule();
  return reader_of(type).begin(
      keys, {in_effect(route.at(level)), loads, rule.ttl, rule.fill_window, near, is_hash(rule)}, tally);
}

void ReadThroughCache::await_hits(redis::ValueType type, reader::Read& read) {
  const model::Level& level = read.options().level;
  if (level.is_default && level.kind != model::Level::Kind::eventual && !database_answers()) read.relax();
  reader_of(type).await_hits(read);
}

void ReadThroughCache::finish(const rules::Route& route, reader::Read& read, MemoryCharge* charge) {
  require_one_primary(read.options().level);
  const redis::ValueType type = value_type(route.rule());
  if (in_effect(read.options().level).kind == model::Level::Kind::eventual) read.relax();
  try {
    reader_of(type).finish(
        read, [&](const reader::LoadRequest& request) { return load(route, request, charge); }, kLargestBatch);
  } catch (const Error&) {
    // The database may have gone since the values were found too old for the default level.
    if (!read.options().level.is_default) throw;
    answers_until_ = Instant();
    read.stop_loading();
    await_hits(type, read);
    if (!read.has_all_values()) throw;
  }
}

void ReadThroughCache::warm(const rules::Route& route, Keys keys) {
  reader::Read read = begin(route, value_type(route.rule()), keys, {}, true, nullptr);
  finish(route, read);
}

bool ReadThroughCache::database_answers() {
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

std::vector<model::Value> ReadThroughCache::load_values(const rules::Route& route, Keys keys,
                                                        const db::LoadQuery& query, Instant asked) {
  const std::string name = failures_.empty() ? "" : load_name(route, keys);
  if (!name.empty()) failures_.check(name, asked);
  std::vector<model::Value> values;
  const Instant began = now();
  try {
    const db::Loaded loaded = servers_->load(query);
    values.reserve(loaded.runs.size());
    for (const db::LoadedRows& rows : loaded.runs) values.push_back(value_of_rows(route.rule(), loaded.columns, rows));
  } catch (const Overloaded&) {
    throw;
  } catch (const Error& error) {
    failures_.failed(load_name(route, keys), error);
    loads_.failed(route.rule().name, now() - began, db::StatementError::without_rows(error),
                  dynamic_cast<const ConnectionError*>(&error) == nullptr);
    report_(Error(fmt::format("for the rule {}, {}", quoted(route.rule().name), error.what())));
    throw;
  }
  loads_.succeeded(route.rule().name, now() - began);
  if (!name.empty()) failures_.succeeded(name);
  return values;
}

std::vector<model::Value> ReadThroughCache::load(const rules::Route& route, const reader::LoadRequest& request,
                                                 MemoryCharge* charge) {
  db::LoadQuery query = query_for(route, *route.rule().load, request.keys, request.deadline);
  query.replica_floor = request.replica_floor;
  query.charge = charge;
  std::vector<model::Value> values = load_values(route, request.keys, query, request.deadline - timeout_);
  if (route.basis().from == rules::RouteBasis::From::schema && split_brain_().empty()) {
    // If the spelling has changed since the lease was taken, that change names this key, and ends the lease.
    request.storable = spelled_as_stored(route, request.keys, request.deadline);
  } else {
    request.storable.assign(request.keys.size(), false);
  }
  return values;
}

std::vector<model::Value> ReadThroughCache::load_uncached(const rules::Route& route, Keys keys, Instant asked,
                                                          MemoryCharge& charge) {
  db::LoadQuery query = query_for(route, *route.rule().load, keys, now() + timeout_);
  query.charge = &charge;
  return load_values(route, keys, query, asked);
}

db::Loaded ReadThroughCache::load_rows(const rules::Route& route, std::string_view key, Instant deadline) {
  return servers_->load(query_for(route, *route.rule().load, {&key, 1}, deadline));
}

void ReadThroughCache::look_up_spellings(const rules::Route& route, Keys keys, Instant deadline,
                                         const EachSpelling& each) {
  for (const db::SpellingQuery& lookup : route.spelling_queries()) {
    const db::Loaded found = servers_->load(query_for(route, lookup.sql, keys, deadline));
    for (std::size_t index = 0; index < keys.size(); ++index) {
      std::set<rules::KeyValues> spellings;
      rules::KeyValues values = route.values(keys[index]);
      for (const db::Values& row : found.runs[index]) {
        for (std::size_t column = 0; column < row.size(); ++column)
          values[lookup.folding[column]] = row[column].value_or("");
        spellings.insert(values);
      }
      each(index, spellings);
    }
  }
}

std::vector<bool> ReadThroughCache::spelled_as_stored(const rules::Route& route, Keys keys, Instant deadline) {
  // Only a rule with no SQL gets here with a key that can be split in two ways. No row can be looked up for that.
  const auto is_ambiguous = [&route](std::string_view key) { return !route.ambiguity(key).empty(); };
  if (route.folds() && std::ranges::any_of(keys, is_ambiguous)) return std::vector(keys.size(), false);
  std::vector<bool> alike(keys.size(), !route.folds() || !route.spelling_queries().empty());
  look_up_spellings(route, keys, deadline, [&](std::size_t index, const std::set<rules::KeyValues>& spellings) {
    if (spellings != std::set{route.values(keys[index])}) alike[index] = false;
  });
  return alike;
}

bool ReadThroughCache::spelled_otherwise(const rules::Route& route, std::string_view key, Instant deadline) {
  bool otherwise = false;
  if (!route.ambiguity(key).empty()) return otherwise;
  if (route.folds() && route.basis().from != rules::RouteBasis::From::schema) return true;
  look_up_spellings(route, {&key, 1}, deadline, [&](std::size_t, const std::set<rules::KeyValues>& spellings) {
    otherwise = otherwise || spellings.size() > spellings.count(route.values(key));
  });
  return otherwise;
}

std::vector<std::string> ReadThroughCache::stored_spellings(const rules::Route& route, std::string_view key,
                                                            Instant deadline) {
  std::vector<std::string> keys;
  if (route.rule().key.has_wildcard()) return keys;
  look_up_spellings(route, {&key, 1}, deadline, [&](std::size_t, const std::set<rules::KeyValues>& spellings) {
    for (const rules::KeyValues& values : spellings) keys.push_back(route.key(values));
  });
  return keys;
}

}  // namespace freshet::cache
