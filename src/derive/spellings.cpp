#include "derive/spellings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "derive/lookup.h"

namespace freshet::derive {
namespace {

bool has_own_value(const Path& path, std::size_t place) {
  const std::optional<Value>& value = path.values[place];
  return value && value->row == 0 && path.table->columns[value->column].readable;
}

/// `path` with only the values of its changed row, and watching only those.
Path anchor_of(const Path& path) {
  Path anchor{.table = path.table, .values = path.values, .types = path.types};
  for (std::size_t place = 0; place < anchor.values.size(); ++place) {
    if (has_own_value(path, place)) {
      anchor.watched.insert(anchor.values[place].value().column);
    } else {
      anchor.values[place].reset();
    }
  }
  anchor.why_wide = "its rows show how the key is spelled";
  return anchor;
}

bool is_unique(const Path& anchor, db::Dialect dialect) {
  const auto is_bound = [&](const std::string& term) {
    return std::ranges::any_of(anchor.values, [&](const std::optional<Value>& value) {
      return value && index_term(*anchor.table, *value, dialect) == term;
    });
  };
  return std::ranges::any_of(anchor.table->indexes, [&](const Index& index) {
    return index.unique && std::ranges::all_of(index.terms, is_bound);
  });
}

std::optional<Path> choose_anchor(const std::vector<Path>& paths, std::size_t place, db::Dialect dialect) {
  std::optional<Path> chosen;
  for (const Path& path : paths) {
    if (!has_own_value(path, place) || !path.table->hidden.empty()) continue;
    Path anchor = anchor_of(path);
    if (is_unique(anchor, dialect)) return anchor;
    if (!chosen) chosen = std::move(anchor);
  }
  return chosen;
}

db::SpellingQuery spelling_query(const Path& anchor, const std::vector<std::size_t>& folding,
                                 const std::vector<std::string>& placeholders, db::Dialect dialect) {
  std::vector<std::string> shown;
  std::vector<std::string> conditions;
  for (std::size_t place = 0; place < placeholders.size(); ++place) {
    const std::optional<Value>& value = anchor.values[place];
    if (!value) continue;
    const std::string term = index_term(*anchor.table, *value, dialect);
    conditions.push_back(fmt::format("{} = {}", term, db::sql_parameter(placeholders[place])));
    if (std::ranges::count(folding, place) > 0) shown.push_back(term);
  }
  return {db::SqlTemplate(fmt::format("select {} from {} where {} limit 1000", join(shown, ", "),
                                      anchor.table->sql_name, join(conditions, " and ")),
                          dialect),
          folding};
}

/// `path`, gone on to the anchor's rows; nothing if it can find no other spelling there.
std::optional<Path> through_anchor(Path path, const Path& anchor, const std::vector<std::size_t>& folding,
                                   db::Dialect dialect) {
  const std::size_t row = path.hops.size() + 1;
  Hop hop{anchor.table};
  std::set<std::size_t> rows;
  bool is_anchor = is_unique(anchor, dialect);
  bool respells = false;
  for (std::size_t place = 0; place < path.values.size(); ++place) {
    const std::optional<Value>& own = anchor.values[place];
    std::optional<Value>& value = path.values[place];
    if (!own) continue;
    is_anchor = is_anchor && value && path.table_of(value->row).name == anchor.table->name &&
                value->column == own->column && value->wrapper == own->wrapper;
    if (!value) continue;
    rows.insert(value->row);
    hop.conditions.push_back({{row, own->column, own->wrapper}, *value});
    if (std::ranges::count(folding, place) == 0 || path.types[place]->prints_alike) continue;
    value = hop.conditions.back().own;
    respells = true;
  }
  if (!respells || (is_anchor && rows.size() == 1)) return std::nullopt;
  path.hops.push_back(std::move(hop));
  return path;
}

}  // namespace

std::vector<db::SpellingQuery> anchor_spellings(std::vector<Path>& paths, const std::vector<std::string>& placeholders,
                                                db::Dialect dialect) {
  std::vector<std::pair<Path, std::vector<std::size_t>>> anchors;
  for (std::size_t place = 0; place < placeholders.size(); ++place) {
    const auto folds = [place](const Path& path) { return path.values[place] && path.types[place]->folds; };
    if (std::ranges::none_of(paths, folds)) continue;
    const auto known = std::ranges::find_if(anchors, [&](const auto& anchor) { return folds(anchor.first); });
    if (known != anchors.end()) {
      known->second.push_back(place);
    } else if (std::optional<Path> anchor = choose_anchor(paths, place, dialect)) {
      // Its rows need not spell the other anchors' placeholders as the key does.
      for (const auto& [other, folding] : anchors) {
        for (const std::size_t taken : folding) anchor->values[taken].reset();
      }
      anchors.emplace_back(std::move(*anchor), std::vector{place});
    } else {
      for (Path& path : paths) path.values[place].reset();
    }
  }
  // A path stays as it was too, for a key that the application stores while no row spells it.
  for (std::size_t index = paths.size(); index-- > 0;) {
    std::optional<Path> longest;
    for (const auto& [anchor, folding] : anchors) {
      if (auto longer = through_anchor(longest.value_or(paths[index]), anchor, folding, dialect))
        longest = std::move(longer);
    }
    if (longest) paths.push_back(std::move(*longest));
  }
  std::vector<db::SpellingQuery> queries;
  queries.reserve(anchors.size());
  for (const auto& [anchor, folding] : anchors) {
    queries.push_back(spelling_query(anchor, folding, placeholders, dialect));
    paths.push_back(anchor);
  }
  return queries;
}

}  // namespace freshet::derive
