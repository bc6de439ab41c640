#include "audit/compare/loader.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>

#include "base/log.h"
#include "base/text.h"

namespace freshet::audit {
namespace {

constexpr int kMostFailuresRunning = 20;
// A slower failure is a lock or a timeout, which each key would meet in turn.
constexpr Duration kQuickFailure = std::chrono::seconds(2);

db::Loaded load_in_halves(db::LoadServers& database, db::LoadQuery query) {
  const auto half = std::ssize(query.runs) / 2;
  db::LoadQuery rest = query;
  rest.runs.erase(rest.runs.begin(), rest.runs.begin() + half);
  query.runs.erase(query.runs.begin() + half, query.runs.end());
  std::future<db::Loaded> loading = std::async(std::launch::async, [&] { return database.load(rest); });
  db::Loaded first = database.load(query);
  db::Loaded second = loading.get();
  if (first.columns.empty()) first.columns = second.columns;
  if (!second.columns.empty() && second.columns != first.columns) throw Error("its columns are changing");
  std::ranges::move(second.runs, std::back_inserter(first.runs));
  return first;
}

}  // namespace

void RowLoader::give_up_on(const rules::Rule& rule, const std::string& cause) const {
  throw ConfigError(
      fmt::format("{}: {} of the rule {} failed: {}. Check the query, the account's grants, and for locks.", rule.where,
                  kind_, quoted(rule.name), cause));
}

Loads RowLoader::load(const rules::Route& route, const db::SqlTemplate& sql, std::span<const std::string_view> keys) {
  Loads loads;
  const std::optional<std::string> failure = add_runs(route, sql, keys, loads);
  int running = 0;
  for (std::size_t index = 0; failure && index < keys.size(); ++index) {
    const std::optional<std::string> cause = add_runs(route, sql, keys.subspan(index, 1), loads);
    running = cause ? running + 1 : 0;
    if (!cause) continue;
    if (running == kMostFailuresRunning) give_up_on(route.rule(), *cause);
    log::debug("{} failed for {}: {}", kind_, quoted(keys[index]), *cause);
    loads.runs.emplace_back();
  }
  if (failure && !proven_.contains(&sql)) give_up_on(route.rule(), *failure);
  return loads;
}

// A server runs each connection's statements one by one, on one core.
db::Loaded RowLoader::run(const db::LoadQuery& query) {
  constexpr std::size_t kWorthAThread = 200;
  try {
    if (splits_ && query.runs.size() >= kWorthAThread) return load_in_halves(database_, query);
  } catch (const ConnectionError& error) {
    log::debug("going on with one connection: {}", error.what());
    splits_ = false;
  }
  return database_.load(query);
}

std::optional<std::string> RowLoader::add_runs(const rules::Route& route, const db::SqlTemplate& sql,
                                               std::span<const std::string_view> keys, Loads& loads) {
  db::LoadQuery query = route.query(sql, Instant::max());
  query.runs.reserve(keys.size());
  for (const std::string_view key : keys) query.runs.push_back(route.arguments(query.sql, key));
  const Instant began = now();
  try {
    db::Loaded loaded = run(query);
    // There are none if no key could even be read as its parameter's type.
    if (!loaded.columns.empty()) {
      loads.columns = std::move(loaded.columns);
      proven_.insert(&sql);
    }
    std::ranges::move(loaded.runs, std::back_inserter(loads.runs));
    return std::nullopt;
  } catch (const ConnectionError&) {
    throw;
  } catch (const Error& error) {
    if (now() > began + kQuickFailure) give_up_on(route.rule(), error.what());
    return error.what();
  }
}

}  // namespace freshet::audit
