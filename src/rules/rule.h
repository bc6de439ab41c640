#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "db/derivation.h"
#include "db/shape_query.h"
#include "db/sql_template.h"
#include "model/level.h"
#include "rules/keys/key_template.h"

namespace freshet::rules {

enum class Format { text, json, json_array, hash };

/// In Format's order.
inline std::vector<std::string> format_names() {
  return {"text", "json", "json-array", "hash"};
}

/// What `audit_decoder` may name in place of a command.
inline std::vector<std::string> shipped_decoders() {
  return {"django", "rails", "laravel"};
}

/// The tables that each function reads, by its name as the user wrote it.
using Functions = std::map<std::string, std::vector<std::string>>;

/// A query that says what a rule's values are made from.
struct RuleQuery {
  std::string_view setting;  ///< "load", "audit_load" or "reads".
  const db::SqlTemplate* sql = nullptr;
};

/// One [[cache]] table of the config.
struct Rule {
  std::string name;
  KeyTemplate key;
  std::vector<std::string> key_variables;  ///< The environment variables whose values are in `key`.
  std::vector<db::Dependency> on;          ///< As it is written. See dependencies() for what is followed.
  std::optional<db::SqlTemplate> load;
  Format format = Format::text;
  Millis ttl = std::chrono::minutes(10);
  model::Level freshness;
  std::string definition;  ///< See definition_digest().
  bool refresh = false;
  bool near = false;        ///< Gateways keep copies of its hot values.
  Millis delete_again{0};   ///< Zero: off.
  Millis max_staleness{0};  ///< How long a key may outlive a change. Zero: it goes at once.
  Millis fill_window = std::chrono::seconds(10);
  std::optional<db::SqlTemplate> write;
  std::optional<db::SqlTemplate> erase;  ///< Its `delete`.
  bool behind = false;                   ///< Its `write_mode`.
  std::optional<db::SqlTemplate> audit_load;
  /// The fields that lead into a cached JSON envelope, to what `load` gives. Empty: all of it, read as JSON.
  std::optional<std::vector<std::string>> audit_path;
  std::string audit_decoder;      ///< Turns a cached value into text or JSON: a shell command, or a shipped one's name.
  std::string audit_interpreter;  ///< The shell command that runs a shipped decoder. Empty: the usual one.
  bool audit_stream = false;      ///< The decoder's command stays alive for all values.
  std::vector<db::SqlTemplate> reads;
  std::vector<std::string> ignore;
  Functions functions;
  bool sets_ttl = false;

  /// If it stands for a shape, and is in no config. It then has one query in `reads`, and `key` lists its anchors.
  std::optional<db::ShapeQuery> shape;

  std::string where;  ///< The line of `key`, as "freshet.toml:14".

  /// What its dependencies are derived from. They refer to this object.
  std::vector<RuleQuery> queries() const {
    std::vector<RuleQuery> all;
    all.reserve(reads.size() + 2);
    if (load) all.push_back({"load", &*load});
    if (audit_load) all.push_back({"audit_load", &*audit_load});
    for (const db::SqlTemplate& sql : reads) all.push_back({"reads", &sql});
    return all;
  }

  bool is_derived() const { return load || audit_load || !reads.empty(); }

  /// What the audit compares its keys with.
  const std::optional<db::SqlTemplate>& audited_load() const { return audit_load ? audit_load : load; }
  bool has_shipped_decoder() const { return std::ranges::count(shipped_decoders(), audit_decoder) > 0; }
  bool writes_sql() const { return write || erase; }
  bool writes_behind() const { return behind && writes_sql(); }
  /// Whether its values are the database's, and not the application's own.
  bool has_sql() const { return load || writes_sql(); }
  /// Whether the application fills it, and may write to its keys whatever it likes.
  bool is_cache_aside() const { return !load && !write; }
};

using Rules = std::vector<Rule>;

/// How far back recent changes matter; zero if every rule has a `load`.
inline Millis longest_fill_without_load(const Rules& rules) {
  Millis longest{0};
  for (const Rule& rule : rules) {
    if (!rule.load) longest = std::max(longest, rule.fill_window);
  }
  return longest;
}

}  // namespace freshet::rules
