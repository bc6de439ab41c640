#include "cli/keyspace/draft_trial.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "cli/keyspace/draft_sql.h"
#include "cli/keyspace/key_words.h"
#include "cli/keyspace/value_peek.h"
#include "drivers/drivers.h"
#include "rules/formats/formats.h"
#include "rules/keys/key_spelling.h"

namespace freshet::cli {
namespace {

using Peeked = PeekedValue::Kind;
using Members = std::vector<const KeyFamily::Member*>;

constexpr Millis kTimeForAQuery = std::chrono::seconds(2);
constexpr Duration kTimeForAllQueries = std::chrono::seconds(30);

/// From all over the family.
Members some_members(const KeyFamily& family) {
  constexpr std::size_t kMostTried = 20;
  const std::size_t count = std::min(family.members.size(), kMostTried);
  Members members;
  for (std::size_t pick = 0; pick < count; ++pick)
    members.push_back(&family.members[pick * family.members.size() / count]);
  return members;
}

std::shared_ptr<const db::Schema> schema_for(const std::vector<Draft>& drafts, config::Config config) {
  std::set<std::string> tables;
  for (const Draft& draft : drafts) {
    for (const RowName& row : draft.rows) tables.insert(row.table->reference);
  }
  for (const std::string& table : tables)
    config.rules.push_back({.name = table, .key = rules::KeyTemplate("any"), .on = {{.table = table}}});
  return drivers::open_source(config)->schema();
}

std::vector<std::string> numbered_parameters(const RowName& row) {
  std::vector<std::string> parameters;
  parameters.reserve(row.holes.size());
  for (std::size_t place = 0; place < row.holes.size(); ++place) parameters.push_back(fmt::format("p{}", place));
  return parameters;
}

/// Whether `value` has the beginning of a text in `rows` that its key does not give away. A number, a time or a flag
/// could be there by chance.
bool quotes_a_cell(std::string_view key, std::string_view value, const db::LoadedRows& rows) {
  constexpr std::size_t kFewestLetters = 3;
  constexpr std::size_t kComparedBytes = 12;
  for (const db::Values& row : rows) {
    for (const std::optional<std::string>& cell : row) {
      const std::string start = cell.value_or("").substr(0, kComparedBytes);
      if (std::cmp_less(std::ranges::count_if(start, rules::is_letter), kFewestLetters)) continue;
      if (key.find(start) == key.npos && value.find(start) != value.npos) return true;
    }
  }
  return false;
}

class Trial {
 public:
  Trial(const std::vector<Draft>& drafts, const config::Config& servers, const std::vector<db::TableOutline>& tables,
        const KeySample& sample)
      : tables_(tables),
        sample_(sample),
        dialect_(db::dialect_of(servers.source_url)),
        schema_(schema_for(drafts, servers)),
        database_(drivers::open_load_servers({.url = servers.source_url, .timeout = kTimeForAQuery})),
        cache_(servers.redis) {
    for (const Draft& draft : drafts) {
      if (!draft.rows.empty()) tables_by_name_space_[draft.name_space].insert(draft.rows.front().table);
    }
  }

  void hold(Draft& draft) {
    const Members members = some_members(*draft.family);
    for (RowName& row : draft.rows) find_rows(row, members, draft);
    std::erase_if(draft.unknown_words, [&](const std::string& word) { return is_in_a_column(word, draft); });
    if (!draft.unknown_words.empty()) {
      draft.add_doubt(fmt::format("The word {} is no table's or column's, so the value may be no copy of the rows.",
                                  quoted(draft.unknown_words.front())));
    }
    if (!draft.doubt.empty()) return;
    look_at_values(draft, members);
    look_at_other_keys(draft);
  }

 private:
  const std::vector<model::Column>& columns_of(const RowName& row) const {
    return schema_->tables.at(row.table->reference).columns;
  }

  std::string shape_of(const RowName& row, const std::string& name) const {
    const model::Column* column = find_column(columns_of(row), name);
    return column == nullptr ? std::string(model::kAnything) : column->shape;
  }

  bool is_in_a_column(const std::string& word, const Draft& draft) const {
    return std::ranges::any_of(draft.rows, [&](const RowName& row) {
      return std::ranges::any_of(columns_of(row), [&](const model::Column& column) {
        return std::ranges::count(words_of(column.name), word) > 0;
      });
    });
  }

  db::Loaded select(const RowName& row, const std::vector<std::string>& where, const std::vector<std::string>& shown,
                    const Members& members) {
    return run_for_each(select_row(*row.table, shown, where, numbered_parameters(row), dialect_), row, members);
  }

  db::Loaded run_for_each(const std::string& sql, const RowName& row, const Members& members) {
    db::LoadQuery query{.sql = db::SqlTemplate(sql, dialect_),
                        .deadline = std::min(now() + kTimeForAQuery, deadline_),
                        .of_rule = true,
                        .most_bytes = std::size_t{1} << 20U};
    for (const KeyFamily::Member* member : members) {
      std::vector<std::string>& run = query.runs.emplace_back();
      for (const std::size_t hole : row.holes) run.emplace_back(member->values[hole]);
    }
    return database_->load(query);
  }

  /// Those whose values `columns` could print.
  Members fitting(const RowName& row, const std::vector<std::string>& columns, Members members) const {
    for (std::size_t place = 0; place < columns.size(); ++place) {
      const auto shape = model::compile_expression(shape_of(row, columns[place]));
      std::erase_if(members, [&](const KeyFamily::Member* member) {
        const std::string_view value = member->values[row.holes[place]];
        return !is_utf8(value) || one_line(value) != value || !model::matches_all_of(*shape, value);
      });
    }
    return members;
  }

  /// How many of `members` spell their values as a row has them in `columns`.
  std::size_t count_rows(const RowName& row, const std::vector<std::string>& columns, const Members& members) {
    if (members.empty()) return 0;
    const db::Loaded loaded = select(row, columns, columns, members);
    std::size_t found = 0;
    for (std::size_t run = 0; run < members.size(); ++run) {
      db::Values wanted;
      for (const std::size_t hole : row.holes) wanted.emplace_back(members[run]->values[hole]);
      found += loaded.runs[run] == db::LoadedRows{wanted} ? 1U : 0U;
    }
    return found;
  }

  void find_rows(RowName& row, const Members& members, Draft& draft) try {
    const auto misfits = [&](const auto& columns) { return fitting(row, columns, members).empty(); };
    if (!std::ranges::all_of(row.choices, misfits)) std::erase_if(row.choices, misfits);
    for (std::vector<std::string>& columns : row.choices) {
      const std::size_t found = count_rows(row, columns, fitting(row, columns, members));
      // Some keys may have outlived their rows.
      if (2 * found <= members.size()) continue;
      std::swap(columns, row.choices.front());
      draft.evidence += fmt::format("{}{} of {} tried are in {}.{}.", draft.evidence.empty() ? "" : " ", found,
                                    members.size(), row.table->name, join(row.columns(), ", "));
      return;
    }
    draft.add_doubt(fmt::format("Too few of these keys name a row of {} by a unique key.", quoted(row.table->name)));
  } catch (const Error& error) {
    log::debug("looking up rows of {}: {}", quoted(row.table->name), error.what());
    draft.add_doubt(fmt::format("{} could not be read, so the keys were not held against it. -v shows why.",
                                quoted(row.table->name)));
  }

  bool has_only_columns(const PeekedValue& value, const RowName& row) const {
    const auto is_column = [&](const std::string& field) { return find_column(columns_of(row), field) != nullptr; };
    return !value.fields.empty() && std::ranges::all_of(value.fields, is_column);
  }

  /// The queries for some of the rows that the draft says a value is made from.
  std::vector<std::string> queries_by(const RowName& row, const Draft& draft) const {
    const std::vector<std::string> parameters = numbered_parameters(row);
    std::vector<std::string> queries{select_row(*row.table, {}, row.columns(), parameters, dialect_)};
    for (const db::TableOutline* listed : draft.listed) {
      if (const auto sql = select_linked(*listed, *row.table, row.columns(), parameters, tables_, dialect_))
        queries.push_back(*sql + " limit 20");
    }
    return queries;
  }

  /// Nearly every table has the small ids, so that a key names a row proves little.
  bool are_copies(const Draft& draft, Members members, const std::vector<PeekedValue>& values) try {
    const RowName& first = draft.rows.front();
    std::set<const KeyFamily::Member*> copies;
    std::map<const KeyFamily::Member*, std::string_view> starts;
    for (std::size_t place = 0; place < members.size(); ++place) {
      starts[members[place]] = values[place].start;
      if (has_only_columns(values[place], first) && values[place].fields.size() > first.holes.size())
        copies.insert(members[place]);
    }
    for (const RowName& row : draft.rows) {
      members = fitting(row, row.columns(), std::move(members));
      for (const std::string& sql : queries_by(row, draft)) {
        const db::Loaded loaded = run_for_each(sql, row, members);
        for (std::size_t run = 0; run < members.size(); ++run) {
          if (quotes_a_cell(members[run]->key, starts[members[run]], loaded.runs[run])) copies.insert(members[run]);
        }
      }
    }
    return 2 * copies.size() > values.size();
  } catch (const Error& error) {
    log::debug("holding values against rows: {}", error.what());
    return false;
  }

  /// Whether a `load` of the objects' fields gives just those objects.
  bool loads_alike(const RowName& row, const Members& members, const std::vector<PeekedValue>& values) try {
    const db::Loaded loaded = select(row, row.columns(), values.front().fields, members);
    for (std::size_t run = 0; run < members.size(); ++run) {
      const model::Value value =
          value_of_rows(rules::Rule{.format = rules::Format::json}, loaded.columns, loaded.runs[run]);
      if (values[run].kind != Peeked::json_object || !value) return false;
      if (nlohmann::json::parse(*value, nullptr, false) != nlohmann::json::parse(values[run].start)) return false;
    }
    return true;
  } catch (const Error&) {
    return false;
  }

  void look_at_values(Draft& draft, const Members& members) {
    const RowName& row = draft.rows.front();
    std::vector<PeekedValue> values;
    values.reserve(members.size());
    for (const KeyFamily::Member* member : members) values.push_back(cache_.peek(member->key));
    const auto has = [&values](Peeked kind) { return std::ranges::count(values, kind, &PeekedValue::kind) > 0; };
    const auto is_row = [&](const PeekedValue& value) { return has_only_columns(value, row); };
    const auto is_other_hash = [&](const PeekedValue& value) { return value.kind == Peeked::hash && !is_row(value); };
    if (std::ranges::all_of(values, [](const PeekedValue& value) { return value.kind == Peeked::unknown; }))
      draft.add_doubt("None of their values could be read. Allow this Redis user GETRANGE on them.");
    if (has(Peeked::number)) draft.add_doubt("They hold plain numbers, which may be counters.");
    if (has(Peeked::collection) || std::ranges::any_of(values, is_other_hash))
      draft.add_doubt("They hold lists, sets or hashes that are not the table's rows, and may be the only copy.");
    const bool shows_a_cache = has(Peeked::packed) || std::ranges::any_of(values, is_row);
    if (!draft.name_space.empty() && !shows_a_cache && tables_by_name_space_[draft.name_space].size() < 2) {
      draft.add_doubt(fmt::format("{} may be your application's prefix, or may say that these are no copies of rows.",
                                  quoted(draft.name_space)));
    }
    if (draft.doubt.empty() && !are_copies(draft, members, values))
      draft.add_doubt("Too few of their values have a text or the fields of those rows, so they may be no copies.");
    const bool is_one_row =
        draft.rows.size() == 1 && draft.listed.empty() && row.holes.size() == draft.family->frame.holes.size();
    if (is_one_row && values[0].kind == Peeked::json_object && is_row(values[0]) && loads_alike(row, members, values))
      draft.loaded = values[0].fields;
  }

  /// A placeholder for text, or a {*}, takes separators too.
  void look_at_other_keys(Draft& draft) const {
    const KeyFrame& frame = draft.family->frame;
    std::vector<std::string> shapes(frame.holes.size(), std::string(model::kAnything));
    for (const RowName& row : draft.rows) {
      for (std::size_t place = 0; place < row.holes.size(); ++place)
        shapes[row.holes[place]] = shape_of(row, row.columns()[place]);
    }
    model::KeyPattern pattern{frame.prefix};
    for (std::size_t hole = 0; hole < shapes.size(); ++hole) {
      pattern.append_literal(frame.holes[hole].before);
      pattern.append_expression(shapes[hole]);
    }
    pattern.append_literal(frame.end);
    std::set<std::string_view> own;
    for (const KeyFamily::Member& member : draft.family->members) own.insert(member.key);
    const model::PatternSet matcher({pattern});
    std::size_t others = 0;
    for (auto key = std::ranges::lower_bound(sample_.keys, pattern.prefix);
         key != sample_.keys.end() && key->starts_with(pattern.prefix); ++key) {
      others += !own.contains(*key) && matcher.matches(*key) ? 1U : 0U;
    }
    if (others > 0)
      draft.add_doubt(fmt::format("The rule would also delete {} of another form.", counted(others, "sampled key")));
    // The sample lacks keys that live briefly, such as locks, and perhaps rare ones.
    if (shapes.empty() || shapes.back() != model::kAnything || !frame.end.empty()) return;
    const auto has_last = [&](const RowName& row) { return row.holes.back() == shapes.size() - 1; };
    const bool is_bare_wildcard = std::ranges::none_of(draft.rows, has_last) && frame.holes.back().before == ":";
    if (is_bare_wildcard || !sample_.is_whole)
      draft.add_doubt("Its key ends in anything at all, so the rule would also delete keys that end in \":lock\".");
  }

  const std::vector<db::TableOutline>& tables_;
  const KeySample& sample_;
  db::Dialect dialect_;
  std::shared_ptr<const db::Schema> schema_;
  std::unique_ptr<db::LoadServers> database_;
  ValuePeeker cache_;
  Instant deadline_ = now() + kTimeForAllQueries;
  std::map<std::string, std::set<const db::TableOutline*>> tables_by_name_space_;
};

}  // namespace

void try_drafts(std::vector<Draft>& drafts, const config::Config& servers, const std::vector<db::TableOutline>& tables,
                const KeySample& sample) {
  if (drafts.empty()) return;
  Trial trial(drafts, servers, tables, sample);
  for (Draft& draft : drafts) trial.hold(draft);
}

}  // namespace freshet::cli
