#include "cli/keyspace/drafted_rules.h"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "base/text.h"
#include "cli/keyspace/draft_sql.h"
#include "cli/keyspace/draft_trial.h"
#include "cli/keyspace/key_words.h"
#include "cli/keyspace/other_keys.h"
#include "model/guard.h"
#include "rules/keys/key_spelling.h"

namespace freshet::cli {
namespace {

using KeyPart = rules::KeyTemplate::Part;

constexpr std::size_t kMostDrafts = 200;

bool can_be_placeholder(const std::string& column) {
  return column.find_first_of("{}") == std::string::npos && column != "*" && trim(column) == column &&
         !column.ends_with("...");
}

std::string as_comment(std::string_view lines) {
  std::string text;
  for (const std::string_view line : split(lines, '\n')) text += line.empty() ? "" : fmt::format("# {}\n", line);
  return text;
}

/// The [[cache]] table of a draft, and a doubt if it cannot be written as it should be.
class RuleWriter {
 public:
  RuleWriter(Draft& draft, const std::vector<db::TableOutline>& tables, db::Dialect dialect)
      : draft_(draft), tables_(tables), dialect_(dialect), hole_names_(draft.family->frame.holes.size()) {
    for (const RowName& row : draft.rows) name_holes(row);
  }

  std::string key() const {
    const KeyFrame& frame = draft_.family->frame;
    std::vector<KeyPart> parts{{.text = frame.prefix}};
    for (std::size_t hole = 0; hole < frame.holes.size(); ++hole) {
      parts.push_back({.text = frame.holes[hole].before});
      parts.push_back({.kind = hole_names_[hole].empty() ? KeyPart::Kind::wildcard : KeyPart::Kind::placeholder,
                       .placeholder = hole});
    }
    parts.push_back({.text = frame.end});
    return spell_key(parts, hole_names_);
  }

  std::string rule() {
    const std::string start = fmt::format("[[cache]]\nkey = {}\n", toml_string(key()));
    std::vector<std::string> reads;
    reads.reserve(draft_.rows.size() + draft_.listed.size());
    for (const RowName& row : draft_.rows)
      reads.push_back(toml_string(select_row(*row.table, {}, row.columns(), parameters_of(row), dialect_)));
    for (const db::TableOutline* listed : draft_.listed) {
      if (std::string sql = toml_string(select_listed(*listed)); std::ranges::count(reads, sql) == 0)
        reads.push_back(std::move(sql));
    }
    return fmt::format("{}reads = [{}]\n{}", start, join(reads, ",\n         "), offer_of_load());
  }

 private:
  /// The cached rows do not show which others the application withholds.
  std::string offer_of_load() const {
    if (draft_.loaded.empty()) return {};
    const RowName& row = draft_.rows.front();
    return as_comment(fmt::format(
        "This gives the cached values exactly. To have the gateway load them, put it in place of `reads`, and add\n"
        "your application's conditions, such as for deleted rows.\nload = {}\nformat = \"json\"\n",
        toml_string(select_row(*row.table, draft_.loaded, row.columns(), parameters_of(row), dialect_))));
  }

  void name_holes(const RowName& row) {
    for (std::size_t place = 0; place < row.holes.size(); ++place) {
      std::string name = can_be_placeholder(row.columns()[place]) ? row.columns()[place] : "value";
      while (std::ranges::count(hole_names_, name) > 0) name += fmt::format("_{}", row.holes[place] + 1);
      hole_names_[row.holes[place]] = name;
    }
  }

  std::vector<std::string> parameters_of(const RowName& row) const {
    std::vector<std::string> names;
    names.reserve(row.holes.size());
    for (const std::size_t hole : row.holes) names.push_back(hole_names_[hole]);
    return names;
  }

  std::string select_listed(const db::TableOutline& listed) {
    for (const RowName& row : draft_.rows) {
      if (auto sql = select_linked(listed, *row.table, row.columns(), parameters_of(row), tables_, dialect_))
        return *sql;
    }
    draft_.add_doubt(fmt::format("No single foreign key says which rows of {} are meant.", quoted(listed.name)));
    return select_row(listed, {}, {}, {}, dialect_);
  }

  Draft& draft_;
  const std::vector<db::TableOutline>& tables_;
  db::Dialect dialect_;
  std::vector<std::string> hole_names_;  ///< Empty for a {*}.
};

/// A key that is alone of its kind may have a value in what seems to be one of its words.
bool may_show(const Draft& draft) {
  if (draft.doubt.empty() || draft.family->members.size() > 1) return true;
  const std::string& front = draft.family->frame.first_literal();
  const std::vector<std::string> first = words_of(front.substr(0, front.find_first_of(":/|", draft.name_space.size())));
  return std::ranges::all_of(draft.unknown_words, [&](const std::string& word) {
    return std::ranges::count(first, word) > 0 || !state_named_by(word).empty();
  });
}

std::string linked_tables_hint(const Draft& draft, const std::vector<db::TableOutline>& tables) {
  constexpr std::size_t kMostNamed = 6;
  if (!draft.loaded.empty() || !draft.listed.empty()) return {};
  const db::TableOutline& own = *draft.rows.front().table;
  std::vector<std::string> names;
  for (const db::TableOutline& other : tables) {
    if (&other != &own && (own.refers_to(other) || other.refers_to(own))) names.push_back(one_line(other.name));
  }
  if (names.empty()) return {};
  if (names.size() > kMostNamed) {
    names.resize(kMostNamed);
    names.back() = "or others";
  }
  return fmt::format("# Add to `reads` if the value shows rows of: {}.\n", join(names, ", "));
}

std::string rule_for_table(const db::TableOutline& table, const std::string& prefix) {
  std::vector<KeyPart> parts{{.text = prefix}};
  if (table.key.empty() || !std::ranges::all_of(table.key, can_be_placeholder)) {
    parts.push_back({.kind = KeyPart::Kind::wildcard});
    return fmt::format("[[cache]]\nkey = {}  # it has no key to go by, so each change drops all of these\non = [{}]\n",
                       toml_string(spell_key(parts, {})), toml_string(table.reference));
  }
  for (std::size_t column = 0; column < table.key.size(); ++column) {
    if (column > 0) parts.push_back({.text = ":"});
    parts.push_back({.kind = KeyPart::Kind::placeholder, .placeholder = column});
  }
  // The dialect counts only for a column outside the key.
  return fmt::format("[[cache]]\nkey = {}\nload = {}\nformat = \"json\"\n", toml_string(spell_key(parts, table.key)),
                     toml_string(select_row(table, {}, table.key, table.key, db::Dialect::postgres)));
}

}  // namespace

std::string toml_string(const std::string& text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return out.str();
}

DraftedRules draft_rules(const config::Config& servers, const std::vector<db::TableOutline>& tables,
                         const KeySample& sample) {
  const TableNames names(tables);
  const std::vector<KeyFamily> families = find_families(sample.keys, names);
  std::vector<Draft> drafts;
  std::vector<const KeyFamily*> others;
  for (const KeyFamily& family : families) {
    const bool is_tried = drafts.size() < kMostDrafts && !is_made_by_framework(family.frame);
    if (std::optional<Draft> draft = is_tried ? draft_from_words(family, names) : std::nullopt) {
      drafts.push_back(std::move(*draft));
    } else {
      others.push_back(&family);
    }
  }
  try_drafts(drafts, servers, tables, sample);

  DraftedRules result;
  std::string doubtful;
  for (Draft& draft : drafts) {
    const std::string rule = RuleWriter(draft, tables, db::dialect_of(servers.source_url)).rule();
    const std::string count = counted(draft.family->members.size(), "key");
    if (!may_show(draft)) {
      others.push_back(draft.family);
    } else if (draft.doubt.empty()) {
      result.text +=
          fmt::format("\n# {}. {}\n{}{}", count, one_line(draft.evidence), linked_tables_hint(draft, tables), rule);
      ++result.active;
    } else {
      doubtful += fmt::format("\n# {}, left alone. {}\n{}", count, draft.doubt, as_comment(rule));
      ++result.doubtful;
    }
  }
  result.text += doubtful;
  if (!others.empty()) result.text += "\n# No rule was drafted for these keys:\n" + as_comment(list_other_keys(others));
  return result;
}

DraftedRules rules_for_tables(const std::vector<db::TableOutline>& tables, const KeySample& sample) {
  DraftedRules result;
  for (const db::TableOutline& table : tables) {
    const std::string prefix = (model::is_own_key(table.name + ":") ? "table:" : "") + table.name + ":";
    const auto next = std::ranges::lower_bound(sample.keys, prefix);
    const bool is_taken = !sample.is_whole || (next != sample.keys.end() && next->starts_with(prefix));
    const std::string rule = rule_for_table(table, prefix);
    result.text += is_taken
                       ? "\n# Redis may have keys that begin like this, and are no copies of rows.\n" + as_comment(rule)
                       : "\n" + rule;
    ++(is_taken ? result.doubtful : result.active);
  }
  return result;
}

}  // namespace freshet::cli
