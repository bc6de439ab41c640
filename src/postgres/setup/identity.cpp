#include "postgres/setup/identity.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace freshet::postgres {
namespace {

using Generated = CatalogColumn::Generated;

std::string list_columns(const std::set<std::string>& columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const std::string& column : columns) names.push_back(quoted(column));
  return join(names, ", ");
}

/// Why writes would fail with these columns as the identity; empty if they would not.
std::string obstacle(const Catalog& catalog, const CatalogRelation& relation, const CatalogKey* key,
                     bool generated_published) {
  if (key == nullptr && std::ranges::any_of(relation.others, &OtherPublication::column_list)) {
    return "another publication has a column list for it";
  }
  if (!catalog.has_generated_columns_in_log()) return {};
  const bool everywhere = generated_published && std::ranges::all_of(relation.others, &OtherPublication::generated);
  for (const CatalogColumn& column : relation.columns) {
    if (key != nullptr && !key->columns.contains(column.name)) continue;
    if (column.generated == Generated::on_read || (column.generated == Generated::stored && !everywhere)) {
      return fmt::format("its generated column {} is left out of a publication", quoted(column.name));
    }
  }
  return {};
}

}  // namespace

IdentityChoice choose_identity(const Catalog& catalog, const CatalogRelation& relation,
                               const std::set<std::string>& wanted, bool generated_published) {
  using enum IdentityChoice::Action;
  // No identity brings a column that the log never has.
  std::set<std::string> never;
  std::set<std::string> possible;
  for (const CatalogColumn& column : relation.columns) {
    const bool sent =
        column.generated == Generated::no ||
        (column.generated == Generated::stored && catalog.has_generated_columns_in_log() && generated_published);
    if (wanted.contains(column.name)) (sent ? possible : never).insert(column.name);
  }
  const auto outside = [&possible](const CatalogKey& key) {
    std::set<std::string> columns = possible;
    std::erase_if(columns, [&key](const std::string& column) { return key.columns.contains(column); });
    return columns;
  };
  const auto usable = [&](const std::optional<CatalogKey>& key) {
    return key && obstacle(catalog, relation, &*key, generated_published).empty();
  };

  const std::optional<CatalogKey> none;
  const auto& key = relation.identity == 'd'   ? relation.primary_key
                    : relation.identity == 'i' ? relation.chosen_key
                                               : none;
  if (usable(key) && outside(*key).empty()) return {keep, "", never, true};

  const std::string against_full = obstacle(catalog, relation, nullptr, generated_published);
  if (against_full.empty()) {
    if (relation.identity == 'f') return {keep, "", never, true};
    return {set_full,
            usable(key) ? "rules need the old values of " + list_columns(outside(*key))
                        : "it has no key that the log can use, so updates would fail once it is published",
            never, usable(key)};
  }
  const std::string why = "REPLICA IDENTITY FULL makes updates fail, since " + against_full;
  if (!usable(key) && !usable(relation.primary_key))
    return {unpublish, "it has no usable primary key, and " + why, never};
  never.merge(outside(usable(key) ? *key : *relation.primary_key));
  return {usable(key) ? keep : set_default, why, never, usable(key)};
}

}  // namespace freshet::postgres
