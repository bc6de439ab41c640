#include "audit/compare/row_spellings.h"

#include <algorithm>

#include "audit/compare/key_speller.h"
#include "base/log.h"

namespace freshet::audit {
namespace {

void take_spelling(const db::SpellingQuery& query, const db::LoadedRows& rows, rules::KeyValues& values) {
  db::Values own;
  for (const std::size_t place : query.folding) own.emplace_back(values[place]);
  if (rows.empty() || std::ranges::find(rows, own) != rows.end()) return;
  // Any would do, but each look must name the same.
  const db::Values& row = *std::ranges::min_element(rows);
  for (std::size_t column = 0; column < row.size(); ++column) values[query.folding[column]] = row[column].value_or("");
}

}  // namespace

std::size_t RowSpellings::queries_for(const rules::Route& route) const {
  const bool is_no_fault = route.basis().spelled_by_via || route.basis().drops_any_spelling;
  return is_no_fault || given_up_.contains(route.rule().name) ? 0 : route.spelling_queries().size();
}

std::vector<std::string> RowSpellings::look_up(const rules::Route& route, std::span<const std::string_view> keys) {
  std::vector<std::string> spelled(keys.begin(), keys.end());
  if (queries_for(route) == 0) return spelled;
  std::vector<rules::KeyValues> values;
  values.reserve(keys.size());
  for (const std::string_view key : keys) values.push_back(route.values(key));
  try {
    for (const db::SpellingQuery& query : route.spelling_queries()) {
      const Loads found = loader_.load(route, query.sql, keys);
      for (std::size_t index = 0; index < keys.size(); ++index) {
        if (found.runs[index]) take_spelling(query, *found.runs[index], values[index]);
      }
    }
  } catch (const ConfigError& error) {
    // The account may be allowed to run `load` and no more, and the values are still worth comparing.
    log::warning("{} Its misspelled keys will not be found.", error.what());
    given_up_.insert(route.rule().name);
    return spelled;
  }
  const KeySpeller speller(route);
  for (std::size_t index = 0; index < keys.size(); ++index)
    spelled[index] = speller.with_values(keys[index], values[index]);
  return spelled;
}

}  // namespace freshet::audit
